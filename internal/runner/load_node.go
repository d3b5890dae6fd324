package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/gpumodel"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/worker"
)

// A nodeLoad is one node's part of `health --load`.
type nodeLoad struct {
	*load
	host   string
	agents []*cluster.Agent

	// listed is what the node has, with no device opened, unless listErr is set.
	listed  worker.Description
	listErr error
	records []record.Record
}

// run loads the node. The collectives come first, since the time to start their ranks is unknown.
// The load on each single GPU then takes the time that is left.
func (n *nodeLoad) run(ctx context.Context) {
	if n.listErr != nil {
		n.leaveOut("", n.listErr)
		return
	}
	gpus := n.selectedGPUs()
	if slices.ContainsFunc(gpus, isInUse) {
		n.leaveOutBusy(gpus)
		return
	}
	if len(gpus) > 1 {
		n.runGroups(ctx)
	}
	n.runDevices(ctx)
	n.voidGroupsIfBusy()
}

func (n *nodeLoad) describe(ctx context.Context, query worker.Query) (worker.Description, error) {
	query.Devices = n.Devices
	return worker.DescribeNode(ctx, n.Workers, n.agents, query)
}

// inventoryEntry returns the node's inventory, with only the GPUs that are to be loaded.
func (n *nodeLoad) inventoryEntry() record.Node {
	gpus := n.selectedGPUs()
	node := n.listed.Node
	node.Devices = partition.Filter(node.Devices, func(d record.Device) bool {
		return !d.Is(record.ClassGPU) || slices.ContainsFunc(gpus, func(gpu device.Info) bool { return gpu.Name == d.Name })
	})
	return node
}

// gpuSet returns the GPUs that --device names, or else all.
func (n *nodeLoad) gpuSet() suite.DeviceSet {
	if sets := n.DeviceSets(); len(sets) > 0 {
		return sets[0]
	}
	return suite.AllGPUs
}

// selectedGPUs returns the GPUs to load. Each is listed once, however many of the node's tasks see it.
func (n *nodeLoad) selectedGPUs() (gpus []device.Info) {
	names := n.gpuSet().GPUs
	for _, site := range n.listed.Sites {
		for i, gpu := range site.GPUs {
			if names == nil || slices.ContainsFunc(names, func(name string) bool { return device.FindGPU(site.GPUs, name) == i }) {
				gpus = append(gpus, gpu)
			}
		}
	}
	return partition.Firsts(gpus, func(gpu device.Info) string { return gpu.Name })
}

func isInUse(gpu device.Info) bool { return gpu.Processes > 0 || suite.IsMemoryHeld(gpu) }

// leaveOutBusy records that the node was not loaded because others use it.
// Even its idle GPUs are spared, since they share links and power with the busy ones.
func (n *nodeLoad) leaveOutBusy(gpus []device.Info) {
	busy := partition.Filter(gpus, isInUse)
	why := fmt.Sprintf("the node is busy, so it was not loaded: others use %d of its %s, and hold %s of %s",
		len(busy), human.Plural(len(gpus), "GPU"), human.SI(float64(busy[0].HeldBytes), "B"), busy[0].Name)
	if busy[0].Processes == 0 && gpumodel.IsSuperchip(busy[0].Model) {
		why += "; if that is page cache, sysctl vm.drop_caches=1 frees it"
	}
	n.leaveOut("", errors.New(why))
}

// runGroups gives the Group suites two thirds of the time, so that the others have some even if a rank hangs.
func (n *nodeLoad) runGroups(ctx context.Context) {
	ctx, cancel := n.withShareOfTime(ctx, 2.0/3)
	defer cancel()
	for _, stage := range n.stagesOf(record.Group) {
		n.runStage(ctx, stage, suite.Load{Sites: n.listed.Sites, GPUs: n.gpuSet()})
	}
	// Ranks that ended well stay on as the devices' workers, unless another of the node's tasks may get the device.
	anyError := slices.ContainsFunc(n.records, func(r record.Record) bool { return r.Status == record.Error })
	if anyError || len(n.agents) > 1 {
		for _, agent := range n.agents {
			agent.ReleaseAll()
		}
	}
}

// runDevices loads the GPUs. It loads the CPU only where --device names it, or the node has no GPU.
func (n *nodeLoad) runDevices(ctx context.Context) {
	opening, cancel := n.withShareOfTime(ctx, 1)
	defer cancel()
	opened, err := n.describe(opening, worker.Query{Targets: true})
	if err != nil {
		n.leaveOut("", err)
		return
	}
	hasGPUs := slices.ContainsFunc(n.listed.Sites, func(s suite.Site) bool { return len(s.GPUs) > 0 || s.GPUsOnBus > 0 })
	targets := opened.Targets
	if hasGPUs && n.Devices == nil {
		targets = partition.Filter(targets, func(t suite.Target) bool { return t.Class == device.ClassGPU })
	}
	for _, unusable := range opened.Unusable {
		if hasGPUs {
			n.leaveOut(unusable.Device, unusable.Why)
		}
	}
	for _, stage := range n.stagesOf(record.PerNode) {
		n.runStage(ctx, stage, suite.Load{Targets: targets})
	}
}

func (n *nodeLoad) stagesOf(scope record.Scope) []LoadStage {
	return partition.Filter(n.stages, func(stage LoadStage) bool { return stage.Scope == scope })
}

func (n *nodeLoad) runStage(ctx context.Context, stage LoadStage, request suite.Load) {
	request.Length = n.length
	request.Deadline = n.deadline
	request.Seed = n.Seed
	plan, err := stage.Plan(request)
	if err != nil {
		n.addError(stage, request.GPUs.Kind, err)
		return
	}
	for ctx.Err() == nil && plan.Remaining() > 0 {
		for _, c := range plan.Next(n.records) {
			n.records = append(n.records, RunCase(ctx, c, n.Workers, n.length)...)
		}
	}
	if plan.Remaining() > 0 {
		n.addError(stage, request.GPUs.Kind, context.Cause(ctx))
	}
}

// leaveOut records why a device, or with "" the node, was not loaded.
func (n *nodeLoad) leaveOut(deviceName string, why error) {
	n.addError(n.stagesOf(record.PerNode)[0], deviceName, why)
}

// addError adds an error record. It drops the error's type so that the record is never a skip, since the user asked for the load.
func (n *nodeLoad) addError(stage LoadStage, deviceName string, why error) {
	at := record.Place{Host: n.host, Device: deviceName}
	n.records = append(n.records, suite.LeftOut(stage.Name, at, errors.New(why.Error())))
}

// voidGroupsIfBusy turns the collectives' results into errors if a GPU was later seen doing other work.
// The ranks cannot detect that themselves.
func (n *nodeLoad) voidGroupsIfBusy() {
	if !slices.ContainsFunc(n.records, func(r record.Record) bool { return r.WasBusy() && r.Status == record.Error }) {
		return
	}
	groups := n.stagesOf(record.Group)
	for i := range n.records {
		r := &n.records[i]
		if r.Status == record.OK && slices.ContainsFunc(groups, func(stage LoadStage) bool { return stage.Name == r.Suite }) {
			r.Status = record.Error
			r.Reason = "the node was busy: another process was using it"
			r.Metrics = map[string]float64{}
			r.Ranks = nil
		}
	}
}
