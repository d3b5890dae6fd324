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
	"ridgeline/internal/suites/fabric/station"
)

// answerSlack is how long past its deadlines a worker may take, before it is itself taken to be hung.
const answerSlack = 30 * time.Second

// Remote is the Runner that measures, through each node's worker.
type Remote struct {
	agents  map[string]*cluster.Agent
	request Request
	// Log appends raw output to a file of the run. It may be nil.
	Log func(name, text string) error
	// unread has the hosts whose kernel log cannot be read, which is said once.
	unread sync.Map
}

// NewRemote takes a request that has been resolved.
func NewRemote(workers *cluster.Pool, r Request) *Remote {
	remote := &Remote{request: r, agents: map[string]*cluster.Agent{}}
	for _, agent := range workers.Nodes() {
		remote.agents[agent.Host] = agent
	}
	return remote
}

func (t Trial) sides() (server, client *Rail) {
	if t.serverSends() {
		return t.From, t.To
	}
	return t.To, t.From
}

// Run watches both nodes' kernel logs from just before the servers start to just after they end.
func (r *Remote) Run(ctx context.Context, b Bout) (report Report) {
	server, client := b.Trials[0].sides()
	agents := []*cluster.Agent{r.agents[server.Host], r.agents[client.Host]}
	var watched []*cluster.Agent
	var hung error
	for _, agent := range agents {
		if _, unread := r.unread.Load(agent); unread {
			continue
		}
		_, err := callWithin(ctx, 0, onHost(agent), suite.MarkLog, struct{}{})
		_, died := errors.AsType[cluster.LostError](err)
		switch {
		case err == nil:
			watched = append(watched, agent)
		case errors.Is(err, errWorkerHung):
			hung = cmp.Or(hung, onNode(agent, err))
		case !died && ctx.Err() == nil:
			r.unread.Store(agent, true)
			report.Notes = append(report.Notes, logUnread(agent.Host, err.Error()))
		}
	}
	exchanges := make([]exchange, len(b.Trials))
	for i, t := range b.Trials {
		exchanges[i] = exchange{Trial: t, broken: hung}
	}
	if hung == nil {
		r.exchange(ctx, b, exchanges, agents[0], agents[1])
	}
	for _, e := range exchanges {
		outcome := e.outcome(b)
		if r.Log != nil {
			if err := r.Log(record.LinkLog(e.From.Place, e.To.Place), e.transcript(b.Heading)); err != nil {
				outcome.Warnings = []string{"its raw output was not kept: " + err.Error()}
			}
		}
		report.Outcomes = append(report.Outcomes, outcome)
	}
	for _, agent := range agents {
		if !agent.Connected() {
			report.Notes = append(report.Notes, Unreachable(agent.Host, errors.New("the connection to it was lost during "+b.Trials[0].String())))
		} else if slices.Contains(watched, agent) {
			report.Notes = append(report.Notes, readLog(ctx, agent, b.Trials[0].Point)...)
		}
	}
	return report
}

func readLog(ctx context.Context, agent *cluster.Agent, during Point) (notes []record.Record) {
	logged, err := callWithin(ctx, 0, onHost(agent), suite.ReadLog, struct{}{})
	if err != nil {
		logged.Unread = err.Error()
	}
	for _, match := range logged.Matches {
		notes = append(notes, newNote(record.KernelLog, record.Place{Host: agent.Host}, record.Error, fmt.Sprintf("%s, during %v: %s", match.Kind, during, match.Line), ""))
	}
	if logged.Unread != "" {
		notes = append(notes, logUnread(agent.Host, "the kernel log of one point was not all read: "+logged.Unread))
	}
	return notes
}

// exchange starts each client once its server listens, and then collects the servers, whatever became of the clients.
// It fills in all, which has an exchange for each trial.
func (r *Remote) exchange(ctx context.Context, b Bout, all []exchange, serving, dialling *cluster.Agent) {
	servers := station.Order{Tools: r.request.tools(), Deadline: b.Deadline}
	clients := servers
	var ends []station.End
	for _, t := range b.Trials {
		server, client := r.ends(b, t)
		servers.Ends = append(servers.Ends, server)
		ends = append(ends, client)
	}
	breakOff := func(which []int, agent *cluster.Agent, err error) {
		for _, i := range which {
			all[i].broken = cmp.Or(all[i].broken, onNode(agent, err))
		}
	}
	var every, ready []int
	for i := range all {
		every = append(every, i)
	}
	listeners, err := callWithin(ctx, b.Deadline, serving.Worker, station.Listen, servers)
	if err != nil {
		breakOff(every, serving, err)
		return
	}
	failed := slices.Repeat([]bool{true}, len(all))
	for i, l := range listeners {
		if all[i].port, ends[i].Port = l.Port, l.Port; l.Ready {
			ready, clients.Ends = append(ready, i), append(clients.Ends, ends[i])
		}
	}
	endings, err := callWithin(ctx, b.Deadline, dialling.Worker, station.Dial, clients)
	if err != nil {
		breakOff(ready, dialling, err)
	}
	for k, ending := range endings {
		all[ready[k]].client, failed[ready[k]] = ending, ending.Failure != ""
	}
	if endings, err = callWithin(ctx, min(b.Deadline, answerSlack), serving.Worker, station.Collect, failed); err != nil {
		breakOff(every, serving, err)
	}
	for i, ending := range endings {
		all[i].server = ending
	}
}

var errWorkerHung = errors.New("its worker stopped answering")

// callWithin gives each request a deadline of its own, so that a hung worker does not use up its partner's time.
func callWithin[In, Out any](ctx context.Context, needs time.Duration, worker starter, method cluster.Method[In, Out], in In) (Out, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, needs+answerSlack, errWorkerHung)
	defer cancel()
	return call(ctx, worker, method, in)
}

// onNode adds the host to a worker's error. That of a lost connection names it already.
func onNode(agent *cluster.Agent, err error) error {
	if !agent.Connected() {
		return err
	}
	return fmt.Errorf("on %s, %w", agent.Host, err)
}

// ends returns what the two workers of a trial are to run. With a fixed first port, each rail's server gets its own.
func (r *Remote) ends(b Bout, t Trial) (server, client station.End) {
	server, client = b.engine.ends(t, b.Duration)
	if r.request.Port > 0 {
		serverRail, _ := t.sides()
		server.Port = r.request.Port + serverRail.number
	}
	return server, client
}
