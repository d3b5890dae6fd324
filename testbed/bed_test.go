// Package testbed tests the built program on the nodes that cluster.sh makes.
package testbed

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
)

var (
	bed       = os.Getenv("RIDGELINE_BED")
	program   = filepath.Join(bed, "ridgeline")
	sshConfig = filepath.Join(bed, "ssh_config")
)

// A job is a command on the head node, whose ridgeline writes to out.
type job struct {
	*exec.Cmd
	t      *testing.T
	out    string
	output bytes.Buffer
}

// start runs a shell line, in which $ridgeline is the program, $out a new folder and $ssh the bed's configuration.
func start(t *testing.T, line string) *job {
	t.Helper()
	needBed(t)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	j := &job{
		Cmd: exec.CommandContext(ctx, "./nodes.sh", bed, "on", "head", "bash", "-c", line),
		t:   t,
		out: filepath.Join(t.TempDir(), "run"),
	}
	j.Env = append(os.Environ(), "ridgeline="+program, "out="+j.out, "ssh="+sshConfig, "CUDA_VISIBLE_DEVICES=",
		"SLURM_CONF="+filepath.Join(bed, "slurm.conf"), "XDG_CONFIG_HOME="+filepath.Join(bed, "shared-home"),
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
	j.Stdout = &j.output
	j.Stderr = &j.output
	j.WaitDelay = 5 * time.Second
	if err := j.Start(); err != nil {
		t.Fatal(err)
	}
	return j
}

func needBed(t *testing.T) {
	if bed == "" {
		t.Skip("needs root and three nodes: run testbed/cluster.sh")
	}
}

// nodesScript runs nodes.sh on the bed, and returns its output.
func nodesScript(t *testing.T, args ...string) string {
	t.Helper()
	needBed(t)
	output, err := exec.Command("./nodes.sh", append([]string{bed}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

// wantExit waits for the job, and checks its exit code and that it printed each of the texts, wherever its lines break.
func (j *job) wantExit(code int, texts ...string) {
	j.t.Helper()
	j.Wait()
	printed := unwrapped(j.output.String())
	textMissing := slices.ContainsFunc(texts, func(s string) bool { return !strings.Contains(printed, unwrapped(s)) })
	if j.ProcessState.ExitCode() != code || textMissing {
		j.t.Fatalf("want exit code %d and %q; got %v and\n%s", code, texts, j.ProcessState, &j.output)
	}
}

func unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

func (j *job) run() record.Run {
	j.t.Helper()
	run, err := record.Open(j.out)
	if err != nil {
		j.t.Fatalf("%v\n%s", err, &j.output)
	}
	return run
}

// wantPassOn checks that the job ran once, with its ranks on these hosts in this order.
func (j *job) wantPassOn(hosts string) record.Run {
	j.t.Helper()
	j.wantExit(0)
	run := j.run()
	var got []string
	for _, rank := range run.Records[len(run.Records)-1].Ranks {
		got = append(got, rank.At.Host)
	}
	verdict := judge.Verdict([]record.Run{run}, registry.Judge().Findings(run))
	if strings.Join(got, " ") != hosts || verdict != record.Passed || strings.Count(j.output.String(), "Verdict") != 1 {
		j.t.Fatalf("ranks on %v, want %s\n%s", got, hosts, &j.output)
	}
	return run
}

// ridgelinePIDs lists the bed's processes that are this program in that role, such as "worker", on hosts whose names contain
// host.
func ridgelinePIDs(t *testing.T, role, host string) (pids []int) {
	for pidText := range strings.FieldsSeq(nodesScript(t, "pids")) {
		line, _ := os.ReadFile("/proc/" + pidText + "/cmdline")
		args := strings.Split(string(line), "\x00")
		isRidgeline := args[0] == program || strings.HasPrefix(args[0], "/ridgeline-") || strings.Contains(args[0], "/agent-")
		if len(args) < 2 || !isRidgeline || !strings.Contains(args[1], role) {
			continue
		}
		namespace, _ := exec.Command("ip", "netns", "identify", pidText).Output()
		if strings.Contains(string(namespace), host) {
			pid, _ := strconv.Atoi(pidText)
			pids = append(pids, pid)
		}
	}
	return pids
}

func waitFor(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for ", what)
		}
	}
}

// waitForFirstSize waits until a long sweep has recorded its first size.
func (j *job) waitForFirstSize() *job {
	waitFor(j.t, "a size to finish", func() bool {
		journal, _ := os.ReadFile(filepath.Join(j.out, record.JournalFile))
		return bytes.Count(journal, []byte("\n")) >= 2
	})
	return j
}

// wantCleanExit checks that no process is left, and that the first size's records survive.
func (j *job) wantCleanExit() {
	j.t.Helper()
	waitFor(j.t, "every process to end", func() bool { return len(ridgelinePIDs(j.t, "", "")) == 0 })
	if records := j.run().Records; records[0].Status != record.OK || records[1].Status != record.OK {
		j.t.Errorf("the finished size is lost: %s", fmt.Sprint(records[:2]))
	}
}

const (
	shortSweep = ` collective all_reduce -b 8 -e 2M -f 64 --out $out`
	longSweep  = ` collective all_reduce -b 1K -e 8M -i 1K --out $out`
)
