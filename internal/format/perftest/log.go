package perftest

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"ridgeline/internal/format/logtext"
	"ridgeline/internal/record"
)

// A Test is one side's account of one run of a tool, from a log that someone kept.
type Test struct {
	Output
	// Host is where it ran, if the launcher said so.
	Host string
	// local and remote are the ports' addresses on the fabric. connection is the same in both sides' accounts.
	local, remote, connection string
	server                    bool
	// accounts is 2 where both sides wrote at once.
	accounts           int
	memory, validation string
	trouble            *Trouble
	// tabled says that a table was begun, and cut that the log ends in the middle of it.
	tabled, cut, latency bool
}

// Landmark finds the lines that only these tools print.
var Landmark = logtext.LandmarkOf(
	`#bytes\s+#iterations|Dual-port\s*:.*Device|\* Waiting for client to connect|`+
		`(?:RDMA_(?:Write|Read)\w*|\bSend) (?:Bidirectional )?(?:BW|Latency) Test\s*$`,
	"#bytes", "Dual-port", "Waiting for client", " Test")

var (
	toolName = regexp.MustCompile(`ib_(?:write|read|send|atomic)_(?:bw|lat)`)
	// anyProgram matches the messages that do not show by themselves that perftest ran.
	anyProgram = regexp.MustCompile(`shared libraries|option|only available|should be between|cannot be used|Killed|Terminated|Segmentation|Bus error|Aborted|Failed status|mismatch`)
	afterwords = regexp.MustCompile(`Parser function exited with Error|Completion with error`)
	address    = regexp.MustCompile(`^(local|remote) address: LID (\S+) QPN (\S+) PSN (\S+)`)
	validation = regexp.MustCompile(`(?m)^\s*VALIDATION\b.*?\b(PASS|FAIL).*`)
	cudaMemory = regexp.MustCompile(`initializing CUDA|cuMemAlloc\(\) of|Use CUDA memory\s*: ON`)
	rocmMemory = regexp.MustCompile(`Using ROCm Device|Use ROCm memory\s*: ON`)
)

// ReadLog divides a log into its tests. It finds none in another program's.
func ReadLog(text, fileName string) (tests []Test, unread logtext.Unread) {
	tool := ""
	parts := divide(text, &unread)
	for i, part := range parts {
		tool = cmp.Or(toolName.FindString(part), tool)
		t, isTest := readTest(part)
		// Where both sides share a file, one's closing rule may come after the other's output.
		if i < len(parts)-1 && !t.hasSeveralSizes() {
			t.cut = false
		}
		if t.Tool == "" {
			t.Tool = guessTool(t, tool, toolName.FindString(fileName))
		}
		// Ridgeline's own reports quote such messages.
		if isTest || t.trouble != nil && !strings.Contains(t.trouble.Quote, `("`) && (tool != "" || !anyProgram.MatchString(t.trouble.Quote) || afterwords.MatchString(part)) {
			tests = append(tests, t)
		}
	}
	return tests, unread
}

// divide cuts before each test, and leaves out the lines of figures that come after a table's end. It counts the rows that cannot be read.
func divide(text string, unread *logtext.Unread) (parts []string) {
	var part strings.Builder
	underWay, hasRows, inTable, bannered := false, false, false, false
	// Where both sides write at once, there are two titles, and one side's rows may follow the other's closing rule.
	titles := 0
	sizes := map[string]bool{}
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if trimmed == "" {
			continue
		}
		isTitle := strings.HasSuffix(trimmed, "Test") && title.MatchString(trimmed)
		isHeader := strings.HasPrefix(trimmed, "#bytes")
		announces := strings.Contains(line, "Waiting for client") || strings.Contains(line, "initializing CUDA") || strings.Contains(line, "Using ROCm Device")
		command := hasRows && !inTable && strings.Contains(line, "ib_") && toolName.MatchString(line)
		if underWay && (isTitle || announces || command || isHeader && hasRows && !inTable && !bannered) {
			parts, underWay, hasRows, inTable, bannered = append(parts, part.String()), false, false, false, false
			part.Reset()
			titles = 0
			clear(sizes)
		}
		fields := strings.Fields(trimmed)
		isOtherSide := !inTable && titles > 1 && sizes[fields[0]]
		if !isOtherSide && isStrayRow(fields, inTable) {
			unread.Add(trimmed)
		}
		switch {
		case isTitle:
			bannered = true
			titles++
		case isHeader:
			underWay, inTable = true, true
		case strings.HasPrefix(trimmed, "local address"):
			underWay = true
		case strings.HasPrefix(trimmed, "-----") && hasRows:
			inTable = false
		case trimmed[0] >= '0' && trimmed[0] <= '9':
			if !inTable {
				continue
			}
			hasRows = true
			sizes[fields[0]] = true
		}
		part.WriteString(line)
	}
	return append(parts, part.String())
}

// isStrayRow reports whether a line looks like a row that the parser would pass over: one outside a table, or one with a damaged start.
func isStrayRow(fields []string, inTable bool) bool {
	numbers, decimals := logtext.CountNumbers(fields)
	if numbers < 3 || decimals < 2 {
		return false
	}
	_, hasSize := logtext.Count(fields[0])
	_, hasIterations := logtext.Count(fields[1])
	if inTable {
		return !hasSize || !hasIterations
	}
	return hasSize && hasIterations && numbers == len(fields)
}

func readTest(text string) (t Test, isTest bool) {
	var err error
	t.Output, err = Parse(text)
	t.server, t.tabled, t.latency = strings.Contains(text, "Waiting for client"), strings.Contains(text, "#bytes"), strings.Contains(text, "[usec]")
	t.accounts = strings.Count(text, "Dual-port")
	if trouble, found := Diagnose(withoutFigures(text)); found && !strings.Contains(text, "Usage:") {
		t.trouble = &trouble
	}
	if err != nil {
		return t, false
	}
	t.readAddresses(text)
	t.validation = strings.TrimSpace(validation.FindString(text))
	if cudaMemory.MatchString(text) {
		t.memory = CUDA
	} else if rocmMemory.MatchString(text) {
		t.memory = ROCm
	}
	if n := len(t.Rows); n > 0 {
		// A table ends with a rule. Only -a gives several sizes, and its last is 8 MiB.
		closed := strings.Contains(text[strings.LastIndex(text, "#bytes"):], "-----")
		reachedLastSize := t.hasSeveralSizes() && t.Rows[n-1].Bytes >= 8<<20
		t.cut = !closed && !reachedLastSize && (t.Tool != "" || t.hasSeveralSizes())
	}
	return t, true
}

func (t *Test) hasSeveralSizes() bool {
	return len(t.Rows) > 1 && t.Rows[0].Bytes != t.Rows[len(t.Rows)-1].Bytes
}

// withoutFigures spares the many patterns of Diagnose the bulk of a long log.
func withoutFigures(text string) string {
	const mostBytes = 1 << 18
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if strings.ContainsFunc(line, func(r rune) bool { return r >= 'a' && r <= 'z' }) && !strings.Contains(line, " address: ") && !strings.Contains(line, "NCCL INFO") {
			kept.WriteString(line)
		}
	}
	if words := kept.String(); len(words) > 2*mostBytes {
		return words[:mostBytes] + "\n" + words[len(words)-mostBytes:]
	}
	return kept.String()
}

// readAddresses prefers a GID, which is often an IP address, to a LID.
func (t *Test) readAddresses(text string) {
	type end struct{ side, name string }
	var ends []end
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if found := address.FindStringSubmatch(line); found != nil {
			e := end{side: found[1]}
			if lid, err := strconv.ParseUint(found[2], 0, 16); err == nil && lid > 0 {
				e.name = fmt.Sprint("lid-", lid)
			}
			ends, t.connection = append(ends, e), max(t.connection, found[3]+" "+found[4])
		} else if gid, is := strings.CutPrefix(line, "GID: "); is && len(ends) > 0 {
			ends[len(ends)-1].name = cmp.Or(gidName(gid), ends[len(ends)-1].name)
		}
	}
	for _, e := range ends {
		if e.side == "local" {
			t.local = cmp.Or(t.local, e.name)
		} else if t.remote == "" || t.remote == t.local {
			t.remote = e.name
		}
	}
}

// gidName reads sixteen bytes in decimal.
func gidName(text string) string {
	var gid [16]byte
	parts := strings.Split(text, ":")
	for i := 0; i < len(gid) && len(parts) == len(gid); i++ {
		n, err := strconv.ParseUint(parts[i], 10, 8)
		if gid[i] = byte(n); err != nil {
			return ""
		}
	}
	if gid == [16]byte{} {
		return ""
	}
	return netip.AddrFrom16(gid).Unmap().String()
}

// guessTool is for an excerpt without its banner. A name counts only if it is of the table's kind.
func guessTool(t Test, names ...string) string {
	for _, name := range names {
		if name != "" && (!t.tabled || record.IsLatency(name) == t.latency) {
			return name
		}
	}
	if t.latency {
		return record.Unknown + "_lat"
	} else if t.tabled {
		return record.Unknown + "_bw"
	}
	return record.Unknown
}
