package perftest

import (
	"strings"

	"ridgeline/internal/format/logtext"
)

// A logPart collects the lines of one test, and tracks how far the test has got.
type logPart struct {
	text strings.Builder
	// connected is set by the test's addresses, or by its table's header.
	connected bool
	// inTable holds from a table's header to its closing rule.
	inTable bool
	// titles is 2 where both sides write at once. One side's rows may then follow the other's closing rule.
	titles int
	// sizes has the first field of every row so far.
	sizes map[string]bool
}

// splitTests cuts a log before each test. It drops the rows that are outside a table, and adds to unread those that are lost.
func splitTests(text string, unread *logtext.Unread) (parts []string) {
	part := &logPart{sizes: map[string]bool{}}
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if trimmed == "" {
			continue
		}
		if part.endsBefore(trimmed) {
			parts = append(parts, part.text.String())
			part = &logPart{sizes: map[string]bool{}}
		}
		part.add(line, unread)
	}
	return append(parts, part.text.String())
}

func isTitle(line string) bool { return strings.HasSuffix(line, "Test") && title.MatchString(line) }

func isHeader(line string) bool { return strings.HasPrefix(line, "#bytes") }

// endsBefore reports whether a trimmed line starts the next test.
func (p *logPart) endsBefore(line string) bool {
	if !p.connected {
		return false
	}
	startsUp := strings.Contains(line, "Waiting for client") ||
		strings.Contains(line, "initializing CUDA") ||
		strings.Contains(line, "Using ROCm Device")
	afterTable := len(p.sizes) > 0 && !p.inTable
	isNextCommand := afterTable && strings.Contains(line, "ib_") && toolName.MatchString(line)
	isNextBareTable := afterTable && p.titles == 0 && isHeader(line)
	return isTitle(line) || startsUp || isNextCommand || isNextBareTable
}

// add appends a line that is not blank.
func (p *logPart) add(line string, unread *logtext.Unread) {
	trimmed := strings.TrimSpace(line)
	fields := strings.Fields(trimmed)
	isOtherSidesRow := !p.inTable && p.titles > 1 && p.sizes[fields[0]]
	if !isOtherSidesRow && isStrayRow(fields, p.inTable) {
		unread.Add(trimmed)
	}
	switch {
	case isTitle(trimmed):
		p.titles++
	case isHeader(trimmed):
		p.connected = true
		p.inTable = true
	case strings.HasPrefix(trimmed, "local address"):
		p.connected = true
	case strings.HasPrefix(trimmed, "-----") && len(p.sizes) > 0:
		p.inTable = false
	case trimmed[0] >= '0' && trimmed[0] <= '9':
		if !p.inTable {
			return
		}
		p.sizes[fields[0]] = true
	}
	p.text.WriteString(line)
}

// isStrayRow reports whether a line looks like a row that the parser would skip: one outside a table, or one with a damaged start.
func isStrayRow(fields []string, inTable bool) bool {
	numbers, decimals := logtext.CountNumbers(fields)
	if numbers < 3 || decimals < 2 {
		return false
	}
	_, hasSize := logtext.ParseCount(fields[0])
	_, hasIterations := logtext.ParseCount(fields[1])
	if inTable {
		return !hasSize || !hasIterations
	}
	return hasSize && hasIterations && numbers == len(fields)
}
