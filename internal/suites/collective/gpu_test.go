package collective

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/device"
	"ridgeline/internal/format/nccllog"
	"ridgeline/internal/record"
)

func TestGPURunsEveryOperation(t *testing.T) {
	sites := gpuSites(t)
	for _, ranks := range []int{1, 2, 4} {
		t.Run(fmt.Sprint(ranks), func(t *testing.T) {
			r := minimalRequest(ranks, device.Operations...)
			r.Sweep = Sweep{Min: 1004, Max: 1004 * 1009, Factor: 1009}
			r.Root = ranks / 2
			records := run(t, r, sites)
			checkAllOK(t, records, 9*2*2)
			shared := ranks > len(sites[0].GPUs)
			if r := records[0]; slices.Contains(r.Labels, record.LabelSharedGPU) != shared || r.Details[record.DetailLibrary] == "" ||
				shared && r.Details[record.DetailNetwork] != "Socket" {
				t.Errorf("%+v", r)
			}
		})
	}
}

func TestGPUTakesEveryTypeAndReduction(t *testing.T) {
	sites := gpuSites(t)
	r := minimalRequest(3, device.AllReduce)
	r.Sweep = Sweep{Min: 20008, Max: 20008}
	r.DTypes = device.DTypes
	r.EveryType = true
	r.Reductions = device.Reductions
	records := run(t, r, sites)
	checkAllOK(t, records, max(len(records), 10*6*2))
}

func TestGPUInOneProcessInGraphsAndInGroups(t *testing.T) {
	sites := gpuSites(t)
	for _, place := range []Placement{
		{PerProcess: len(sites[0].GPUs)},
		{PerProcess: 1, Replays: 3},
		{Ranks: 2, Replays: 2},
		{Ranks: 4, Split: "MOD 2"},
	} {
		r := minimalRequest(0, device.AllReduce, device.AllToAll)
		r.Placement = place
		r.Sweep = Sweep{Min: 4096, Max: 4096}
		r.Pace.Calls = 2
		checkAllOK(t, run(t, r, sites), map[bool]int{false: 4, true: 8}[place.Split != ""])
	}
}

func TestGPURotatesRegisteredBuffers(t *testing.T) {
	sites := gpuSites(t)
	for _, place := range []Placement{
		{Ranks: 2},
		{Ranks: 2, Registration: device.RegisterLocal},
		{Ranks: 2, Registration: device.RegisterSymmetric},
		{PerProcess: len(sites[0].GPUs), Registration: device.RegisterSymmetric, Replays: 2},
	} {
		if sites[0].NCCL < place.Registration.OldestNCCL() {
			continue
		}
		r := minimalRequest(0, device.AllReduce, device.ReduceScatter, device.Gather)
		r.Placement = place
		r.Sweep = Sweep{Min: 1004, Max: 1004 * 3, Factor: 3}
		r.Pace.Calls = 4
		records := run(t, r, sites)
		checkAllOK(t, records, 3*2*2)
		if log := records[len(records)-1].Ranks[0].TransportLog; !nccllog.Summarize(log).Has(nccllog.Network) {
			t.Errorf("NCCL's log has %q", log)
		}
	}
}

//go:embed testdata/nccl_standin.c
var standIn string

// This tests -g 3 on a machine with one GPU. The memory, streams and checks are real, and a stand-in replaces NCCL.
func TestGPUSeveralRanksInOneProcess(t *testing.T) {
	sites := gpuSites(t)
	path := filepath.Join(t.TempDir(), "standin.so")
	compile := exec.Command("cc", "-shared", "-fPIC", "-x", "c", "-", "-o", path, "-ldl")
	compile.Stdin = strings.NewReader(standIn)
	compile.Stderr = os.Stderr
	if err := compile.Run(); err != nil {
		t.Fatal(err)
	}
	t.Setenv(cuda.NCCLVariable, path)
	sites[0].GPUs = slices.Repeat(sites[0].GPUs[:1], 3)
	r := minimalRequest(0, device.AllGather, device.Gather, device.Scatter, device.AllToAll, device.SendRecv)
	r.PerProcess = 3
	r.Root = 1
	r.Sweep = Sweep{Min: 1 << 20, Max: 1 << 20}
	records := run(t, r, sites)
	checkAllOK(t, records, 5*2)
	if ranks := records[len(records)-1].Ranks; len(ranks) != 3 || ranks[0].PID != ranks[2].PID || len(ranks[2].Probes) != 2 {
		t.Errorf("%+v", ranks)
	}
}
