package health

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/format/expect"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma/rdmatest"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/health/results"
)

func TestCountersThatRiseDuringARun(t *testing.T) {
	port := rdmatest.PortDir("mlx5_3")
	m := fourGPUs(t)
	m.gpu(1).LinkErrors = number(40)
	m.gpu(1).PCIeReplays = number(40)
	m.Write(pci(gpu2), "aer_dev_correctable", "TOTAL_ERR_COR 3", "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL 0")
	m.Write(port, "counters/link_downed", "1", "counters/link_error_recovery", "0")
	m.checkDuringRun([]scenario{
		{"nothing", unchanged, ""},
		{"counters cleared", func(m *machine) { m.gpu(1).LinkErrors = number(0) }, ""},
		{"ECC", func(m *machine) { m.gpu(1).ECCUncorrected = number(2) }, "fail n1 gpu1: 2 uncorrected ECC errors during the run"},
		{"corrected ECC", func(m *machine) { m.gpu(1).ECCCorrected = number(2) }, "warn n1 gpu1: 2 corrected ECC errors during the run"},
		{"a remapped row", func(m *machine) {
			m.gpu(1).RemappedRows = number(1)
			m.gpu(1).RemapPending = number(1)
		}, "fail n1 gpu1: 1 remapped row during the run"},
		{"NVLink errors", func(m *machine) { m.gpu(1).LinkErrors = number(45) }, "fail n1 gpu1: 5 NVLink or xGMI errors during the run"},
		{"an NVLink", func(m *machine) { setLinks(m.gpu(1), 17, 1) }, "fail n1 gpu1: 1 NVLink lost during the run"},
		{"many replays", func(m *machine) { m.gpu(1).PCIeReplays = number(400) }, "fail n1 gpu1: 360 PCIe replays during the run"},
		{"one replay", func(m *machine) { m.gpu(1).PCIeReplays = number(41) }, "warn n1 gpu1: 1 PCIe replay during the run"},
		{
			"corrected AER",
			func(m *machine) { m.edit(pci(gpu2), "aer_dev_correctable", "TOTAL_ERR_COR 53") },
			"fail n1 gpu2: 50 corrected AER errors on PCIe link during the run",
		},
		{
			"uncorrected AER",
			func(m *machine) { m.edit(pci(gpu2), "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL 1") },
			"fail n1 gpu2: 1 uncorrected AER error on PCIe link during the run",
		},
		{
			"a reset",
			func(m *machine) { m.gpu(1).RecoveryAction = number(1) },
			"fail n1 gpu1: the driver says it needs a reset (new since the run began)",
		},
		{"a GPU", func(m *machine) { m.nvidia.GPUs = m.nvidia.GPUs[1:] }, "fail n1 gpu0: on the PCI bus at"},
		{"the driver", func(m *machine) { m.nvidia = inventory.DriverState{HungIn: "nvmlInit"} }, "fail n1: driver hung in nvmlInit"},
		{"a flap", func(m *machine) { m.edit(port, "counters/link_downed", "2") }, "fail n1 mlx5_3: 1 link flap during the run"},
		{"a retraining", func(m *machine) { m.edit(port, "counters/link_error_recovery", "1") }, "fail n1 mlx5_3: 1 link retraining during the run"},
		{"symbol errors", func(m *machine) { m.edit(port, "counters/symbol_error", "4") }, "warn n1 mlx5_3: 4 symbol errors during the run"},
		{"a port", func(m *machine) { setPorts(m, "1: DOWN", "2: Polling", "3") }, "fail n1 mlx5_3: went down during the run, and is DOWN (Polling)"},
		{
			"host memory",
			func(m *machine) { m.edit("sys/devices/system/edac/mc/mc0", "ce_count", "3") },
			"warn n1: 3 corrected memory errors during the run",
		},
		{"a NIC's firmware", logs("[ 9.1] mlx5_core 0000:34:00.0: poll_health:819:(pid 0): device's health compromised - reached miss count"),
			"fail n1 mlx5_2: NIC fault logged during the run"},
	})
}

func TestALongRunMayHaveMoreReplays(t *testing.T) {
	m := newMachine(t, rdmatest.New(t))
	m.useGPUs(1, "")
	run := newRun().read(m, "n1", results.Start)
	run.Records[len(run.Records)-1].Metrics["unix_time_s"] -= 8 * 3600
	m.gpu(0).PCIeReplays = number(360)
	run.read(m, "n1", results.End).want(t, "warn n1 gpu0: 360 PCIe replays during the run")
}

func TestProblemPresentAtTheStartIsReportedOnce(t *testing.T) {
	m := hgx(t)
	m.gpu(3).RemapFailed = number(1)
	run := newRun().read(m, "n1", results.Start).read(m, "n1", results.End)
	run.want(t, "fail n1 gpu3: row remapping failed")
	const identity = "NVIDIA H100 80GB HBM3, serial 1650000000003, UUID GPU-00000000-0000-0000-0000-000000000003, module 4, PCI 0000:43:00.0"
	if f := healthJudge.Findings(run.Run)[0]; !strings.HasPrefix(f.Parts[0].Description(), identity) || f.Reproduce != "ridgeline health" {
		t.Errorf("%+v", f)
	}
}

func TestFindingsFollowTheRunsDeviceNamesAndSelection(t *testing.T) {
	m := hgx(t)
	m.gpu(2).RemapFailed = number(1)
	m.gpu(5).RemapFailed = number(1)
	s := m.snapshot()
	described := func(grantedBy string) *record.Node {
		gpu := record.Device{Name: "cuda:0", Class: record.ClassGPU, Facts: map[string]string{record.FactPCI: gpu2}}
		return &record.Node{Devices: []record.Device{gpu}, Bus: &record.Bus{NVIDIA: 8, GrantedBy: grantedBy}}
	}
	for _, c := range []struct {
		entry   *record.Node
		devices []string
		want    string
	}{
		{described(""), nil, "fail n1 cuda:0; fail n1 gpu5"},
		{described("CUDA_VISIBLE_DEVICES"), nil, "fail n1 cuda:0"},
		{described(""), []string{"cuda:0"}, "fail n1 cuda:0"},
		{nil, []string{"cuda:5"}, "fail n1 gpu5"},
		{nil, []string{"cuda:0", "cuda:" + gpu2}, "fail n1 gpu2"},
		{nil, []string{"cpu"}, ""},
	} {
		names, err := selectGPUs(s, c.entry, c.devices)
		if err != nil {
			t.Fatal(err)
		}
		reading := s.reading("n1", &names)
		run := newRun()
		run.Records = reading.Records(results.Start)
		run.want(t, c.want)
	}
	if _, err := selectGPUs(s, nil, []string{"cuda:8"}); err == nil {
		t.Error("a ninth GPU was found")
	}
}

func TestEachTaskAddsItsOwnGPU(t *testing.T) {
	m := hgx(t)
	m.setenv("NVIDIA_VISIBLE_DEVICES", "0")
	m.useGPUs(1, "")
	s := m.snapshot()
	for i := 7; i >= 0; i-- {
		s.addGPUs(inventory.DriverState{GPUs: []inventory.GPUState{h100(i)}})
	}
	names, _ := selectGPUs(s, nil, nil)
	if reading := s.reading("n1", &names); len(reading.GPUs) != 8 || reading.GPUs[7].Name != "gpu7" || reading.NarrowedBy != "" {
		t.Errorf("%d GPUs, narrowed by %q", len(reading.GPUs), reading.NarrowedBy)
	}
}

// checkInFleet applies each scenario to the last of four identical nodes, and judges the four together.
func (m *machine) checkInFleet(scenarios []scenario) {
	peers := newRun()
	for i := range 3 {
		peers.read(m, fmt.Sprint("n", i+1), results.Start)
	}
	m.each(scenarios, func(change func(*machine)) *testRun {
		run := newRun()
		run.Records = slices.Clone(peers.Records)
		run.Manifest.Inventory = slices.Clone(peers.Manifest.Inventory)
		change(m)
		return run.read(m, "n4", results.Start)
	})
}

func TestNodeThatDiffersFromItsPeersIsFound(t *testing.T) {
	eachRail := func(m *machine, file, text string) {
		for i := range 8 {
			m.edit(rdmatest.PortDir(fmt.Sprint("mlx5_", i)), file, text)
		}
	}
	hgx(t).checkInFleet([]scenario{
		{"alike", unchanged, ""},
		{"a GPU short", (*machine).loseLastGPU,
			"fail n4: 7 GPUs on the PCI bus; fail n4: 7 RDMA ports up; fail n4: 7 GPUs, peers 8"},
		{"GPU memory as a NUMA node", func(m *machine) {
			m.edit("proc", "meminfo", "MemTotal: 2313000000 kB\nMemAvailable: 1 kB")
			m.edit("sys/devices/system/node", "has_cpu", "0-1", "has_memory", "0-2", "node2/meminfo", "Node 2 MemTotal:  200000000 kB")
			if bytes := m.snapshot().Host.MemoryBytes; bytes != 2113000000<<10 {
				t.Errorf("the host has %d bytes", bytes)
			}
		}, ""},
		{"a DIMM short", func(m *machine) {
			m.edit("proc", "meminfo", "MemTotal: 2047000000 kB\nMemAvailable: 1 kB")
		}, "fail n4: 2096 GB of memory, peers 2163"},
		{"a larger crash kernel", func(m *machine) { m.edit("proc", "meminfo", "MemTotal: 2112000000 kB\nMemAvailable: 1 kB") }, ""},
		{"cores", func(m *machine) { m.edit("sys/devices/system/cpu", "online", "0-5") }, "fail n4: 6 cores, peers 8"},
		{"another design", func(m *machine) {
			m.edit("sys", "devices/system/cpu/online", "0-5", "class/dmi/id/product_name", "Other")
		}, ""},
		{"no port cabled", func(m *machine) {
			eachRail(m, "state", "1: DOWN")
			eachRail(m, "phys_state", "3: Disabled")
		}, "fail n4: 0 RDMA ports up; warn n4 mlx5_[0-7]: port DOWN (Disabled)"},
		{"every port slow", func(m *machine) { eachRail(m, "rate", "200 Gb/sec (4X HDR)") }, "fail n4: RDMA ports at 200 Gbit/s, peers 400"},
		{"versions", func(m *machine) {
			m.nvidia.Version = "570.1"
			m.nvidia.GPUs[1].VBIOS = "96.00.61"
			m.edit("sys/class", "dmi/id/bios_version", "1.4", "infiniband/mlx5_2/fw_ver", "28.39.1002")
		}, "warn n4: GPU driver 570.1; warn n4: BIOS 1.4; warn n4 gpu1: VBIOS 96.00.61; warn n4 mlx5_2: firmware 28.39.1002, peers"},
		{"model", func(m *machine) { m.useGPUs(8, "NVIDIA H200") }, "warn n4: GPU model NVIDIA H200, peers have NVIDIA H100 80GB HBM3"},
	})
}

func TestMultiNodeNVLinkCliquesAndIMEX(t *testing.T) {
	const channel = "dev/nvidia-caps-imex-channels/channel0"
	m := newMachine(t, rdmatest.New(t))
	m.useGPUs(4, "")
	join := func(m *machine, cluster string, clique int64) {
		for i := range m.nvidia.GPUs {
			m.nvidia.GPUs[i].ClusterUUID = cluster
			m.gpu(i).FabricClique = &clique
		}
	}
	join(m, "aa", 32766)
	m.Write("", channel, "")
	m.checkInFleet([]scenario{
		{"one clique", unchanged, ""},
		{"another rack", func(m *machine) { join(m, "bb", 4) }, ""},
		{"alone", func(m *machine) { join(m, "aa", 4) }, "fail n4: alone in NVLink clique 4, its rack is in 32766"},
		{"in no domain", func(m *machine) { join(m, "", 0) }, "fail n4: in no NVLink domain, unlike its peers"},
		{"no IMEX", func(m *machine) { m.remove(channel) }, "warn n4: no IMEX channel, so jobs cannot use NVLink to other nodes"},
	})
}

func TestTheExpectedInventory(t *testing.T) {
	const whole = `"gpus": 8, "rdma_ports": 8, "rdma_gbit_s": 400, "nvlinks": 18, "gpu_model": "h100", "driver": "580.65.06",
		"vbios": "96.00.74.00.01", "rdma_firmware": "28.41.1000", "bios": "1.5", "cores": 8, "memory_gb": 2100`
	m := hgx(t)
	path := filepath.Join(t.TempDir(), "expect.json")
	check := func(keys, want string) {
		t.Helper()
		os.WriteFile(path, []byte(`{"schema": 1, "inventory": {`+keys+`}}`), 0o644)
		file, err := expect.Read(path, nil)
		if err != nil {
			t.Fatal(err)
		}
		run := newRun().read(m, "n1", results.Start)
		run.Manifest.Expectations.SetFile(file)
		run.want(t, want)
	}
	check(whole, "")
	check(`"gpu_model": "H100 SXM 80GB", "driver": "580.65.06 "`, "")
	check(`"gpus": 4`, "fail n1: 8 GPUs, expected 4")
	check(`"gpus": 16`, "fail n1: 8 GPUs, expected 16")
	check(`"gpu_model": "H10"`, strings.Repeat("fail n1 gpu;", 8))
	check(`"rdma_ports": 8, "rdma_gbit_s": 800`, "fail n1: 0 RDMA ports up at 800 Gbit/s, expected 8")
	check(`"rdma_ports": 10, "rdma_gbit_s": 400`, "")
	check(`"driver": "570.1", "cores": 16, "memory_gb": 2200`,
		"fail n1: GPU driver 580.65.06; fail n1: 8 cores, expected 16; fail n1: 2163.7 GB of memory")

	// A storage port does not count in place of a compute port that is down.
	setPorts(m, "1: DOWN", "2: Polling", "3")
	check(whole, "fail n1 mlx5_3: port DOWN (Polling); fail n1: 7 RDMA ports up")
	m.undo()

	m.loseLastGPU()
	check(`"gpus": 7`, "")
	m.undo()

	m.useGPUs(8, "")
	m.nvidia.GPUs[0].VBIOS = "96.00.A5"
	check(`"vbios": "96.00.a5"`, strings.Repeat("fail n1 gpu;", 7)+"warn n1 gpu0: VBIOS")
	m.useGPUs(8, "")

	m.eachGPU(func(r *inventory.GPUReadings) { setLinks(r, 12, 0) })
	check(`"nvlinks": 18`, strings.Repeat("fail n1 gpu;", 8))

	m = newMachine(t, rdmatest.New(t))
	check(`"gpus": 0, "rdma_ports": 0`, "")
	check(`"gpus": 8, "rdma_gbit_s": 400`, "fail n1: 0 GPUs, expected 8; fail n1: 0 RDMA ports up at 400 Gbit/s, expected 1")
	m.edit("sys/class/dmi/id", "bios_version", "")
	check(`"bios": "1.5"`, "incomplete n1: BIOS unknown, expected 1.5")
}
