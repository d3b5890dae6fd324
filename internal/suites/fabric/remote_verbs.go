package fabric

import (
	"cmp"
	"context"
	"sync"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/partition"
	"ridgeline/internal/suites/fabric/endpoint"
	"ridgeline/internal/suites/fabric/verbs"
)

// This file drives the verbs engine from the coordinator. A trial is one test between two ports, and a link is their connected QPs. A
// trial takes up to three requests to each node's worker: open the ports, connect them, and run the test. The first two are skipped if
// the link is still there from the previous trial.

// A verbsEnd is the client or the server of one trial.
type verbsEnd struct {
	endpoint.End
	rail *Rail
	peer *verbsEnd
	// trial is the output of both ends, and result is this end's part of it.
	trial  *trialOutput
	result *endpoint.Result
}

// A keptLink describes a link that is still connected. The next trial reuses it if all three fields are the same.
type keptLink struct {
	peer   *Rail
	config verbs.Config
	worker *cluster.Worker
}

// failed reports whether either end of the trial has failed in a request so far.
func (e *verbsEnd) failed() bool {
	return e.trial.workerErr != nil || e.result.Failure != "" || e.peer.result.Failure != ""
}

// verbsEndsOf returns the two ends of a trial, which fill in its output.
func verbsEndsOf(trial *trialOutput, server, client endpoint.End) []*verbsEnd {
	serverRail, clientRail := trial.serverAndClient()
	s := &verbsEnd{End: server, rail: serverRail, trial: trial, result: &trial.server}
	c := &verbsEnd{End: client, rail: clientRail, trial: trial, result: &trial.client, peer: s}
	s.peer = c
	return []*verbsEnd{s, c}
}

// measureByVerbs runs a batch on the verbs engine. It fills in all, which has an entry for each trial.
func (r *Remote) measureByVerbs(ctx context.Context, b PairBatch, all []trialOutput) {
	var ends []*verbsEnd
	for i := range all {
		server, client := b.engine.ends(all[i].Trial, b.Duration)
		ends = append(ends, verbsEndsOf(&all[i], server, client)...)
	}
	r.connectLinks(ctx, b.Deadline, partition.Filter(ends, func(e *verbsEnd) bool { return !r.hasLink(e) || !r.hasLink(e.peer) }))
	b.barrier.wait()
	r.callEnds(ctx, b.Deadline, endpoint.RunLinks, ends)
	for _, e := range ends {
		if e.failed() {
			r.links.Delete(e.rail)
		} else {
			r.links.Store(e.rail, r.linkOf(e))
		}
	}
}

func (r *Remote) linkOf(e *verbsEnd) keptLink {
	worker, _ := r.agents[e.rail.Host].Worker(workerName) // the next call reports a failure
	return keptLink{peer: e.peer.rail, config: e.Verbs.Config, worker: worker}
}

func (r *Remote) hasLink(e *verbsEnd) bool {
	kept, found := r.links.Load(e.rail)
	return found && kept == r.linkOf(e)
}

// connectLinks makes a new link for each pair of ends.
func (r *Remote) connectLinks(ctx context.Context, deadline time.Duration, ends []*verbsEnd) {
	r.callEnds(ctx, deadline, endpoint.OpenLinks, ends)
	for _, e := range ends {
		e.Verbs.Peer = e.peer.result.Verbs.Address
	}
	r.callEnds(ctx, deadline, endpoint.ConnectLinks, ends)
}

// callEnds sends one request to all the nodes at once, for the ends that have not failed.
func (r *Remote) callEnds(
	ctx context.Context, deadline time.Duration, step cluster.Method[endpoint.Request, []endpoint.Result], ends []*verbsEnd,
) {
	healthy := partition.Filter(ends, func(e *verbsEnd) bool { return !e.failed() })
	byHost := partition.By(healthy, func(e *verbsEnd) string { return e.rail.Host })
	errs := make([]error, len(byHost))
	var all sync.WaitGroup
	for i, onHost := range byHost {
		all.Go(func() {
			request := endpoint.Request{Deadline: deadline}
			for _, e := range onHost {
				request.Ends = append(request.Ends, e.End)
			}
			agent := r.agents[onHost[0].rail.Host]
			results, err := callWithin(ctx, deadline, agent.Worker, step, request)
			if err != nil {
				errs[i] = onNode(agent, err)
			}
			for k, result := range results {
				*onHost[k].result = result
			}
		})
	}
	all.Wait()
	for i, onHost := range byHost {
		for _, e := range onHost {
			e.trial.workerErr = cmp.Or(e.trial.workerErr, errs[i])
		}
	}
}

// closePorts frees what the verbs engine holds on the ends' nodes. A worker that fails to is ended, which does the same.
func (r *Remote) closePorts(ctx context.Context, ends []*verbsEnd) {
	var all sync.WaitGroup
	for _, host := range partition.Keys(ends, func(e *verbsEnd) string { return e.rail.Host }) {
		all.Go(func() { _, _ = callWithin(ctx, 0, r.agents[host].Worker, endpoint.ClosePorts, struct{}{}) })
	}
	all.Wait()
}

// A batchBarrier makes a batch wait until every other batch that runs with it is ready, or has ended. The zero value never waits.
type batchBarrier struct {
	others *sync.WaitGroup
	// leave says that this batch is no longer to be waited for. It may be called more than once.
	leave func()
}

// newBatchBarrier adds one batch to those that wait for each other.
func newBatchBarrier(round *sync.WaitGroup) batchBarrier {
	round.Add(1)
	return batchBarrier{others: round, leave: sync.OnceFunc(round.Done)}
}

func (s batchBarrier) wait() {
	if s.others != nil {
		s.leave()
		s.others.Wait()
	}
}
