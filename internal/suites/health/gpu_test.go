package health

import (
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma/rdmatest"
	"ridgeline/internal/suites/health/results"
)

func TestFindingsFromOneGPUsReadings(t *testing.T) {
	hgx(t).check([]scenario{
		{"healthy", unchanged, ""},
		{"nothing exposed", func(m *machine) {
			m.eachGPU(func(r *inventory.GPUReadings) { *r = inventory.GPUReadings{} })
		}, ""},
		{"failed remap", func(m *machine) { m.gpu(3).RemapFailed = number(1) }, "fail n1 gpu3: row remapping failed"},
		{"pending remap", func(m *machine) { m.gpu(3).RemapPending = number(1) }, "fail n1 gpu3: row remapping pending, needs a reset"},
		{"rows remapped long ago", func(m *machine) { m.gpu(3).RemappedRows = number(5) }, ""},
		{"no spare rows", func(m *machine) { m.gpu(3).BanksWithoutSpares = number(1) }, "warn n1 gpu3: 1 memory bank with no spare rows left"},
		{"uncorrected", func(m *machine) { m.gpu(7).ECCUncorrected = number(12) }, "fail n1 gpu7: 12 uncorrected ECC errors"},
		{"corrected", func(m *machine) { m.gpu(7).ECCCorrected = number(12) }, ""},
		{"SRAM errors", func(m *machine) { m.gpu(0).SRAMUncorrected = number(1) }, "fail n1 gpu0: 1 uncorrected ECC error"},
		{"SRAM threshold", func(m *machine) { m.gpu(0).SRAMThresholdExceeded = number(1) }, "fail n1 gpu0: uncorrected SRAM errors over the limit"},
		{"ECC off", func(m *machine) {
			m.eachGPU(func(r *inventory.GPUReadings) { r.ECCEnabled = number(0) })
		}, "warn n1 gpu[0-7]: ECC is off"},
		{"pending retirement", func(m *machine) { m.gpu(1).RetirePending = number(1) }, "fail n1 gpu1: page retirement pending, needs a reset"},
		{"a full table of pages", func(m *machine) { m.gpu(1).RetiredPages = number(60) }, "fail n1 gpu1: 60 retired pages, limit 60"},
		{"a few retired pages", func(m *machine) { m.gpu(1).RetiredPages = number(3) }, ""},
		{"needs a reset", func(m *machine) { m.gpu(2).RecoveryAction = number(1) }, "fail n1 gpu2: the driver says it needs a reset"},
		{"a newer action", func(m *machine) { m.gpu(2).RecoveryAction = number(9) }, "fail n1 gpu2: the driver says it needs recovery action 9"},
		{"InfoROM", func(m *machine) { m.gpu(2).InfoROMCorrupt = number(1) }, "fail n1 gpu2: corrupt InfoROM"},
		{"slowdown", func(m *machine) { m.gpu(4).SlowedDown = number(1) }, "fail n1 gpu4: lasting hardware slowdown"},
		{"hot memory", func(m *machine) { m.gpu(4).MemoryTemperatureC = number(95) }, "warn n1 gpu4: memory at 95 °C, limit 95"},
		{"hot die", func(m *machine) { m.gpu(4).TemperatureC = number(88) }, "warn n1 gpu4: die at 88 °C, limit 87"},
		{"warm beside a job", func(m *machine) { m.gpu(4).TemperatureC = number(80) }, ""},
		{"power limit", func(m *machine) { m.gpu(5).PowerLimitW = number(500) }, "warn n1 gpu5: power limit 500 W, default 700"},
		{"clock", func(m *machine) { m.gpu(5).ClockMHz = number(345) }, "warn n1 gpu5: application clock 345 MHz, default 1980"},
		{"raised clock", func(m *machine) { m.gpu(5).DefaultClockMHz = number(1095) }, ""},
		{"modes", func(m *machine) {
			m.gpu(6).ComputeMode = number(2)
			m.gpu(6).PersistenceMode = number(0)
		}, ""},
		{"the failure comes first", func(m *machine) {
			m.gpu(0).PowerLimitW = number(500)
			m.gpu(7).RemapFailed = number(1)
		}, "fail n1 gpu7; warn n1 gpu0"},
	})
}

func TestMissingAndHungGPUsAreFound(t *testing.T) {
	without := func(m *machine, i int) { m.nvidia.GPUs = slices.Delete(m.nvidia.GPUs, i, i+1) }
	m := hgx(t)
	m.check([]scenario{
		{"unlisted", func(m *machine) { without(m, 2) }, "fail n1 gpu2: on the PCI bus at 0000:33:00.0, but not listed by the driver"},
		{"none listed", func(m *machine) { m.nvidia.GPUs = nil }, strings.Repeat("fail n1 gpu;", 8)},
		{"lost before its address", func(m *machine) {
			without(m, 5)
			m.nvidia.GPUs = slices.Insert(m.nvidia.GPUs, 0, inventory.GPUState{Lost: "Unknown Error"})
		}, "fail n1 gpu5: lost to the driver: Unknown Error"},
		{"a hung call", func(m *machine) { m.nvidia.GPUs[1].HungIn = "its NVLinks" }, "fail n1 gpu1: driver hung in the query of its NVLinks"},
		{"a hung start", func(m *machine) { m.nvidia = inventory.DriverState{HungIn: "nvmlInit"} }, "fail n1: driver hung in nvmlInit"},
		{"a broken start", func(m *machine) { m.nvidia = inventory.DriverState{Failure: "IRQ"} }, "fail n1: GPU driver does not start: IRQ"},
		{"never on the bus", func(m *machine) { m.loseLastGPU() }, "fail n1: 7 GPUs on the PCI bus, expected 8"},
		{"seven cards in slots", func(m *machine) {
			m.useGPUs(8, "NVIDIA H100 PCIe")
			m.loseLastGPU()
		}, ""},
		{"a guest's share of a board", func(m *machine) {
			m.loseLastGPU()
			m.becomeGuest()
			m.edit(pci("0000:c1:00.0"), "class", "0xffffff") // the NVSwitch
		}, ""},
		{"no driver", func(m *machine) { m.nvidia = inventory.DriverState{Unavailable: "no NVML"} }, "incomplete n1: GPU state cannot be read: "},
	})

	m.setenv("CUDA_VISIBLE_DEVICES", "0")
	m.setenv("SLURM_GPUS_ON_NODE", "1")
	m.check([]scenario{{"a prolog's variables explain nothing", func(m *machine) { without(m, 2) }, "fail n1 gpu2"}})

	m.setenv("NVIDIA_VISIBLE_DEVICES", "0,1")
	m.check([]scenario{
		{"a container's share", func(m *machine) { m.useGPUs(2, "") }, ""},
		{"its one GPU has no link to the switches", func(m *machine) {
			m.useGPUs(1, "")
			setLinks(m.gpu(0), 0, 18)
		}, "fail n1 gpu0: 18 of 18; incomplete n1: 1 usable GPU, of"},
		{"less than its share", func(m *machine) { m.useGPUs(1, "") }, "incomplete n1: 1 usable GPU, of 2 granted by the container"},
		{"none of its share", func(m *machine) { m.useGPUs(0, "") }, "incomplete n1: GPU state cannot be read: "},
		{"another pod's Xid", func(m *machine) {
			m.useGPUs(2, "")
			m.log = []string{"[ 9.1] NVRM: Xid (PCI:0000:83:00): 79, GPU has fallen off the bus."}
		}, ""},
	})
}

func TestPassthroughGPUIsNotMissing(t *testing.T) {
	m := fourGPUs(t)
	m.useGPUs(3, "")
	m.Link(pci(rdmatest.GPUAddress(3))+"/driver", "sys/bus/pci/drivers/vfio-pci")
	newRun().read(m, "n1", results.Start).want(t, "")
}

func setLinks(r *inventory.GPUReadings, up, down int64) {
	r.LinksUp = &up
	r.LinksDown = &down
}

func TestNVLinksAndTheFabricManager(t *testing.T) {
	hgx(t).check([]scenario{
		{"three down", func(m *machine) {
			setLinks(m.gpu(3), 15, 3)
			m.nvidia.GPUs[3].LinksDown = []int{4, 5, 17}
		}, "fail n1 gpu3: 3 of 18 NVLinks down (4, 5, 17)"},
		{"all of one GPU's", func(m *machine) { setLinks(m.gpu(3), 0, 18) }, "fail n1 gpu3: 18 of 18 NVLinks down"},
		{"unsupported on one", func(m *machine) {
			m.gpu(3).LinksUp = nil
			m.gpu(3).LinksDown = nil
		}, "fail n1 gpu3: 0 NVLinks up, peers 18"},
		{"a dead switch", func(m *machine) {
			m.eachGPU(func(r *inventory.GPUReadings) { setLinks(r, 14, 4) })
		}, strings.Repeat("fail n1 gpu;", 8)},
		{"all of every GPU's", func(m *machine) {
			m.eachGPU(func(r *inventory.GPUReadings) { setLinks(r, 0, 18) })
		}, strings.Repeat("fail n1 gpu;", 8)},
		{"MIG turns them off", func(m *machine) {
			setLinks(m.gpu(3), 0, 18)
			m.gpu(3).MIGEnabled = number(1)
		}, ""},
		{"an H800 has eight", func(m *machine) {
			m.useGPUs(8, "NVIDIA H800")
			m.eachGPU(func(r *inventory.GPUReadings) { setLinks(r, 8, 10) })
		}, ""},
		{"bridged cards, and one without", func(m *machine) {
			m.useGPUs(8, "NVIDIA H100 NVL")
			m.eachGPU(func(r *inventory.GPUReadings) { setLinks(r, 12, 6) })
			setLinks(m.gpu(7), 0, 18)
		}, ""},
		{"a loose bridge", func(m *machine) {
			m.useGPUs(8, "NVIDIA A100 80GB PCIe")
			m.eachGPU(func(r *inventory.GPUReadings) { setLinks(r, 12, 0) })
			setLinks(m.gpu(7), 8, 4)
		}, "fail n1 gpu7: 4 of 12 NVLinks down"},
		{"old errors", func(m *machine) { m.gpu(3).LinkErrors = number(40) }, ""},
		{"not registered", func(m *machine) { m.gpu(0).FabricState = number(2) }, "fail n1 gpu0: registration with Fabric Manager not completed"},
		{
			"registration failed",
			func(m *machine) { m.gpu(0).FabricStatus = number(999) },
			"fail n1 gpu0: registration with Fabric Manager failed, status 999",
		},
		{"degraded", func(m *machine) { m.gpu(0).FabricDegraded = number(1) }, "fail n1 gpu0: NVLink fabric degraded, in bandwidth or routes"},
		{"CUDA's 802", func(m *machine) { m.nvidia.FabricNotReady = "status 802" }, "fail n1: NVSwitches not set up by Fabric Manager: status 802"},
	})
}

func TestABoardOfFourGPUsHasNoSwitches(t *testing.T) {
	m := newMachine(t, rdmatest.New(t))
	m.useGPUs(4, "NVIDIA A100-SXM4-80GB")
	m.eachGPU(func(r *inventory.GPUReadings) {
		r.FabricState = nil
		setLinks(r, 12, 0)
	})
	half := func(m *machine) {
		m.nvidia.GPUs = m.nvidia.GPUs[:2]
		m.eachGPU(func(r *inventory.GPUReadings) { setLinks(r, 4, 8) })
	}
	m.check([]scenario{
		{"healthy", unchanged, ""},
		{"half of it", half, "fail n1 gpu0: 8 of 12 NVLinks down; fail n1 gpu1: 8 of 12 NVLinks down"},
		{"half of it, in a guest", func(m *machine) {
			half(m)
			m.becomeGuest()
		}, "warn n1 gpu[0-1]: 8 of 12 NVLinks down"},
		{"one in MIG mode", func(m *machine) {
			m.eachGPU(func(r *inventory.GPUReadings) { setLinks(r, 8, 4) })
			m.gpu(3).MIGEnabled = number(1)
		}, ""},
	})
}

// gVisor shows no PCI bus at all, and Firecracker shows the GPU with no bridge above it.
func TestALoneGPUInAGuest(t *testing.T) {
	onBus := rdmatest.New(t).NVIDIAGPU(rdmatest.Slot{Path: "pci0000:00/" + rdmatest.GPUAddress(0), NUMA: -1})
	for _, tree := range []*rdmatest.Tree{rdmatest.New(t), onBus} {
		m := newMachine(t, tree)
		m.Write("proc", "cpuinfo", "flags : hypervisor", "sys/kernel/numa_balancing", "1")
		m.useGPUs(1, "NVIDIA H200")
		m.gpu(0).FabricState = nil
		m.gpu(0).LinksUp = nil
		m.gpu(0).LinksDown = nil
		m.check([]scenario{
			{"no links", unchanged, ""},
			{"all links down", func(m *machine) { setLinks(m.gpu(0), 0, 18) }, ""},
			{"three links down", func(m *machine) { setLinks(m.gpu(0), 15, 3) }, "fail n1 gpu0: 3 of 18 NVLinks down"},
			{"narrow", func(m *machine) { m.gpu(0).PCIeWidth = number(8) }, "fail n1 gpu0: PCIe link at x8, capable of x16"},
			{"a card in a slot of x8", func(m *machine) {
				m.nvidia.GPUs[0].Model = "NVIDIA L4"
				m.gpu(0).PCIeWidth = number(8)
			}, "warn n1 gpu0: PCIe link at x8, the card is capable of x16"},
		})
	}
}

func TestAMDGPUs(t *testing.T) {
	gpu := pci(rdmatest.GPUAddress(2))
	mi300(t).check([]scenario{
		{"healthy", unchanged, ""},
		{"uncorrected", func(m *machine) { m.edit(gpu, "ras/umc_err_count", "ue: 2\nce: 0\nde: 1") }, "fail n1 gpu2: 3 uncorrected ECC errors"},
		{"uncorrected, by ACA", func(m *machine) { m.edit(gpu, "ras/aca_gfx", "ue: 1\nce: 0\nde: 0") }, "fail n1 gpu2: 1 uncorrected ECC error"},
		{"corrected", func(m *machine) { m.edit(gpu, "ras/umc_err_count", "ue: 0\nce: 40") }, ""},
		{"a pending page", func(m *machine) {
			m.edit(gpu, "ras/gpu_vram_bad_pages", "0x00000001 : 0x00001000 : P")
		}, "fail n1 gpu2: page retirement pending, needs a reset"},
		{"an unreservable page", func(m *machine) {
			m.edit(gpu, "ras/gpu_vram_bad_pages", "0x00000001 : 0x00001000 : F")
		}, "fail n1 gpu2: 1 bad page that could not be retired"},
		{"a reserved page", func(m *machine) {
			m.edit(gpu, "ras/gpu_vram_bad_pages", "0x00000001 : 0x00001000 : R")
		}, "warn n1 gpu2: 1 retired page"},
		{"an xGMI link", func(m *machine) {
			m.edit("", xgmiLink(2, 3), "type 2\nnode_to 0", xgmiLink(3, 2), "type 2\nnode_to 0")
		}, "fail n1 gpu2: 2 GPUs linked; fail n1 gpu3: 2 GPUs linked"},
		{"not in KFD", func(m *machine) {
			m.edit("sys/class/kfd/kfd/topology/nodes/3", "properties", "simd_count 0")
		}, "fail n1 gpu2: on the PCI bus at 0000:33:00.0, but not listed by the driver"},
		{"hidden by a cgroup", func(m *machine) { m.edit("sys/class/kfd/kfd/topology/nodes/3", "properties", "") }, ""},
		{"power cap", func(m *machine) { m.edit(gpu, "hwmon/hwmon3/power1_cap", "500000000") }, "warn n1 gpu2: power limit 500 W, default 750"},
		{"narrow", func(m *machine) { m.train(rdmatest.GPUAddress(2), "current_link_width", "8") }, "fail n1 gpu2: PCIe link at x8, capable of x16"},
		{"idle, above its own switch", func(m *machine) { m.train("0000:31:00.0", "current_link_speed", "2.5 GT/s PCIe") }, ""},
		{"lost from the bus", logs("[ 9.1] amdgpu 0000:33:00.0: amdgpu: device lost from bus!"), "fail n1 gpu2: GPU hang logged since boot"},
		{"an earlier job's reset", logs("[ 9.1] amdgpu 0000:33:00.0: amdgpu: GPU reset begin!"), "warn n1 gpu2: GPU reset logged since boot"},
	})
}

// twoMI300 returns a node with only gpu0 and gpu1, and no xGMI between them.
func twoMI300(t *testing.T) *machine {
	m := newMachine(t, rdmatest.New(t))
	for i := range 2 {
		m.AMDGPU(rdmatest.OnSwitch(i, 0)).KFDGPU(rdmatest.GPUAddress(i)).Write(pci(rdmatest.GPUAddress(i)), "product_name", "AMD Instinct MI300X")
	}
	return m
}

func TestAMDModulesWithoutXGMI(t *testing.T) {
	twoMI300(t).check([]scenario{
		{"on bare metal", unchanged, "fail n1 gpu0: no xGMI link; fail n1 gpu1: no xGMI link"},
		{"in a guest", (*machine).becomeGuest, "warn n1 gpu[0-1]: no xGMI link to any other GPU"},
	})
}
