package logtext

import "fmt"

// Unread counts the lines that look like a table's rows and could not be read.
type Unread struct {
	Count int
	first string
}

// Add counts a line.
func (u *Unread) Add(line string) {
	if u.Count == 0 {
		u.first = Quote(line)
	}
	u.Count++
}

// Reason is that of the error record that stands for the lines.
func (u Unread) Reason() string {
	rows := "a row"
	if u.Count > 1 {
		rows = fmt.Sprint(u.Count, " rows")
	}
	return fmt.Sprintf("%s could not be read, being damaged, mixed with other output, or without the table's header: %q", rows, u.first)
}
