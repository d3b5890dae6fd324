package fabric

import (
	"slices"

	"ridgeline/internal/record"
)

// chooseRDMAEngine returns the engine for RDMA where the user has named none, and if that is not perftest, why. perftest is the
// default because our own verbs engine has yet to be confirmed on real NICs.
func (p *preflight) chooseRDMAEngine() (name, why string) {
	if earlier := p.earlierEngine(); earlier != "" {
		return earlier, ""
	}
	perftestFails, why := p.nodesUnfitFor(Perftest)
	verbsFails, _ := p.nodesUnfitFor(Verbs)
	if verbsFails < perftestFails {
		return Verbs, why
	}
	return Perftest, ""
}

// earlierEngine returns the RDMA engine of the run that this one resumes or retests, or "". Results of the two are not compared.
func (p *preflight) earlierEngine() string {
	isRDMA := func(impl string) bool { return impl == Perftest || impl == Verbs }
	if i := slices.IndexFunc(p.Earlier, func(r record.Record) bool { return r.OnLink() && isRDMA(r.Impl) }); i >= 0 {
		return p.Earlier[i].Impl
	}
	if i := slices.IndexFunc(p.Baselines, func(b record.Baseline) bool { return b.Suite == record.Fabric && isRDMA(b.Impl) }); i >= 0 {
		return p.Baselines[i].Impl
	}
	return ""
}

// nodesUnfitFor counts the nodes whose software cannot run all the requested tests on that engine, and returns the first one's
// problem.
func (p *preflight) nodesUnfitFor(engine string) (count int, first string) {
	trial := *p
	trial.Engine = engine
	for _, s := range p.infos {
		if len(s.Ports) == 0 {
			continue
		}
		n := &node{host: s.Host, inventory: record.Node{Facts: map[string]string{}}}
		memory := trial.checkSoftware(n, s)
		if engine == Perftest {
			trial.checkWriteLatency(n, s, memory)
			trial.checkSRD(n, s)
		}
		if len(n.notes) == 0 {
			continue
		}
		count++
		if count == 1 {
			first = "on " + s.Host + ", " + n.notes[0].Problem()
		}
	}
	return count, first
}

// checkSRD notes a problem on a node with AWS's EFA, if perftest's help does not list SRD, which is EFA's transport. Some builds
// support it all the same, so this affects only the choice of the default engine.
func (p *preflight) checkSRD(n *node, s HostInfo) {
	for _, tool := range p.programs() {
		if s.HasEFA() && !s.Programs[tool].SRD {
			n.addProblem(record.CauseSetup, "", tool+" does not offer EFA's SRD", installRemedy)
		}
	}
}

// withTestsFor replaces the default bandwidth test where a port cannot write, as the earlier generations of EFA cannot.
func (r Request) withTestsFor(infos []HostInfo) Request {
	if r.Tests != nil || r.Config != nil || r.Engine == TCP {
		return r
	}
	var noWrite, noRead bool
	for _, s := range infos {
		for _, probe := range s.Probes {
			noWrite = noWrite || probe.NoWrite
			noRead = noRead || probe.NoRead
		}
	}
	switch {
	case noWrite && noRead:
		const efaMTU = 4096
		r.Tests = []string{"ib_send_bw", "ib_send_lat"}
		r.Sizes = orDefault(r.Sizes, []int64{efaMTU})
	case noWrite:
		r.Tests = []string{"ib_read_bw", "ib_send_lat"}
	}
	return r
}
