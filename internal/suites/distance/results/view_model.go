package results

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

func isDistance(r record.Record) bool {
	return r.Suite == record.Distance && r.Case != record.WholeDevice
}

// A kin is one run's records from like devices: CPUs, or GPUs, of one model. Its figures are medians over them.
type kin struct {
	model   string
	sms     float64 // of each GPU, or 0 if unknown
	records []record.Record
	// byCase has the stretch of them that is each case's, but for those that are not ok.
	byCase map[string][]record.Record
}

// kinOf puts CPUs first, and otherwise the models with most records.
func kinOf(run record.Run) (all []kin) {
	var records []*record.Record
	for i := range run.Records {
		if r := &run.Records[i]; isDistance(*r) {
			records = append(records, r)
		}
	}
	models := run.Models()
	for _, like := range partition.By(records, func(r *record.Record) [2]string { return [2]string{view.DeviceClass(*r), models[r.At]} }) {
		device, _ := run.Device(like[0].At)
		sms, _ := strconv.ParseFloat(device.Facts["sms"], 64)
		k := kin{models[like[0].At], sms, make([]record.Record, 0, len(like)), map[string][]record.Record{}}
		for _, same := range partition.By(like, func(r *record.Record) [2]string { return [2]string{r.Case, string(r.Status)} }) {
			start := len(k.records)
			for _, r := range same {
				k.records = append(k.records, *r)
			}
			if view.IsOK(*same[0]) {
				k.byCase[same[0].Case] = slices.Clip(k.records[start:])
			}
		}
		all = append(all, k)
	}
	slices.SortStableFunc(all, func(a, b kin) int {
		return cmp.Or(cmp.Compare(a.side(), b.side()), cmp.Compare(len(b.records), len(a.records)))
	})
	return all
}

func (k kin) side() string { return view.DeviceClass(k.records[0]) }

func (k kin) isCPU() bool { return k.side() == "CPU" }

func (k kin) name() string { return human.Join(": ", k.side(), k.model) }

// of are the records of a case that have figures. They are not a copy.
func (k kin) of(name string) []record.Record { return k.byCase[name] }

func devicesIn(records []record.Record) int {
	devices := map[record.Place]bool{}
	for i := range records {
		devices[records[i].At] = true
	}
	return len(devices)
}

// origin names the device, or says how many the medians are of.
func (k kin) origin(records []record.Record) string {
	switch n := devicesIn(records); {
	case n == 0:
		return ""
	case n == 1:
		return view.PlaceName(records[0].At)
	case k.isCPU():
		return fmt.Sprintf("medians of %d nodes", n)
	default:
		return fmt.Sprintf("medians of %d GPUs", n)
	}
}

var distanceNames = map[string]string{
	record.SharedMemory: "shared memory", record.L1: "L1", record.L2: "L2", record.L3: "L3", record.DRAM: "memory", record.RemoteDRAM: "remote memory",
	record.HostToDevice: "host to GPU", record.DeviceToHost: "GPU to host", record.DeviceToDevice: "GPU to GPU",
	record.LatencyCurve: "latency curve", record.BankConflict: "bank conflicts", record.Unified: "unified memory",
}

func stepName(r record.Record) string {
	name := cmp.Or(distanceNames[r.Case], r.Case)
	if r.IsRung() {
		return human.Join(", ", name, r.Params.Text(record.ParamMemory))
	}
	return name
}

// routeText says how two GPUs reach each other.
func routeText(r record.Record) string {
	if r.Details[record.DetailRoute] == record.RouteStaged {
		return "through the host"
	}
	return r.Details[record.DetailPairLink]
}

func nanoseconds(ns float64) string { return human.Microseconds(ns / 1e3) }

func bytesParam(r record.Record, name string) string {
	if n, known := r.Params.Int(name); known {
		return human.Bytes(float64(n))
	}
	return ""
}
