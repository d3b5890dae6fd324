package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// throughProxy gives ssh a command in place of the network, so that no name is looked up or dialled.
func throughProxy(t *testing.T, settings string) SSH {
	if _, err := exec.LookPath("ssh"); err != nil {
		t.Skip("needs ssh")
	}
	file := filepath.Join(t.TempDir(), "config")
	os.WriteFile(file, []byte(settings), 0o600)
	return SSH{ConfigFile: file, Timeout: time.Minute}
}

func TestALenientPoolListsWhatItCouldNotReach(t *testing.T) {
	s := throughProxy(t, "ProxyCommand false")
	s.Hosts = []string{"b", "me@a", "b"}
	var pool Pool
	defer pool.Close()
	if err := pool.Connect(t.Context(), s); !strings.Contains(fmt.Sprint(err), "cannot start on b") {
		t.Errorf("got %v", err)
	}
	s.Lenient = true
	err := pool.Connect(t.Context(), s)
	if u := pool.Unreached(); err != nil || len(pool.Agents()) != 0 || !slices.Equal(pool.Hosts(), []string{"b", "a"}) || len(u) != 2 || u[1].Host != "a" || u[1].Why == nil {
		t.Errorf("got %v, agents %v, hosts %v and unreached %v", err, pool.Agents(), pool.Hosts(), u)
	}
}

func TestTheUsersConnectTimeoutIsKept(t *testing.T) {
	s := throughProxy(t, "ProxyCommand false\nHost far\nConnectTimeout 90")
	for host, ours := range map[string]bool{"far": false, "near": true} {
		r := s.route(t.Context(), host)
		if args := s.command(host, r).Args; slices.Contains(args, "ConnectTimeout=15") != ours || !r.proxied || r.hostname != host {
			t.Errorf("%+v gives %q", r, args)
		}
	}
}

func TestTheRestWaitForTheFirstCopyButNotForEver(t *testing.T) {
	for takes, want := range map[time.Duration]time.Duration{time.Second: time.Second, time.Hour: longestHeadStart} {
		synctest.Test(t, func(t *testing.T) {
			h, started := &headStart{over: make(chan struct{})}, time.Now()
			go h.run(t.Context(), func() { time.Sleep(takes) })
			synctest.Wait()
			var waited time.Duration
			if h.run(t.Context(), func() { waited = time.Since(started) }); waited != want {
				t.Errorf("behind a copy of %v, the next waited %v", takes, waited)
			}
			time.Sleep(takes)
		})
	}
}
