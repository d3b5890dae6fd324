package kernellog

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const (
	gpu = "amdgpu 0000:c5:00.0: amdgpu: "
	nic = "mlx5_core 0000:1a:00.0: "
)

// linesByKind has sample log lines of each kind. Those under "" must not be classified as faults.
var linesByKind = map[string][]string{
	Xid: {
		"NVRM: Xid (PCI:0000:3b:00): 79, pid=0, GPU has fallen off the bus.",
		"nvidia-nvswitch3: SXid (PCI:0000:86:00.0): 12028, Non-fatal, Link 32 egress non-posted PRIV error (First)",
	},
	QueueEviction:  {gpu + "Failed to evict process queues", gpu + "Queue preemption failed for queue with doorbell_id: 80004000"},
	Oversubscribed: {"amdgpu: Runlist is getting oversubscribed. Expect reduced ROCm performance."},
	IOMMUFault: {
		nic + "AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0010 address=0x7f0000000000 flags=0x0020]",
		"DMAR: [DMA Write NO_PASID] Request device [1a:00.0] fault addr 0xffe00000 [fault reason 0x05] PTE Write access is not set",
		"DMAR: DRHD: handling fault status reg 2", "arm-smmu-v3 arm-smmu-v3.1.auto: event 0x10 received:",
	},
	GPUReset: {gpu + "GPU reset begin!", gpu + "GPU reset(2) succeeded!", gpu + "MODE2 reset", gpu + "GPU mode1 reset"},
	GPUHang: {
		"[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring gfx_0.0.0 timeout, but soft recovered",
		gpu + "MES failed to respond to msg=REMOVE_QUEUE",
		"amdgpu: qcm fence wait loop timeout expired", "NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.",
	},
	GPUPageFault: {
		gpu + "[gfxhub0] no-retry page fault (src_id:0 ring:88 vmid:6 pasid:32809)",
		gpu + "GCVM_L2_PROTECTION_FAULT_STATUS:0x006012B0",
		"[drm:gfx_v9_4_3_priv_reg_irq [amdgpu]] *ERROR* Illegal register access in command stream",
	},
	AER: {
		"pcieport 0000:15:01.0: AER: Corrected error received: 0000:1a:00.0",
		"pcieport 0000:15:01.0: AER: Multiple Uncorrectable (Non-Fatal) error message received from 0000:1a:00.0",
		nic + "PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID)",
		nic + "AER: aer_status: 0x00000001, aer_mask: 0x00000000",
	},
	MachineCheck: {
		"mce: [Hardware Error]: Machine check events logged",
		"mce: [Hardware Error]: CPU 4: Machine Check: 0 Bank 5: bea0000000000108",
	},
	RAS: {
		gpu + "socket: 4, die: 0, 10 new uncorrectable hardware errors detected in umc block",
		"EDAC MC0: 1 CE memory read error on CPU_SrcID#0_MC#0",
		"{1}[Hardware Error]: Hardware error from APEI Generic Hardware Error Source: 512",
	},
	KernelBug: {
		"BUG: kernel NULL pointer dereference, address: 0000000000000008",
		"kernel BUG at mm/slub.c:379!",
		"Call Trace:",
		"Oops: 0002 [#1] SMP NOPTI",
		"watchdog: BUG: soft lockup - CPU#12 stuck for 22s!", "INFO: task ib_write_bw:91 blocked for more than 122 seconds.",
		"WARNING: CPU: 3 PID: 912 at drivers/infiniband/core/rdma_core.c:945 uverbs_destroy_ufile_hw+0xcb/0xe0 [ib_uverbs]",
	},
	LinkDown: {
		"mlx5_core 0000:1a:00.0 ens1np0: Link down",
		"bnxt_en 0000:0a:00.0 ens2np0: NIC Link is Down",
		"ionic 0000:08:00.0 enp8s0: Link down",
		"bond0: (slave eth1): link status definitely down, disabling slave", "infiniband rxe1: set down",
	},
	CompletionQueue: {
		nic + "cq_err_event_notifier:538:(pid 0): CQ error on CQN 0x4a2, syndrome 0x1",
		"infiniband rocep33s0f0: mlx5_poll_one:527:(pid 0): Responder error cqe on cqn 0x406:",
	},
	Uverbs: {"infiniband bnxt_re0: ib_uverbs_reg_mr failed: -14"},
	NICFault: {
		nic + "poll_health:739:(pid 0): device's health compromised - reached miss count",
		"bnxt_en 0000:0a:00.0: QPLIB: cmdq[0x1f]=0x3 timedout (20000)msec", "bnxt_en 0000:0a:00.0: QPLIB: cmdq[0xd3a]=0x9 status 0x3",
		"ionic 0000:24:00.0: FW heartbeat stalled at 1342",
		nic + "mlx5_pcie_event:299:(pid 268269): Detected insufficient power on the PCIe slot (27W).",
	},
	"": {
		"amdgpu: Freeing queue vital buffer 0x7f2e70800000, queue evicted",
		"DMAR: Host address width 46", "AMD-Vi: Interrupt remapping enabled",
		nic + "mlx5_pcie_event:301:(pid 7): PCIe slot advertised sufficient power (75W).",
		"pcieport 0000:00:01.1: AER: enabled with IRQ 27", "acpi PNP0A08:00: _OSC: platform does not support [AER LTR DPC]",
		"pcieport 0000:00:01.1: DPC: error containment capabilities: Int Msg #0, RPExt+ PoisonedTLP+",
		gpu + "RAS INFO: ras initialized successfully, hardware ability[7fff] ras_mask[7fff]",
		"RAS: Correctable Errors collector initialized.",
		gpu + "0 correctable hardware errors detected in umc block",
		gpu + "ring sdma0 uses VM inv eng 12 on hub 0",
		gpu + "using the default page size",
		"mce: CPU0: Thermal monitoring enabled (TM1)",
		"MCE: In-kernel MCE decoding enabled.",
		"EDAC MC: Ver: 3.0.0",
		"HEST: Table parsing has been initialized.",
		"iommu: Default domain type: Translated", "amdgpu: VM default size is 256 GB", "printk: debug: ignoring loglevel setting.",
		"PCI: Using host bridge windows from ACPI; if necessary, use \"pci=nocrs\" and report a bug",
		"[Firmware Bug]: TSC_DEADLINE disabled due to Errata",
		"NMI watchdog: Enabled. Permanently consumes one hw-PMU counter.", "watchdog: Hard watchdog permanently disabled",
		"traps: python[771] general protection fault ip:7f3a sp:7ffc error:0 in libc.so.6",
		"docker0: port 1(veth3a1f) entered disabled state",
		"veth3a1f (unregistering): left promiscuous mode",
		"eth0: renamed from veth3a1f",
		"IPv6: ADDRCONF(NETDEV_CHANGE): veth3a1f: link becomes ready", "IPv6: ADDRCONF(NETDEV_UP): eth0: link is not ready",
		"ata3: SATA link down (SStatus 0 SControl 300)",
		"userif-5: sent link down event.",
		nic + "Link up",
		nic + "Port module event: module 0, Cable plugged",
		"NVRM: loading NVIDIA UNIX x86_64 Kernel Module  580.65.06",
		"rdma_rxe: loaded",
		"infiniband rxe0: set active",
		"infiniband rxe0: added rail0",
		"Modules linked in: ib_uverbs ib_core amdgpu",
		`audit: type=1400 apparmor="DENIED" info="Failed name lookup" error=-13 name="dev/infiniband/uverbs0"`,
	},
}

func TestClassify(t *testing.T) {
	for want, lines := range linesByKind {
		for _, line := range lines {
			if kind, ok := Classify("[  950.818166] " + line); kind != want || ok != (want != "") {
				t.Errorf("got %q, want %q: %s", kind, want, line)
			}
		}
	}
}

func TestCorrectedErrorsAreWarnings(t *testing.T) {
	var warnings []string
	for _, kind := range []string{AER, RAS, Oversubscribed, IOMMUFault} {
		for i, line := range linesByKind[kind] {
			if (Match{kind, line}).IsWarning() {
				warnings = append(warnings, fmt.Sprint(kind, " ", i))
			}
		}
	}
	if got := strings.Join(warnings, ", "); got != "PCIe AER 0, PCIe AER 2, PCIe AER 3, RAS error 1, oversubscribed GPU queues 0" {
		t.Error(got)
	}
}

func TestHealthyBootIsQuiet(t *testing.T) {
	log, err := os.ReadFile("../../../../shared/data/perftest-rxe/25.01/inventory/dmesg.txt")
	if err != nil {
		t.Skip(err)
	}
	for line := range strings.Lines(string(log)) {
		// The capture took a link down on purpose.
		if kind, ok := Classify(line); ok && !strings.Contains(line, "set down") {
			t.Errorf("%s: %s", kind, line)
		}
	}
}
