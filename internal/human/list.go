package human

import (
	"fmt"
	"strings"
)

// FirstFew lists up to few names, and counts the rest.
func FirstFew(names []string, few int) string {
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}
