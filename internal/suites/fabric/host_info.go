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
	"ridgeline/internal/suites/fabric/endpoint"
)

// This file asks the hosts to describe themselves, before preflight judges them. A vPOD is a group of nodes whose AMD GPUs share a
// scale-up network. AMD's afmctl tool shows which one a node is in, and some pairings need that.

const (
	// workerName names the one worker process that the suite has on each node.
	workerName = "fabric"
	// inspectTimeout allows for every probe reaching its own timeout.
	inspectTimeout = 3 * time.Minute
)

// A HostInfo is a host's description of itself.
type HostInfo struct {
	Host string
	// Unreached is set if the host gave no description, and says why.
	Unreached error
	// Address is where its agent was reached, unless another node was reached at the same one.
	Address netip.Addr
	endpoint.Inspection
	// Pod is what afmctl shows, or NoPod says why it showed nothing.
	Pod   afm.Member
	NoPod error
}

// InspectHosts asks all the hosts at once for their ports, interfaces and perftest programs. A host that fails has Unreached set.
func InspectHosts(ctx context.Context, workers *cluster.Pool, hosts []string, r Request) []HostInfo {
	unreached := map[string]error{}
	for _, u := range workers.Unreached() {
		unreached[u.Host] = u.Why
	}
	nodesAt := map[string]int{}
	for _, agent := range workers.Nodes() {
		nodesAt[agent.Address]++
	}
	hung := fmt.Errorf("preflight had no answer in %v, as when a driver is hung", inspectTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, inspectTimeout, hung)
	defer cancel()
	infos := make([]HostInfo, len(hosts))
	var all sync.WaitGroup
	for i, host := range hosts {
		infos[i] = HostInfo{Host: host, Unreached: unreached[host]}
		if infos[i].Unreached != nil {
			continue
		}
		agent := workers.Node(host)
		if address, err := netip.ParseAddr(agent.Address); err == nil && nodesAt[agent.Address] == 1 {
			infos[i].Address = address.Unmap()
		}
		all.Go(func() { infos[i].inspect(ctx, agent, r, len(hosts) > 1) })
	}
	all.Wait()
	return infos
}

// inspect fills in the host's description. A node with peers that has no usable address is asked to look up its own name.
func (s *HostInfo) inspect(ctx context.Context, agent *cluster.Agent, r Request, hasPeers bool) {
	q := endpoint.InspectRequest{Tools: r.tools()}
	if hasPeers && (!s.Address.IsValid() || s.Address.IsLoopback()) {
		q.Name = s.Host
	}
	q.RDMA = r.Engine != TCP
	if q.RDMA && r.Engine != Verbs {
		q.Programs = r.programs()
	}
	s.Inspection, s.Unreached = call(ctx, agent.Worker, endpoint.Inspect, q)
	if s.Unreached == nil && r.PodsFromNodes() {
		afmctl := "afmctl"
		if r.Config != nil {
			afmctl = r.Config.AfmctlPath
		}
		s.Pod, s.NoPod = call(ctx, onHost(agent), endpoint.Pod, afmctl)
	}
}

// A starter returns a node's worker of that name, which it starts if need be.
type starter func(name string, env ...string) (*cluster.Worker, error)

// call sends a request to the suite's worker on a node.
func call[In, Out any](ctx context.Context, worker starter, method cluster.Method[In, Out], in In) (zero Out, err error) {
	w, err := worker(workerName)
	if err != nil {
		return zero, err
	}
	return method.Call(ctx, w, in)
}

// onHost returns a starter of workers that run on the host itself. If the agent is in a container, they are separate from its own.
func onHost(agent *cluster.Agent) starter {
	if !agent.InContainer() {
		return agent.Worker
	}
	return func(name string, env ...string) (*cluster.Worker, error) {
		return agent.HostWorker(name+"-host", env...)
	}
}

func (r Request) tools() endpoint.Tools {
	if r.Config == nil {
		return endpoint.Tools{}
	}
	return endpoint.Tools{InstallDir: r.Config.InstallDir, ROCmDir: r.Config.ROCmDir}
}

// programs returns the perftest programs that the request runs.
func (r Request) programs() (tools []string) {
	points, _ := r.points(Perftest)
	for i, p := range points {
		if i == 0 || p.Test != points[i-1].Test {
			tools = append(tools, p.Test)
		}
	}
	return tools
}

// Pods returns each host's vPOD label from afmctl. If some hosts have none, it returns the others' labels with the first such host's
// error.
func Pods(infos []HostInfo) (pods map[string]string, err error) {
	pods = map[string]string{}
	labelStyles := map[bool]bool{}
	for _, s := range infos {
		if why := cmp.Or(s.Unreached, s.NoPod); why != nil {
			err = cmp.Or(err, fmt.Errorf("cannot tell the vPOD of %s: %w", s.Host, why))
			continue
		}
		pods[s.Host] = s.Pod.Label
		labelStyles[afm.ByAccelerators(s.Pod.Label)] = true
	}
	if overlap := checkAcceleratorIDs(infos); overlap != nil {
		return nil, overlap
	}
	if len(labelStyles) > 1 {
		return nil, errors.New("the nodes' versions of afmctl name vPODs in ways that cannot be compared; set vpod_source to cluster_file")
	}
	return pods, err
}

// checkAcceleratorIDs refuses two nodes that have the same accelerator, where pods are known only by their accelerators.
// Such nodes are in different racks, whose pods would be taken for one.
func checkAcceleratorIDs(infos []HostInfo) error {
	owners := map[int]string{}
	for _, s := range infos {
		if !afm.ByAccelerators(s.Pod.Label) {
			continue
		}
		for _, id := range s.Pod.Accelerators {
			if other := owners[id]; other != "" {
				return fmt.Errorf("%s and %s both have accelerator %d, so they are in different racks, and this afmctl gives no pod ids "+
					"to tell their vPODs apart; set vpod_source to cluster_file", other, s.Host, id)
			}
			owners[id] = s.Host
		}
	}
	return nil
}
