package results_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/judge/judgetest"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/burnin/results"
)

// burnInRecords is a GEMM record for each rate, on cuda:0 and up.
func burnInRecords(rates ...float64) (records []record.Record) {
	for i, rate := range rates {
		records = append(records, record.Record{
			Suite: results.Name, Case: results.BurnGEMM, At: record.Place{Host: "n", Device: device.GPUName(i)}, Status: record.OK,
			Params: record.Params{record.ParamSeconds: 600.0}, Metrics: map[string]float64{record.GFLOPs: rate, record.PowerLimitW: 700},
			Details: map[string]string{record.DetailModel: "H100", record.DetailThrottle: "power-cap"},
		})
	}
	return records
}

func TestBurnInFindings(t *testing.T) {
	detail := func(name, value string) func(*record.Record) {
		return func(r *record.Record) { r.Details[name] = value }
	}
	limit := func(watts float64) func(*record.Record) {
		return func(r *record.Record) { r.Metrics[record.PowerLimitW] = watts }
	}
	xids := func(codes, line string) func(*record.Record) {
		return func(r *record.Record) {
			r.Details[device.Xids] = "1"
			r.Details[results.DetailXidCodes] = codes
			r.Details[results.DetailKernelLog] = line
		}
	}
	stoppedWith := func(codes string) func(*record.Record) {
		return func(r *record.Record) {
			r.Status = record.Error
			r.Reason = results.DeviceFailed + "an illegal memory access"
			r.Details[results.DetailXidCodes] = codes
		}
	}
	for _, c := range []struct {
		name  string
		rates []float64
		// change applies to cuda:0.
		change        func(*record.Record)
		want, wording string
	}{
		{"a power cap and some scatter", []float64{600, 640, 650, 690}, nil, "", ""},
		{"alone", []float64{1}, nil, "", ""},
		{"slow", []float64{560, 640, 650, 660}, nil, "warn device", "560 GFLOP/s in burn-in gemm, peers 650"},
		{"very slow", []float64{400, 640, 650}, nil, "fail device", "--burn-in 10m0s --device cuda"},
		{"the slower of two", []float64{400, 640}, nil, "fail device", "the median of 2 peers"},
		{"half are slow", []float64{520, 650, 640, 515}, nil, "fail device; fail device cuda:3", ""},
		{"another model", []float64{400, 640, 650}, detail(record.DetailModel, "A100"), "", ""},
		{"less power", []float64{400, 640, 650}, limit(350), "incomplete differs", "350 W"},
		{"more power, and slow", []float64{400, 640, 650}, limit(900), "fail device", ""},
		{"more power, and fast", []float64{900, 640}, limit(900), "incomplete differs cuda:1", "700 W"},
		{"busy", []float64{300, 640, 650}, func(r *record.Record) {
			r.Labels = []string{record.LabelBusy}
			r.Details[record.DetailBusy] = "half"
		}, "incomplete busy", "half"},
		{"slow beside another process", []float64{300, 640, 650}, detail(record.DetailNeighbours, "1"), "incomplete busy", ""},
		{"hot", []float64{640}, detail(record.DetailThrottle, "hardware-thermal,power-cap"), "fail throttled", "burn-in gemm: hardware-thermal"},
		{"corrected", []float64{640}, detail(device.ECCCorrected, "3"), "warn hardware-event", "3 corrected ECC errors"},
		{"uncorrected", []float64{640}, detail(device.ECCUncorrected, "1"), "fail hardware-event", "1 uncorrected ECC error"},
		{"remapped", []float64{640}, detail(device.RemappedRows, "1"), "fail hardware-event", "1 remapped row"},
		{"an Xid", []float64{640}, func(r *record.Record) {
			r.Details[device.Xids] = "2"
			r.Details[results.DetailXidCodes] = "48,63"
		}, "fail hardware-event", "Xid 48, 63"},
		{"Xids of corrected errors", []float64{640}, func(r *record.Record) {
			r.Details[device.Xids] = "2"
			r.Details[results.DetailXidCodes] = "92,121"
			r.Details[results.DetailKernelLog] = "NVRM: Xid (PCI:0000:3b:00): 92, High single-bit ECC error rate"
		}, "warn hardware-event", "n cuda:0: Xid 92, Xid 121 during the burn-in"},
		{"a fault among those", []float64{640}, func(r *record.Record) {
			r.Details[device.Xids] = "2"
			r.Details[results.DetailXidCodes] = "92,95"
		}, "fail hardware-event", "Xid 95"},
		{"Xids of unknown code", []float64{640}, detail(device.Xids, "1"), "fail hardware-event", "1 Xid event"},
		{"a program's Xids", []float64{640}, func(r *record.Record) {
			r.Details[device.Xids] = "2"
			r.Details[results.DetailXidCodes] = "31,43"
			r.Details[results.DetailKernelLog] = "NVRM: Xid (PCI:0000:3b:00): 31, pid=7, name=python"
		}, "", ""},
		{"a page fault in our load", []float64{640, 640}, stoppedWith("31,45"), "fail hardware-event", "Xid 31 stopped the burn-in"},
		{"the same with no peer", []float64{640}, stoppedWith("13,43"), "incomplete hardware-event", "Xid 13, Xid 43 stopped"},
		{"a worker that was ended", []float64{640, 640}, stoppedWith("45"), "", ""},
		{"a context switch timeout", []float64{640}, xids("109", ""), "fail hardware-event", "Xid 109"},
		{"a contained memory error", []float64{640}, xids("94", ""), "fail hardware-event", "Xid 94"},
		{"an engine's fault", []float64{640, 640}, xids("44,92", ""), "incomplete hardware-event", "Xid 44 during the burn-in"},
		{"a code from a later driver", []float64{640}, xids("999", ""), "incomplete hardware-event", "Xid 999"},
		{"an NVLink error of unknown severity", []float64{640}, xids("145", ""), "incomplete hardware-event", "Xid 145"},
		{"one that is not fatal", []float64{640}, xids("145", "NVRM: Xid (PCI:0000:3b:00): 145, RLW Nonfatal"), "warn hardware-event", ""},
		{"a logged Xid", []float64{640}, detail(results.DetailKernelLog, "NVRM: Xid (PCI:0000:3b:00): 79"), "fail hardware-event", "3b:00): 79"},
		{"a logged correction", []float64{640}, detail(results.DetailKernelLog, "PCIe Bus Error: severity=Corrected"), "warn hardware-event", ""},
	} {
		records := burnInRecords(c.rates...)
		if c.change != nil {
			c.change(&records[0])
		}
		findings := judgetest.Judge.Findings(record.Run{Records: records})
		var got []string
		for _, f := range findings {
			got = append(got, strings.TrimSuffix(fmt.Sprint(f.Class(), " ", f.Kind, " ", slices.Concat(f.At, f.Affects)[0].Device), " cuda:0"))
		}
		if strings.Join(got, "; ") != c.want || !strings.Contains(fmt.Sprint(findings), c.wording) {
			t.Errorf("%s: %+v", c.name, findings)
		}
	}
}

func TestASlowdownFailsOnceItLasts(t *testing.T) {
	verdictBySlowedWindows := map[int]string{
		0:  "",
		1:  "warn throttled [n cuda:0]",
		6:  "fail throttled [n cuda:0]",
		12: "fail throttled [n cuda:0]",
	}
	for slowed, want := range verdictBySlowedWindows {
		var run record.Run
		for window := range 12 {
			r := burnInRecords(640)[0]
			r.Case = results.Window
			r.Params[results.ParamLoad] = results.BurnGEMM
			r.Metrics[record.ThrottledFraction] = 1
			if window < slowed {
				r.Details[record.DetailThrottle] = "power-brake,power-cap"
			}
			run.Records = append(run.Records, r)
		}
		if got := judgetest.Verdicts(run); got != want {
			t.Errorf("%d windows of 12: got %q", slowed, got)
		}
	}
}

func TestWindowsAddUpToOneFinding(t *testing.T) {
	var records []record.Record
	for window := range 3 {
		r := burnInRecords(640 / float64(window+1))[0]
		r.Case = results.Window
		r.Params[results.ParamLoad] = results.BurnGEMM
		r.Params[results.ParamWindow] = window + 1
		r.Details[device.ECCCorrected] = "2"
		records = append(records, r)
	}
	findings := judgetest.Judge.Findings(record.Run{Records: records})
	if len(findings) != 1 || !strings.HasSuffix(findings[0].Summary, "6 corrected ECC errors during the burn-in") ||
		!slices.Contains(findings[0].Evidence, "burn-in gemm, window 2: 2 corrected ECC errors") {
		t.Errorf("%+v", findings)
	}
}

func TestTwoDevicesThatEachFailOneLoad(t *testing.T) {
	for _, c := range []struct {
		secondMemoryRate float64
		want             string
	}{
		{880, "fail device; warn device"},
		{700, "incomplete unconfirmed; incomplete unconfirmed"},
	} {
		memory := burnInRecords(1000, c.secondMemoryRate)
		for i, r := range memory {
			memory[i].Case = results.BurnMemory
			r.Metrics[record.GBytes] = r.Metrics[record.GFLOPs]
			delete(r.Metrics, record.GFLOPs)
		}
		var got []string
		for _, f := range judgetest.Judge.Findings(record.Run{Records: append(burnInRecords(700, 1000), memory...)}) {
			got = append(got, fmt.Sprint(f.Class(), " ", f.Kind))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("with the second device's memory at %v: %q", c.secondMemoryRate, got)
		}
	}
}

func TestWhoIsBlamedForCorruptedCopies(t *testing.T) {
	for _, c := range []struct {
		name string
		// wrongPeers are those of cuda:0 and up.
		wrongPeers []string
		badMemory  bool
		want       string
	}{
		{"one GPU", []string{"cuda:2", "cuda:2", "cuda:0,cuda:1,cuda:3", "cuda:2"}, false, "[n cuda:2]"},
		{"only its peers notice", []string{"cuda:2", "cuda:2", "", "cuda:2"}, false, "[n cuda:2]"},
		{"one link", []string{"", "cuda:3", "", "cuda:1"}, false, "[n cuda:1 n cuda:3]"},
		{"one of two, with bad memory", []string{"cuda:1", "cuda:0"}, true, "[n cuda:0] [n cuda:0]"},
		{"every pair", []string{"cuda:1,cuda:2,cuda:3", "cuda:2,cuda:3", "cuda:3", ""}, false, "[n cuda:0 n cuda:1 n cuda:2 n cuda:3]"},
	} {
		records := burnInRecords(slices.Repeat([]float64{640}, len(c.wrongPeers))...)
		for i, peers := range c.wrongPeers {
			if peers != "" {
				details := map[string]string{results.DetailWrongPeers: peers}
				records = append(records,
					record.Record{Suite: results.Name, Case: results.BurnPeerCopy, At: records[i].At, Status: record.Wrong, Details: details})
			}
		}
		if c.badMemory {
			records = append(records, record.Record{Suite: results.Name, Case: results.BurnMemory, At: records[0].At, Status: record.Wrong})
		}
		var blamed []string
		for _, f := range judgetest.Judge.Findings(record.Run{Records: records}) {
			if f.Level == record.Fail {
				blamed = append(blamed, fmt.Sprint(f.At))
			}
		}
		if got := strings.Join(blamed, " "); got != c.want {
			t.Errorf("%s: %s", c.name, got)
		}
	}
}

func TestSlowCopies(t *testing.T) {
	const module, card = "NVIDIA H100 80GB HBM3", "NVIDIA H100 PCIe"
	for _, c := range []struct {
		name, load, model string
		// rates are those of cuda:0 and up, beside a node of as many GPUs with 300 GB/s.
		rates []float64
		want  string
	}{
		{"uneven shares", results.BurnPeerCopy, module, []float64{300, 150, 280, 120}, ""},
		{"one GPU that slows its peers", results.BurnPeerCopy, module, []float64{40, 40, 14, 40}, "fail device [n cuda:2]"},
		{"a narrow link to the host", results.BurnHostCopy, module, []float64{300, 30, 300, 300}, "fail device [n cuda:1]"},
		{"bridged cards, and one without", results.BurnPeerCopy, card, []float64{300, 300, 20}, ""},
	} {
		records := slices.Concat(burnInRecords(c.rates...), burnInRecords(slices.Repeat([]float64{300}, len(c.rates))...))
		for i := range records {
			r := &records[i]
			r.Case = c.load
			r.Metrics = map[string]float64{record.GBytes: r.Metrics[record.GFLOPs]}
			r.Details[record.DetailModel] = c.model
			if i >= len(c.rates) {
				r.At.Host = "healthy"
			}
		}
		if got := judgetest.Verdicts(record.Run{Records: records}); got != c.want {
			t.Errorf("%s: %q", c.name, got)
		}
	}
}

func TestABrakeThatComesOnlyWithThePulsesFails(t *testing.T) {
	var run record.Run
	for window := range 12 {
		r := burnInRecords(640)[0]
		r.Case = results.Window
		r.Params[results.ParamLoad] = results.BurnGEMM
		r.Metrics[record.ThrottledFraction] = 1
		if window >= 10 {
			r.Params[results.ParamLoad] = results.BurnPulse
			r.Details[record.DetailThrottle] = "power-brake"
		}
		run.Records = append(run.Records, r)
	}
	if got := judgetest.Verdicts(run); got != "fail throttled [n cuda:0]" {
		t.Errorf("got %q", got)
	}
}
