package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPasswordLogsInAndIsKeptNowhere(t *testing.T) {
	const password = ` it's "$ecret" `
	folder := t.TempDir()
	write := func(name, text string) string {
		os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600)
		return filepath.Join(folder, name)
	}
	start(t, `./nodes.sh `+bed+` passwords node3 <`+write("password", password)+
		` && ssh -n -F $ssh -o ConnectionAttempts=10 -p 2222 visitor@node3 true`).wantExit(0)
	login := func(password string, options ...string) string {
		options = append(options, "UserKnownHostsFile "+bed+"/known_hosts", "IdentityFile "+folder+"/absent", "IdentityAgent none", "Port 2222")
		return " --ssh-config " + write("ssh_config", strings.Join(options, "\n")) +
			" --cluster " + write("cluster.json", fmt.Sprintf(`{"username": "visitor", "password": %q, "node_dict": {"node3": {}}}`, password))
	}

	start(t, `$ridgeline`+shortSweep+` --ranks 2`+login(password, "PreferredAuthentications password")).wantPassOn("node3 node3")
	j := start(t, `exec $ridgeline`+longSweep+` --ranks 2`+login(password, "PreferredAuthentications keyboard-interactive")).waitForFirstSize()
	places, _ := filepath.Glob(j.out + "/*.json*")
	places = append(places, j.out+"/logs/workers.log")
	for pid := range strings.FieldsSeq(nodesScript(t, "pids")) {
		places = append(places, "/proc/"+pid+"/cmdline", "/proc/"+pid+"/environ")
	}
	for _, place := range places {
		if content, _ := os.ReadFile(place); strings.Contains(string(content), "$ecret") {
			t.Errorf("the password is in %s", place)
		}
	}
	j.Process.Kill()
	j.wantExit(-1)
	j.wantCleanExit()

	start(t, `$ridgeline`+shortSweep+login("wrong", "PreferredAuthentications password")).
		wantExit(3, "cannot start on node3", "Permission denied")
	start(t, `$ridgeline`+shortSweep+` --ranks 2`+login("wrong", "IdentityFile "+bed+"/user_key")).wantPassOn("node3 node3")
	start(t, `$ridgeline`+shortSweep+login("yes", "UserKnownHostsFile "+folder+"/no_hosts")).wantExit(3, "Host key verification failed")
}
