package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// maxListed bounds a list flag, so that a slip of the shell cannot plan a week of cases.
const maxListed = 1000

// A list is a flag that may be repeated. Values given twice count once.
type list[T comparable] struct {
	values *[]T
	// placeholder stands for the value in the help.
	placeholder string
	// split is for a flag whose commas separate values. Without it, each use of the flag is one value.
	split bool
	parse func(string) (T, error)
}

func (l list[T]) String() string { return strings.Trim(fmt.Sprint(*l.values), "[]") }
func (l list[T]) Type() string   { return l.placeholder }

func (l list[T]) Set(text string) error {
	words := []string{text}
	if l.split {
		words = strings.Split(text, ",")
	}
	for _, word := range words {
		value, err := l.parse(strings.TrimSpace(word))
		if err != nil {
			return err
		}
		if !slices.Contains(*l.values, value) {
			*l.values = append(*l.values, value)
		}
		if len(*l.values) > maxListed {
			return fmt.Errorf("there can be at most %d values", maxListed)
		}
	}
	return nil
}

// A scalar is a flag with one value, and a parser of its own.
type scalar[T any] struct {
	value       *T
	placeholder string
	parse       func(string) (T, error)
}

func single[T any](placeholder string, value *T, parse func(string) (T, error)) scalar[T] {
	return scalar[T]{value, placeholder, parse}
}

func (s scalar[T]) String() string { return strings.Trim(fmt.Sprint(*s.value), "[]") }
func (s scalar[T]) Type() string   { return s.placeholder }

func (s scalar[T]) Set(text string) (err error) {
	*s.value, err = s.parse(strings.TrimSpace(text))
	return err
}

// whole reads hex and octal too, as nccl-tests does.
func whole[T ~int | ~int64](value *T, least, most T) scalar[T] {
	return single("N", value, func(text string) (T, error) {
		n, err := strconv.ParseInt(text, 0, 64)
		if err != nil || n < int64(least) || n > int64(most) {
			return 0, fmt.Errorf("it must be a whole number from %d to %d", least, most)
		}
		return T(n), nil
	})
}

func texts[T ~string](values []T) []string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	return words
}

func choose[T ~string](word string, choices []T) (T, error) {
	if choice := T(strings.ToLower(word)); slices.Contains(choices, choice) {
		return choice, nil
	}
	return "", fmt.Errorf("%q is not one of %s", word, strings.Join(texts(choices), ", "))
}

// addChoices adds a list flag whose values come from a fixed set, with their completion.
func addChoices[T ~string](command *cobra.Command, values *[]T, name string, choices []T, usage string) {
	command.Flags().Var(list[T]{values, "list", true, func(word string) (T, error) { return choose(word, choices) }},
		name, usage+": "+strings.Join(texts(choices), ", "))
	complete(command, name, texts(choices)...)
}

// addChoice adds a flag that takes one word of a fixed set.
func addChoice(command *cobra.Command, value *string, name string, choices []string, usual string) {
	command.Flags().Var(single("name", value, func(word string) (string, error) { return choose(word, choices) }), name, strings.Join(choices, ", ")+" ("+usual+")")
	complete(command, name, choices...)
}

// complete offers words for a flag, after any that its list already has.
func complete(command *cobra.Command, flag string, words ...string) {
	// It fails only for a flag that does not exist, which the completion tests would show.
	_ = command.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		before := typed[:strings.LastIndex(typed, ",")+1]
		var offers []string
		for _, word := range words {
			if strings.HasPrefix(before+word, typed) {
				offers = append(offers, before+word)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	})
}
