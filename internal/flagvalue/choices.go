package flagvalue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// Strings converts values of a named string type.
func Strings[T ~string](values []T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}

// Join lists the values for a help text or an error.
func Join[T ~string](values []T) string { return strings.Join(Strings(values), ", ") }

// Choose returns the choice that the text names, in upper or lower case.
func Choose[T ~string](text string, choices []T) (T, error) {
	if choice := T(strings.ToLower(text)); slices.Contains(choices, choice) {
		return choice, nil
	}
	return "", fmt.Errorf("%q is not one of %s", text, Join(choices))
}

// OneOf returns a parser that accepts only the choices.
func OneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(text string) (T, error) { return Choose(text, choices) }
}

// AddChoices adds a list flag whose values come from a fixed set, with their completion.
func AddChoices[T ~string](command *cobra.Command, values *[]T, name string, choices []T, usage string) {
	command.Flags().Var(CommaList("list", values, OneOf(choices...)), name, usage+": "+Join(choices))
	Complete(command, name, Strings(choices)...)
}

// AddChoice adds a flag that takes one of a fixed set. Its help is the choices, and then the remark in brackets.
func AddChoice[T ~string](command *cobra.Command, value *T, name string, choices []T, remark string) {
	command.Flags().Var(Single("name", value, OneOf(choices...)), name, Join(choices)+" ("+remark+")")
	Complete(command, name, Strings(choices)...)
}

// Complete makes the shell offer the choices for a flag, after any that its list already has.
func Complete(command *cobra.Command, flag string, choices ...string) {
	complete := func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		listed := typed[:strings.LastIndex(typed, ",")+1]
		var offers []string
		for _, choice := range choices {
			if strings.HasPrefix(listed+choice, typed) {
				offers = append(offers, listed+choice)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
	// This fails only for a flag that does not exist, which the completion tests would show.
	_ = command.RegisterFlagCompletionFunc(flag, complete)
}
