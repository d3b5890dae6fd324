package rendertest

import (
	"fmt"
	"math"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
)

// BurnInInput is ten made-up minutes on nodes of eight GPUs. The first node's cuda:3 overheats, and its cuda:5 corrupts a product.
func BurnInInput(nodes int) render.Input {
	const windows = 20
	run := record.Run{Name: "burnt"}
	for i := range 8 * nodes {
		at := record.Place{Host: fmt.Sprintf("gpu%03d", i/8), Device: device.GPUName(i % 8)}
		for w := range windows {
			load, warmth := record.BurnGEMM, 1-math.Exp(-float64(w+1)/3)
			clock, power, degrees := 1500-100*warmth-float64(device.Hash(1, uint64(i))%60), 698.0, 40+warmth*float64(30+device.Hash(2, uint64(i))%9)
			r := record.Record{Suite: record.BurnIn, Case: record.Window, At: at, Status: record.OK, Details: map[string]string{record.DetailThrottle: "power-cap"}}
			if w >= windows/4*3 {
				load, clock, power, degrees = record.BurnMemory, 1980, 480, degrees-8
			} else if i == 3 && w > 4 {
				clock, power, degrees, r.Details[record.DetailThrottle] = 1000, 520, 88, "hardware-thermal"
			}
			rate, _ := record.RateOf(load)
			r.Params = record.Params{record.ParamSeconds: 600, record.ParamLoad: load, record.ParamWindow: w + 1}
			r.Metrics = map[string]float64{
				record.StartS: 30 * float64(w), record.DurationS: 30, record.Iterations: 30000, rate: clock * map[string]float64{record.BurnGEMM: 450, record.BurnMemory: 1.45}[load],
				record.ClockMHz: clock, record.PowerW: power, record.TemperatureC: degrees, record.MaxTemperatureC: degrees, record.ThrottledFraction: 1,
			}
			if i == 5 && (w == 7 || w == 8 || w == 14) {
				r.Status, r.Reason, r.Metrics = record.Wrong, "silent corruption in iteration 9", nil
			}
			if run.Records = append(run.Records, r); w == windows/4*3-1 || w == windows-1 {
				r.Case, r.Params = load, record.Params{record.ParamSeconds: 600}
				r.Details = map[string]string{record.DetailModel: "NVIDIA <H100>", record.DetailWatched: "ecc_corrected,xids", record.DetailThrottle: r.Details[record.DetailThrottle]}
				run.Records = append(run.Records, r)
			}
		}
	}
	return render.Input{Suites: registry.Views(), Runs: []record.Run{run}, Findings: registry.Judge().Findings(run), Verdict: record.Failed}
}
