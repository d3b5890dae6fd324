package cuda

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The id is the one argument that is neither an integer nor a pointer, so a C function says whether it arrives.
func TestTheIDIsPassedByValue(t *testing.T) {
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip("needs a C compiler")
	}
	path := filepath.Join(t.TempDir(), "libnccl.so.2")
	compile := exec.Command("cc", "-shared", "-fPIC", "-x", "c", "-", "-o", path)
	compile.Stderr, compile.Stdin = os.Stderr, strings.NewReader(`
		typedef struct { char bytes[128]; } Id;
		int ncclGetVersion(int *code) { *code = 2708; return 0; }
		int ncclCommInitRank(long *comm, int ranks, Id id, int rank) {
			*comm = id.bytes[0] * 1000 + id.bytes[120] * 100 + ranks * 10 + rank;
			return 0;
		}`)
	if err := compile.Run(); err != nil {
		t.Fatal(err)
	}
	defer func(real *library) { nccl = real }(nccl)
	nccl = &library{files: []string{path}}
	if version, err := NCCLVersion(); err != nil || version.String() != "NCCL 2.7.8" || ncclPath() != path {
		t.Errorf("%v at %q: %v", version, ncclPath(), err)
	}
	var seen uintptr
	if err := ncclInitRank(&seen, 3, ncclID{[16]uint64{0: 1, 15: 2}}, 4); err != nil || seen != 1234 {
		t.Errorf("the function saw %d: %v", seen, err)
	}
}
