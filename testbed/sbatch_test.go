package testbed

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// submit writes a script with init, submits it with none of the caller's variables, and ends as Slurm says the job did.
func submit(t *testing.T, initArgs string) *job {
	return start(t, `cd $(dirname $out) && $ridgeline init sbatch `+initArgs+` &&
		id=$(sbatch --parsable --export=SLURM_CONF,CUDA_VISIBLE_DEVICES ridgeline.sbatch) || exit 99
		echo $id >id; while [ -n "$(squeue -h -j $id)" ]; do sleep 0.2; done
		cat ridgeline-$id.log; exit $(scontrol show job $id | sed -n 's/.* ExitCode=\([0-9]*\):0.*/\1/p' | grep . || echo 98)`)
}

func TestGeneratedSbatch(t *testing.T) {
	submit(t, `--nodes 3 --partition all --account ml --time 20 --core-dumps`+shortSweep).wantPassOn("node1 node2 node3")
	submit(t, `--hosts node2,node3`+shortSweep+` --min-busbw 8=1000`).wantExit(1, "node2", "Verdict")
}

func TestGeneratedSbatchLosesANode(t *testing.T) {
	j := submit(t, `--nodes 3`+longSweep).waitForFirstSize()
	victim := ridgelinePIDs(t, "collective", "node3")[0]
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", victim))
	secret := regexp.MustCompile(`RIDGELINE_TOKEN=(\w{64})`).FindSubmatch(environment)
	if secret == nil {
		t.Fatal("the task has no secret")
	}
	wantNoSecretIn := func(path string) {
		if content, _ := os.ReadFile(path); bytes.Contains(content, secret[1]) {
			t.Error("the secret is in", path)
		}
	}
	for pid := range strings.FieldsSeq(nodesScript(t, "pids")) {
		wantNoSecretIn("/proc/" + pid + "/cmdline")
	}
	search := func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			wantNoSecretIn(path)
		}
		return nil
	}
	for _, slurmPath := range []string{"state", "slurmctld.log", "node1/spool", "node1/slurmd.log"} {
		filepath.WalkDir(filepath.Join(bed, slurmPath), search)
	}

	// srun itself ends with 137.
	syscall.Kill(victim, syscall.SIGKILL)
	j.wantExit(3, "rank 2 on node3 was lost while")
	j.wantCleanExit()
	filepath.WalkDir(filepath.Dir(j.out), search)
}

// scancel sends what --signal does, without the wait for the limit.
func TestGeneratedSbatchNearsItsLimit(t *testing.T) {
	j := submit(t, `--nodes 2`+longSweep).waitForFirstSize()
	start(t, `scancel --signal TERM $(cat `+filepath.Dir(j.out)+`/id)`).wantExit(0)
	j.wantExit(3, "Report:")
	j.wantCleanExit()
}

func TestTheCommandsThatABatchJobPrintsRunFromTheLoginNode(t *testing.T) {
	limitLinkRates(t, "800mbit", "40mbit", "800mbit")
	asTyped := func(line string) *job { return start(t, `PATH=`+bed+`:$PATH; `+line+` --out $out`) }
	first := submit(t, `--nodes 3`+tcpFabric)
	asTyped(first.wantBlamed("host[node2]").Reproduce).wantBlamed("host[node2]")
	retest := regexp.MustCompile(`srun .* --retest \S+`).FindString(first.output.String())
	wantWholeNodes(t, retest)
	asTyped(retest).wantBlamed("host[node2]")

	group := submit(t, `--nodes 2`+shortSweep+` --ranks 4 --min-busbw 8=1000`)
	group.wantExit(1)
	asTyped(failures(group.run())[0].Reproduce).wantExit(1, "node2", "threshold 1000")
}
