package export

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/render"
)

// Bench writes a line of Go's benchmark format for each measurement. benchstat takes lines of one name as samples.
func Bench(w io.Writer, in render.Input) error {
	out, hosts := bufio.NewWriterSize(w, 1<<16), surveyOf(in).hostNames()
	// Nothing that differs between runs is written as configuration, by which benchstat would put them in separate tables.
	out.WriteString("pkg: ridgeline\n")
	for _, q := range []*quantity{latency, compute, busBandwidth} {
		fmt.Fprintf(out, "Unit %s better=%s\n", q.unit, map[bool]string{true: "higher", false: "lower"}[q.isRate])
	}
	if len(hosts) == 1 {
		fmt.Fprintf(out, "# host %s\n", human.Printable(hosts[0]))
	}
	b := benchLine{namesHosts: len(hosts) > 1}
	for _, run := range in.Runs {
		eachMeasurement(run, func(r *record.Record) { out.Write(b.of(r)) })
	}
	return out.Flush()
}

type benchLine struct {
	// A lone host is no part of the names, so that two machines can be compared.
	namesHosts bool
	text       []byte
	params     []string
}

// of is empty for a record with no figure. The next call overwrites it.
func (b *benchLine) of(r *record.Record) []byte {
	b.text = append(b.text[:0], "Benchmark"...)
	if b.word(r.Suite, false); r.Suite != "" && 'a' <= r.Suite[0] && r.Suite[0] <= 'z' {
		b.text[len("Benchmark")] -= 'a' - 'A'
	}
	b.key("case", r.Case)
	b.params = paramNames(b.params, r)
	for _, name := range b.params {
		b.key(name, r.Params.Text(name))
	}
	b.key("labels", strings.Join(r.Labels, ","))
	if nodes, _ := r.Params.Int(record.ParamNodes); r.Peer != nil {
		b.place("host", "device", r.At)
		b.place("peer_host", "peer_device", *r.Peer)
	} else if nodes <= 1 { // a group is not its first rank, which the next job may have elsewhere
		b.place("host", "device", r.At)
	}
	// A name that ended in -2 would be read as one run with GOMAXPROCS=2.
	b.text = append(b.text, "/impl="...)
	b.word(r.Impl, true)
	b.text = strconv.AppendInt(append(b.text, ' '), int64(min(max(r.Metrics[record.Samples], 1), 1e9)), 10)

	bare := len(b.text)
	eachFigure(r, func(f figure, value float64) {
		b.text = append(strconv.AppendFloat(append(b.text, ' '), value*f.perBase, 'g', 10, 64), ' ')
		if b.text = append(b.text, f.unit...); f.quantity == unknown {
			b.word(f.metric, false)
		}
	})
	if len(b.text) == bare {
		return nil
	}
	return append(b.text, '\n')
}

func (b *benchLine) place(host, device string, at record.Place) {
	if b.namesHosts {
		b.key(host, at.Host)
	}
	b.key(device, at.Device)
}

func (b *benchLine) key(name, value string) {
	if value != "" {
		b.text = append(b.text, '/')
		b.word(name, false)
		b.text = append(b.text, '=')
		b.word(value, false)
	}
}

// mostWordBytes keeps a line within what benchstat reads.
const mostWordBytes = 512

// word escapes, as in a URL, whatever could end a name or a part of one.
func (b *benchLine) word(text string, last bool) {
	for i := range min(len(text), mostWordBytes) {
		c := text[i]
		endsInCount := last && c == '-' && strings.Trim(text[i+1:], "0123456789") == ""
		if c <= ' ' || c > '~' || c == '/' || c == '=' || c == '%' || endsInCount {
			b.text = fmt.Appendf(b.text, "%%%02X", c)
		} else {
			b.text = append(b.text, c)
		}
	}
}
