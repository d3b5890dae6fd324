// Package shell quotes text so that a POSIX shell takes it as it is.
package shell

import (
	"regexp"
	"strings"
)

// needsNoQuotes matches an argument that a shell takes literally. A leading = is quoted, since zsh expands it.
var needsNoQuotes = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Word returns text as one shell argument, quoted only if it must be. A command's name that holds = would be read as an
// assignment.
func Word(text string) string {
	if needsNoQuotes.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Line joins arguments into a command line that can be pasted into a shell.
func Line(args ...string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = Word(arg)
	}
	return strings.Join(quoted, " ")
}
