package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// localSSH runs the login's command here, and resolves no name. Each login leaves its process id in HOST.pid.
const localSSH = `#!/bin/sh
case " $* " in *" -G "*) exit 0 ;; *" $DOWN "*) echo "No route to host" >&2; exit 255 ;; esac
for command; do case $command in n[0-9]) echo $$ >"$command.pid" ;; esac; done
SSH_CONNECTION='127.0.0.1 1 127.0.0.1 22' exec sh -c "$command"
`

// localFleet moves the test to a folder of its own, where any host is this machine.
func localFleet(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	if err := os.WriteFile("ssh", []byte(localSSH), 0o755); err != nil {
		t.Fatal(err)
	}
	settings := append(slices.Clone(noGPUsOrLibraries), "PATH="+folder+":"+os.Getenv("PATH"), "XDG_CACHE_HOME="+folder, "DOWN=n0")
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// expectExit runs a command line, and requires that exit code and that text in its output.
func expectExit(t *testing.T, code int, text, line string) {
	t.Helper()
	printed, err := exec.Command("ridgeline", strings.Fields(line)...).CombinedOutput()
	if exitCode(err) != code || !strings.Contains(string(printed), text) {
		t.Fatalf("%s: want exit code %d and %q, got %v\n%s", line, code, text, err, printed)
	}
}
