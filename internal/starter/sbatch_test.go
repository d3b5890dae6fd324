package starter

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func script(command ...string) Sbatch {
	return Sbatch{Job: Job{Name: "r", Time: time.Hour, Command: command}, Program: "./program"}
}

// The stand-in for srun notes its options, and runs task 0 here. Its own exit code is that of some other task.
const (
	standInSrun = `#!/bin/sh
while [ "${1#--}" != "$1" ]; do printf '%s\n' "$1" >>options; shift; done
[ -z "$REFUSE" ] || exit 1
SLURM_PROCID=0 "$@"
exit 137`
	standInProgram = `#!/bin/sh
printf '%s\n' "$@" >arguments
echo "$RIDGELINE_TOKEN" >token
echo "$(ulimit -c) $GOTRACEBACK" >cores
exit "${CODE:-0}"`
)

type submission struct {
	folder, log string
	code        int
}

// submit runs the script, traced, as Slurm would.
func submit(t *testing.T, s Sbatch, env ...string) submission {
	t.Helper()
	path, _ := write(t, s)
	folder := filepath.Join(filepath.Dir(path), "a $folder")
	os.Mkdir(folder, 0o700)
	os.WriteFile(filepath.Join(folder, "srun"), []byte(standInSrun), 0o700)
	os.WriteFile(filepath.Join(folder, "program"), []byte(standInProgram), 0o700)
	bash := exec.Command("bash", "-x", path)
	bash.Dir, bash.Env = folder, append(env, "PATH="+folder+":"+os.Getenv("PATH"))
	log, _ := bash.CombinedOutput()
	return submission{folder, string(log), bash.ProcessState.ExitCode()}
}

func (s submission) lines(name string) []string {
	text, _ := os.ReadFile(filepath.Join(s.folder, name))
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

func TestScriptEndsAsTaskZero(t *testing.T) {
	for env, want := range map[string]int{"CODE=0": 0, "CODE=1": 1, "CODE=2": 2, "CODE=127": 3, "REFUSE=1": 3} {
		s := submit(t, script("run"), env)
		if left, _ := filepath.Glob(s.folder + "/.ridgeline*"); s.code != want || left != nil {
			t.Errorf("with %s: exit code %d, and %v left\n%s", env, s.code, left, s.log)
		}
	}
}

func TestScriptHasASecretForEachJob(t *testing.T) {
	first, second := submit(t, script("run"), "RIDGELINE_TOKEN=old"), submit(t, script("run"), "RIDGELINE_TOKEN=old")
	token := first.lines("token")[0]
	if len(token) != 64 || token == second.lines("token")[0] {
		t.Fatalf("the secrets are %q and %q", token, second.lines("token"))
	}
	if seen := first.log + strings.Join(append(first.lines("options"), first.lines("arguments")...), ""); strings.Contains(seen, token) {
		t.Errorf("the secret shows in %s", seen)
	}
}

func TestStepAsksForTheNodesGPUs(t *testing.T) {
	for gpus, want := range map[string]string{"": "--wait=0", "0,1,5": "--gres=gpu:3"} {
		if options := submit(t, script("run"), "SLURM_JOB_GPUS="+gpus).lines("options"); options[len(options)-1] != want {
			t.Errorf("with the GPUs %q: %q", gpus, options)
		}
	}
}

func TestCoreDumps(t *testing.T) {
	hard, _ := exec.Command("sh", "-c", "ulimit -H -c").Output()
	for on, want := range map[bool]string{false: "0 ", true: strings.TrimSpace(string(hard)) + " crash"} {
		s := script("run")
		s.CoreDumps = on
		if got := submit(t, s).lines("cores")[0]; got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}

func TestScriptInAnImage(t *testing.T) {
	for _, c := range []struct{ image, spelt, advice string }{
		{"/" + awkward + ".sqsh", "/" + awkward + ".sqsh", ".sqsh' dockerd://ridgeline"},
		{"example.com:5000/ml/r:1", "example.com:5000#ml/r:1", "-t example.com:5000/ml/r:1 ."},
		{"docker://example.com#r", "example.com#r", "enroot import -o ridgeline.sqsh 'docker://example.com#r'"},
		{"ml/r", "ml/r", "docker push ml/r"},
	} {
		s := script("run")
		s.Image, s.Mounts = c.image, []string{"/" + awkward, "/a:/b:ro"}
		if _, next := write(t, s); !strings.Contains(next, c.advice) {
			t.Errorf("no %q in %s", c.advice, next)
		}
		job := submit(t, s)
		for _, want := range []string{"image=" + c.spelt, "workdir=" + job.folder, "mounts=" + job.folder + ":" + job.folder + ",/" + awkward + ":/" + awkward + ",/a:/b:ro"} {
			if job.code != 0 || !slices.Contains(job.lines("options"), "--container-"+want) {
				t.Errorf("no %s in %q\n%s", want, job.lines("options"), job.log)
			}
		}
	}
}

func TestArgumentsStayText(t *testing.T) {
	word := rapid.StringOf(rapid.RuneFrom([]rune(awkward + "=~![]%?")))
	words := []string{"", awkward, "[0]=x", "#SBATCH --nodes=9"}
	for seed := range 300 {
		words = append(words, word.Example(seed))
	}
	if job := submit(t, script(words...)); !slices.Equal(job.lines("arguments"), words) {
		t.Errorf("got %q, want %q\n%s", job.lines("arguments"), words, job.log)
	}
}

func TestScriptsPassShellcheck(t *testing.T) {
	if _, err := exec.LookPath("shellcheck"); err != nil {
		t.Skip("needs shellcheck")
	}
	full := script("run", "--suite", "fabric,collective", "--out", "~/"+awkward, "a=b")
	full.Hosts, full.GPUs, full.Partition, full.Account, full.CoreDumps = []string{"n[1-4]"}, 8, "a,b", "ml", true
	full.Image, full.Mounts = "/"+awkward, []string{"/" + awkward}
	plain, _ := write(t, script("run"))
	rich, _ := write(t, full)
	if output, err := exec.Command("shellcheck", plain, rich).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
