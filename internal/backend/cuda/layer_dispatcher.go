package cuda

import (
	"fmt"
	"time"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// A layerDispatcher is a device.MoEDispatcher. It runs whole layers over the dispatcher's connections, on the default stream.
type layerDispatcher struct {
	*dispatcher
	layer  layerPlan
	layout exchangeLayout
}

// A ranksDevice is the GPU of a dispatcher's ranks.
type ranksDevice struct {
	*Device
	ranks *dispatcher
}

// Time uses the host's clock once Connect has found an inter-node rank. Launches then wait for the GPU, and so cannot be
// queued behind a gate.
func (d ranksDevice) Time(launch func() error, calls int) (time.Duration, error) {
	if d.ranks.interNode != nil {
		return d.TimeOnHost(launch, calls)
	}
	return d.Device.Time(launch, calls)
}

// Device returns the GPU of the local ranks.
func (d *layerDispatcher) Device() (device.Device, error) {
	return ranksDevice{Device: d.dispatcher.Device, ranks: d.dispatcher}, nil
}

// PrepareMoE allocates each local rank's exchangeLayout, after the bookkeeping that Join and the barrier need.
func (d *layerDispatcher) PrepareMoE(c device.MoEConfig) (keys []string, err error) {
	d.freeRanks()
	if d.layer, err = d.planLayer(c); err != nil {
		return nil, err
	}
	noTokens := device.DispatchShape{
		Ranks:   c.Ranks,
		DP:      c.Ranks,
		Experts: c.Experts,
		TopK:    c.TopK,
		Hidden:  c.Hidden,
		In:      device.BF16,
		Expert:  device.BF16,
		Out:     device.BF16,
	}
	if d.plan, err = planDispatch(noTokens, false); err != nil {
		return nil, err
	}
	// An OverflowError reports this as the room that there was.
	d.plan.Capacity = d.layer.RankRows
	d.layout = d.layer.layOutExchange(&d.plan.Tensors, d.interNode != nil)
	return d.allocateRanks()
}

// BindMoE makes one kernel of the local ranks' problems.
func (d *layerDispatcher) BindMoE(problems []device.MoE) (*device.Kernel, error) {
	if len(problems) != len(d.ranks) {
		return nil, fmt.Errorf("%d problems were given for %d local ranks", len(problems), len(d.ranks))
	}
	b := &builder{Device: d.dispatcher.Device}
	var ranks []*layerRank
	for i, local := range d.ranks {
		r := &layerRank{
			builder:      b,
			plan:         d.layer,
			problem:      problems[i],
			memory:       local.memory.address,
			layout:       d.layout,
			peers:        d.peersOf(local),
			scratchBytes: local.memory.length,
		}
		r.build()
		ranks = append(ranks, r)
	}
	return b.finish(b.bindLayer(ranks))
}

func (d *layerDispatcher) peersOf(r *dispatchRank) layerPeers {
	peers := layerPeers{memories: r.job.rankMemory, overflow: r.memory.address + uintptr(d.plan.state.Offset)}
	if d.hasIPCRanks() {
		peers.barrier = r.job
	}
	if d.interNode != nil {
		peers.interNode = &layerMessages{dispatcher: d.dispatcher, layer: d.layer}
	}
	return peers
}

// Wait returns once the launches have ended, with any timeout or overflow that their kernels noted.
func (d *layerDispatcher) Wait() error {
	if err := d.waitForStream(driver.DefaultStream); err != nil {
		return err
	}
	return d.kernelErrors()
}
