package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"ridgeline/internal/inventory/system"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
)

// TestMain puts this test binary on the PATH as ridgeline, so that the tests run the real program and real workers.
func TestMain(m *testing.M) {
	system.BusRoot = cmp.Or(os.Getenv(busRootVariable), system.BusRoot)
	if os.Getenv(toyVariable) != "" {
		registry.Suites = append(registry.Suites, toyDefinition)
	}
	// A node gets its copy under another name.
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		main()
	}
	testscript.Main(m, map[string]func(){"ridgeline": main})
}

// noGPUsOrLibraries hides a machine's GPUs and libraries, so that every machine gives the same answers.
var noGPUsOrLibraries = []string{
	"CUDA_VISIBLE_DEVICES=-1",
	busRootVariable + "=/absent",
	"RIDGELINE_OPENBLAS=/absent/libopenblas.so",
	"RIDGELINE_FFTW=/absent/libfftw3f.so",
}

// busRootVariable names a file tree in which the program under test counts GPUs.
const busRootVariable = "RIDGELINE_TEST_BUS_ROOT"

func TestScripts(t *testing.T) { runScripts(t, "testdata/script") }

func runScripts(t *testing.T, folder string) {
	testscript.Run(t, testscript.Params{
		Dir: folder,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, noGPUsOrLibraries...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			// refuses PATTERN ARGS... expects exit code 2, one line on stderr, and nothing else.
			"refuses": func(ts *testscript.TestScript, _ bool, args []string) {
				exits(ts, false, append([]string{"2"}, args[1:]...))
				printed := ts.ReadFile("stderr")
				if strings.Count(printed, "\n") != 1 || !strings.Contains(printed, args[0]) || ts.ReadFile("stdout") != "" {
					ts.Fatalf("want one line with %q, and got %q", args[0], printed)
				}
			},
		},
	})
}

// exits CODE ARGS... runs ridgeline and expects that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if got := exitCode(ts.Exec("ridgeline", args[1:]...)); strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit code %d, want %s", got, args[0])
	}
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	if err != nil {
		return -1
	}
	return 0
}

type outcome struct {
	Schema   int
	Records  []record.Record
	Findings []record.Finding
	code     int
	stderr   string
}

// ridgeline runs a command with --json.
func ridgeline(t *testing.T, args ...string) outcome {
	t.Helper()
	if !slices.Contains(args, "--resume") {
		args = append(slices.Clip(args), "--out", filepath.Join(t.TempDir(), "out"))
	}
	command := exec.Command("ridgeline", append(args, "--json")...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	o := outcome{code: exitCode(err), stderr: stderr.String()}
	if len(stdout) > 0 {
		if err := json.Unmarshal(stdout, &o); err != nil {
			t.Fatalf("%v in %s", err, stdout)
		}
	}
	return o
}

func (o outcome) find(t *testing.T, name, impl string) record.Record {
	t.Helper()
	for _, r := range o.Records {
		if r.Case == name && r.Impl == impl {
			return r
		}
	}
	t.Fatalf("no %s %s record; exit code %d, %s", name, impl, o.code, o.stderr)
	return record.Record{}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
