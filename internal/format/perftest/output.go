package perftest

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Banner is what a tool says of itself before its table. What it does not say is zero.
type Banner struct {
	Tool, Device  string
	Bidirectional bool
	QPs           int
}

// Output is what one side printed, or both.
type Output struct {
	// Banner is the first test's.
	Banner
	// Rows are those that can be used, as printed: a size comes twice where both sides print it.
	// The local and remote halves of --report-both are left out.
	Rows []Row
	// Refused are the other rows.
	Refused []RowError
}

// A Row is the figures of one message size.
type Row struct {
	// Banner is the last one before the row, as a log may hold several tests.
	Banner
	Bytes, Iterations int64
	// Metrics are under the names, and in the units, of package result.
	Metrics map[string]float64
}

// A RowError says why a row cannot be used.
type RowError struct {
	Bytes int64
	// Cut is true where the row is not whole, and false where its figure is impossible.
	Cut   bool
	Cause string
}

func (e RowError) Error() string {
	return fmt.Sprintf("perftest's row for %d bytes %s", e.Bytes, e.Cause)
}

// Row gives the first row of a size. An impossible figure in any row of that size is an error.
func (o Output) Row(bytes int64) (Row, error) {
	missing := fmt.Errorf("perftest printed no result for %d bytes", bytes)
	for _, refused := range o.Refused {
		if refused.Bytes == bytes && !refused.Cut {
			return Row{}, refused
		} else if refused.Bytes == bytes {
			missing = refused
		}
	}
	for _, row := range o.Rows {
		if row.Bytes == bytes {
			return row, nil
		}
	}
	return Row{}, missing
}

// Parse fails only where the text has neither a banner nor a table. A row may come before a failing exit, so check that too.
func Parse(text string) (Output, error) {
	var p parser
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r", "\n")
	for line := range strings.Lines(text) {
		p.read(strings.TrimSpace(line), strings.HasSuffix(line, "\n"))
	}
	if p.Tool != "" || p.columns != nil {
		return p.Output, nil
	} else if _, bare := number(strings.TrimSpace(text)); bare {
		return Output{}, errors.New("perftest printed one number, with no size or unit; run it without --output")
	}
	return Output{}, errors.New("perftest printed no table of results")
}

type parser struct {
	Output
	banner  Banner
	banners int
	columns []column
	// halves counts the tables of one direction that have been announced, and have not begun.
	halves           int
	inHalf, inCycles bool
}

var (
	title      = regexp.MustCompile(`^(?:RDMA_)?(Write|Read|Send|Atomic)(?:_imm)? .*\b(BW|Latency) .*Test$`)
	deviceFact = regexp.MustCompile(`^Dual-port\s*:.*\sDevice\s*:\s*(\S+)`)
	qpsFact    = regexp.MustCompile(`^Number of qps\s*:\s*(\d{1,9})\b`)
)

func (p *parser) read(line string, ended bool) {
	switch {
	case line == "":
	case strings.HasPrefix(line, "#bytes"):
		p.columns, p.inHalf, p.halves = readHeader(line), p.halves > 0, max(p.halves-1, 0)
	case strings.HasPrefix(line, "Local results"), strings.HasPrefix(line, "Remote results"):
		p.halves++
	case strings.HasPrefix(line, "#,"):
		p.inCycles = strings.Contains(line, "cycles")
	case line[0] >= '0' && line[0] <= '9':
		if p.columns != nil && !p.inHalf {
			p.readRow(strings.Fields(line), ended)
		}
	default:
		p.readBanner(line)
	}
}

func (p *parser) readBanner(line string) {
	if found := title.FindStringSubmatch(line); found != nil {
		kind := map[string]string{"BW": "_bw", "Latency": "_lat"}[found[2]]
		p.banner = Banner{Tool: "ib_" + strings.ToLower(found[1]) + kind, Bidirectional: strings.Contains(line, "Bidirectional")}
		p.banners, p.inCycles = p.banners+1, false
	} else if found := deviceFact.FindStringSubmatch(line); found != nil {
		p.banner.Device = found[1]
	} else if found := qpsFact.FindStringSubmatch(line); found != nil {
		p.banner.QPs, _ = strconv.Atoi(found[1])
	}
	if p.banners <= 1 {
		p.Banner = p.banner
	}
}
