package health

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma/rdmatest"
	"ridgeline/internal/suites/health/results"
)

// The addresses of gpu2, of its NIC, and of the upstream port of their switch.
const (
	gpu2     = "0000:33:00.0"
	nic2     = "0000:34:00.0"
	upstream = "0000:31:00.0"
)

func TestPCIeLinks(t *testing.T) {
	fourGPUs(t).check([]scenario{
		{"a narrow GPU", func(m *machine) {
			m.train(gpu2, "current_link_width", "8")
			m.gpu(2).PCIeWidth = number(8)
		}, "fail n1 gpu2: PCIe link at x8, capable of x16"},
		{"a slot of x8", func(m *machine) {
			m.train(gpu2, "current_link_width", "8")
			m.edit(pci("0000:32:00.0"), "max_link_width", "8")
			m.gpu(2).PCIeWidth = number(8)
		}, ""},
		{
			"a narrow uplink",
			func(m *machine) { m.train(upstream, "current_link_width", "4") },
			"fail n1 gpu2: PCIe uplink 0000:30:01.0 to 0000:31:00.0 at ",
		},
		{
			"a slow uplink",
			func(m *machine) { m.train(upstream, "current_link_speed", "16.0 GT/s PCIe") },
			"fail n1 gpu2: PCIe uplink 0000:30:01.0 to 0000:31:00.0 at ",
		},
		{"an older root port", func(m *machine) {
			m.train(upstream, "current_link_speed", "16.0 GT/s PCIe")
			m.edit(pci("0000:30:01.0"), "max_link_speed", "16.0 GT/s PCIe")
		}, ""},
		{
			"a slow NIC",
			func(m *machine) { m.train(nic2, "current_link_speed", "8.0 GT/s PCIe") },
			"fail n1 mlx5_2: PCIe link at 8 GT/s, capable of 32",
		},
		{"an idle GPU", func(m *machine) {
			m.train(gpu2, "current_link_speed", "2.5 GT/s PCIe")
			m.gpu(2).PCIeGeneration = number(1)
		}, ""},
		{"a busy, slow GPU", func(m *machine) {
			m.gpu(2).PCIeGeneration = number(3)
			m.gpu(2).UtilizationPercent = number(100)
		}, "fail n1 gpu2: PCIe link at Gen3 under load, capable of Gen5"},
		{"a made-up bridge", func(m *machine) { m.edit(pci("0000:32:00.0"), "current_link_width", "1") }, ""},
		{
			"fatal AER",
			func(m *machine) { m.edit(pci(gpu2), "aer_dev_fatal", "DLP 1\nTOTAL_ERR_FATAL 1") },
			"fail n1 gpu2: 1 fatal AER error on PCIe link since boot",
		},
		{
			"non-fatal AER",
			func(m *machine) { m.edit(pci(nic2), "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL 2") },
			"warn n1 mlx5_2: 2 uncorrected AER errors on PCIe link since boot",
		},
		{"old retries", func(m *machine) {
			m.edit(pci(gpu2), "aer_dev_correctable", "TOTAL_ERR_COR 90")
			m.gpu(2).PCIeReplays = number(90)
		}, ""},
	})
}

func setPorts(m *machine, state, physical string, numbers ...string) {
	for _, n := range numbers {
		m.edit(rdmatest.PortDir("mlx5_"+n), "state", state, "phys_state", physical)
	}
}

func TestRDMAPorts(t *testing.T) {
	all := strings.Fields("0 1 2 3 4 5 6 7")
	port := rdmatest.PortDir("mlx5_3")
	hgx(t).check([]scenario{
		{"down", func(m *machine) { setPorts(m, "1: DOWN", "2: Polling", "3") }, "fail n1 mlx5_3: port DOWN (Polling)"},
		{"no subnet manager", func(m *machine) { setPorts(m, "2: INIT", "5: LinkUp", all...) }, strings.Repeat("fail n1 mlx5;", 8)},
		{
			"never cabled",
			func(m *machine) { setPorts(m, "1: DOWN", "3: Disabled", all...) },
			"warn n1 mlx5_[0-7]: port DOWN (Disabled), and the node has no RDMA port up",
		},
		{"unused storage ports", func(m *machine) { setPorts(m, "1: DOWN", "3: Disabled", "8", "9") }, ""},
		{"excluded", func(m *machine) {
			setPorts(m, "1: DOWN", "2: Polling", "3")
			m.request.Exclude = []string{"mlx5_3"}
		}, ""},
		{"slow", func(m *machine) {
			m.edit(port, "rate", "200 Gb/sec (2X NDR)")
		}, "fail n1 mlx5_3: 200 Gbit/s on 2 lanes, mlx5_0 has 400 Gbit/s on 4 lanes"},
		{"a slower storage port", func(m *machine) { m.edit(rdmatest.PortDir("mlx5_8"), "rate", "200 Gb/sec (4X HDR)") }, ""},
		{"flapping", func(m *machine) { m.edit(port, "counters/link_downed", "37") }, "warn n1 mlx5_3: 37 link flaps"},
		{"a switch's reboot", func(m *machine) { m.edit(port, "counters/link_downed", "2") }, ""},
		{"partition keys", func(m *machine) {
			for _, n := range all {
				m.edit(rdmatest.PortDir("mlx5_"+n), "pkeys/0", "0xffff", "pkeys/1", "0x8001")
			}
			m.edit(port, "pkeys/1", "0x0000")
		}, "warn n1 mlx5_3: partition keys 0xffff, the other rails have 0x8001,0xffff"},
	})

	m := fourGPUs(t)
	m.Remove("mlx5_3")
	excluding := func(name string) func(*machine) { return func(m *machine) { m.request.Exclude = []string{name} } }
	m.check([]scenario{
		{"a NIC has gone", unchanged, "fail n1 gpu3: no RDMA port of its own, unlike the other GPUs"},
		{"and another is excluded", excluding("mlx5_0"), "fail n1 gpu3: no RDMA port of its own, unlike the other GPUs"},
		{"and is excluded", excluding("mlx5_3"), ""},
	})
}

func TestRoCEPorts(t *testing.T) {
	m := newMachine(t, rdmatest.New(t))
	for i := range 2 {
		rail := fmt.Sprint("rail", i)
		m.NVIDIAGPU(rdmatest.OnSwitch(i, 0)).NIC(rdmatest.NIC{Name: fmt.Sprint("mlx5_", i), Slot: rdmatest.OnSwitch(i, 1), Netdev: rail})
		m.Write("sys/class/net", rail+"/bonding/slaves", rail+"a "+rail+"b", rail+"a/speed", "200000", rail+"b/speed", "200000")
	}
	m.useGPUs(2, "")
	m.check([]scenario{
		{"healthy bonds", unchanged, ""},
		{"MTU", func(m *machine) { m.edit("sys/class/net/rail1", "mtu", "1500") }, "warn n1 mlx5_1: MTU 1500, the other rails have 9000"},
		{
			"one member",
			func(m *machine) { m.edit("sys/class/net", "rail1b/operstate", "down") },
			"fail n1 mlx5_1: 200 Gbit/s on 4 lanes, mlx5_0 has 400 Gbit/s on 4 lanes",
		},
		{"a member of every bond", func(m *machine) {
			m.edit("sys/class/net", "rail0b/operstate", "down", "rail1b/operstate", "down")
		}, "fail n1 mlx5_0: bond has lost rail0b; fail n1 mlx5_1: bond has lost rail1b"},
	})
}

// acsConfig returns a PCI configuration space whose second extended capability is ACS, with the given control register.
func acsConfig(control uint16) string {
	config := make([]byte, 0x200)
	binary.LittleEndian.PutUint32(config[0x100:], 0x170<<20|1<<16|0x0001)
	binary.LittleEndian.PutUint32(config[0x170:], 1<<16|0x000d)
	binary.LittleEndian.PutUint16(config[0x174:], 0x7f)
	binary.LittleEndian.PutUint16(config[0x176:], control)
	return string(config)
}

func TestHostMemoryErrorsAndTuning(t *testing.T) {
	const memory = "sys/devices/system/edac/mc/mc0"
	untuned := func(m *machine) {
		m.edit("", "proc/sys/kernel/numa_balancing", "1", "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "powersave")
		m.edit(pci(rdmatest.GPUAddress(0)), "iommu_group/type", "DMA-FQ")
		m.edit(pci("0000:32:00.0"), "config", acsConfig(0x1d))
	}
	fourGPUs(t).check([]scenario{
		{"uncorrected", func(m *machine) { m.edit(memory, "ue_count", "1") }, "fail n1: 1 uncorrected error in host memory since boot"},
		{"corrected", func(m *machine) { m.edit(memory, "ce_count", "7") }, ""},
		{"untuned", untuned, "warn n1: ACS is on; warn n1: IOMMU translates GPU traffic; warn n1: NUMA balancing is on; warn n1: CPU governor powersave"},
		{"untuned, as a guest", func(m *machine) {
			untuned(m)
			m.becomeGuest()
		}, ""},
		{"tuned", func(m *machine) {
			m.edit("", "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "performance")
			m.edit(pci(rdmatest.GPUAddress(0)), "iommu_group/type", "identity")
			m.edit(pci("0000:32:00.0"), "config", acsConfig(0))
			m.edit(pci("0000:30:01.0"), "config", acsConfig(0x1d)) // a root port, which peer traffic does not reach
		}, ""},
	})

	laptop := newMachine(t, rdmatest.New(t))
	laptop.check([]scenario{{"no GPU", func(m *machine) {
		m.edit("", "proc/sys/kernel/numa_balancing", "1", "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "powersave")
	}, ""}})
}

func TestMemlockAndGPUDirectPrerequisites(t *testing.T) {
	m := newMachine(t, rdmatest.New(t).NVIDIAGPU(rdmatest.OnSwitch(0, 0)).NIC(rdmatest.NIC{Name: "mlx5_0", Slot: rdmatest.OnSwitch(0, 1)}))
	m.useGPUs(1, "")
	os.RemoveAll(filepath.Join(m.Root, "sys/module/nvidia_peermem"))
	m.Write("proc/driver/nvidia", "version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  580.65.06")
	s := m.snapshot()
	s.Host.MemlockBytes = number(64 << 10)
	names, _ := selectGPUs(s, nil, nil)
	reading := s.reading("n1", &names)
	run := newRun()
	run.Records = reading.Records(results.Start)
	run.want(t, "warn n1: memlock is 64 KiB; warn n1: neither peermem nor dmabuf")

	m.Write("proc/driver/nvidia", "version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.65.06")
	for release, want := range map[string]bool{"5.4.0-150-generic": false, "5.15.0-91-generic": true, "4.18.0-553.el8_10.x86_64": true} {
		if inventory.SupportsDmabuf(m.Root, inventory.NVIDIA, release) != want {
			t.Errorf("%s: want %v", release, want)
		}
	}
}

// Reading a FIFO with no writer blocks, as reading sysfs does on a GPU whose firmware has hung.
func TestAHungFileIsAFinding(t *testing.T) {
	m := twoMI300(t)
	path := filepath.Join(m.Root, pci(rdmatest.GPUAddress(1)), "pcie_replay_count")
	if err := syscall.Mkfifo(path, 0o644); err != nil {
		t.Fatal(err)
	}
	s := takeSnapshot(m.Root, nodeRequest{request: request{Timeout: 200 * time.Millisecond}}, func(time.Duration) inventory.DriverState {
		return m.nvidia
	})
	names, _ := selectGPUs(s, nil, nil)
	reading := s.reading("n1", &names)
	run := newRun()
	run.Records = reading.Records(results.Start)
	run.want(t, "fail n1: driver hung in amdgpu's files in sysfs")
}

func TestTheKernelLogSinceBoot(t *testing.T) {
	const xid = "[ 1234.5] NVRM: Xid (PCI:0000:33:00): "
	hgx(t).check([]scenario{
		{"off the bus", logs(xid + "79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus."),
			"fail n1 gpu2: Xid 79 (it fell off the bus) logged since boot"},
		{
			"GSP",
			logs(xid + "119, pid=7, name=python, Timeout after 6s of waiting for RPC response from GPU2 GSP!"),
			"fail n1 gpu2: Xid 119 (the GSP timed out) logged since boot",
		},
		{"an application's", logs(xid+"13, pid=7, Graphics SM Warp Exception on (GPC 0, TPC 0, SM 0): Out Of Range Address",
			xid+"31, pid=7, MMU Fault", xid+"43, pid=7, Ch 00000008", xid+"45, pid=7, Ch 00000008"), ""},
		{"one to watch", logs(xid + "92, High single-bit ECC error rate"), "warn n1 gpu2: Xid 92 logged since boot"},
		{
			"NVLink 5, fatal",
			logs(xid + "149, NETIR_LINK_EVT  Fatal   XC0 i0 Link 08 (0x004505c6)"),
			"fail n1 gpu2: Xid 149 (a fatal NVLink error) logged since boot",
		},
		{"NVLink 5, not fatal", logs(xid + "145, RLW_SRC_TRACK Nonfatal XC0 i0 Link 00 (0x00000007)"), "warn n1 gpu2: Xid 145 logged since boot"},
		{"reset required", logs(xid + "154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)"), "fail n1 gpu2"},
		{"a GPU that has left", logs("[ 9.1] NVRM: Xid (PCI:0000:e4:00): 79, GPU has fallen off the bus."),
			"fail n1: Xid 79 (it fell off the bus) of the GPU at 0000:e4:00 logged since boot"},
		{"a fatal SXid", logs("[ 9.1] nvidia-nvswitch3: SXid (PCI:0000:c1:00.0): 20034, Fatal, Link 30 LTSSM Fault Up"),
			"fail n1: SXid 20034 of the NVSwitch at 0000:c1:00.0 logged since boot"},
		{"another SXid", logs("[ 9.1] nvidia-nvswitch0: SXid (PCI:0000:c1:00.0): 12028, Non-fatal, Link 32 egress non-posted PRIV error"),
			"warn n1: SXid 12028 of the NVSwitch at 0000:c1:00.0 logged since boot"},
		{
			"host memory",
			logs("[ 9.1] EDAC MC0: 1 UE memory read error on CPU_SrcID#0_MC#0_Chan#1_DIMM#0"),
			"fail n1: uncorrected hardware error logged since boot",
		},
		{
			"corrected host memory",
			logs("[ 9.1] EDAC MC0: 1 CE memory read error on CPU_SrcID#0_MC#0_Chan#1_DIMM#0"),
			"warn n1: hardware error logged since boot",
		},
		{"a corrected cache error", logs("[ 9.1] {1}[Hardware Error]:     Uncorrected: false"), "warn n1: hardware error logged since boot"},
		{"an uncorrected one", logs("[ 9.1] {1}[Hardware Error]:     Uncorrected: true"), "fail n1: uncorrected hardware error logged since boot"},
		{"an earlier boot's", logs("[ 1.1] [Hardware Error]: event severity: fatal"), "warn n1: hardware error logged since boot"},
		{"corrected AER", logs("[ 9.1] nvidia 0000:33:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID)"), ""},
		{"a NIC's firmware", logs("[ 9.1] mlx5_core 0000:34:00.0: poll_health:819:(pid 0): device's health compromised - reached miss count"),
			"warn n1 mlx5_2: NIC fault logged since boot"},
	})
}
