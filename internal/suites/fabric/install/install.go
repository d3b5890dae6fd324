// Package install builds perftest on one node and puts it on all of them.
package install

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"ridgeline/internal/cluster"
)

// A Job is what to install, and where.
type Job struct {
	// Dir gets perftest/bin. ROCmDir is "" where it is to be detected.
	Dir, ROCmDir string
	// Head is the node that builds. By default, the first does.
	Head                              string
	Source                            Source
	Packages, Perftest, RequireDmabuf bool
	// Timeout bounds each step on a node.
	Timeout time.Duration
	Notify  func(string)
}

// An Outcome is what became of one node.
type Outcome struct {
	Host string
	// Done says what was installed on it, and Found describes its perftest.
	Done, Found string
	Err         error
}

type targetNode struct {
	Outcome
	agent *cluster.Agent
	gpus  string
}

// Serve adds this package's requests to a worker's.
func Serve(handlers cluster.Handlers) {
	addPackages.Handle(handlers, installPackages)
	getToolchain.Handle(handlers, func(rocmDir string) (toolchain, error) { return findToolchain("/", rocmDir), nil })
	fetch.Handle(handlers, checkOut)
	build.Handle(handlers, compile)
	compare.Handle(handlers, isInstalled)
	place.Handle(handlers, installTools)
	probe.Handle(handlers, probeInstalled)
}

func call[In, Out any](ctx context.Context, j Job, s *targetNode, method cluster.Method[In, Out], in In) (out Out, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, j.Timeout, fmt.Errorf("%s did not finish within %v; raise --timeout", method, j.Timeout))
	defer cancel()
	worker, err := s.agent.Worker("install")
	if err != nil {
		return out, err
	}
	return method.Call(ctx, worker, in)
}

// each takes a step on every node that has not failed yet. A limit of -1 is none.
func each(nodes []*targetNode, limit int, step func(*targetNode) error) {
	var all errgroup.Group
	all.SetLimit(limit)
	for _, s := range nodes {
		if s.Err == nil {
			all.Go(func() error {
				s.Err = step(s)
				return nil
			})
		}
	}
	_ = all.Wait() // each has its own failure
}

// Run returns an outcome for every host, unless there is no build to give them. One node's failure stops no other.
func (j Job) Run(ctx context.Context, pool *cluster.Pool) (outcomes []Outcome, err error) {
	var nodes []*targetNode
	unreached := map[string]error{}
	for _, u := range pool.Unreached() {
		unreached[u.Host] = u.Why
	}
	for _, host := range pool.Hosts() {
		s := &targetNode{Outcome: Outcome{Host: host, Err: unreached[host]}}
		nodes = append(nodes, s)
		if s.Err == nil {
			s.agent = pool.Node(host)
		}
	}
	if j.Packages {
		j.Notify("installing system packages with apt")
		each(nodes, -1, func(s *targetNode) (err error) {
			if _, err = call(ctx, j, s, addPackages, struct{}{}); err == nil {
				s.Done = "system packages"
			}
			return err
		})
	}
	if j.Perftest {
		err = j.installPerftest(ctx, nodes)
	}
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, err
	}
	for _, s := range nodes {
		outcomes = append(outcomes, s.Outcome)
	}
	return outcomes, nil
}
