package cpu

import (
	"errors"

	"ridgeline/internal/backend/cpu/moe"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
	"ridgeline/internal/lowp"
)

var layerSolver = solver{dtypes: []device.DType{device.BF16}, tunedOnly: true, bind: forProblem(bindSingleRankLayer)}

// bindSingleRankLayer binds a layer of one rank, as a job that has no links.
func bindSingleRankLayer(d *cpuDevice, p device.MoE, _ device.Impl) (*device.Kernel, error) {
	comm, err := openCommunicator(device.CommConfig{Ranks: 1, LocalRanks: []device.Rank{{Device: -1}}})
	if err != nil {
		return nil, err
	}
	single := &dispatcher{comm: comm, cpu: d}
	closeJob := func() {
		single.release()
		comm.Close()
	}
	k, err := single.connectAndBind(p)
	if err != nil {
		closeJob()
		return nil, err
	}
	releaseLayer := k.Release
	k.Release = func() {
		releaseLayer()
		closeJob()
	}
	return k, nil
}

func (d *dispatcher) connectAndBind(p device.MoE) (*device.Kernel, error) {
	if _, err := d.Connect(make([]device.Peer, 1)); err != nil {
		return nil, err
	}
	keys, err := d.PrepareMoE(p.MoEConfig)
	if err != nil {
		return nil, err
	}
	if err := d.Join(keys); err != nil {
		return nil, err
	}
	return d.BindMoE([]device.MoE{p})
}

// Device returns the rank's one core.
func (d *dispatcher) Device() (device.Device, error) {
	if d.cpu != nil {
		return d.cpu, nil
	}
	// A pinned rank is allowed only its own core. The others take those of the machine in turn.
	allowed := inventory.Affinity()
	m, err := selectCPUs("/", []int{allowed[d.comm.self.ID%len(allowed)]}, 1)
	if err != nil {
		return nil, err
	}
	d.cpu = newDevice(m, d.comm.isa)
	return d.cpu, nil
}

// PrepareMoE allocates an exchange for each pass.
// Tokens go as the recipe's codes and scales, and gradients in bf16 with the routing weights.
func (d *dispatcher) PrepareMoE(c device.MoEConfig) (keys []string, err error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	forward := device.DispatchShape{
		Ranks:    c.Ranks,
		DP:       c.Ranks,
		Experts:  c.Experts,
		TopK:     c.TopK,
		Hidden:   c.Hidden,
		Tokens:   c.Tokens,
		Capacity: c.ExpertRows,
		In:       device.BF16,
		Expert:   device.BF16,
		Out:      device.BF16,
		Batches:  1,
	}
	backward := forward
	backward.RowScales = c.TopK
	if c.Recipe != device.RecipeBF16 {
		forward.In = device.E4M3
	}
	if c.Recipe == device.MXFP8 {
		forward.RowScales = c.Hidden / lowp.MXBlock
	}
	keys, err = d.Prepare(forward)
	if err == nil && c.Backward {
		d.gradients, err = moe.Prepare(d.comm.Mesh, d.comm.isa, backward)
	}
	return keys, err
}

func (d *dispatcher) BindMoE(ranks []device.MoE) (*device.Kernel, error) {
	if len(ranks) != 1 || d.tokens == nil || !d.tokens.Joined() || ranks[0].Backward && d.gradients == nil {
		return nil, errors.New("a CPU process binds one rank's layer, once the ranks have joined it")
	}
	if _, err := d.Device(); err != nil {
		return nil, err
	}
	k, err := bindLayer(d.cpu, ranks[0], d.tokens, d.gradients)
	if err == nil && d.comm.Ranks > 1 {
		k.Variant += "," + d.variant
	}
	return k, err
}

// Wait has nothing to wait for. Every rank finishes a launch in which an expert overflows, so that is reported here.
func (d *dispatcher) Wait() error {
	err := d.tokens.TakeError()
	if d.gradients != nil {
		_ = d.gradients.TakeError() // it has the same routes, and so the same error
	}
	return err
}
