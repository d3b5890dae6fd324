package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const fakeSource = ` --source ../internal/suites/fabric/install/testdata/source`

func installConfig(t *testing.T, dir, settings string) string {
	file := filepath.Join(t.TempDir(), "config.json")
	const format = `{"ibperf": {%s "install_dir": %q, "qp_count_list": [1], "msg_size_list": [2], "port_no": 1516, "duration": 1}}`
	os.WriteFile(file, fmt.Appendf(nil, format, settings, dir), 0o600)
	return " --config " + file
}

func TestInstallBuildsRealPerftestOnce(t *testing.T) {
	needBed(t)
	folder := t.TempDir()
	if output, err := exec.Command("./perftest-source.sh", folder).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	start(t, `$ridgeline fabric install --hosts node1,head,node2 --ssh-config $ssh --env CFLAGS=-O0`+
		` --ref debian --source file://`+folder+`/perftest --install-dir `+folder+`/to`).
		wantExit(3, "node1  built here     perftest 6.", "node2  already there  perftest 6.",
			"Connection refused", "the install is incomplete on head")
	if tools, _ := filepath.Glob(folder + "/to/perftest/bin/ib_*"); len(tools) != 8 {
		t.Errorf("installed %v", tools)
	}
}

func TestInstallCopiesBetweenContainers(t *testing.T) {
	command := `$ridgeline fabric install --install-dir '/opt/my tools'` + fakeSource
	start(t, command+inContainers(t, "per_run")).wantExit(2, "a per_run container would lose what is installed")
	flags := inContainers(t, "persistent", func(_, args map[string]any) { args["volumes"] = []string{"/usr:/usr:ro"} })
	start(t, command+flags).wantExit(0, "node1  built here  perftest 0.1", "node2  copied      perftest 0.1")
	if tools := podman(t, "node2", "exec box ls '/opt/my tools/perftest/bin'"); fmt.Sprint(tools) != "[ib_write_bw]" {
		t.Errorf("node2 has %v", tools)
	}
}

func TestInstallInASlurmStep(t *testing.T) {
	// Were apt not skipped, it would not be found.
	tools := t.TempDir()
	for _, name := range []string{"make", "install"} {
		os.Symlink("/usr/bin/"+name, filepath.Join(tools, name))
	}
	command := `srun -N2 env PATH=` + tools + ` $ridgeline fabric install` + fakeSource
	j := start(t, command+installConfig(t, t.TempDir(), `"install_perf_package": "True", "install_system_packages": "True",`))
	j.wantExit(0, "inside a Slurm step, so no system packages", "node1  built here", "node2  already there")
	if strings.Count(j.output.String(), "Slurm step") != 1 {
		t.Errorf("more than task 0 printed:\n%s", &j.output)
	}
	start(t, command+installConfig(t, t.TempDir(), "")).wantExit(2, "has no ibperf.install_perf_package")
}
