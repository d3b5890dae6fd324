// Package distance is the suite that measures the latency and bandwidth at each distance from a core:
// every cache, main memory, and the links between a node's host and GPUs.
package distance

import (
	"cmp"
	"errors"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance/results"
)

// A Request is what the user asked for.
type Request struct {
	Preset suite.Preset
	Seed   uint64
}

// A Plan lists the suite's cases. It measures each node's devices in turn, and then the node's pairs of GPUs.
type Plan struct {
	// Each batch is made when its turn comes, since the cases of a device's caches need its latency curve.
	batches []func(measured []record.Record) []Case
}

// NewPlan plans the suite for the targets. It allocates no device memory, and asks the workers nothing.
func NewPlan(r Request, targets []suite.Target) (*Plan, error) {
	if len(targets) == 0 {
		return nil, errors.New("nothing can run on these devices")
	}
	p := &Plan{}
	for _, node := range partition.By(targets, func(t suite.Target) string { return t.Host }) {
		p.addNode(r, node)
	}
	return p, nil
}

func (p *Plan) add(cases ...Case) {
	if len(cases) > 0 {
		p.batches = append(p.batches, func([]record.Record) []Case { return cases })
	}
}

// addNode plans one node's devices, one after another.
func (p *Plan) addNode(r Request, targets []suite.Target) {
	for _, t := range targets {
		sweeps := r.hasSweeps(t, targets)
		p.addLevels(r, t, sweeps)
		p.add(r.hostLinks(t)...)
		if sweeps {
			p.add(r.accessSweeps(t)...)
			p.add(r.unifiedSweeps(t)...)
		}
	}
	p.addBetweenGPUs(r, targets)
}

// steps plans one node with its GPUs side by side for what stays within each.
// The copies to the host and between GPUs share links and memory, so they follow one at a time.
func (r Request) steps(targets []suite.Target) (suite.Steps, error) {
	steps, err := suite.GPUsSideBySide(targets, func(t suite.Target) (suite.Plan, error) {
		sweeps := r.hasSweeps(t, targets)
		own := &Plan{}
		own.addLevels(r, t, sweeps)
		if sweeps {
			own.add(r.accessSweeps(t)...)
		}
		return own, nil
	})
	links := &Plan{}
	for _, t := range targets {
		links.add(r.hostLinks(t)...)
		if r.hasSweeps(t, targets) {
			links.add(r.unifiedSweeps(t)...)
		}
	}
	links.addBetweenGPUs(r, targets)
	return append(steps, []suite.Plan{links}), err
}

// hasSweeps reports whether a target gets the sweeps, which run only on a node's first device of each model.
func (r Request) hasSweeps(t suite.Target, node []suite.Target) bool {
	first := node[slices.IndexFunc(node, func(other suite.Target) bool { return other.Model == t.Model })]
	return r.Preset != suite.Quick && first.Name == t.Name
}

func isGPU(t suite.Target) bool { return device.ClassOf(t.Kind) == device.ClassGPU }

// addLevels adds the levels of a target's own memory, after its latency curve if it gets the sweeps.
func (p *Plan) addLevels(r Request, t suite.Target, sweeps bool) {
	if sweeps {
		p.add(r.newCase(t, results.LatencyCurve))
	}
	p.batches = append(p.batches, func(measured []record.Record) []Case { return r.levels(t, curveOf(measured, t.At())) })
}

// addBetweenGPUs adds the node's pairs of GPUs, or says that it has no GPU.
func (p *Plan) addBetweenGPUs(r Request, targets []suite.Target) {
	gpus := partition.Filter(targets, isGPU)
	if len(gpus) == 0 {
		p.add(r.newCase(targets[0], results.Unified).skipped("unified against discrete memory takes a GPU, and none was tested"))
		return
	}
	p.add(r.pairCases(gpus)...)
}

// pairCases returns the cases that copy between a node's GPUs. Under a launcher such as srun, each task sees only its own GPUs,
// so there is a case for each task, and one that records the pairs across tasks as skipped.
func (r Request) pairCases(gpus []suite.Target) (cases []Case) {
	// A case runs in its last GPU's worker, which was used last and so may still have its CUDA context.
	caseFor := func(gpus []suite.Target) Case {
		c := r.newCase(gpus[len(gpus)-1], results.DeviceToDevice)
		c.Bytes = r.scale().transferBytes
		for _, gpu := range gpus {
			c.GPUs = append(c.GPUs, gpu.Name)
		}
		return c
	}
	if len(gpus) == 1 {
		return []Case{caseFor(gpus).skipped("a pair takes two GPUs, and one was tested")}
	}
	for _, ofTask := range partition.By(gpus, func(t suite.Target) int { return t.Task }) {
		if len(ofTask) > 1 {
			cases = append(cases, caseFor(ofTask))
		}
	}
	apart := caseFor(gpus).skipped("no process can see both GPUs, since the launcher gave them to different tasks; " +
		"one task for each node tests the pair")
	for _, from := range gpus {
		for _, to := range gpus {
			if from.Task != to.Task {
				apart.skippedPairs = append(apart.skippedPairs, [2]record.Place{from.At(), to.At()})
			}
		}
	}
	if len(apart.skippedPairs) > 0 {
		cases = append(cases, apart)
	}
	return cases
}

func (r Request) newCase(t suite.Target, name string) Case {
	return Case{Request: r, Place: t.At(), Threads: t.Threads, Name: name}
}

// levels returns a case for each of a device's levels of memory. curve is its latency curve, if that was measured.
func (r Request) levels(t suite.Target, curve []point) (cases []Case) {
	caches := t.Caches
	steps := findSteps(curve)
	if device.ClassOf(t.Kind) == device.ClassGPU {
		shared := r.newCase(t, results.SharedMemory)
		shared.Bytes = wordBytes * device.SharedWords
		cases = append(cases, shared)
	}
	for i, cache := range caches {
		c := r.newCase(t, cache.Level)
		c.Bytes = cacheFootprint(caches, i, device.ClassOf(t.Kind))
		if len(curve) > 0 {
			c.HasCurve = true
			c.Steps = steps
		}
		cases = append(cases, c)
	}
	// If the system describes no caches, they are taken from the curve's steps.
	// The curve cannot say which threads share one, so each is measured on one thread.
	if len(caches) == 0 {
		caches = cachesAt(steps)
		for i, cache := range caches {
			c := r.newCase(t, cache.Level)
			c.Threads = 1
			c.Bytes = cacheFootprint(caches, i, device.ClassOf(t.Kind))
			c.HasCurve = true
			c.Steps = steps
			cases = append(cases, c)
		}
	}
	memory := r.newCase(t, results.DRAM)
	memory.Bytes = r.memoryFootprint(t.Info)
	cases = append(cases, memory)
	if device.ClassOf(t.Kind) == device.ClassCPU {
		cases = append(cases, r.newCase(t, results.RemoteDRAM))
	}
	return cases
}

// hostLinks returns a case for each direction of copy between the host and a GPU, and each kind of host memory. A CPU has none.
func (r Request) hostLinks(t suite.Target) (cases []Case) {
	if !isGPU(t) {
		return nil
	}
	for _, direction := range []string{results.HostToDevice, results.DeviceToHost} {
		for _, memory := range []string{results.Pinned, results.Pageable} {
			c := r.newCase(t, direction)
			c.Bytes = r.scale().transferBytes
			c.Memory = memory
			cases = append(cases, c)
		}
	}
	return cases
}

// accessSweeps returns the cases that sweep the stride of a device's reads, or the degree of bank conflict.
func (r Request) accessSweeps(t suite.Target) []Case {
	strides := r.newCase(t, results.Stride)
	strides.Bytes = r.strideFootprint(t.Info)
	if device.ClassOf(t.Kind) == device.ClassCPU {
		return []Case{strides}
	}
	return []Case{strides, r.newCase(t, results.BankConflict)}
}

// unifiedSweeps has a case for each kernel that is compared on copied and on mapped host memory. A CPU has none.
func (r Request) unifiedSweeps(t suite.Target) (cases []Case) {
	if !isGPU(t) {
		return nil
	}
	for _, k := range unifiedKernels {
		c := r.newCase(t, results.Unified)
		c.Kernel = k.name
		c.Sizes = everyNth(k.sizes, r.scale().sweepStep)
		cases = append(cases, c)
	}
	return cases
}

// curveOf gathers a device's latency curve, by size.
func curveOf(records []record.Record, at record.Place) (curve []point) {
	for _, r := range records {
		if r.Suite == results.Name && r.Case == results.LatencyCurve && r.At == at && r.Status == record.OK {
			bytes := record.ParamsAs[results.Params](&r).Bytes
			curve = append(curve, point{bytes, metricsOf(&r).LatencyNS})
		}
	}
	slices.SortFunc(curve, func(a, b point) int { return cmp.Compare(a.bytes, b.bytes) })
	return curve
}

// Next returns the next batch. A device's levels get the steps that its latency curve showed.
func (p *Plan) Next(measured []record.Record) (cases []suite.Case) {
	if len(p.batches) == 0 {
		return nil
	}
	for _, c := range p.batches[0](measured) {
		cases = append(cases, c)
	}
	p.batches = p.batches[1:]
	return cases
}

// Remaining counts the cases that Next has yet to return.
func (p *Plan) Remaining() (n int) {
	for _, batch := range p.batches {
		n += len(batch(nil))
	}
	return n
}
