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
	s.SkipUnreachable = true
	err := pool.Connect(t.Context(), s)
	unreached := pool.Unreached()
	listed := len(unreached) == 2 && unreached[1].Host == "a" && unreached[1].Why != nil
	if err != nil || len(pool.Agents()) != 0 || !slices.Equal(pool.Hosts(), []string{"b", "a"}) || !listed {
		t.Errorf("got %v, agents %v, hosts %v and unreached %v", err, pool.Agents(), pool.Hosts(), unreached)
	}
}

func TestTheUsersConnectTimeoutIsKept(t *testing.T) {
	s := throughProxy(t, "ProxyCommand false\nHost far\nConnectTimeout 90")
	for host, ours := range map[string]bool{"far": false, "near": true} {
		config := s.readHostConfig(t.Context(), host)
		args := s.command(host, config).Args
		if slices.Contains(args, "ConnectTimeout=15") != ours || !config.proxied || config.hostname != host {
			t.Errorf("%+v gives %q", config, args)
		}
	}
}

func TestTheRestWaitForTheFirstCopyButNotForEver(t *testing.T) {
	for copyTime, want := range map[time.Duration]time.Duration{time.Second: time.Second, time.Hour: firstCopyTimeout} {
		synctest.Test(t, func(t *testing.T) {
			gate := &firstCopyGate{done: make(chan struct{})}
			started := time.Now()
			go gate.run(t.Context(), func() { time.Sleep(copyTime) })
			synctest.Wait()
			var waited time.Duration
			gate.run(t.Context(), func() { waited = time.Since(started) })
			if waited != want {
				t.Errorf("behind a copy of %v, the next waited %v", copyTime, waited)
			}
			time.Sleep(copyTime)
		})
	}
}
