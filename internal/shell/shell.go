// Package shell quotes text so that a POSIX shell takes it as it is.
package shell

import (
	"regexp"
	"strings"
)

// A leading = is quoted, since zsh expands it.
var plain = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Word is one argument, quoted only if it must be. A command's name that holds = would be read as an assignment.
func Word(text string) string {
	if plain.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Line is a command that can be pasted.
func Line(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = Word(arg)
	}
	return strings.Join(words, " ")
}
