package cli

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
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

var countForm = regexp.MustCompile(`^(?:2\^(\d{1,3})|(\d{1,40}(?:\.\d{1,40})?(?:e\+?\d{1,3})?)([kmg]?))$`)

// parseCount reads 4096, 4K (K, M and G are powers of 1024, as in nccl-tests), 2^12 or 1e6.
func parseCount(text string) (int64, error) {
	malformed := fmt.Errorf("%q is not a whole number from 1 up, such as 4096, 4K, 2^12 or 1e6", text)
	match := countForm.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 0, malformed
	}
	value, shift := big.NewRat(1, 1), 0
	if match[1] != "" {
		shift, _ = strconv.Atoi(match[1]) // three digits at most
	} else {
		value.SetString(match[2])
		shift = map[string]int{"k": 10, "m": 20, "g": 30}[match[3]]
	}
	value.Mul(value, new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(1), uint(shift))))
	if !value.IsInt() || value.Sign() == 0 {
		return 0, malformed
	}
	if !value.Num().IsInt64() {
		return 0, fmt.Errorf("%s is too large for any machine", text)
	}
	return value.Num().Int64(), nil
}

func parseThreads(text string) (int, error) {
	threads, err := strconv.Atoi(text)
	if err != nil || threads < 1 || threads > math.MaxInt32 {
		return 0, fmt.Errorf("%q is not a number of threads, from 1 up", text)
	}
	return threads, nil
}

func parseShape(text string) (shape [2]int64, err error) {
	err = parseSides(text, "rows and columns, such as 2048,7168", &shape[0], &shape[1])
	return shape, err
}

// parseSides reads a shape of the given form into sides.
func parseSides(text, form string, sides ...*int64) (err error) {
	words := strings.Split(strings.ReplaceAll(strings.ToLower(text), "x", ","), ",")
	if len(words) != len(sides) {
		return errors.New("a shape is " + form)
	}
	for i := 0; i < len(sides) && err == nil; i++ {
		*sides[i], err = parseCount(strings.TrimSpace(words[i]))
	}
	return err
}
