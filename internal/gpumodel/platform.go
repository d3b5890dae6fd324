package gpumodel

import "strings"

// A Platform is a variant of a GPU, such as H100 SXM, with its floors. A floor that is not known is zero.
type Platform struct {
	Name string
	// PowerLimitW is the default power limit, at which the floors hold.
	PowerLimitW float64
	// GEMM is for bf16, and HBM for a triad.
	GEMM, HBM Floor
	// TunedGEMM says how far Ridgeline's own bf16 kernel can be held to the GEMM floor. The vendor's kernel always is.
	TunedGEMM KernelTrust
	// FastestMMA, if set, is the tensor-core instruction that a kernel's variant must name for TunedGEMM to apply.
	FastestMMA string
	// Pair is for a copy between two GPUs over all their NVLinks, as NVSwitches allow.
	Pair Floor
	// Ring and NVLS are for the bus bandwidth of an all-reduce within a node.
	Ring, NVLS Floor
	// InRack says that the NVSwitches are in the rack, as in an NVL72, so that even a node of four GPUs has them.
	InRack bool
}

// A KernelTrust says how much is known of a kernel's speed on a platform.
type KernelTrust int

const (
	// Portable is for a kernel that does not use the card's fastest instructions, and so is not held to the floor.
	Portable KernelTrust = iota
	// Unmeasured is for a kernel that should come near the floor, but has never run on such a card.
	Unmeasured
	// Measured is for a kernel that has met the floor on such a card.
	Measured
)

// UnmeasuredShare is how much of a floor a kernel must reach on a platform that it has not run on.
const UnmeasuredShare = 0.7

// TrustIn says how much is known of the speed of a bf16 GEMM kernel, given the name of its variant.
func (p Platform) TrustIn(variant string) KernelTrust {
	switch {
	case strings.Contains(strings.ToLower(variant), "cublas"):
		return Measured
	case variant != "" && !strings.Contains(variant, p.FastestMMA):
		return Portable
	}
	return p.TunedGEMM
}

var (
	hopperGEMM    = gemm(795)
	hopperPair    = pair(336)
	hopperRing    = allReduce(367, mlEngineering, 100)
	hopperNVLS    = allReduce(479, azure, 100)
	blackwellPair = pair(765)
	blackwellRing = allReduce(680, azure, 150)
)

func a100SXM(name string, hbm Floor) Platform {
	return Platform{
		Name:        name,
		PowerLimitW: 400,
		GEMM:        gemm(271),
		TunedGEMM:   Unmeasured,
		HBM:         hbm,
		Pair:        pair(211),
		Ring:        allReduce(232, azure, 200),
	}
}

func hopperSXM(name string, hbm Floor) Platform {
	return Platform{
		Name:        name,
		PowerLimitW: 700,
		GEMM:        hopperGEMM,
		TunedGEMM:   Measured,
		FastestMMA:  "wgmma",
		HBM:         hbm,
		Pair:        hopperPair,
		Ring:        hopperRing,
		NVLS:        hopperNVLS,
	}
}

func a100Card(name string, watts float64, hbm Floor) Platform {
	return Platform{Name: name, PowerLimitW: watts, GEMM: gemmAtPower(gemm(253), watts/300), TunedGEMM: Unmeasured, HBM: hbm}
}

func hopperCard(name string, watts float64, hbm Floor) Platform {
	return Platform{
		Name:        name,
		PowerLimitW: watts,
		GEMM:        gemmAtPower(hopperGEMM, watts/700),
		TunedGEMM:   Unmeasured,
		FastestMMA:  "wgmma",
		HBM:         hbm,
	}
}

// platforms is keyed by the driver's full model name, without "NVIDIA ".
// A MIG instance or a virtual GPU has a different name, and so has no floors.
var platforms = map[string]Platform{
	"A100-SXM4-80GB": a100SXM("A100 SXM 80GB", triad(1700)),
	"A100-SXM-80GB":  a100SXM("A100 SXM 80GB", triad(1700)),
	"A100-SXM4-40GB": a100SXM("A100 SXM 40GB", triadOfPeak(1555)),
	"A100 80GB PCIe": a100Card("A100 PCIe 80GB", 300, triadOfPeak(1935)),
	"A100-PCIE-40GB": a100Card("A100 PCIe 40GB", 250, triadOfPeak(1555)),

	"H100 80GB HBM3": hopperSXM("H100 SXM", triad(2970)),
	// The modules with 64 and 94 GB of HBM2e share this name.
	"H100":      hopperSXM("H100 SXM", Floor{}),
	"H100 PCIe": hopperCard("H100 PCIe", 350, triadOfPeak(2000)),
	"H100 NVL":  hopperCard("H100 NVL", 400, triadOfPeak(3900)),
	"H200":      hopperSXM("H200 SXM", triad(4150)),
	"H200 NVL":  hopperCard("H200 NVL", 600, triadOfPeak(4800)),

	"B200": {Name: "B200", PowerLimitW: 1000, GEMM: gemm(1745), HBM: triadOfPeak(7700), Pair: blackwellPair, Ring: blackwellRing},
	"GB200": {
		Name: "GB200", PowerLimitW: 1200, GEMM: gemm(1822), HBM: triadOfPeak(7700), Pair: blackwellPair, Ring: blackwellRing, InRack: true,
	},

	// These have only a floor for their links, from the data sheet.
	"A800-SXM4-80GB": {Name: "A800 SXM", Pair: pairOfPeak(200)},
	"H800":           {Name: "H800 SXM", Pair: pairOfPeak(200)},
	"H20":            {Name: "H20", Pair: pairOfPeak(450)},
	"B300 SXM6 AC":   {Name: "B300", Pair: pairOfPeak(900)},
	"GB300":          {Name: "GB300", Pair: pairOfPeak(900), InRack: true},
}

// PlatformOf returns the platform of a model of GPU. It is zero for a model that has no floors.
func PlatformOf(model string) Platform {
	return platforms[strings.TrimPrefix(strings.TrimSpace(model), "NVIDIA ")]
}

// ShareAtPower returns the share of its GEMM and HBM floors that a card must reach at a power limit. A limit of 0 is unknown.
// It assumes that a fifth of the default limit is idle power, and that speed is proportional to the rest. A real card loses less.
func (p Platform) ShareAtPower(watts float64) float64 {
	const idleShare, leastShare = 0.2, 0.05
	if watts == 0 || watts >= p.PowerLimitW {
		return 1
	}
	return max((watts/p.PowerLimitW-idleShare)/(1-idleShare), leastShare)
}

// largestSwitchlessBoard is the most GPUs that a board joins without NVSwitches.
const largestSwitchlessBoard = 4

// NeedsSwitches reports whether a node with this many GPU modules must have NVSwitches, since they are too many to link directly.
func NeedsSwitches(gpus int) bool { return gpus > largestSwitchlessBoard }

// DirectPair is the floor of a pair on a board of four, where each GPU divides its links between the three others.
func (p Platform) DirectPair() Floor { return p.Pair.Scaled(1.0 / (largestSwitchlessBoard - 1)) }

// SingleNVLink is the floor of any pair that NVLink joins. No card has less than this between two GPUs.
var SingleNVLink = Floor{Healthy: 25, Source: "the line rate of one NVLink", Share: 0.6, LatencyUS: 15}
