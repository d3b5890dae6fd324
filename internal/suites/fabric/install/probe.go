package install

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"ridgeline/internal/cluster"
	"ridgeline/internal/format/perftest"
	"ridgeline/internal/human"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
)

const probe cluster.Method[probeOrder, ability] = "probing perftest"

type probeOrder struct{ Dir, ROCmDir string }

// An ability is what a perftest says of itself.
type ability struct {
	Version string
	perftest.Abilities
}

func askInstalled(o probeOrder) (ability, error) { return ask(BinFolder(o.Dir), o.ROCmDir) }

// ask goes by what is printed, since both flags exit 1.
func ask(folder, rocmDir string) (a ability, err error) {
	var env []string
	if rocm := cmp.Or(rocmDir, rdma.ROCmDir("/")); rocm != "" {
		env = []string{"LD_LIBRARY_PATH=" + human.Join(":", rocm+"/lib", os.Getenv("LD_LIBRARY_PATH"))}
	}
	tool := filepath.Join(folder, "ib_write_bw")
	output, err := run("", env, tool, "--version")
	if a.Version = perftest.ReadVersion(output); a.Version == "" {
		return a, fmt.Errorf("%s does not run: %s", tool, gist(output, err))
	}
	output, _ = run("", env, tool, "--help")
	a.Abilities = perftest.ReadHelp(output)
	return a, nil
}

// memory says what the build can do with that vendor's GPUs.
func (a ability) memory(vendor string) (toolkit string, supported, dmabuf bool) {
	if vendor == inventory.AMD {
		return "ROCm", a.ROCm, a.ROCmDmabuf
	}
	return "CUDA", a.CUDA, a.CUDADmabuf
}

func (a ability) String() string {
	for _, vendor := range []string{inventory.AMD, inventory.NVIDIA} {
		if toolkit, supported, dmabuf := a.memory(vendor); dmabuf {
			return fmt.Sprintf("perftest %s, %s with dmabuf", a.Version, toolkit)
		} else if supported {
			return fmt.Sprintf("perftest %s, %s without dmabuf", a.Version, toolkit)
		}
	}
	return fmt.Sprintf("perftest %s, host memory only", a.Version)
}

func (a ability) suits(gpus string, requireDmabuf bool) error {
	switch toolkit, supported, dmabuf := a.memory(gpus); {
	case gpus == "":
	case !supported:
		return fmt.Errorf("this perftest %s has no %s support, which the GPUs need", a.Version, toolkit)
	case requireDmabuf && !dmabuf:
		return fmt.Errorf("require_dmabuf is set, and this perftest %s has no dmabuf for %s; use a newer perftest, %[2]s and rdma-core, or set it to false", a.Version, toolkit)
	}
	return nil
}
