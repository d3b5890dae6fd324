//go:build long

package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/record"
)

// This file runs the commands of the README and the guides in order, as a reader would, on three nodes that are all this machine.

// runElsewhere has the commands that cannot run here, with what does run them.
var runElsewhere = map[string]string{
	"go test ./...":            ".ci/run",
	"go install":               "testbed/release.sh",
	"sbatch":                   "testbed/sbatch_test.go",
	"ridgeline fabric install": "testbed/install_test.go",
}

// smaller replaces the guides' fleets, GPUs and sizes with what a CPU does in about a second.
// The first pair that matches applies, so a resume and a retest keep their flags.
var smaller = strings.NewReplacer(
	"go run ./cmd/ridgeline run", "ridgeline run --quick --suite health,distance",
	"ridgeline run --resume", "ridgeline run --resume",
	"ridgeline run --retest", "ridgeline run --retest",
	"ridgeline run --hosts 'n[0001-0032]' --burn-in 30m", "ridgeline run --hosts 'n[1-3]' --burn-in 100ms --suite health,burn-in",
	"ridgeline run", "ridgeline run --quick --suite health,grouped-gemm",
	"ridgeline fabric --hosts", "ridgeline fabric --engine tcp --duration 20ms --hosts",
	"ridgeline fabric --cluster", "ridgeline fabric --engine tcp --duration 20ms --size 64K --qps 1 --cluster",
	"--hosts 'n[0001-0032]' --load 20s", "--hosts n1 --load 5s",
	"n[0001-0032]", "n[1-3]",
	"n0007", "n3",
	"--dtype bf16 --shape 8192,11008,4096", "--dtype f32 --shape 64,64,64 --threads 1",
	"-b 1G -e 1G", "-b 64 -e 64",
	"-e 1G", "-e 16",
	"-g 8", "-g 2 --device cpu",
	"-g 1", "-g 1 --device cpu",
	"qwen3-30b --ep 1,8 --tokens 4096 --pass fwd_bwd", "config.json --ep 1 --tokens 8 --pass fwd --recipe fp8-block",
	"--ep 8,16,32", "--ep 2 --pass fwd --recipe bf16",
	"--recipe mxfp8,fp8-block", "--recipe mxfp8 --pass fwd",
	"--tokens 4096", "--tokens 64",
)

// twoTasks stands in for srun and mpirun. It starts what follows their options as two tasks on loopback.
const twoTasks = `#!/bin/sh
until [ "$1" = ridgeline ]; do shift; done
export WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=$$ RIDGELINE_TOKEN=for-the-guides-of-$$
RANK=1 "$@" &
RANK=0 exec "$@"
`

// ncclTestsLog is an old result of the guide's all-reduce, so slow that any run beats it.
const ncclTestsLog = `# nThread 1 nGpus 1 minBytes 8 maxBytes 8 step: 2(factor) warmup iters: 5 iters: 20 agg iters: 1 validation: 1 graph: 0
#  Rank  0 Group  0 Pid 1 on n1 device  0 [0x18] NVIDIA H200
#  Rank  1 Group  0 Pid 1 on n2 device  0 [0x18] NVIDIA H200
#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong
#        (B)    (elements)                               (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)
           8             2     float     sum      -1   900000    0.00    0.00      0   900000    0.00    0.00      0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 0
`

// readersFiles are the programs and files that the guides take their reader to have.
var readersFiles = map[string]string{
	"ssh":                  localSSH,
	"srun":                 twoTasks,
	"mpirun":               twoTasks,
	"all_reduce.log":       ncclTestsLog,
	"pairs/all_reduce.log": ncclTestsLog,
	"topology.conf":        "SwitchName=leaf Nodes=n[1-3]\n",
	"cluster.json":         `{"node_dict": {"n1": {}, "n2": {}}}`,
	"ibperf_config.json":   `{"ibperf": {"install_dir": "/absent", "msg_size_list": [65536], "qp_count_list": [1], "port_no": 18515, "duration": 1}}`,
	"config.json":          `{"model_type": "qwen3_moe", "num_experts": 8, "num_experts_per_tok": 2, "hidden_size": 128, "moe_intermediate_size": 128}`,
}

// verdictLine matches what a command prints once it has measured and judged.
var verdictLine = regexp.MustCompile(`(?m)^(Verdict:|FAIL|INCOMPLETE) `)

func TestTheGuidesCommandsRun(t *testing.T) {
	for _, p := range readPages(t, "README.md", "docs/guides/*.md") {
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			t.Parallel()
			folder := t.TempDir()
			for name, text := range readersFiles {
				path := filepath.Join(folder, name)
				check(t, os.MkdirAll(filepath.Dir(path), 0o777))
				check(t, os.WriteFile(path, []byte(text), 0o755))
			}
			lines := p.commands(t)
			for i, line := range lines {
				// A retest needs a failure, so n3 is down until the page's retest.
				down := "n0"
				if slices.ContainsFunc(lines[i+1:], isRetest) {
					down = "n3"
				}
				runAsReader(t, folder, line, down)
			}
			wantNoErrorsInJournals(t, folder)
		})
	}
}

func isRetest(line string) bool { return strings.Contains(line, "--retest") }

// runAsReader runs one command through a shell, with one node down. A busy machine may get any verdict,
// so the command may exit 1 or 3 if that is its verdict.
func runAsReader(t *testing.T, folder, line, down string) {
	for start, where := range runElsewhere {
		if strings.HasPrefix(line, start) {
			t.Logf("%s is run by %s", line, where)
			return
		}
	}
	command := exec.Command("sh", "-c", smaller.Replace(line))
	command.Dir = folder
	command.Env = slices.Concat(os.Environ(), noGPUsOrLibraries,
		[]string{"PATH=" + folder + ":" + os.Getenv("PATH"), "XDG_CACHE_HOME=" + folder, "DOWN=" + down})
	started := time.Now()
	printed, err := command.CombinedOutput()
	code := exitCode(err)
	t.Logf("%s: exit code %d in %v", command.Args[2], code, time.Since(started).Round(time.Millisecond))
	// An export's exit code is the verdict, which it does not print.
	gaveVerdict := verdictLine.Match(printed) || strings.Contains(line, "--format")
	isVerdict := gaveVerdict && (code == int(record.Failed) || code == int(record.Incomplete))
	if code != 0 && !isVerdict {
		t.Fatalf("%s", printed)
	}
}

// wantNoErrorsInJournals requires that every case of the runs in a folder finished with the right answer, but for the node that was down.
func wantNoErrorsInJournals(t *testing.T, folder string) {
	check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "records.jsonl" {
			return err
		}
		run, err := record.Open(path)
		for _, r := range run.Records {
			wasDown := r.Case == record.Unreachable && r.At.Host == "n3"
			if r.Status == record.Wrong || r.Status == record.Error && !wasDown {
				t.Errorf("%s: %s %s on %v: %s", path, r.Suite, r.Case, r.At, r.Reason)
			}
		}
		return err
	}))
}
