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

// The fake srun records its options and runs task 0 locally. It then exits with 137, as if another task had been killed.
const (
	fakeSrun = `#!/bin/sh
while [ "${1#--}" != "$1" ]; do printf '%s\n' "$1" >>options; shift; done
[ -z "$REFUSE" ] || exit 1
SLURM_PROCID=0 "$@"
exit 137`
	fakeProgram = `#!/bin/sh
printf '%s\n' "$@" >arguments
echo "$RIDGELINE_TOKEN" >token
echo "$(ulimit -c) $GOTRACEBACK" >cores
exit "${CODE:-0}"`
)

type submission struct {
	folder, log string
	code        int
}

// submit runs the sbatch script under bash -x, with the fake srun and the fake program.
func submit(t *testing.T, s Sbatch, env ...string) submission {
	t.Helper()
	path, _ := write(t, s)
	folder := filepath.Join(filepath.Dir(path), "a $folder")
	os.Mkdir(folder, 0o700)
	os.WriteFile(filepath.Join(folder, "srun"), []byte(fakeSrun), 0o700)
	os.WriteFile(filepath.Join(folder, "program"), []byte(fakeProgram), 0o700)
	bash := exec.Command("bash", "-x", path)
	bash.Dir = folder
	bash.Env = append(env, "PATH="+folder+":"+os.Getenv("PATH"))
	log, _ := bash.CombinedOutput()
	return submission{folder: folder, log: string(log), code: bash.ProcessState.ExitCode()}
}

func (s submission) lines(name string) []string {
	text, _ := os.ReadFile(filepath.Join(s.folder, name))
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

func TestScriptExitsWithTaskZerosCode(t *testing.T) {
	for env, want := range map[string]int{"CODE=0": 0, "CODE=1": 1, "CODE=2": 2, "CODE=127": 3, "REFUSE=1": 3} {
		s := submit(t, script("run"), env)
		if left, _ := filepath.Glob(s.folder + "/.ridgeline*"); s.code != want || left != nil {
			t.Errorf("with %s: exit code %d, and %v left\n%s", env, s.code, left, s.log)
		}
	}
}

func TestScriptHasASecretForEachJob(t *testing.T) {
	first := submit(t, script("run"), "RIDGELINE_TOKEN=old")
	second := submit(t, script("run"), "RIDGELINE_TOKEN=old")
	token := first.lines("token")[0]
	if len(token) != 64 || token == second.lines("token")[0] {
		t.Fatalf("the secrets are %q and %q", token, second.lines("token"))
	}
	seen := first.log + strings.Join(append(first.lines("options"), first.lines("arguments")...), "")
	if strings.Contains(seen, token) {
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

func TestScriptEnablesCoreDumpsOnlyWhenAsked(t *testing.T) {
	hard, _ := exec.Command("sh", "-c", "ulimit -H -c").Output()
	for _, on := range []bool{false, true} {
		want := "0 "
		if on {
			want = strings.TrimSpace(string(hard)) + " crash"
		}
		s := script("run")
		s.CoreDumps = on
		if got := submit(t, s).lines("cores")[0]; got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}

func TestScriptInAnImage(t *testing.T) {
	for _, c := range []struct{ image, pyxisName, advice string }{
		{"/" + specialCharacters + ".sqsh", "/" + specialCharacters + ".sqsh", ".sqsh' dockerd://ridgeline"},
		{"example.com:5000/ml/r:1", "example.com:5000#ml/r:1", "-t example.com:5000/ml/r:1 ."},
		{"docker://example.com#r", "example.com#r", "enroot import -o ridgeline.sqsh 'docker://example.com#r'"},
		{"ml/r", "ml/r", "docker push ml/r"},
	} {
		s := script("run")
		s.Image = c.image
		s.Mounts = []string{"/" + specialCharacters, "/a:/b:ro"}
		if _, next := write(t, s); !strings.Contains(next, c.advice) {
			t.Errorf("no %q in %s", c.advice, next)
		}
		job := submit(t, s)
		mounts := job.folder + ":" + job.folder + ",/" + specialCharacters + ":/" + specialCharacters + ",/a:/b:ro"
		for _, want := range []string{"image=" + c.pyxisName, "workdir=" + job.folder, "mounts=" + mounts} {
			if job.code != 0 || !slices.Contains(job.lines("options"), "--container-"+want) {
				t.Errorf("no %s in %q\n%s", want, job.lines("options"), job.log)
			}
		}
	}
}

func TestScriptQuotesArguments(t *testing.T) {
	randomArg := rapid.StringOf(rapid.RuneFrom([]rune(specialCharacters + "=~![]%?")))
	args := []string{"", specialCharacters, "[0]=x", "#SBATCH --nodes=9"}
	for seed := range 300 {
		args = append(args, randomArg.Example(seed))
	}
	if job := submit(t, script(args...)); !slices.Equal(job.lines("arguments"), args) {
		t.Errorf("got %q, want %q\n%s", job.lines("arguments"), args, job.log)
	}
}

func TestScriptsPassShellcheck(t *testing.T) {
	if _, err := exec.LookPath("shellcheck"); err != nil {
		t.Skip("needs shellcheck")
	}
	full := script("run", "--suite", "fabric,collective", "--out", "~/"+specialCharacters, "a=b")
	full.Hosts = []string{"n[1-4]"}
	full.GPUs = 8
	full.Partition = "a,b"
	full.Account = "ml"
	full.CoreDumps = true
	full.Image = "/" + specialCharacters
	full.Mounts = []string{"/" + specialCharacters}
	plain, _ := write(t, script("run"))
	withEverything, _ := write(t, full)
	if output, err := exec.Command("shellcheck", plain, withEverything).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
