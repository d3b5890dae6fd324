package launcher

import (
	"fmt"
	"strings"
	"testing"
)

func TestDetect(t *testing.T) {
	const step = "SLURM_STEP_ID=0 SLURM_PROCID=5 SLURM_NTASKS=7 SLURM_STEP_NODELIST=gpu[01-02,07] SLURM_STEP_TASKS_PER_NODE=5,1(x2) "
	for settings, want := range map[string]string{
		"":                              " 0/1 [] []",
		"SLURM_PROCID=0 SLURM_NTASKS=4": " 0/1 [] []",
		"SLURM_STEP_ID=4294967290 SLURM_PROCID=0 SLURM_NTASKS=4": " 0/1 [] []",
		step + "RIDGELINE_LAUNCHER=none":                         " 0/1 [] []",
		step:                                                     "Slurm 5/7 [gpu01] [gpu01 gpu01 gpu01 gpu01 gpu01 gpu02 gpu07]",
		step + "PMI_RANK=5 PMI_SIZE=7 SLURM_DISTRIBUTION=cyclic":                                           "Slurm 5/7 [gpu01] []",
		step + "RANK=1 WORLD_SIZE=16 MASTER_ADDR=first":                                                    "torchrun 1/16 [first] []",
		step + "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 OMPI_MCA_orte_node_regex=head,n[2:7-9]@0(4)": "Open MPI 2/3 [head n07] []",
		"PMI_RANK=1 PMI_SIZE=2": "MPICH 1/2 [] []",
		"JOB_COMPLETION_INDEX=3 RIDGELINE_TASKS=4 HOSTNAME=accept-3": "Kubernetes 3/4 [accept-0.accept] []",
		"RANK=4 WORLD_SIZE=4": `RANK="4" and WORLD_SIZE="4" do not name one task of a job`,
	} {
		env := map[string]string{}
		for setting := range strings.FieldsSeq(settings) {
			name, value, _ := strings.Cut(setting, "=")
			env[name] = value
		}
		task, err := Detect(func(name string) string { return env[name] })
		got := fmt.Sprintf("%s %d/%d %v %v", task.Launcher, task.Index, task.Size, task.Hints, task.Nodes)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", settings, got, want)
		}
	}
}

func TestOnlyPodsAreStaggered(t *testing.T) {
	for index, staggered := range map[string]bool{"JOB_COMPLETION_INDEX": true, "PMI_RANK": false} {
		env := map[string]string{index: "0", SizeVariable: "2", "PMI_SIZE": "2"}
		if task, err := Detect(func(name string) string { return env[name] }); err != nil || task.Stagger > 0 != staggered {
			t.Errorf("%+v, %v", task, err)
		}
	}
}
