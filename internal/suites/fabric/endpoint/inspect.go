package endpoint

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
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ridgeline/internal/format/afm"
	"ridgeline/internal/format/amdsmi"
	"ridgeline/internal/format/perftest"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/inventory/system"
	"ridgeline/internal/suites/fabric/ibv"
	"ridgeline/internal/suites/fabric/verbs"
)

const (
	// probeTimeout allows for a GPU's libraries loading from a slow shared disk.
	probeTimeout = 40 * time.Second
	// lookupTimeout is short, because the name is only a second choice of address.
	lookupTimeout = 2 * time.Second
)

// An InspectRequest says what to look for, beyond the description of the node.
type InspectRequest struct {
	Tools Tools
	// RDMA asks for the ports to be opened, and the GPUs' driver to be asked. Programs are the perftest tools to probe.
	RDMA     bool
	Programs []string
	// Name, if set, is the node's host name, whose addresses are to be looked up on the node.
	Name string
}

// An Inspection is the description of a node, with what the suite needs of its software. Preflight judges it.
type Inspection struct {
	system.Node
	// Named has the addresses of the name in the request.
	Named []netip.Addr

	// Withheld are the ports that this job may not use. They are not among Ports.
	Withheld []rdma.LeftOut
	// Probes has what libibverbs reports of each active port, by the port's name. NoVerbs is set instead if libibverbs cannot be
	// loaded.
	Probes  map[string]PortProbe
	NoVerbs *verbs.Fault
	// Class is the class of service that NCCL's settings on the node give.
	Class ibv.Class

	Programs map[string]Program
	// Memlock is in bytes, or -1 where there is no limit that binds this user.
	Memlock int64

	// Managed has the model of each GPU that the vendor's tool sees, by PCI address. Unmanaged says why it could not be asked.
	Managed   map[string]string
	Unmanaged string
}

// A Program is one of perftest's tools. Path is "" if it was not found, and Broken is its error message if it cannot run.
type Program struct {
	Path, Version, Broken string
	perftest.Features
}

// inspect examines the node whose file system is at root.
func (request InspectRequest) inspect(root string, managedGPUs func() (map[string]string, error)) Inspection {
	s := Inspection{Node: system.Read(root, root), Programs: map[string]Program{}}
	if request.Name != "" {
		ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
		defer cancel()
		s.Named, _ = net.DefaultResolver.LookupNetIP(ctx, "ip", request.Name) // an ssh alias has no address
	}
	if !request.RDMA {
		return s
	}
	s.Memlock = raiseMemlock()
	s.inspectPorts(root)
	// The default tests depend on what EFA's generation can do.
	if s.HasEFA() && request.Programs != nil {
		request.Programs = slices.Concat(perftest.BandwidthTools, perftest.LatencyTools)
	}
	for _, tool := range request.Programs {
		s.Programs[tool] = request.Tools.probe(tool)
	}
	if len(s.GPUs) > 0 && len(s.Ports) > 0 {
		if s.GPUs[0].Vendor == inventory.AMD {
			managedGPUs = request.Tools.amdGPUs
		}
		var err error
		if s.Managed, err = managedGPUs(); err != nil {
			s.Unmanaged = err.Error()
		}
	}
	return s
}

// runProbe runs a program that should answer within probeTimeout.
func (t Tools) runProbe(path string, args ...string) Result {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	e := execute(ctx, t.environment(), nil, path, args...)
	if ctx.Err() != nil {
		e.Stderr = fmt.Sprintf("it gave no answer in %v", probeTimeout)
	}
	return e
}

// probe finds a tool, and reads its version and its options. It ignores the exit status, which is 1 for --help.
func (t Tools) probe(tool string) (p Program) {
	p.Path, _ = t.find(tool)
	if p.Path == "" {
		return p
	}
	help := t.runProbe(p.Path, "--help")
	if strings.TrimSpace(help.Stdout) == "" && help.Failure != "" && !strings.Contains(help.Stderr, "Usage") {
		p.Broken = help.LastLine()
		return p
	}
	version := t.runProbe(p.Path, "--version")
	p.Features = perftest.ReadHelp(help.Stdout + help.Stderr)
	p.Version = perftest.ReadVersion(version.Stdout + version.Stderr)
	return p
}

// LastLine returns the last line on stderr, else on stdout unless that ends in a table's rule.
func (e Result) LastLine() string {
	stdout := strings.TrimSpace(e.Stdout)
	if strings.HasSuffix(stdout, "---") {
		stdout = "it gave no reason"
	}
	text := cmp.Or(strings.TrimSpace(e.Stderr), stdout, e.Failure)
	return fmt.Sprintf("%.300s", strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:]))
}

// amdGPUs returns the GPUs that amd-smi lists, by PCI address.
func (t Tools) amdGPUs() (map[string]string, error) {
	for _, place := range []string{"amd-smi", "/opt/rocm/bin/amd-smi", filepath.Join(cmp.Or(t.rocm(), "/opt/rocm"), "bin/amd-smi")} {
		path, err := exec.LookPath(place)
		if err != nil {
			continue
		}
		list := t.runProbe(path, "list", "--json")
		if list.Failure != "" {
			return nil, errors.New("amd-smi failed: " + list.LastLine())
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

// raiseMemlock raises the locked-memory limit to the hard limit, for the tools to inherit. It returns the limit in bytes, or -1
// if none binds this user.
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

// podMember returns which group of AMD GPUs (vPOD) the node is in, as AMD's afmctl tool shows it.
func podMember(afmctl string) (afm.Member, error) {
	if !strings.Contains(filepath.Base(afmctl), "afmctl") {
		return afm.Member{}, fmt.Errorf("afmctl_path %.60q does not name afmctl", afmctl)
	}
	// sudo searches a PATH of its own. Prefer the afmctl on the user's PATH.
	if path, err := exec.LookPath(afmctl); err == nil {
		afmctl = path
	}
	command := []string{"sudo", "-n", "--", afmctl, "show", "device", "--json"}
	if _, err := exec.LookPath("sudo"); err != nil && os.Geteuid() == 0 {
		command = command[3:]
	}
	shown := Tools{}.runProbe(command[0], command[1:]...)
	if shown.Failure != "" {
		return afm.Member{}, fmt.Errorf("%s failed: %s", shown.Command, shown.LastLine())
	}
	return afm.ReadMember([]byte(shown.Stdout))
}
