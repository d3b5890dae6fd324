package cluster

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/yamux"
)

// connectedPool has an agent for each host, over a pipe. A host called "self" is the coordinator's machine.
func connectedPool(t *testing.T, hosts []string) (pool *Pool, agentSessions map[string]*yamux.Session) {
	pool = new(Pool)
	agentSessions = map[string]*yamux.Session{}
	connections := new(monitor)
	for _, host := range hosts {
		coordinatorEnd, agentEnd := net.Pipe()
		agentSessions[host], _ = yamux.Server(agentEnd, sessionConfig())
		agent := &Agent{Host: host, log: &pool.log, monitor: connections, local: host == "self"}
		if err := agent.attach(coordinatorEnd, func(time.Duration) {}); err != nil {
			t.Fatal(err)
		}
		pool.agents = append(pool.agents, agent)
	}
	t.Cleanup(pool.Close)
	return pool, agentSessions
}

func TestALossIsTheNodesOnlyIfOthersWereHeard(t *testing.T) {
	for name, c := range map[string]struct {
		hosts, closed string
		// silent says that no other machine has been heard for 22 s, and failed that a case has just failed.
		silent, failed bool
		outage         string
	}{
		"one of three":                   {hosts: "a b c", closed: "b"},
		"two of three":                   {hosts: "a b c", closed: "a b"},
		"the only other node closes":     {hosts: "self a", closed: "a"},
		"a failed case":                  {hosts: "a b", failed: true},
		"a silence that cost nothing":    {hosts: "a b", silent: true},
		"all close":                      {hosts: "a b c", closed: "a b c", outage: "no other node answers"},
		"the only node closes":           {hosts: "a", closed: "a", outage: "no other node answers"},
		"all but this machine close":     {hosts: "self a b", closed: "a b", outage: "no other node answers"},
		"some outlast a silence":         {hosts: "a b c", closed: "b", silent: true, outage: "nothing was heard"},
		"only this machine was heard":    {hosts: "self a", closed: "a", silent: true, outage: "nothing was heard"},
		"a case failed during a silence": {hosts: "a b", silent: true, failed: true, outage: "nothing was heard"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool, agentSessions := connectedPool(t, strings.Fields(c.hosts))
			closed := strings.Fields(c.closed)
			for _, host := range closed {
				agentSessions[host].Close()
				<-pool.Node(host).session.CloseChan()
			}
			if c.silent {
				m := pool.agents[0].monitor
				m.mu.Lock()
				m.remote.heard = wallClock().Add(-22 * time.Second)
				m.mu.Unlock()
			}
			var failedSince time.Time
			if c.failed {
				failedSince = time.Now()
			}
			err := pool.Outage(t.Context(), failedSince)
			if (err != nil) != (c.outage != "") || !strings.Contains(fmt.Sprint(err), c.outage) {
				t.Errorf("got %v, want %q", err, c.outage)
			}
			for _, agent := range pool.agents {
				if want := c.outage == "" && slices.Contains(closed, agent.Host); agent.Lost() != want {
					t.Errorf("%s is lost: %v", agent.Host, agent.Lost())
				}
			}
		})
	}
}

func TestAnOldOutageExcusesNoLoss(t *testing.T) {
	pool, agentSessions := connectedPool(t, []string{"a", "b"})
	m := pool.agents[0].monitor
	m.mu.Lock()
	m.remote.gapEnded = wallClock().Add(-time.Hour)
	m.mu.Unlock()
	agentSessions["a"].Close()
	<-pool.Node("a").session.CloseChan()
	if err := pool.Outage(t.Context(), time.Now()); err != nil || !pool.Node("a").Lost() {
		t.Errorf("got %v", err)
	}
}

func TestACoordinatorThatReachesNoOtherMachineBlamesNone(t *testing.T) {
	// Each word is a host: this machine, one that was reached, or one that was not.
	for hosts, wantSetup := range map[string]bool{
		"down": true, "down down": true, "self down down": true, "self down": false, "up down down": false,
	} {
		var agents []*Agent
		var failures []error
		for _, state := range strings.Fields(hosts) {
			agents = append(agents, &Agent{local: state == "self"})
			var err error
			if state == "down" {
				err = errors.New("No route to host")
			}
			failures = append(failures, err)
		}
		blameSetupIfIsolated(agents, failures)
		if IsSetupError(failures[len(failures)-1]) != wantSetup {
			t.Errorf("%s: excused is not %v", hosts, wantSetup)
		}
	}
}

// The messages are OpenSSH's and pam_slurm_adopt's.
func TestARefusedLoginBlamesTheSetUp(t *testing.T) {
	for message, wantSetup := range map[string]bool{
		"me@n1: Permission denied (publickey).":                                         true,
		"Host key verification failed.":                                                 true,
		"ssh: Could not resolve hostname n1: Name or service not known":                 true,
		"Received disconnect from 10.0.0.1 port 22:2: Too many authentication failures": true,
		"Access denied by pam_slurm_adopt: you have no active jobs on this node":        true,
		"ssh: connect to host n1 port 22: No route to host":                             false,
		"ssh: connect to host n1 port 22: Connection refused":                           false,
		"ssh: connect to host n1 port 22: Connection timed out":                         false,
	} {
		var refusal loginErrorDetector
		fmt.Fprintf(&refusal, "%s\r\nConnection closed by 10.0.0.1 port 22\r\n", message)
		if (refusal.line == message) != wantSetup {
			t.Errorf("%s gives %q", message, refusal.line)
		}
	}
}
