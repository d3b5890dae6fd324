package intake

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	groupedgemmresults "ridgeline/internal/suites/groupedgemm/results"
)

var registered = importerList(registry.Importers())

func readText(text, name string) (record.Run, error) {
	f, err := registered.read(strings.NewReader(text), name)
	if err != nil {
		return record.Run{}, err
	}
	if f.run != nil {
		return *f.run, nil
	}
	return (&batch{importers: registered, logs: []*log{f.log}}).run(name)
}

// summarize describes records in one line, with a count for each combination of case, ranks, host, status and labels.
func summarize(records []record.Record) string {
	describe := func(r record.Record) string {
		text := fmt.Sprintln(r.Case, r.Params.Text("ranks"), r.At.Host, r.Status, strings.Join(r.Labels, ","))
		return strings.Join(strings.Fields(text), " ")
	}
	var lines []string
	for _, group := range partition.By(records, describe) {
		lines = append(lines, fmt.Sprint(len(group), " ", describe(group[0])))
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

// alternate interleaves the lines of two logs, as two jobs do that write to one file.
func alternate(a, b string) (text string) {
	linesOfB := slices.Collect(strings.Lines(b))
	for i, line := range slices.Collect(strings.Lines(a)) {
		text += line + linesOfB[i]
	}
	return text
}

// tagged puts a launcher's tag before every line.
func tagged(tag, text string) (all string) {
	for line := range strings.Lines(text) {
		all += tag + line
	}
	return all
}

func TestRecordsFromLogs(t *testing.T) {
	pair := allReduce(40, "a", "b")
	four := allReduce(30, "a", "b", "c", "d")
	gather := sweep{program: "all_gather_perf", hosts: []string{"c", "d"}, factor: 0.5, busBW: 20, cells: "float none -1", chunks: 2}
	unchecked := func(s sweep) string { return columns + strings.ReplaceAll(s.rows(), "  0", "  N/A") + ending }
	edit := func(text, old, new string) string { return strings.Replace(text, old, new, 1) }
	const legacy = "#  size count type redop time algbw busbw error time algbw busbw error\n" +
		" 4096 1024 float sum 8.0 0.51 0.77 2e-07 8.0 0.51 0.77 %s\n# Out of bounds values : %s\n"
	client := perftestSide(false, 1, 2, 90)
	row := strings.TrimSuffix(client[strings.Index(client, " 65536"):], rule)
	for _, c := range []struct{ name, text, want string }{
		{"two runs", pair.String() + gather.String(), "6 all_gather 2 c ok; 6 all_reduce 2 a ok"},
		{"an excerpt", columns + four.rows() + ending, "6 all_reduce 4 unknown ok"},
		{"an excerpt with no end", columns + four.rows(), "1 all_reduce 4 unknown error; 6 all_reduce 4 unknown ok"},
		{"by its columns", columns + gather.rows() + ending, "6 all_gather 2 unknown ok"},
		{"not identifiable", unchecked(gather), "6 unknown 2 unknown ok unverified"},
		{"my_alltoall.log", unchecked(gather), "6 alltoall 2 unknown ok unverified"},
		{"by its command", "+ srun ./all_gather_perf -b 1M\n" + unchecked(gather), "6 all_gather 2 unknown ok unverified"},
		{"a lying name: broadcast.log", unchecked(four), "6 all_reduce 4 unknown ok unverified"},
		{"no footer", pair.preamble() + pair.rows(), "1 all_reduce 2 a error; 6 all_reduce 2 a ok"},
		{"half a row", columns + four.rows() + " 8 2 float sum -1 12.0", "1 all_reduce 4 unknown error; 6 all_reduce 4 unknown ok"},
		{"a failure, and then a run", pair.preamble() + "  8  2 float sum -1" + ncclFailure + gather.String(),
			"1 all_reduce 2 a error; 6 all_gather 2 c ok"},
		{"a failure alone", ncclFailure, "1 unknown unknown error"},
		{"noise in a row", edit(pair.String(), "sum -1", "sum -1b:7:9 [0] NCCL INFO Launch mode\nb:7:9 [0] NCCL INFO More\n"),
			"6 all_reduce 2 a ok"},
		{"wrong", edit(pair.String(), "  0\n", "  1.2e+07\n"), "1 all_reduce 2 a wrong; 5 all_reduce 2 a ok"},
		{"wrong in the footer alone", edit(pair.String(), "0 OK", "2 FAILED"), "1 all_reduce 2 a wrong; 6 all_reduce 2 a ok"},
		{"a small error", fmt.Sprintf(legacy, "1e-06", "0 OK"), "2 all_reduce 4 unknown ok"},
		{"a large error", fmt.Sprintf(legacy, "nan", "1 FAILED"), "1 all_reduce 4 unknown ok; 1 all_reduce 4 unknown wrong"},
		{"the first version", "#  in-place\n# bytes N type root time algbw busbw res\n 4000000 1000000 int 0 0.500 8.00 8.00 0e+00\n" +
			" Out of bounds values : 0 OK\n",
			"1 broadcast unknown ok"},
		{"statistics and times", "# size count type redop root time algbw busbw #wrong i_min i_max i_p99 i_cv% " +
			"time algbw busbw #wrong i_min i_max i_p99 i_cv% timestamp\n" +
			" 4096 1024 float sum -1 8.0 0.51 0.77 0 7 9 9 1.5 8.0 0.51 0.77 3 7 9 9 1.5 2026-01-02 03:04:05\n" + ending,
			"1 all_reduce 4 unknown ok; 1 all_reduce 4 unknown wrong"},
		{"at once", alternate(pair.String(), gather.String()), "6 all_gather 2 c ok; 6 all_reduce 2 a ok"},
		{"at once, and the same collective", alternate(pair.String(), allReduce(9, "c", "d").String()),
			"12 all_reduce 2 unknown ok; 2 all_reduce 2 unknown error"},
		{"at once, with tags", alternate(tagged("[1,0]<stdout>:", pair.String()), tagged("[2,0]<stdout>:", allReduce(9, "c", "d").String())),
			"6 all_reduce 2 a ok; 6 all_reduce 2 c ok"},
		{"another task fails", tagged(" 0: ", pair.preamble()) + tagged("11: ", ncclFailure), "1 all_reduce 2 a error"},
		{"JSON", ncclDocument, "1 all_gather 4 a ok; 1 all_gather 4 a ok unverified"},
		{"JSON that is cut", ncclDocument[:strings.Index(ncclDocument, "],\n\"out_of_bounds")],
			"1 all_gather 4 a error; 1 all_gather 4 a ok; 1 all_gather 4 a ok unverified"},

		{"both sides", perftestSide(true, 1, 2, 90) + client, "1 ib_write_bw 10.0.0.1 ok unverified"},
		{"both sides, the closing rules last", strings.TrimSuffix(client, rule) + perftestSide(true, 1, 2, 90) + rule,
			"1 ib_write_bw 10.0.0.1 ok unverified"},
		{"both sides at once", alternate(strings.TrimSuffix(client, row+rule), client) + row + rule + row + rule,
			"1 ib_write_bw 10.0.0.1 ok unverified"},
		{"under pdsh", tagged("n1: ", client) + tagged("n3: ", perftestSide(false, 3, 4, 90)),
			"1 ib_write_bw n1 ok unverified; 1 ib_write_bw n3 ok unverified"},
		{"no row", client[:strings.Index(client, " 65536")], "1 ib_write_bw 10.0.0.1 error unverified"},
		{"the server died", client + "Failed to exchange data between server and clients\n", "1 ib_write_bw 10.0.0.1 error unverified"},
		{"a job of several tools", client + pair.String() + torchaoTable,
			"1 ib_write_bw 10.0.0.1 ok unverified; 2 fwd ok unverified; 2 fwd_bwd ok unverified; 6 all_reduce 2 a ok"},
		{"a cut exchange", pplxTable[:len(pplxTable)-20],
			"1 alltoall 16 error unverified; 1 combine 16 ok unverified; 1 dispatch 16 ok unverified"},
		{"a cut product", torchaoTable[:len(torchaoTable)-9], "1 fwd error unverified; 2 fwd_bwd ok unverified"},
	} {
		run, err := readText(c.text, c.name)
		if err != nil || summarize(run.Records) != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, summarize(run.Records), err, c.want)
		}
	}
}

func TestMetricsFromLogs(t *testing.T) {
	for _, c := range []struct {
		text   string
		record int
		metric string
		want   float64
	}{
		{samples[0], 5, record.TimeUS, 6710.89},
		{samples[0], 5, record.BusBW, 40},
		{"# bytes N type op time algbw busbw res\n 4000000 1000000 float sum 0.500 8.00 12.00 0e+00\n", 0, record.TimeUS, 500},
		{strings.ReplaceAll(samples[0], " time ", " cputime "), 0, record.TimeUS, 0},
		{ncclDocument, 1, record.BusBW, 0.768},
		{samples[2], 0, record.GBits, 90},
		{perftestDocument, 0, record.GBits, 8.388608},
		{strings.Replace(perftestDocument, "0.016000", "1.907349", 1), 0, record.GBits, 1000},
		{pplxTable, 1, record.TimeStdevUS, 10.5},
		{pplxTable, 2, record.Bytes, 17301504},
		{torchaoTable, 1, record.GFLOPs, 300_000},
		{torchaoTable, 3, groupedgemmresults.Speedup, 0.8},
	} {
		run, err := readText(c.text, "log")
		if err != nil {
			t.Fatal(err)
		}
		if got := run.Records[c.record].Metrics[c.metric]; math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%.30q: %s is %v, want %v", c.text, c.metric, got, c.want)
		}
		if strings.Contains(fmt.Sprint(run), "hunter2") {
			t.Error("the environment or the arguments were kept")
		}
	}
}
