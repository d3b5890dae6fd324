package station

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ridgeline/internal/format/afm"
	"ridgeline/internal/format/amdsmi"
	"ridgeline/internal/format/perftest"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
)

const (
	// probePatience allows for a GPU's libraries loading from a slow shared disk.
	probePatience = 40 * time.Second
	// lookUpPatience is short, because the name is only a second choice of address.
	lookUpPatience = 2 * time.Second
)

// A Question says what to look for.
type Question struct {
	Tools Tools
	// Programs are the perftest tools to probe. With none, GPUs are not examined either.
	Programs []string
	// Name, if given, is the node's own, to be looked up there.
	Name string
}

// A Survey is what a node has, with no opinion on it.
type Survey struct {
	OS, Arch, Kernel string
	Interfaces       []inventory.Interface
	Named            []netip.Addr
	CPUs             []int

	Ports    []rdma.Port
	Programs map[string]Program
	// Memlock is in bytes, or -1 where there is no limit that binds this user.
	Memlock int64

	GPUs       []rdma.GPU
	PeerMemory bool
	// Managed has the model of each GPU that the vendor's tool sees, by PCI address. Unmanaged says why it could not be asked.
	Managed   map[string]string
	Unmanaged string
}

// A Program is one of perftest's tools. Path is "" if it was not found, and Broken is what it said if it cannot run.
type Program struct {
	Path, Version, Broken string
	perftest.Abilities
}

func (q Question) answer(root string, managedGPUs func() (map[string]string, error)) Survey {
	s := Survey{Interfaces: inventory.Interfaces(root), CPUs: inventory.Affinity(), Ports: rdma.Ports(root), Programs: map[string]Program{}}
	_, s.Kernel = inventory.Host()
	s.OS, s.Arch = runtime.GOOS, runtime.GOARCH
	if q.Name != "" {
		ctx, cancel := context.WithTimeout(context.Background(), lookUpPatience)
		defer cancel()
		s.Named, _ = net.DefaultResolver.LookupNetIP(ctx, "ip", q.Name) // an ssh alias has no address
	}
	if len(q.Programs) == 0 {
		return s
	}
	for _, tool := range q.Programs {
		s.Programs[tool] = q.Tools.probe(tool)
	}
	s.Memlock, s.PeerMemory = raiseMemlock(), rdma.HasPeerMemory(root)
	if s.GPUs = rdma.GPUs(root); len(s.GPUs) > 0 && len(s.Ports) > 0 {
		if s.GPUs[0].Vendor == inventory.AMD {
			managedGPUs = q.Tools.amdGPUs
		}
		var err error
		if s.Managed, err = managedGPUs(); err != nil {
			s.Unmanaged = err.Error()
		}
	}
	return s
}

func (t Tools) ask(path string, args ...string) Ending {
	ctx, cancel := context.WithTimeout(context.Background(), probePatience)
	defer cancel()
	e := execute(ctx, t.environment(), nil, path, args...)
	if ctx.Err() != nil {
		e.Stderr = fmt.Sprintf("it gave no answer in %v", probePatience)
	}
	return e
}

// probe ignores the exit status, which is 1 for --help.
func (t Tools) probe(tool string) (p Program) {
	if p.Path, _ = t.find(tool); p.Path == "" {
		return p
	}
	help := t.ask(p.Path, "--help")
	if strings.TrimSpace(help.Stdout) == "" && help.Failure != "" && !strings.Contains(help.Stderr, "Usage") {
		p.Broken = help.LastWords()
		return p
	}
	version := t.ask(p.Path, "--version")
	p.Abilities, p.Version = perftest.ReadHelp(help.Stdout+help.Stderr), perftest.ReadVersion(version.Stdout+version.Stderr)
	return p
}

// LastWords are the last line on stderr, else on stdout unless that ends in a table's rule.
func (e Ending) LastWords() string {
	stdout := strings.TrimSpace(e.Stdout)
	if strings.HasSuffix(stdout, "---") {
		stdout = "it gave no reason"
	}
	text := cmp.Or(strings.TrimSpace(e.Stderr), stdout, e.Failure)
	return fmt.Sprintf("%.300s", strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:]))
}

func (t Tools) amdGPUs() (map[string]string, error) {
	for _, place := range []string{"amd-smi", "/opt/rocm/bin/amd-smi", filepath.Join(cmp.Or(t.rocm(), "/opt/rocm"), "bin/amd-smi")} {
		path, err := exec.LookPath(place)
		if err != nil {
			continue
		}
		list := t.ask(path, "list", "--json")
		if list.Failure != "" {
			return nil, errors.New("amd-smi failed: " + list.LastWords())
		}
		addresses, err := amdsmi.Devices([]byte(list.Stdout))
		managed := map[string]string{}
		for _, address := range addresses {
			managed[address] = "AMD GPU"
		}
		return managed, err
	}
	return nil, errors.New("amd-smi is neither on the PATH nor in /opt/rocm/bin")
}

// raiseMemlock takes all that the hard limit allows, for the tools to inherit.
func raiseMemlock() int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) != nil {
		return -1
	}
	if unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: limit.Max, Max: limit.Max}) == nil {
		limit.Cur = limit.Max
	}
	if limit.Cur >= 1<<62 || inventory.CanLockAnyMemory("/") {
		return -1
	}
	return int64(limit.Cur)
}

func podLabel(afmctl string) (string, error) {
	if !strings.Contains(filepath.Base(afmctl), "afmctl") {
		return "", fmt.Errorf("afmctl_path %.60q does not name afmctl", afmctl)
	}
	command := []string{"sudo", "-n", "--", afmctl, "show", "device", "--json"}
	if _, err := exec.LookPath("sudo"); err != nil && os.Geteuid() == 0 {
		command = command[3:]
	}
	shown := Tools{}.ask(command[0], command[1:]...)
	if shown.Failure != "" {
		return "", fmt.Errorf("%s failed: %s", shown.Command, shown.LastWords())
	}
	return afm.PodLabel([]byte(shown.Stdout))
}
