package fabric

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/format/afm"
	"ridgeline/internal/suites/fabric/station"
)

const (
	// workerName is that of the one worker that the suite has on each node.
	workerName = "fabric"
	// surveyPatience covers every probe taking its time.
	surveyPatience = 3 * time.Minute
)

// A Site is what preflight learned of a host.
type Site struct {
	Host string
	// Unreached says why nothing else is known.
	Unreached error
	// Address is where its agent was reached, if that tells it from the others.
	Address netip.Addr
	station.Survey
	// Pod is afmctl's label, or NoPod says why there is none.
	Pod   string
	NoPod error
}

// Survey asks all the hosts at once.
func Survey(ctx context.Context, workers *cluster.Pool, hosts []string, r Request) []Site {
	unreached, claims := map[string]error{}, map[string]int{}
	for _, u := range workers.Unreached() {
		unreached[u.Host] = u.Why
	}
	for _, agent := range workers.Nodes() {
		claims[agent.Address]++
	}
	ctx, cancel := context.WithTimeoutCause(ctx, surveyPatience, fmt.Errorf("preflight had no answer in %v, as when a driver is hung", surveyPatience))
	defer cancel()
	sites := make([]Site, len(hosts))
	var all sync.WaitGroup
	for i, host := range hosts {
		if sites[i] = (Site{Host: host, Unreached: unreached[host]}); sites[i].Unreached != nil {
			continue
		}
		agent := workers.Node(host)
		if address, err := netip.ParseAddr(agent.Address); err == nil && claims[agent.Address] == 1 {
			sites[i].Address = address.Unmap()
		}
		all.Go(func() { sites[i].ask(ctx, agent, r, len(hosts) > 1) })
	}
	all.Wait()
	return sites
}

func (s *Site) ask(ctx context.Context, agent *cluster.Agent, r Request, peers bool) {
	q := station.Question{Tools: r.tools()}
	if peers && (!s.Address.IsValid() || s.Address.IsLoopback()) {
		q.Name = s.Host
	}
	if r.Engine != TCP {
		q.Programs = r.programs()
	}
	s.Survey, s.Unreached = call(ctx, agent.Worker, station.Inspect, q)
	if s.Unreached == nil && r.PodsFromNodes() {
		afmctl := "afmctl"
		if r.Config != nil {
			afmctl = r.Config.AfmctlPath
		}
		s.Pod, s.NoPod = call(ctx, onHost(agent), station.Pod, afmctl)
	}
}

// A starter gives a node's worker of that name.
type starter func(name string, env ...string) (*cluster.Worker, error)

func call[In, Out any](ctx context.Context, worker starter, method cluster.Method[In, Out], in In) (none Out, err error) {
	w, err := worker(workerName)
	if err != nil {
		return none, err
	}
	return method.Call(ctx, w, in)
}

// onHost is the same worker on bare metal, and a second one outside a container.
func onHost(agent *cluster.Agent) starter {
	if !agent.InContainer() {
		return agent.Worker
	}
	return func(name string, env ...string) (*cluster.Worker, error) {
		return agent.HostWorker(name+"-host", env...)
	}
}

func (r Request) tools() station.Tools {
	if r.Config == nil {
		return station.Tools{}
	}
	return station.Tools{InstallDir: r.Config.InstallDir, ROCmDir: r.Config.ROCmDir}
}

func (r Request) programs() (tools []string) {
	points, _ := r.points(Perftest)
	for i, p := range points {
		if i == 0 || p.Test != points[i-1].Test {
			tools = append(tools, p.Test)
		}
	}
	return tools
}

// Pods are the labels from afmctl. The error is the first node's that has none, and the others' are still given.
func Pods(sites []Site) (pods map[string]string, err error) {
	pods = map[string]string{}
	generations := map[bool]bool{}
	for _, s := range sites {
		if why := cmp.Or(s.Unreached, s.NoPod); why != nil {
			err = cmp.Or(err, fmt.Errorf("cannot tell the vPOD of %s: %w", s.Host, why))
		} else {
			pods[s.Host], generations[afm.ByAccelerators(s.Pod)] = s.Pod, true
		}
	}
	if len(generations) > 1 {
		return nil, errors.New("the nodes' versions of afmctl name vPODs in ways that cannot be compared; set vpod_source to cluster_file")
	}
	return pods, err
}
