package render

import (
	"fmt"
	"math"

	"ridgeline/internal/record"
)

// A mockNode makes up the distance records of one host. Its figures are scaled by speed.
type mockNode struct {
	host    string
	speed   float64
	records []record.Record
}

func (n *mockNode) add(device, name string, params record.Params, m metrics) *record.Record {
	if rate, ok := m[record.GBytes]; ok {
		m[record.GBytes] = rate * n.speed
	}
	n.records = append(n.records, record.Record{Suite: record.Distance, Case: name, Impl: tuned, Params: params,
		At: record.Place{Host: n.host, Device: device}, Metrics: m, Status: record.OK, Details: map[string]string{}})
	return &n.records[len(n.records)-1]
}

type mockLevel struct {
	name                            string
	size, set, ns, together, single float64
}

func (n *mockNode) levels(device string, threads int, levels ...mockLevel) {
	for _, l := range levels {
		r := n.add(device, l.name, record.Params{"bytes": l.set, "threads": threads}, metrics{record.LatencyNS: l.ns, record.GBytes: l.together, record.OneThreadBytes: l.set})
		if device == "cpu" {
			r.Params["bytes"], r.Metrics[record.OneThreadGBytes] = l.set*float64(threads), l.single
			if l.size > 0 {
				r.Metrics[record.ReportedBytes], r.Metrics[record.FoundBytes] = l.size, min(l.size, 36<<20)
			}
		}
	}
	if device != "cpu" && device != "cuda:0" {
		return
	}
	for power := 12.0; power <= 29; power += 0.5 {
		set, ns := math.Round(math.Exp2(power)), levels[len(levels)-1].ns
		for i := len(levels) - 2; i >= 0; i-- {
			hits := min(1, math.Pow(min(levels[i].size, 36<<20)/set, 2))
			ns = hits*levels[i].ns + (1-hits)*ns
		}
		n.add(device, record.LatencyCurve, record.Params{"bytes": set}, metrics{record.LatencyNS: ns})
	}
	for stride := 4.0; stride <= 256; stride *= 2 {
		slowdown := min(stride, 64) / 4
		n.add(device, record.Stride, record.Params{"stride_bytes": stride}, metrics{record.GBytes: levels[len(levels)-1].together / slowdown, record.Slowdown: slowdown})
	}
}

func (n *mockNode) cpu() {
	n.levels("cpu", 96, mockLevel{"l1", 48 << 10, 24 << 10, 1.6, 24000, 290}, mockLevel{"l2", 2 << 20, 1 << 20, 5.2, 7800, 95},
		mockLevel{"l3", 105 << 20, 4 << 20, 33, 1400, 24}, mockLevel{"dram", 0, 128 << 20, 118, 490, 12})
	n.add("cpu", record.RemoteDRAM, record.Params{"bytes": 1 << 30, "threads": 48, "cpu_node": 0, "memory_node": 1},
		metrics{record.LatencyNS: 205, record.GBytes: 98, record.OneThreadGBytes: 7.5})
}

func (n *mockNode) gpu(index, of int) {
	device := fmt.Sprint("cuda:", index)
	n.levels(device, 270336, mockLevel{"shared", 0, 32 << 10, 14.6, 31000, 0}, mockLevel{"l1", 200 << 10, 64 << 10, 20, 27000, 0},
		mockLevel{"l2", 25 << 20, 16 << 20, 135, 5600, 0}, mockLevel{"dram", 0, 1 << 30, 330, 3100, 0})
	for way, name := range []string{record.HostToDevice, record.DeviceToHost} {
		r := n.add(device, name, record.Params{"bytes": 64 << 20, "memory": record.Pinned}, metrics{record.LatencyNS: 6500 + 500*float64(way), record.GBytes: 55, record.LinkGBytes: 63})
		r.Details[record.DetailLink] = "PCIe 5.0 x16"
		n.add(device, name, record.Params{"bytes": 64 << 20, "memory": record.Pageable}, metrics{record.LatencyNS: 8200 + 2000*float64(way), record.GBytes: 14 - 3*float64(way)})
	}
	for peer := range of {
		if peer != index {
			r := n.add(device, record.DeviceToDevice, record.Params{"bytes": 64 << 20}, metrics{record.LatencyNS: 8800, record.GBytes: 370})
			r.Peer, r.Details = &record.Place{Host: n.host, Device: fmt.Sprint("cuda:", peer)}, map[string]string{record.DetailRoute: record.RoutePeer, record.DetailPairLink: "NVLink"}
			if index == 2 && peer == 5 {
				r.Metrics[record.GBytes] *= 0.4
			}
		}
	}
	if index == 0 {
		n.gpuSweeps(device)
	}
}

func (n *mockNode) gpuSweeps(device string) {
	for ways := 1.0; ways <= 32; ways *= 2 {
		n.add(device, record.BankConflict, record.Params{"ways": ways}, metrics{record.GBytes: 31000 / ways, record.Slowdown: ways})
	}
	for _, kernel := range []string{"triad", "gemm"} {
		for bytes := float64(12 << 10); bytes < 1<<28; bytes *= 16 {
			copied, mapped := 25+bytes/55e3, 9+bytes/map[string]float64{"triad": 70e3, "gemm": 8e3}[kernel]
			n.add(device, record.Unified, record.Params{"kernel": kernel, "size": bytes / 12, "bytes": bytes, "memory": record.Copied}, metrics{record.TimeUS: copied})
			n.add(device, record.Unified, record.Params{"kernel": kernel, "size": bytes / 12, "bytes": bytes, "memory": record.Mapped},
				metrics{record.TimeUS: mapped, record.SpeedupOverCopies: copied / mapped})
		}
		r := n.add(device, record.Crossover, record.Params{"kernel": kernel}, metrics{})
		if r.Details[record.DetailWinner] = record.Mapped; kernel == "gemm" {
			r.Details[record.DetailWinner], r.Metrics[record.CrossoverBytes] = "mapped,copied", 144<<10
		}
	}
}

// allReduce is a sweep whose bus bandwidth peaks one size short of its largest.
func allReduce(at record.Place, ranks, nodes int, us, gbytes float64, labels ...string) (records []record.Record) {
	for i, bytes := range []int{8, 1 << 20, 1 << 27, 1 << 30} {
		share := []float64{1e-6, 0.2, 1, 0.9}[i]
		records = append(records, record.Record{Suite: record.Collective, Case: "all_reduce", Impl: at.Device, At: at, Status: record.OK, Labels: labels,
			Params:  record.Params{"ranks": ranks, "nodes": nodes, "bytes": bytes, "dtype": "f32", "op": "sum"},
			Metrics: metrics{record.TimeUS: us + float64(bytes>>10)/gbytes, record.BusBW: share * gbytes}})
	}
	return records
}

// distanceInput is of like nodes. In a fleet the second is slow, and there is a fabric.
func distanceInput(prefix string, nodes, gpus int) Input {
	fleet := mockFleet{nodes: nodes, rails: gpus, rounds: 1, sizes: []int{2, 65536}, tests: []string{"ib_write_bw", "ib_write_lat"}, prefix: prefix}
	run := record.Run{Name: "runs/" + prefix, Manifest: &record.Manifest{Inventory: fleet.inventory()}}
	for i, node := range run.Manifest.Inventory {
		n := mockNode{host: node.Host, speed: 1}
		if i == 1 {
			n.speed = 0.6
		}
		n.cpu()
		for gpu := range gpus {
			n.gpu(gpu, gpus)
		}
		run.Records = append(run.Records, n.records...)
	}
	host := run.Manifest.Inventory[0].Host
	cpu, gpu := record.Place{Host: host, Device: "cpu"}, record.Place{Host: host, Device: "cuda:0"}
	if nodes == 1 {
		run.Records = append(run.Records, allReduce(cpu, 8, 1, 1.9, 21, record.LabelHostMemory)...)
	} else {
		run.Records = append(run.Records, allReduce(cpu, nodes, nodes, 140, 2.4, record.LabelHostMemory, record.LabelTCP)...)
		run.Records = append(run.Records, allReduce(gpu, nodes*gpus, nodes, 48, 340)...)
		run.Records = append(run.Records, fleet.input().Runs[0].Records...)
	}
	if gpus > 1 {
		run.Records = append(run.Records, allReduce(gpu, gpus, 1, 17, 470)...)
	}
	return Input{Runs: []record.Run{run}}
}
