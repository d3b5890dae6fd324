package nccl

import (
	"path/filepath"
	"testing"

	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/backend/cuda/dynlib"
	"ridgeline/internal/device"
)

// ncclUniqueId is the only struct that NCCL takes by value, so a fake library checks that it arrives intact.
func TestUniqueIDIsPassedByValue(t *testing.T) {
	path := filepath.Join(t.TempDir(), "libnccl.so.2")
	cudatest.CompileLibrary(t, path, `
		typedef struct { char bytes[128]; } Id;
		int ncclGetVersion(int *code) { *code = 2708; return 0; }
		int ncclCommInitRank(long *comm, int ranks, Id id, int rank) {
			*comm = id.bytes[0] * 1000 + id.bytes[120] * 100 + ranks * 10 + rank;
			return 0;
		}`)
	installed := library
	defer func() { library = installed }()
	library = &dynlib.Library{Files: []string{path}}

	version, err := GetVersion()
	loaded, _ := Path()
	if err != nil || device.NCCLVersion(version).String() != "NCCL 2.7.8" || loaded != path {
		t.Errorf("%v at %q: %v", version, loaded, err)
	}
	var seen Comm
	if err := CommInitRank(&seen, 3, UniqueID{[16]uint64{0: 1, 15: 2}}, 4); err != nil || seen != 1234 {
		t.Errorf("the function saw %d: %v", seen, err)
	}
}

// Go keeps its own copy of the environment, and NCCL reads the C library's, so the settings must reach both.
func TestTheLibrarySeesTheLogsSettings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "libnccl.so.2")
	cudatest.CompileLibrary(t, path, `
		#include <stdlib.h>
		const char *setting(int subsystems) { return getenv(subsystems ? "NCCL_DEBUG_SUBSYS" : "NCCL_DEBUG"); }`)
	t.Setenv("NCCL_DEBUG", "WARN")
	t.Setenv("NCCL_DEBUG_SUBSYS", "GRAPH")
	t.Setenv("NCCL_DEBUG_FILE", "")
	if err := enableLog(); err != nil {
		t.Fatal(err)
	}
	reader := &dynlib.Library{Files: []string{path}}
	if got := reader.CallString("setting", 0) + " " + reader.CallString("setting", 1); got != "INFO GRAPH,INIT,BOOTSTRAP,ENV,NET" {
		t.Errorf("the library sees %q", got)
	}
}
