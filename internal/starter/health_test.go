package starter

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The fake program prints $SAYS and exits with $CODE. The fake scontrol shows $STATE, and records any update.
var fakeTools = map[string]string{
	"pro gram": "#!/bin/sh\nprintf '%s\\n' \"$@\" >arguments; printf '%s\\n' \"$SAYS\"; exit $CODE",
	"scontrol": "#!/bin/sh\nif [ $1 = show ]; then echo \"   State=$STATE ThreadsPerCore=1\"; else echo \"$@\" >drained; fi",
	"logger":   "#!/bin/sh\ncat >logged",
}

// inNHC runs the generated check as LBNL Node Health Check would, with stubs for NHC's die and log.
const inNHC = `die() { echo "$2" >drained; }; log() { echo "$1" >logged; }; . ./check; check_ridgeline_health`

func TestOnlyAFailureDrainsANode(t *testing.T) {
	const failure = "FAIL n1 gpu3 has $(touch x) 12 \"errors\"\nFAIL n1 gpu5\nWARN n1 gpu0"
	const reason = `n1 gpu3 has $(touch x) 12 "errors"` + "\n"
	const drain = "update NodeName=n1 State=DRAIN Reason=ridgeline: " + reason
	kinds := map[string]func(HealthScript, string) (File, error){
		"prolog": HealthScript.Prolog, "periodic": HealthScript.HealthCheckProgram, "nhc": HealthScript.NHC,
	}
	for _, c := range []struct {
		kind, says, state string
		code, wantCode    int
		wantDrained       string
	}{
		{"prolog", "OK n1", "IDLE", 0, 0, ""},
		{"prolog", failure, "ALLOCATED", 1, 1, drain},
		{"prolog", failure, "MIXED+DRAIN", 1, 1, ""},
		{"prolog", "INCOMPLETE n1 is busy", "MIXED", 3, 0, ""},
		{"prolog", "ridgeline: cannot read expect.json", "MIXED", 2, 0, ""},
		{"periodic", failure, "IDLE", 1, 0, drain},
		{"nhc", "WARN n1 gpu0", "", 0, 0, ""},
		{"nhc", failure, "", 1, 1, "check_ridgeline_health:  " + reason},
		{"nhc", "INCOMPLETE n1", "", 3, 0, ""},
	} {
		folder := t.TempDir()
		for name, text := range fakeTools {
			os.WriteFile(filepath.Join(folder, name), []byte(text), 0o700)
		}
		script := HealthScript{HealthCheck: HealthCheck{Expect: "/a b/$x.json"}, Program: filepath.Join(folder, "pro gram"), SlurmFolder: folder}
		file, err := kinds[c.kind](script, "check")
		if err != nil {
			t.Fatal(err)
		}
		os.WriteFile(filepath.Join(folder, "check"), file.Text, 0o700)
		bash := exec.Command("bash", "check")
		if c.kind == "nhc" {
			bash = exec.Command("bash", "-c", inNHC)
		}
		bash.Dir = folder
		bash.Env = []string{"SLURMD_NODENAME=n1", "SAYS=" + c.says, "STATE=" + c.state, fmt.Sprint("CODE=", c.code)}
		output, _ := bash.CombinedOutput()
		read := func(name string) string {
			text, _ := os.ReadFile(filepath.Join(folder, name))
			return string(text)
		}
		isLogged := strings.Contains(read("logged"), c.says)
		if bash.ProcessState.ExitCode() != c.wantCode || read("drained") != c.wantDrained || isLogged != (c.code != 0) {
			t.Errorf("%+v: %v, drained %q, logged %q\n%s", c, bash.ProcessState, read("drained"), read("logged"), output)
		}
		if got := read("arguments"); got != "health\n--expect=/a b/$x.json\n" {
			t.Errorf("the program was given %q", got)
		}
	}
}
