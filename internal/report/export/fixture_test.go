package export

import (
	"bytes"
	"fmt"
	"io"
	"testing"

	"ridgeline/internal/judge"
	"ridgeline/internal/report"
	"ridgeline/internal/result"
)

type metrics = map[string]float64

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func gemm(host string, status result.Status) result.Record {
	r := result.Record{
		Schema: result.Schema, Suite: result.Roofline, Case: "gemm", Impl: "tuned", Params: result.Params{"dtype": "f32", "size": 64},
		At: result.Place{Host: host, Device: "cuda:0"}, Status: status, Reason: "it was " + string(status),
	}
	if status == result.OK {
		r.Metrics, r.Reason = metrics{result.TimeUS: 2.5, result.GFLOPs: 200, result.Samples: 12}, ""
	}
	return r
}

func link(from, to string, size int, gbits float64) result.Record {
	return result.Record{
		Schema: result.Schema, Suite: result.Fabric, Case: "ib_write_bw", Impl: "perftest", Params: result.Params{"bytes": size, "qps": 1},
		At: result.Place{Host: from, Device: "mlx5_0"}, Peer: &result.Place{Host: to, Device: "mlx5_0"},
		Metrics: metrics{result.GBits: gbits}, Status: result.OK, Round: 1,
	}
}

func fleet(nodes int, record func(host string) result.Record) (run result.Run) {
	for n := range nodes {
		run.Records = append(run.Records, record(fmt.Sprintf("n%04d", n)))
	}
	return run
}

func runOf(records ...result.Record) result.Run { return result.Run{Name: "run", Records: records} }

func judged(runs ...result.Run) report.Input {
	in := report.Input{Runs: runs}
	for _, run := range runs {
		in.Findings = append(in.Findings, judge.Judge(run)...)
	}
	in.Verdict = judge.Verdict(runs, in.Findings)
	return in
}

func failure(kind string, hosts ...string) result.Finding {
	f := result.Finding{Level: result.Fail, Kind: kind, Summary: "a bad " + kind}
	for _, host := range hosts {
		f.At = append(f.At, result.Place{Host: host})
	}
	return f
}

func written(t *testing.T, write func(io.Writer, report.Input) error, in report.Input) *bytes.Buffer {
	t.Helper()
	var out bytes.Buffer
	must(t, write(&out, in))
	return &out
}
