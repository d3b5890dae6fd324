package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ridgeline/internal/backend/cuda/nvml/nvmltest"
)

// onFakeGPUs is the program on nodes whose NVML is the stand-in. Each has its settings in a file of its name, and counts its runs.
const onFakeGPUs = `#!/bin/sh
echo >>%[1]s/$(hostname).runs
LD_LIBRARY_PATH=%[1]s FAKE_NVML=%[1]s/$(hostname) exec %[2]s "$@"
`

func TestHealthUnderSlurm(t *testing.T) {
	needBed(t)
	folder := filepath.Dir(nvmltest.Build(t))
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	write(folder+"/program", fmt.Sprintf(onFakeGPUs, folder, program))
	write(folder+"/node2", "remap_failed=1")
	start(t, `srun --nodes 3 --label `+folder+`/program health`).wantExit(1, "0: FAIL node2 gpu0: row remapping failed")

	confPath := filepath.Join(bed, "slurm.conf")
	conf, _ := os.ReadFile(confPath)
	configure := func(lines string) {
		write(confPath, string(conf)+lines)
		start(t, `scontrol reconfigure`).wantExit(0)
	}
	defer func() {
		configure("")
		start(t, `scancel --user root; scontrol update NodeName=node[2-3] State=RESUME
			until [ "$(sinfo --noheader --format '%D %t')" = "3 idle" ]; do sleep 0.2; done`).wantExit(0)
	}()
	reasons := func() string {
		j := start(t, `sinfo --Node --noheader --states drain --format '%N %E'`)
		j.wantExit(0)
		return j.output.String()
	}
	start(t, `cd `+folder+` && $ridgeline init prolog --program ./program && $ridgeline init healthcheck --program ./program`).wantExit(0)

	configure("Prolog=" + folder + "/ridgeline-prolog.sh\n")
	os.Remove(folder + "/node1.runs")
	start(t, `for job in {1..10}; do srun --nodelist node1 true || exit; done`).wantExit(0)
	if runs, _ := os.ReadFile(folder + "/node1.runs"); len(runs) != 10 || reasons() != "" {
		t.Fatalf("ten jobs ran the check %d times, and drained %q", len(runs), reasons())
	}

	const sick = "node2 ridgeline: node2 gpu0: row remapping failed"
	start(t, `sbatch --nodelist node2 --output /dev/null --wrap 'touch `+folder+`/ran'
		until squeue --noheader --format %r | grep -q held; do sleep 0.2; done`).wantExit(0)
	if _, err := os.Stat(folder + "/ran"); err == nil || !strings.HasPrefix(reasons(), sick) {
		t.Fatalf("the job ran, or the reasons are %q", reasons())
	}

	write(folder+"/node3", "ecc=12")
	configure("HealthCheckProgram=" + folder + "/ridgeline-healthcheck.sh\nHealthCheckInterval=1\n")
	waitFor(t, "node3 to be drained", func() bool { return strings.Contains(reasons(), "node3 ridgeline: node3 gpu0: 12 uncorrected") })
	if got := reasons(); strings.Count(got, "\n") != 2 {
		t.Errorf("the reasons are %q", got)
	}
}

// acceptsInitContainer patches a Job as init says to, and has the API server check the result.
func acceptsInitContainer(t *testing.T) {
	const job = `{"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "train"},
		"spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "train", "image": "train:1"}]}}}}`
	folder := t.TempDir()
	start(t, `cd `+folder+` && echo '{"schema": 1, "inventory": {"gpus": 8}}' >expect.json &&
		$ridgeline init init-container --expect expect.json --load 20s --privileged --out patch.yaml`).wantExit(0)
	patched := kubectl(t, job, "patch", "--local", "-f", "-", "--patch-file", folder+"/patch.yaml", "-o", "yaml")
	got := kubectl(t, patched, "create", "--dry-run=server", "-f", "-", "-o", "jsonpath={..initContainers[0].args} {..containers[0].name}")
	if got != `["health","--load=20s","--expect=/etc/ridgeline/expect.json"] train` {
		t.Error(got)
	}
}
