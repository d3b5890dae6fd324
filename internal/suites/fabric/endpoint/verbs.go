package endpoint

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/suites/fabric/verbs"
)

// This file serves the requests of the verbs engine. An end is the client or the server on one port, and a link is the QPs that
// connect two ends. A step is one request: open, connect or run.

// A VerbsEnd is one end of a test of the verbs engine.
type VerbsEnd struct {
	verbs.Config
	Test     verbs.Test
	IsClient bool
	// Peer is for ConnectLinks.
	Peer *verbs.Address
}

// A VerbsResult is what an end returned: an Address from OpenLinks, a Reading from RunLinks, or a Fault from any step.
type VerbsResult struct {
	Address *verbs.Address
	Reading verbs.Reading
	Fault   *verbs.Fault
}

// A portSet keeps the verbs engine's ports open from one request to the next.
type portSet struct {
	onGPU device.RDMAAllocator
	// ports has a *verbs.Port by the port's name.
	ports sync.Map
	// counters has, by the port's name, its error counters from the end of the previous step. The next step starts from them.
	counters map[string]map[string]uint64
}

// open gives each end a new link. It keeps a port's registered memory if the end's config has not changed.
func (s *portSet) open(request Request) ([]Result, error) {
	raiseMemlock()
	for _, end := range request.Ends {
		if end.Verbs.GPU != "" {
			// The CUDA driver and libmlx5 read these variables. Every GPU must be visible, as it is for perftest.
			os.Unsetenv("CUDA_VISIBLE_DEVICES")
			os.Setenv(scatterToCQE, "0")
		}
	}
	return s.runEnds(request, func(_ context.Context, end End) (r VerbsResult) {
		port := s.port(end)
		if port == nil || port.Config != end.Verbs.Config {
			s.closePort(end.RDMA.Name)
			if port, r.Fault = verbs.Open(end.Verbs.Config, s.onGPU); r.Fault != nil {
				return r
			}
			s.ports.Store(end.RDMA.Name, port)
		}
		address, fault := port.NewLink()
		return VerbsResult{Address: &address, Fault: fault}
	}), nil
}

func (s *portSet) connect(request Request) ([]Result, error) {
	if err := s.checkOpen(request); err != nil {
		return nil, err
	}
	return s.runEnds(request, func(_ context.Context, end End) VerbsResult {
		return VerbsResult{Fault: s.port(end).Connect(*end.Verbs.Peer)}
	}), nil
}

func (s *portSet) run(request Request) ([]Result, error) {
	if err := s.checkOpen(request); err != nil {
		return nil, err
	}
	// Each end spins on a thread of its own, and the worker must still answer.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), len(request.Ends)+1))
	barrier := verbs.NewBarrier(len(request.Ends))
	return s.runEnds(request, func(ctx context.Context, end End) VerbsResult {
		reading, fault := s.port(end).Run(ctx, end.Verbs.Test, end.Verbs.IsClient, barrier)
		return VerbsResult{Reading: reading, Fault: fault}
	}), nil
}

// closeAll closes the ports, which also releases their GPUs.
func (s *portSet) closeAll(struct{}) (struct{}, error) {
	var all sync.WaitGroup
	for name := range s.ports.Range {
		all.Go(func() { s.closePort(name.(string)) })
	}
	all.Wait()
	clear(s.counters)
	return struct{}{}, nil
}

func (s *portSet) port(end End) *verbs.Port {
	stored, _ := s.ports.Load(end.RDMA.Name)
	port, _ := stored.(*verbs.Port)
	return port
}

func (s *portSet) closePort(name string) {
	if port, isOpen := s.ports.LoadAndDelete(name); isOpen {
		port.(*verbs.Port).Close()
	}
}

func (s *portSet) checkOpen(request Request) error {
	for _, end := range request.Ends {
		if s.port(end) == nil {
			return fmt.Errorf("the worker that opened %s is gone", end.RDMA.Name)
		}
	}
	return nil
}

// runEnds does one step for all the ends at once, each on a thread near its port.
func (s *portSet) runEnds(request Request, step func(context.Context, End) VerbsResult) []Result {
	run := func(ctx context.Context, end End) Result {
		defer bindThread(end.CPUs)()
		r := step(ctx, end)
		result := Result{Verbs: r, Command: end.Verbs.String(), Stdout: describeReading(r.Reading)}
		if r.Fault != nil {
			result.Failure = r.Fault.Problem
			result.Corrupt = r.Fault.Cause == verbs.Corrupt
		}
		return result
	}
	started := make([]*running, len(request.Ends))
	results := finishAll(len(request.Ends), func(i int) (*running, time.Duration, error) {
		end := request.Ends[i]
		counters, known := s.counters[end.RDMA.Name]
		if !known {
			counters = end.counters()
		}
		started[i] = startWithCounters(end, counters, run)
		return started[i], request.Deadline, errTimedOut
	})
	for _, r := range started {
		s.counters[r.RDMA.Name] = r.after
	}
	return results
}

// String describes the end for the log.
func (e VerbsEnd) String() string {
	memory := "host memory"
	if e.GPU != "" {
		memory = fmt.Sprintf("the GPU at %s (dmabuf %t, Data Direct %t)", e.GPU, e.DMABuf, e.DataDirect)
	}
	return fmt.Sprintf("verbs %s of %d bytes on %s port %d, GID index %d, traffic class %d, service level %d, P_Key index %d, in %s",
		e.Test.Verb, e.Test.Bytes, e.Device, e.Port, e.GIDIndex, e.TrafficClass, e.ServiceLevel, e.PKeyIndex, memory)
}

func describeReading(r verbs.Reading) string {
	var text strings.Builder
	if r.BytesPerSecond > 0 {
		fmt.Fprintf(&text, "%.4g Gbit/s; the longest wait for a completion was %v\n", r.BytesPerSecond*8e-9, r.Stall.Round(time.Microsecond))
	}
	if len(r.Samples) > 0 {
		text.WriteString("Gbit/s in each interval of the window:")
		for _, sample := range r.Samples {
			fmt.Fprintf(&text, " %.3g", sample*8e-9)
		}
		text.WriteString("\n")
	}
	if len(r.Latencies) > 0 {
		fmt.Fprintf(&text, "timed %d iterations\n", len(r.Latencies))
	}
	if r.Verified > 0 {
		fmt.Fprintf(&text, "verified %d bytes\n", r.Verified)
	}
	return text.String()
}
