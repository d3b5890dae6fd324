package testbed

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// The nodes' logins have homes of their own, so mpirun passes on the folder that stands for a shared one.
const mpirun = `mpirun.openmpi --bind-to none --oversubscribe --mca plm_rsh_args "-F $ssh" -x XDG_CONFIG_HOME -x CUDA_VISIBLE_DEVICES`

// batch is a shell line that runs a command under sbatch. It waits by polling, since sbatch --wait takes ten seconds.
func batch(options, command string) string {
	return `id=$(sbatch --parsable ` + options + ` -o $out.log --wrap '` + command + `; echo $? >$out.code') &&
		while [ -n "$(squeue -h -j $id)" ]; do sleep 0.2; done; cat $out.log; exit $(cat $out.code)`
}

func TestUnderLaunchers(t *testing.T) {
	for name, c := range map[string]struct{ line, hosts string }{
		"srun":           {`srun -N3 $ridgeline` + shortSweep, "node1 node2 node3"},
		"srun, in turn":  {`srun -N3 --ntasks-per-node 2 -m cyclic --mpi=pmi2 $ridgeline` + shortSweep, "node1 node2 node3 node1 node2 node3"},
		"srun, one node": {`srun -w node2 -n3 $ridgeline` + shortSweep, "node2 node2 node2"},
		"srun in sbatch": {batch("-N3", `srun $ridgeline`+shortSweep), "node1 node2 node3"},
		"mpirun in sbatch": {batch("-N3 -n3", `mpirun.openmpi --bind-to none --mca orte_tmpdir_base $out.tmp $ridgeline`+shortSweep),
			"node1 node2 node3"},
		"sbatch alone":     {batch("-N1 -n4 -w node3", `$ridgeline`+shortSweep+` --ranks 2`), "node3 node3"},
		"mpirun":           {mpirun + ` -H node2,node3,node1 $ridgeline` + shortSweep, "node2 node3 node1"},
		"mpirun, one node": {mpirun + ` -np 4 $ridgeline` + shortSweep, "head head head head"},
		"MPICH":            {`mpiexec.hydra -np 3 $ridgeline` + shortSweep, "head head head"},
		"a token": {mpirun + ` -x XDG_CONFIG_HOME= -x RIDGELINE_TOKEN=tested -H node1,node2,node3 $ridgeline` + shortSweep +
			` --coordinator node1:23456`,
			"node1 node2 node3"},
	} {
		t.Run(name, func(t *testing.T) { start(t, c.line).wantPassOn(c.hosts) })
	}
}

func TestTwoJobsOnTheSameNodes(t *testing.T) {
	for launch, hosts := range map[string]string{"srun -N3": "node1 node2 node3", "mpiexec.hydra -np 3": "head head head"} {
		// Each job's last task is late, so both are waiting at once. Tasks that met the wrong job would differ in the seed.
		line := launch + ` bash -c '[ ${PMI_RANK:-$SLURM_PROCID} != 2 ] || sleep 1; exec $ridgeline` + shortSweep
		first := start(t, line+` --seed 1'`)
		second := start(t, line+` --seed 2'`)
		first.wantPassOn(hosts)
		second.wantPassOn(hosts)
	}
}

func TestFaultsUnderLaunchers(t *testing.T) {
	start(t, mpirun+` -H node1 $ridgeline`+shortSweep+` : -x XDG_CONFIG_HOME -H node2 $ridgeline`+shortSweep+` -d half`).
		wantExit(2, "rank 1 on node2 has different flags", "f16")
	start(t, `srun -N3 bash -c '[ $SLURM_PROCID = 2 ] || exec $ridgeline`+shortSweep+` -T 3'`).
		wantExit(3, "rank 2 on node3 never joined", "start-up")

	j := start(t, `srun -N3 $ridgeline`+longSweep).waitForFirstSize()
	syscall.Kill(ridgelinePIDs(t, "collective", "node3")[0], syscall.SIGKILL)
	j.wantExit(137, "rank 2 on node3 was lost while", "task 0: Exited with exit code 3")
	j.wantCleanExit()

	j = start(t, `srun -N3 $ridgeline`+longSweep).waitForFirstSize()
	syscall.Kill(ridgelinePIDs(t, "collective", "node1")[0], syscall.SIGKILL)
	j.wantExit(137)
	j.wantCleanExit()
}

// wantWholeNodes runs a line's srun with another program, and checks that the step has all 8 CPUs of its node.
// Under ConstrainCores it could use no others.
func wantWholeNodes(t *testing.T, line string) {
	t.Helper()
	srun, _, _ := strings.Cut(line, " ridgeline ")
	start(t, srun+` sh -c 'echo "has $SLURM_CPUS_ON_NODE CPUs"'`).wantExit(0, "has 8 CPUs")
}

// The bed has no GPUs to ask for.
func TestTheDocsSrunLinesGetWholeNodes(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	guides, _ := filepath.Glob("../docs/guides/*.md")
	options := map[string]bool{}
	for _, page := range append(pages, guides...) {
		text, _ := os.ReadFile(page)
		for _, line := range regexp.MustCompile(`srun -N\d+ (.*?)ridgeline `).FindAllStringSubmatch(string(text), -1) {
			others, asksForGPUs := strings.CutSuffix(line[1], "--gpus-per-node=8 ")
			if !asksForGPUs {
				t.Errorf("in %s, %q gets no GPU under ConstrainDevices", page, line[0])
			}
			options[others] = true
		}
	}
	if len(options) == 0 {
		t.Fatal("the docs have no line for srun")
	}
	for others := range options {
		wantWholeNodes(t, "srun -N2 "+others)
	}
}
