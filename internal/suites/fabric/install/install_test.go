package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/inventory"
)

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != cluster.WorkerCommand {
		os.Exit(m.Run())
	}
	handlers := cluster.Handlers{}
	Serve(handlers)
	panic(cluster.Serve(handlers))
}

// here returns a job for this machine, and what it says.
func here(t *testing.T, from, ref string) (Job, *targetNode, *strings.Builder) {
	if !onPath("make", "git") {
		t.Skip("needs make and git")
	}
	source, err := OpenSource(from, ref)
	if err != nil {
		t.Fatal(err)
	}
	pool := new(cluster.Pool)
	said := new(strings.Builder)
	t.Cleanup(pool.Close)
	job := Job{Dir: t.TempDir(), Source: source, Timeout: time.Minute, Notify: func(text string) { fmt.Fprintln(said, text) }}
	return job, &targetNode{agent: pool.Agents()[0]}, said
}

func TestTheBuildFollowsTheGPUs(t *testing.T) {
	amd := toolchain{GPUs: inventory.AMD, ROCm: "/rocm"}
	nvidia := toolchain{GPUs: inventory.NVIDIA, CUDA: "/cuda"}
	for _, c := range []struct {
		toolchain
		requireDmabuf bool
		want, saying  string
	}{
		{toolchain: toolchain{}, requireDmabuf: true, want: "perftest 0.1, host memory only", saying: "no node has a GPU"},
		{toolchain: amd, requireDmabuf: false, want: "perftest 0.1, ROCm without dmabuf", saying: "that build failed: configure failed"},
		{
			toolchain:     amd,
			requireDmabuf: true,
			want:          "cannot find hsa_amd_portable_export_dmabuf; require_dmabuf forbids",
			saying:        "| checking for --enable-rocm --with-rocm=/rocm",
		},
		{toolchain: nvidia, requireDmabuf: false, want: "perftest 0.1, CUDA without dmabuf", saying: "for CUDA"},
		{
			toolchain:     nvidia,
			requireDmabuf: true,
			want:          "require_dmabuf is set, and this perftest 0.1 has no dmabuf for CUDA",
			saying:        "for CUDA",
		},
		{toolchain: toolchain{GPUs: inventory.AMD, CUDA: "/cuda"}, requireDmabuf: false, want: "there is no /opt/rocm", saying: ""},
		{toolchain: toolchain{GPUs: inventory.NVIDIA, ROCm: "/rocm"}, requireDmabuf: false, want: "there is no cuda.h", saying: ""},
	} {
		job, head, said := here(t, "testdata/source", "")
		job.RequireDmabuf = c.requireDmabuf
		built, err := job.buildOn(t.Context(), head, c.toolchain)
		got := built.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || !strings.Contains(said.String(), c.saying) {
			t.Errorf("%+v: got %q, after\n%s", c, got, said)
		}
	}
}

func TestACheckoutIsReusedOnlyForItsRef(t *testing.T) {
	repository := t.TempDir()
	job, head, said := here(t, "file://"+repository, "v1")
	os.CopyFS(repository, os.DirFS("testdata/source"))
	command := exec.Command("sh", "-ec", "git init; git add .; git -c user.name=t -c user.email=t@localhost commit -m first; git tag v1")
	command.Dir = repository
	if command.Run() != nil {
		t.Fatal("cannot make a repository")
	}
	for _, want := range []string{"cloned file://", "reusing the checkout of file://"} {
		said.Reset()
		if _, err := job.buildOn(t.Context(), head, toolchain{}); err != nil || !strings.HasPrefix(said.String(), want) {
			t.Errorf("%v, after\n%s", err, said)
		}
	}
	job.Source.Ref = "v2"
	for range 2 {
		_, err := job.buildOn(t.Context(), head, toolchain{})
		if !strings.Contains(fmt.Sprint(err), "git checkout failed: fatal: invalid reference: v2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestPlacingReplacesOnlyTheTools(t *testing.T) {
	job, head, _ := here(t, "testdata/source", "")
	built, err := job.buildOn(t.Context(), head, toolchain{})
	bin := BinFolder(job.Dir)
	os.MkdirAll(bin, 0o755)
	for _, name := range []string{"ib_write_bw", "notes"} {
		os.WriteFile(filepath.Join(bin, name), []byte("older"), 0o644)
	}
	if _, unusable := readBuildInfo(bin, ""); err != nil || !strings.Contains(fmt.Sprint(unusable), "does not run") {
		t.Fatal(err, unusable)
	}
	before, _ := isInstalled(manifest{job.Dir, built.Digests})
	_, err = installTools(copyRequest{job.Dir, bundle{built.Archive}})
	after, _ := isInstalled(manifest{job.Dir, built.Digests})
	if entries, _ := os.ReadDir(bin); err != nil || before || !after || len(entries) != 2 || !exists(bin, "notes") {
		t.Error(err, before, after, entries)
	}
}

func TestBadSources(t *testing.T) {
	for want, given := range map[string][2]string{
		"neither a folder nor a git URL": {"--upload-pack=x:y", ""},
		"not a branch, tag or commit":    {Upstream, "--force"},
		"--ref needs a git URL":          {"testdata/source", "v1"},
		"is not perftest's source":       {"testdata", ""},
	} {
		if _, err := OpenSource(given[0], given[1]); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v", given, err)
		}
	}
	if shown := (Source{URL: "https://me:token@git.invalid/perftest"}).String(); shown != "https://git.invalid/perftest" {
		t.Error(shown)
	}
}

func TestPackagesComeFromApt(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("PATH", folder)
	if _, err := installPackages(struct{}{}); !strings.Contains(fmt.Sprint(err), "there is no apt-get") {
		t.Errorf("got %v", err)
	}
	os.WriteFile(filepath.Join(folder, "sudo"), []byte("#!/bin/sh\n[ $1 = -n ] && shift && exec \"$@\""), 0o700)
	os.WriteFile(filepath.Join(folder, "apt-get"),
		[]byte("#!/bin/sh\ncase $* in *install*libibverbs-dev*) echo 'E: Unable to locate it'; echo advice; exit 100; esac"), 0o700)
	if _, err := installPackages(struct{}{}); fmt.Sprint(err) != "apt-get install failed: E: Unable to locate it" {
		t.Errorf("got %v", err)
	}
}
