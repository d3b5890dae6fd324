package health

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/kernellog"
	"ridgeline/internal/inventory/rdma/rdmatest"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/health/results"
)

// A machine is a fake node: a tree of /sys and /proc files, with the GPU states that NVML would report and the kernel's log.
type machine struct {
	*rdmatest.Tree
	t       *testing.T
	nvidia  inventory.DriverState
	log     []string
	request request
	// originals has what edit replaced, by path. nil stands for a file that did not exist.
	originals map[string][]byte
	// unedited caches the snapshot of the tree, for scenarios that change no file.
	unedited *snapshot
}

func number(n int64) *int64 { return &n }

// h100 returns the state of the ith GPU of a healthy HGX H100 board.
func h100(i int) inventory.GPUState {
	zero := number(0)
	return inventory.GPUState{
		Address: rdmatest.GPUAddress(i), Model: "NVIDIA H100 80GB HBM3", Serial: fmt.Sprint("165000000000", i),
		UUID: fmt.Sprintf("%032d", i), ModuleID: fmt.Sprint(i + 1), VBIOS: "96.00.74.00.01",
		Readings: inventory.GPUReadings{
			ECCEnabled: number(1), ECCCorrected: zero, ECCUncorrected: zero, RemappedRows: zero, RemapPending: zero, RemapFailed: zero,
			RecoveryAction: zero, InfoROMCorrupt: zero, LinksUp: number(18), LinksDown: zero, LinkErrors: zero,
			FabricState: number(3), FabricStatus: zero, FabricClique: zero, FabricDegraded: zero,
			PCIeWidth: number(16), PCIeMaxWidth: number(16), PCIeGeneration: number(5), PCIeMaxGeneration: number(5), PCIeReplays: zero,
			PowerLimitW: number(700), DefaultPowerLimitW: number(700), ClockMHz: number(1980), DefaultClockMHz: number(1980),
			TemperatureC: number(35), TemperatureLimitC: number(87), MemoryTemperatureC: number(40), MemoryTemperatureLimitC: number(95),
			SlowedDown: zero, UtilizationPercent: zero,
		},
	}
}

func newMachine(t *testing.T, tree *rdmatest.Tree) *machine {
	tree.Write("proc", "cpuinfo", "model name : Made-up\nflags : fpu", "meminfo", "MemTotal: 2113000000 kB\nMemAvailable: 2000000000 kB",
		"self/status", "CapEff: 4000", "sys/kernel/numa_balancing", "0")
	tree.Write("sys", "devices/system/cpu/online", "0-7", "class/dmi/id/bios_version", "1.5", "module/nvidia_peermem/refcnt", "0",
		"devices/system/edac/mc/mc0/ce_count", "0", "devices/system/edac/mc/mc0/ue_count", "0")
	return &machine{Tree: tree, t: t, nvidia: inventory.DriverState{Unavailable: "NVML is not installed"}, originals: map[string][]byte{}}
}

// withBridges adds a PCIe root port and a switch above each GPU and its NIC.
func withBridges(tree *rdmatest.Tree, gpus int) *rdmatest.Tree {
	for i := range gpus {
		downstream := filepath.Dir(rdmatest.OnSwitch(i, 0).Path)
		upstream := filepath.Dir(downstream)
		for _, path := range []string{filepath.Dir(upstream), upstream, downstream, filepath.Dir(rdmatest.OnSwitch(i, 1).Path)} {
			tree.Device(rdmatest.Slot{Path: path}, "0x1000", "0x060400")
		}
	}
	return tree
}

// fourGPUs returns a healthy bare-metal node with 4 H100 and 4 RDMA ports. Unlike hgx's, its tree is private to the test.
func fourGPUs(t *testing.T) *machine {
	m := newMachine(t, withBridges(rdmatest.New(t), 4))
	for i := range 4 {
		m.NVIDIAGPU(rdmatest.OnSwitch(i, 0)).NIC(rdmatest.NIC{Name: fmt.Sprint("mlx5_", i), Slot: rdmatest.OnSwitch(i, 1)})
	}
	m.useGPUs(4, "")
	return m
}

// shared is the file tree that every call of hgx reuses, since making and reading trees takes most of the tests' time.
var shared struct {
	root     string
	snapshot *snapshot
}

func TestMain(m *testing.M) {
	var err error
	if shared.root, err = os.MkdirTemp("", "hgx"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(shared.root)
	m.Run()
}

type inSharedRoot struct{ testing.TB }

func (inSharedRoot) TempDir() string { return shared.root }

// hgx returns a healthy node of 8 H100, on bare metal. A test may change its tree only with edit.
func hgx(t *testing.T) *machine {
	if shared.snapshot == nil {
		shared.snapshot = new(newMachine(t, withBridges(rdmatest.NVIDIA(inSharedRoot{t}), 8)).readTree())
	}
	m := &machine{Tree: rdmatest.New(inSharedRoot{t}), t: t, originals: map[string][]byte{}, unedited: shared.snapshot}
	m.useGPUs(8, "")
	t.Cleanup(m.undo)
	return m
}

// setenv sets an environment variable, and drops the cached snapshot.
func (m *machine) setenv(name, value string) {
	m.t.Setenv(name, value)
	m.unedited = nil
}

// useGPUs makes NVML report count healthy GPUs. An empty model means H100.
func (m *machine) useGPUs(count int, model string) {
	m.nvidia = inventory.DriverState{Version: "580.65.06"}
	for i := range count {
		m.nvidia.GPUs = append(m.nvidia.GPUs, h100(i))
		if model != "" {
			m.nvidia.GPUs[i].Model = model
		}
	}
}

// mi300 returns a healthy node of 4 MI300X. In the topology of KFD, AMD's compute driver, the first two nodes are CPUs,
// and the GPUs are not in PCI order.
func mi300(t *testing.T) *machine {
	m := newMachine(t, withBridges(rdmatest.New(t).KFDCPU().KFDCPU(), 4))
	for i := range 4 {
		m.AMDGPU(rdmatest.OnSwitch(i, 0)).KFDGPU(rdmatest.GPUAddress(rdmatest.HIPOrder[i]))
		m.Write(pci(rdmatest.GPUAddress(i)), "product_name", "AMD Instinct MI300X", "serial_number", fmt.Sprint("69200000", i),
			"ras/umc_err_count", "ue: 0\nce: 0\nde: 0", "ras/xgmi_wafl_err_count", "ue: 0\nce: 0", "ras/gpu_vram_bad_pages", "",
			"hwmon/hwmon3/power1_cap", "750000000", "hwmon/hwmon3/power1_cap_default", "750000000",
			"hwmon/hwmon3/temp2_input", "45000", "hwmon/hwmon3/temp2_crit", "100000")
		for peer := range 4 {
			if peer != i {
				m.Write("", xgmiLink(i+2, peer+2), fmt.Sprintf("type 11\nnode_from %d\nnode_to %d", i+2, peer+2))
			}
		}
	}
	return m
}

func xgmiLink(from, to int) string {
	return fmt.Sprintf("sys/class/kfd/kfd/topology/nodes/%d/io_links/%d/properties", from, to)
}

func pci(address string) string { return inventory.PCIDevices + "/" + address }

func (m *machine) gpu(i int) *inventory.GPUReadings { return &m.nvidia.GPUs[i].Readings }

func (m *machine) eachGPU(change func(*inventory.GPUReadings)) {
	for i := range m.nvidia.GPUs {
		change(m.gpu(i))
	}
}

// edit writes files as Write does, and saves their old contents for undo, so that many scenarios can share one tree.
func (m *machine) edit(dir string, namesAndTexts ...string) {
	for pair := range slices.Chunk(namesAndTexts, 2) {
		path := filepath.Join(m.Root, dir, pair[0])
		if _, saved := m.originals[path]; !saved {
			m.originals[path], _ = os.ReadFile(path)
		}
	}
	m.Write(dir, namesAndTexts...)
}

func (m *machine) remove(path string) {
	m.edit("", path, "")
	os.Remove(filepath.Join(m.Root, path))
}

func (m *machine) undo() {
	for path, text := range m.originals {
		os.Remove(path)
		if text != nil {
			os.WriteFile(path, text, 0o644)
		}
	}
	clear(m.originals)
}

// train simulates PCIe link training: it writes a sysfs file of both the device and the bridge above it.
func (m *machine) train(address, file, value string) {
	dir, _ := filepath.EvalSymlinks(filepath.Join(m.Root, pci(address)))
	m.edit(pci(address), file, value)
	m.edit(pci(filepath.Base(filepath.Dir(dir))), file, value)
}

// loseLastGPU removes the eighth GPU from NVML and from the PCI bus.
func (m *machine) loseLastGPU() {
	m.nvidia.GPUs = m.nvidia.GPUs[:7]
	m.edit(pci(rdmatest.GPUAddress(7)), "class", "0xffffff")
}

func (m *machine) becomeGuest() {
	m.edit("proc", "cpuinfo", "model name : Made-up\nflags : fpu hypervisor")
}

func (m *machine) readTree() snapshot {
	if m.unedited != nil && len(m.originals) == 0 && m.request.Exclude == nil {
		return *m.unedited
	}
	m.request.Timeout = time.Minute
	return takeSnapshot(m.Root, nodeRequest{request: m.request}, func(time.Duration) inventory.DriverState { return m.nvidia })
}

func (m *machine) snapshot() snapshot {
	s := m.readTree()
	s.NVIDIA = m.nvidia
	s.Log = logScan{}
	for _, line := range m.log {
		s.Log.Matches = append(s.Log.Matches, kernellog.Match{Line: line})
	}
	s.Host.Arch = "amd64"
	return viaJSON(m.t, s)
}

// viaJSON returns a value after a round trip through JSON, as a worker's reply or a stored record would make.
func viaJSON[T any](t *testing.T, value T) (received T) {
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &received)
	}
	if err != nil {
		t.Fatal(err)
	}
	return received
}

// A testRun gathers the readings of `ridgeline health`.
type testRun struct {
	record.Run
	selections map[string]*gpuSelection
}

func newRun() *testRun {
	manifest := &record.Manifest{Command: []string{"ridgeline", "health"}, Finished: time.Now()}
	return &testRun{Run: record.Run{Manifest: manifest}, selections: map[string]*gpuSelection{}}
}

func (r *testRun) read(m *machine, host, when string) *testRun {
	s := m.snapshot()
	if when == results.Start {
		names, _ := selectGPUs(s, nil, nil)
		r.selections[host] = &names
	}
	reading := s.reading(host, r.selections[host])
	r.Records = append(r.Records, viaJSON(m.t, new(watcher).newRecords(&watchedNode{host: host}, reading, when))...)
	if when == results.Start {
		r.Manifest.Inventory = append(r.Manifest.Inventory, inventoryEntry(s.System, reading))
	}
	return r
}

var healthJudge = judge.Judge{Suites: []judge.Suite{results.Rules}}

// want checks that the run has exactly the given findings. They are separated by semicolons, and each is a prefix of
// a finding's class and summary.
func (r *testRun) want(t *testing.T, want string) {
	t.Helper()
	got := judge.Map(healthJudge.Findings(r.Run), func(f record.Finding) string { return f.Class() + " " + f.Summary })
	wanted := strings.FieldsFunc(want, func(c rune) bool { return c == ';' })
	if !slices.EqualFunc(got, wanted, func(line, start string) bool { return strings.HasPrefix(line, strings.TrimSpace(start)) }) {
		t.Errorf("want %q, and got:\n%s", want, strings.Join(got, "\n"))
	}
}

// A scenario is a change to a healthy machine, and the findings that it should cause, in the form that testRun.want takes.
// A scenario with no findings guards against a false alarm.
type scenario struct {
	name   string
	change func(*machine)
	want   string
}

// each runs the scenarios as subtests, and restores the machine after each.
func (m *machine) each(scenarios []scenario, read func(change func(*machine)) *testRun) {
	healthy := m.nvidia
	m.unedited = new(m.readTree())
	for _, s := range scenarios {
		m.nvidia = healthy
		m.nvidia.GPUs = slices.Clone(healthy.GPUs)
		m.t.Run(s.name, func(t *testing.T) { read(s.change).want(t, s.want) })
		m.undo()
		m.log = nil
		m.request = request{}
	}
	m.nvidia = healthy
}

// check applies each scenario and reads the machine once, as `ridgeline health` does.
func (m *machine) check(scenarios []scenario) {
	m.each(scenarios, func(change func(*machine)) *testRun {
		change(m)
		return newRun().read(m, "n1", results.Start)
	})
}

// checkDuringRun reads the machine before and after each scenario's change, as at the start and end of a run.
func (m *machine) checkDuringRun(scenarios []scenario) {
	first := newRun().read(m, "n1", results.Start)
	m.each(scenarios, func(change func(*machine)) *testRun {
		run := *first
		run.Records = slices.Clone(first.Records)
		change(m)
		return run.read(m, "n1", results.End)
	})
}

func unchanged(*machine) {}

// logs returns a change that puts lines in the kernel's log.
func logs(lines ...string) func(*machine) { return func(m *machine) { m.log = lines } }
