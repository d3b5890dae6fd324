package burnin

import (
	"ridgeline/internal/device"
	"ridgeline/internal/suites/burnin/results"
)

// loadsOf returns a device's loads, in the order in which they run.
// The GEMM is first, so that the memory and the links are tested hot.
// The pulsed GEMM is last, since its idle gaps let the GPU cool, which would flatter a later rate.
// That also lets GPUs whose other loads differ still pulse together.
func (r Request) loadsOf(class device.Class, gpusOnHost int) []string {
	loads := []string{results.BurnGEMM, results.BurnMemory}
	if class != device.ClassGPU {
		return loads
	}
	if r.isHealthLoad() {
		loads = append(loads, results.BurnHostCopy)
	}
	if gpusOnHost > 1 {
		loads = append(loads, results.BurnPeerCopy)
	}
	if !r.isHealthLoad() {
		loads = append(loads, results.BurnPulse)
	}
	return loads
}

// lastWindow returns the number of a load's last window, given how many loads follow it. A window is an equal slice of
// the burn-in's time. Each following load takes a sixth of a GPU's time or a quarter of a CPU's, and the first load takes the rest.
func (p *Plan) lastWindow(class device.Class, following int) int {
	each := p.windows / 4
	if class == device.ClassGPU {
		each = max(p.windows/6, 1)
	}
	return p.windows - following*each
}
