package burnin

import (
	"cmp"
	"errors"
	"fmt"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/burnin/results"
)

// This file has the burn-in's two loads of copies: from a GPU to pinned host memory and back, and to its peer GPUs and back.
// Each GPU has its own process, so it shares a buffer, its inbox, in which every peer has a part to copy to.

// copyBytes returns the size of one copy, given the memory of the node's smallest GPU. It is at most 64 MiB, which saturates a link.
func copyBytes(memoryBytes int64) int64 {
	return min(max(memoryBytes/256/testedAlignment, 1)*testedAlignment, 64<<20)
}

// A route is one destination of the copies: a buffer across a link, and the checker of the data that comes back from it.
type route struct {
	// peer is an index into config.NodeGPUs. It means nothing for the host.
	peer int
	// remote is nil while the memory is not mapped.
	remote  device.Buffer
	checker device.Checker
}

// A copier sends a pattern across links and back, and checks it. Each round trip has a new pattern, so that a copy which did
// nothing is wrong. Only copy engines touch the far side, so a peer's own work is not interrupted.
type copier struct {
	gpu  device.CopyingDevice
	seed uint64
	// outgoing holds the pattern of the next round trip, and incoming receives it. They then change places.
	outgoing, incoming device.Buffer
	trips              int64
	routes             []*route
}

// iterate makes a round trip on each route that is mapped.
func (c *copier) iterate(iteration int64) error {
	for _, r := range c.routes {
		if r.remote == nil {
			continue
		}
		c.trips++
		if err := c.gpu.Copy(r.remote, c.outgoing, c.outgoing.Len()); err != nil {
			return err
		}
		if err := c.gpu.Copy(c.incoming, r.remote, c.outgoing.Len()); err != nil {
			return err
		}
		if err := r.checker.Overwrite(iteration, c.incoming, patternAt(c.seed, c.trips), patternAt(c.seed, c.trips+1)); err != nil {
			return err
		}
		c.outgoing, c.incoming = c.incoming, c.outgoing
	}
	return nil
}

// mismatches returns the mismatches on all routes together, and the peers whose routes had any.
func (c *copier) mismatches() (all device.Mismatches, peers []int, err error) {
	for _, r := range c.routes {
		found, err := r.checker.Mismatches()
		if err != nil {
			return all, peers, err
		}
		if found.Words > 0 {
			all.Add(found)
			peers = append(peers, r.peer)
		}
	}
	return all, peers, nil
}

func (c *copier) close() {
	for _, r := range c.routes {
		r.checker.Close()
		if r.remote != nil {
			r.remote.Free()
		}
	}
}

// prepareCopies sets up a load of copies, with a route for each peer. The caller must then give each route its remote buffer.
// The copier is nil if the load cannot run.
func (r *runner) prepareCopies(load string, gpu device.CopyingDevice, peers []int) (*copier, workloadInfo) {
	c := &copier{gpu: gpu, seed: device.Hash(r.Seed, uint64(r.NodeIndex))}
	r.copiers = append(r.copiers, c)
	c.outgoing = r.Poisoned(device.U64, r.CopyBytes/8)
	c.incoming = r.Poisoned(device.U64, r.CopyBytes/8)
	if r.Err != nil {
		return nil, failedWorkload(fmt.Errorf("short of memory: %w", r.Err))
	}
	if info := r.writeFirstPattern(c.outgoing, c.seed); info.Status != record.OK {
		return nil, info
	}
	for _, peer := range peers {
		checker, err := r.Device.(device.BurnInDevice).NewChecker()
		if err != nil {
			return nil, failedWorkload(err)
		}
		c.routes = append(c.routes, &route{peer: peer, checker: checker})
	}
	w := r.addWorkload(load, c.iterate)
	w.Time = gpu.TimeOnHost
	w.copier = c
	return c, workloadInfo{Status: record.OK, Work: 2 * float64(r.CopyBytes)}
}

var errNoCopies = errors.New("this kind of device makes no copies")

// prepareHostCopies sets up the load of copies to pinned host memory and back.
func (r *runner) prepareHostCopies() workloadInfo {
	gpu, ok := r.Device.(device.CopyingDevice)
	if !ok {
		return failedWorkload(errNoCopies)
	}
	c, info := r.prepareCopies(results.BurnHostCopy, gpu, []int{r.NodeIndex})
	if c == nil {
		return info
	}
	pinned, err := gpu.AllocHost(device.U64, r.CopyBytes/8, true)
	if err != nil {
		return failedWorkload(err)
	}
	c.routes[0].remote = pinned
	return info
}

// preparePeerCopies sets up the load of copies to the node's other GPUs and back, and the inbox for their copies to this one.
// Each GPU starts with the one after itself, so that they do not all take the same peer at once.
func (r *runner) preparePeerCopies() workloadInfo {
	gpu, ok := r.Device.(device.CopyingDevice)
	if !ok {
		return failedWorkload(errNoCopies)
	}
	var peers []int
	for step := 1; step < len(r.NodeGPUs); step++ {
		if peer := (r.NodeIndex + step) % len(r.NodeGPUs); gpu.CanReach(r.NodeGPUs[peer]) {
			peers = append(peers, peer)
		}
	}
	if peers == nil {
		return workloadInfo{Status: record.Skipped, Reason: "it has peer access to no other GPU that its task sees"}
	}
	inbox, err := gpu.AllocShared(int64(len(r.NodeGPUs)) * r.CopyBytes)
	if err != nil {
		return failedWorkload(err)
	}
	_, info := r.prepareCopies(results.BurnPeerCopy, gpu, peers)
	info.Inbox = inbox
	return info
}

// mapInboxes maps this GPU's part of each peer's inbox. inboxes has the handle of each GPU on the node. It returns how many it mapped.
func (r *runner) mapInboxes(inboxes []device.SharedMemory) (mapped int, err error) {
	c := r.workloads[results.BurnPeerCopy].copier
	words := r.CopyBytes / 8
	var refusal error
	for _, route := range c.routes {
		if inboxes[route.peer] == "" {
			continue
		}
		remote, err := c.gpu.MapShared(inboxes[route.peer], int64(r.NodeIndex)*words, words)
		if errors.As(err, new(*device.UnsupportedError)) {
			refusal = err
			continue
		}
		if err != nil {
			return 0, fmt.Errorf("it cannot map the memory of the GPU at %s: %w", r.NodeGPUs[route.peer], err)
		}
		route.remote = remote
		mapped++
	}
	if mapped == 0 {
		return 0, cmp.Or(refusal, errors.New("none of its peers was still at work"))
	}
	return mapped, nil
}
