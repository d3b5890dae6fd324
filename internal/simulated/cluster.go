package simulated

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric"
)

// A Cluster is a Fleet with a GPU for each port, and with results for every suite of `run`. Those of the suites other than the fabric
// are made from the stored records of one real node. Its faults may also be a SlowCard or a MissingCard. An Unreachable node is lost
// during the roofline suite.
type Cluster struct{ Fleet }

// Faults of a GPU itself. The one that is missing is the node's last.
const (
	SlowCard    Kind = "slow card"
	MissingCard Kind = "missing card"
)

// FaultyCluster returns a cluster with a slow GPU, a slow NIC, a node that lacks a GPU and a lost node.
// A small cluster gets only as many of those faults as leave one node healthy.
func FaultyCluster(nodes int) Cluster {
	faults := []Fault{
		{Kind: SlowCard, At: record.Place{Device: device.GPUName(3)}, Speed: 0.7},
		{Kind: SlowNIC, At: Port(0, 5), Speed: 0.45},
		{Kind: MissingCard},
		{Kind: Unreachable},
	}
	count := min(len(faults), max(nodes-1, 1))
	c := Cluster{HealthyFleet(nodes, 8, 1)}
	for i, fault := range faults[:count] {
		fault.At.Host = Host((i + 1) * nodes / 5)
		c.Faults = append(c.Faults, fault)
	}
	return c
}

func (c Cluster) fault(kind Kind, host string) (Fault, bool) {
	i := slices.IndexFunc(c.Faults, func(f Fault) bool { return f.Kind == kind && f.At.Host == host })
	if i < 0 {
		return Fault{}, false
	}
	return c.Faults[i], true
}

func (c Cluster) gpus(host string) int {
	if _, missing := c.fault(MissingCard, host); missing {
		return c.Rails - 1
	}
	return c.Rails
}

// Store writes the run's journal and manifest, and returns how many records it has.
func (c Cluster) Store(ctx context.Context, links fabric.Request, folder record.Directory) (count int, err error) {
	source, _, err := record.ReadJournal(strings.NewReader(nodeJournal))
	linked := record.Run{Manifest: &record.Manifest{Inventory: []record.Node{{Host: Host(0)}}}}
	if err == nil && c.Nodes > 1 {
		var outcome Outcome
		outcome, err = c.Fleet.Run(ctx, links)
		linked = outcome.Run
	}
	if err != nil {
		return 0, err
	}
	journal, err := folder.Begin(c.manifest(*linked.Manifest))
	if err != nil {
		return 0, err
	}
	keep := func(records []record.Record) {
		for chunk := range slices.Chunk(records, 1<<13) {
			count += len(chunk)
			err = errors.Join(err, journal.Append(chunk...))
		}
	}
	c.nodeSuites(source, keep)
	keep(linked.Records)
	keep(c.groupSuites(source))
	return count, errors.Join(err, journal.Close())
}

func (c Cluster) manifest(m record.Manifest) record.Manifest {
	m.Schema = record.Schema
	m.Version = "simulated"
	m.Seed = c.Seed
	m.Started = time.Date(2026, 1, 2, 15, 4, 5, 0, time.UTC)
	m.Finished = m.Started.Add(10 * time.Minute)
	m.Command = []string{"ridgeline", "run", "--quick", "--burn-in", "4s", "--hosts", "n[0001-" + Host(c.Nodes - 1)[1:] + "]"}
	for i := range m.Inventory {
		node := &m.Inventory[i]
		devices := []record.Device{{Name: device.CPU, Model: cpuModel}}
		for gpu := range c.gpus(node.Host) {
			devices = append(devices, record.Device{
				Name:        device.GPUName(gpu),
				Model:       gpuModel,
				MemoryBytes: 150e9,
				Facts:       map[string]string{"driver": "580.178.04"},
			})
		}
		node.Devices = append(devices, node.Devices...)
	}
	return m
}

// nodeSuites passes keep the records of the suites that need no other node. It interleaves the nodes, as a run does.
func (c Cluster) nodeSuites(source []record.Record, keep func([]record.Record)) {
	const lostAfter = 40
	random := rand.New(rand.NewPCG(c.Seed, 1))
	batch := []record.Record{}
	for step, template := range nodeTemplates(source, c.Rails) {
		for node := range c.Nodes {
			at := record.Place{Host: Host(node), Device: template.At.Device}
			missingGPU := device.GPUName(c.gpus(at.Host))
			_, lost := c.fault(Unreachable, at.Host)
			if lost && step == lostAfter {
				batch = append(batch, fabric.Unreachable(at.Host, errors.New("the connection to it was lost during "+template.Case)))
			}
			usesMissingGPU := at.Device == missingGPU || template.Peer != nil && template.Peer.Device == missingGPU
			if lost && step >= lostAfter || usesMissingGPU {
				continue
			}
			r := copyOf(template, at)
			speed := 1 + 0.006*random.NormFloat64()
			if slow, has := c.fault(SlowCard, at.Host); has && slow.At == at && template.Peer == nil {
				speed *= slow.Speed
			}
			scaleSpeed(&r, speed)
			if template.Peer != nil {
				r.Peer = &record.Place{Host: at.Host, Device: template.Peer.Device}
			}
			batch = append(batch, r)
		}
		if len(batch) > 1<<12 {
			keep(batch)
			batch = batch[:0]
		}
	}
	keep(batch)
}

// groupSuites returns the records of the collectives and the MoE. They leave out the nodes with a fault, unless there is no
// other.
func (c Cluster) groupSuites(source []record.Record) (records []record.Record) {
	var gpuRanks []record.Rank
	var out []Fault
	for node := range c.Nodes {
		if i := slices.IndexFunc(c.Faults, func(f Fault) bool { return f.At.Host == Host(node) }); i >= 0 && c.Nodes > 1 {
			out = append(out, c.Faults[i])
			continue
		}
		for gpu := range c.Rails {
			gpuRanks = append(gpuRanks, record.Rank{
				Rank:   len(gpuRanks),
				At:     record.Place{Host: Host(node), Device: device.GPUName(gpu)},
				Model:  gpuModel,
				TimeUS: 140,
			})
		}
	}
	for _, own := range partition.By(groupRecords(source, gpuRanks, c.Rails), func(r record.Record) string { return r.Suite }) {
		for _, f := range out {
			why := f.At.String() + " was found bad (" + string(f.Kind) + ")"
			note := suite.LeftOut(own[0].Suite, record.Place{Host: f.At.Host},
				&device.UnavailableError{What: "it was left out of the group, because " + why})
			note.Details = map[string]string{record.DetailFoundBad: why}
			records = append(records, note)
		}
		records = append(records, own...)
	}
	return records
}
