package fabric

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric/endpoint"
)

// This file runs tests on the nodes. Each node has an agent, which starts a worker process that takes the requests of package
// endpoint. A trial is one test on one link, and a batch is the trials that run at once between two hosts.

// replyGrace is how long past a request's deadline a worker may take to answer, before it is taken to be hung.
const replyGrace = 30 * time.Second

// Remote is the Runner for real nodes.
type Remote struct {
	agents  map[string]*cluster.Agent
	request Request
	// Log appends raw output to a file of the run. It may be nil.
	Log func(name, text string) error
	// unread has the agents whose kernel log cannot be read, so that each is reported once.
	unread sync.Map
	// logWorkers has, by agent, the worker whose mark in the kernel log is where the last batch left it.
	logWorkers sync.Map
	// links has the keptLink of each rail whose verbs connection is still open. verified has, for each checkedLink, whether its data
	// check could run.
	links, verified sync.Map
}

// NewRemote returns a runner on the pool's nodes. The request must have been resolved.
func NewRemote(workers *cluster.Pool, r Request) *Remote {
	remote := &Remote{request: r, agents: map[string]*cluster.Agent{}}
	for _, agent := range workers.Nodes() {
		remote.agents[agent.Host] = agent
	}
	return remote
}

// serverAndClient returns the trial's rails by their roles.
func (t Trial) serverAndClient() (server, client *Rail) {
	if t.serverSends() {
		return t.From, t.To
	}
	return t.To, t.From
}

// Run runs the batch's trials. It then reads what both nodes' kernels have logged since their previous batch, or since just before
// their first.
func (r *Remote) Run(ctx context.Context, b PairBatch) (report Report) {
	server, client := b.Trials[0].serverAndClient()
	agents := slices.Compact([]*cluster.Agent{r.agents[server.Host], r.agents[client.Host]})
	watches := make([]logWatch, len(agents))
	var both sync.WaitGroup
	for i, agent := range agents {
		both.Go(func() { watches[i] = r.markLog(ctx, agent) })
	}
	both.Wait()
	report.Outcomes = r.measure(ctx, b, cmp.Or(watches[0].hung, watches[len(watches)-1].hung))
	for i, agent := range agents {
		w := &watches[i]
		if !agent.Connected() {
			w.notes = append(w.notes, Unreachable(agent.Host, errors.New("the connection to it was lost during "+b.Trials[0].String())))
		} else if w.marked {
			both.Go(func() { w.notes = r.readLog(ctx, agent, b.Trials[0].Point) })
		}
	}
	both.Wait()
	for _, w := range watches {
		report.Notes = append(report.Notes, w.notes...)
	}
	return report
}

// A logWatch follows one node's kernel log through a batch.
type logWatch struct {
	marked bool
	// hung is set if the node's worker did not answer.
	hung  error
	notes []record.Record
}

// markLog marks the end of a node's kernel log, unless its worker still has a mark, or the log is known to be unreadable.
func (r *Remote) markLog(ctx context.Context, agent *cluster.Agent) (w logWatch) {
	if _, unread := r.unread.Load(agent); unread {
		return w
	}
	worker, _ := onHost(agent)(workerName) // the call below reports a failure
	if previous, found := r.logWorkers.Load(agent); found && previous == worker {
		return logWatch{marked: true}
	}
	_, err := callWithin(ctx, 0, onHost(agent), suite.MarkLog, struct{}{})
	_, died := errors.AsType[cluster.LostError](err)
	switch {
	case err == nil:
		w.marked = true
		r.logWorkers.Store(agent, worker)
	case errors.Is(err, errWorkerHung):
		w.hung = onNode(agent, err)
	case !died && ctx.Err() == nil:
		r.unread.Store(agent, true)
		w.notes = []record.Record{logUnread(agent.Host, err.Error())}
	}
	return w
}

// measure runs the trials, unless a worker has hung, and logs their raw output.
func (r *Remote) measure(ctx context.Context, b PairBatch, hung error) []Outcome {
	outputs := make([]trialOutput, len(b.Trials))
	for i, t := range b.Trials {
		outputs[i] = trialOutput{Trial: t, workerErr: hung}
	}
	switch server, client := b.Trials[0].serverAndClient(); {
	case hung != nil:
	case b.engine.name() == Verbs:
		r.measureByVerbs(ctx, b, outputs)
	default:
		r.runTrials(ctx, b, outputs, r.agents[server.Host], r.agents[client.Host])
	}
	outcomes := make([]Outcome, len(outputs))
	for i, e := range outputs {
		outcomes[i] = e.outcome(b)
		r.log(e, b.Heading, &outcomes[i])
	}
	if b.engine.name() == Perftest {
		for i, check := range r.checkData(ctx, b, outcomes) {
			if check != nil {
				r.log(*check, b.Heading+", data check", &outcomes[i])
			}
		}
	}
	return outcomes
}

// log keeps a trial's raw output, or warns in its outcome that it could not.
func (r *Remote) log(e trialOutput, heading string, o *Outcome) {
	if r.Log == nil {
		return
	}
	if err := r.Log(record.LinkLog(e.From.Place, e.To.Place), e.transcript(heading)); err != nil {
		o.Warnings = append(o.Warnings, "its raw output was not kept: "+err.Error())
	}
}

// readLog returns a record for each fault that the node's kernel has logged since the mark, and moves the mark. The record of a mere
// warning has the status ok.
func (r *Remote) readLog(ctx context.Context, agent *cluster.Agent, during Point) (notes []record.Record) {
	logged, err := callWithin(ctx, 0, onHost(agent), suite.TakeLog, struct{}{})
	if err != nil {
		logged.Unread = err.Error()
		r.logWorkers.Delete(agent)
	}
	for _, match := range logged.Matches {
		problem := fmt.Sprintf("%s, during %v: %s", match.Kind, during, match.Line)
		status := record.Error
		if match.IsWarning() {
			status = record.OK
		}
		notes = append(notes, newNote(record.KernelLog, record.Place{Host: agent.Host}, status, problem, ""))
	}
	if logged.Unread != "" {
		notes = append(notes, logUnread(agent.Host, "the kernel log of one point was not all read: "+logged.Unread))
	}
	return notes
}

// runTrials runs a batch on perftest or TCP. It starts each client once its server listens, and then collects the servers' output,
// even if the clients failed. It fills in all, which has an entry for each trial.
func (r *Remote) runTrials(ctx context.Context, b PairBatch, all []trialOutput, serverAgent, clientAgent *cluster.Agent) {
	servers := endpoint.Request{Tools: r.request.tools(), Deadline: b.Deadline}
	clients := servers
	var ends []endpoint.End
	for _, t := range b.Trials {
		server, client := r.ends(b, t)
		servers.Ends = append(servers.Ends, server)
		ends = append(ends, client)
	}
	markFailed := func(which []int, agent *cluster.Agent, err error) {
		for _, i := range which {
			all[i].workerErr = cmp.Or(all[i].workerErr, onNode(agent, err))
		}
	}
	var every, ready []int
	for i := range all {
		every = append(every, i)
	}
	listeners, err := callWithin(ctx, b.Deadline, serverAgent.Worker, endpoint.Listen, servers)
	if err != nil {
		markFailed(every, serverAgent, err)
		return
	}
	failed := slices.Repeat([]bool{true}, len(all))
	for i, l := range listeners {
		all[i].port = l.Port
		ends[i].Port = l.Port
		if l.Ready {
			ready = append(ready, i)
			clients.Ends = append(clients.Ends, ends[i])
		}
	}
	results, err := callWithin(ctx, b.Deadline, clientAgent.Worker, endpoint.Dial, clients)
	if err != nil {
		markFailed(ready, clientAgent, err)
	}
	for k, result := range results {
		all[ready[k]].client = result
		failed[ready[k]] = result.Failure != ""
	}
	if results, err = callWithin(ctx, min(b.Deadline, replyGrace), serverAgent.Worker, endpoint.Collect, failed); err != nil {
		markFailed(every, serverAgent, err)
	}
	for i, result := range results {
		all[i].server = result
	}
}

var errWorkerHung = errors.New("its worker stopped answering")

// callWithin calls a worker with a deadline of its own, so that a hung worker does not use up its partner's time. needs is how long
// the request takes at most when all is well.
func callWithin[In, Out any](
	ctx context.Context, needs time.Duration, worker starter, method cluster.Method[In, Out], in In,
) (Out, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, needs+replyGrace, errWorkerHung)
	defer cancel()
	return call(ctx, worker, method, in)
}

// onNode adds the host's name to a worker's error. The error of a lost connection has it already.
func onNode(agent *cluster.Agent, err error) error {
	if !agent.Connected() {
		return err
	}
	return fmt.Errorf("on %s, %w", agent.Host, err)
}

// ends returns what the two workers of a trial are to run. With a fixed first port, each rail's server gets its own.
func (r *Remote) ends(b PairBatch, t Trial) (server, client endpoint.End) {
	server, client = b.engine.ends(t, b.Duration)
	if server.Perftest != nil {
		server.Perftest.Extra = r.request.PerftestArgs
		client.Perftest.Extra = r.request.PerftestArgs
	}
	if r.request.Port > 0 {
		serverRail, _ := t.serverAndClient()
		server.Port = r.request.Port + serverRail.number
	}
	return server, client
}
