package layer

import (
	"runtime/debug"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/expertjob"
	"ridgeline/internal/suite/rankjob"
)

// These are the requests to a worker. It is bootstrapped once, gets a load for each case, and the rest for each recipe.
const (
	bootstrap rankjob.Bootstrap[device.DispatcherConfig, []device.Peer] = "layer"

	load           expertjob.Method[spec, expertjob.Empty]            = "layer.load"
	whyUnsupported expertjob.Method[device.Recipe, string]            = "layer.why-unsupported"
	prepare        expertjob.Method[device.Recipe, []string]          = "layer.prepare"
	bind           expertjob.Method[[]string, binding]                = "layer.bind"
	reset          expertjob.Method[bool, expertjob.Empty]            = "layer.reset"
	timeStage      expertjob.Method[timeRequest, float64]             = "layer.time"
	check          expertjob.Method[expertjob.Empty, []rankCheck]     = "layer.check"
	unbind         expertjob.Method[expertjob.Empty, expertjob.Empty] = "layer.unbind"
)

// maxQueuedCalls keeps the launches of back-to-back layers within a GPU's queue.
const maxQueuedCalls = 16

// A stage is the layer, or a part of it that is timed alone.
type stage string

const (
	stageWhole       stage = "whole"
	stageExchange    stage = "exchange"
	stageProducts    stage = "products"
	stageCastWeights stage = "cast-weights"
)

// A timeRequest's reply is the mean seconds of the timed calls.
type timeRequest struct {
	Stage          stage
	Untimed, Timed int
}

// A binding describes a worker's kernel.
type binding struct {
	Variant      string
	ScratchBytes int64
	// Path is device.Folded or device.Decoded, or "" for a recipe that is multiplied as it is.
	Path string
	// Stages are those to time beside the whole.
	Stages   []stage
	Ceilings ceilings
}

// A rankWorker is a worker's side of the suite.
type rankWorker struct {
	config device.DispatcherConfig
	device device.Device
	// dispatcher is nil in a job of one rank.
	dispatcher device.MoEDispatcher

	spec      spec
	inputs    device.MoEInputs
	workspace suite.Workspace
	ranks     []*rankState
	ceilings  ceilingMeter
	kernel    *device.Kernel
}

// Serve adds the suite's requests to a worker's handlers.
func Serve(handlers cluster.Handlers, openDevice suite.Opener, openDispatcher func(device.DispatcherConfig) (device.Dispatcher, error)) {
	w := new(rankWorker)
	open := func(config device.DispatcherConfig) (address string, err error) {
		*w = rankWorker{config: config, ceilings: ceilingMeter{peaks: map[device.Arithmetic]float64{}}}
		if config.Ranks == 1 {
			w.device, err = openDevice(deviceName(config), 1)
			return "", err
		}
		dispatcher, err := openDispatcher(config)
		if err != nil {
			return "", err
		}
		return dispatcher.Address(), w.useDispatcher(dispatcher)
	}
	bootstrap.Handle(handlers, open, w.connect)
	load.Handle(handlers, w.load)
	whyUnsupported.Handle(handlers, w.whyUnsupported)
	prepare.Handle(handlers, w.prepare)
	bind.Handle(handlers, w.bind)
	reset.Handle(handlers, w.reset)
	timeStage.Handle(handlers, w.time)
	check.Handle(handlers, w.check)
	unbind.Handle(handlers, w.unbind)
}

func deviceName(config device.DispatcherConfig) string {
	if device.ClassOf(config.Kind) == device.ClassGPU {
		return device.GPUName(config.LocalRanks[0].Device)
	}
	return config.Kind
}

// useDispatcher keeps the dispatcher of a job of several ranks, and takes its device.
func (w *rankWorker) useDispatcher(dispatcher device.Dispatcher) (err error) {
	var runsLayers bool
	if w.dispatcher, runsLayers = dispatcher.(device.MoEDispatcher); !runsLayers {
		return device.Unsupportedf("%s cannot run a whole layer on several ranks", w.config.Kind)
	}
	w.device, err = w.dispatcher.Device()
	return err
}

func (w *rankWorker) connect(peers []device.Peer) (c rankjob.Connection, err error) {
	if w.dispatcher != nil {
		c.TransportInfo, err = w.dispatcher.Connect(peers)
	}
	return c, err
}

// load replaces the last case's buffers with this one's. It measures the bandwidth in between, while there is room.
func (w *rankWorker) load(s spec) (expertjob.Empty, error) {
	w.workspace.Free()
	w.workspace = suite.Workspace{Device: w.device}
	w.ceilings.device = w.device

	if err := w.ceilings.measureBandwidth(bf16Bytes * weightCount(s.MoEConfig, s.LocalExperts())); err != nil {
		return expertjob.Empty{}, err
	}
	w.spec = s
	w.inputs = s.inputs()
	w.ranks = nil
	for _, local := range w.config.LocalRanks {
		w.ranks = append(w.ranks, newRankState(&w.workspace, s, w.inputs, local.ID))
	}
	return expertjob.Empty{}, w.workspace.Err
}

// whyUnsupported says why the device cannot run or verify a recipe, or returns "".
func (w *rankWorker) whyUnsupported(recipe device.Recipe) (string, error) {
	if err := w.device.Supports(device.MoEProblemName(recipe), device.BF16, device.Tuned); err != nil {
		return err.Error(), nil
	}
	if _, checks := w.device.(device.MoEChecker); !checks {
		return w.config.Kind + " cannot verify a whole layer", nil
	}
	return "", nil
}

// prepare chooses the recipe, and returns the keys by which the other ranks map this worker's memory.
func (w *rankWorker) prepare(recipe device.Recipe) ([]string, error) {
	for _, r := range w.ranks {
		r.problem.Recipe = recipe
	}
	if w.dispatcher == nil {
		return nil, nil
	}
	return w.dispatcher.PrepareMoE(w.ranks[0].problem.MoEConfig)
}

// bind makes the kernel, and casts its weights.
func (w *rankWorker) bind(keys []string) (b binding, err error) {
	if w.kernel, err = w.newKernel(keys); err != nil {
		return b, err
	}
	b = binding{Variant: w.kernel.Variant, ScratchBytes: w.kernel.ScratchBytes}
	if path := w.kernel.Stages.Path; path != nil {
		if b.Path, err = path(device.Forward); err != nil {
			return b, err
		}
	}
	for _, part := range []stage{stageExchange, stageProducts, stageCastWeights} {
		// A single rank has no communication to set against its products.
		isWanted := w.dispatcher != nil || part == stageCastWeights
		if isWanted && w.launchOf(part) != nil {
			b.Stages = append(b.Stages, part)
		}
	}
	if b.Ceilings, err = w.ceilings.of(w.kernel, w.ranks[0].problem.Recipe); err != nil {
		return b, err
	}
	if cast := w.kernel.Stages.CastWeights; cast != nil {
		_, err = w.device.Time(cast, 1)
	}
	return b, err
}

func (w *rankWorker) newKernel(keys []string) (*device.Kernel, error) {
	if w.dispatcher == nil {
		return w.device.Bind(w.ranks[0].problem, device.Tuned)
	}
	if err := w.dispatcher.Join(keys); err != nil {
		return nil, err
	}
	var problems []device.MoE
	for _, r := range w.ranks {
		problems = append(problems, r.problem)
	}
	return w.dispatcher.BindMoE(problems)
}

func (w *rankWorker) launchOf(part stage) func() error {
	switch part {
	case stageExchange:
		return w.kernel.Stages.Exchange
	case stageProducts:
		return w.kernel.Stages.Products
	case stageCastWeights:
		return w.kernel.Stages.CastWeights
	}
	return w.kernel.Launch
}

// reset gives the tokens outliers or none, and poisons the outputs.
func (w *rankWorker) reset(outliers bool) (expertjob.Empty, error) {
	w.inputs.ColumnScales = w.spec.columnScales(outliers)
	for _, r := range w.ranks {
		if err := r.reset(w.inputs, outliers); err != nil {
			return expertjob.Empty{}, err
		}
	}
	return expertjob.Empty{}, nil
}

// time launches a stage with the garbage collector off, so that it cannot disturb the timing.
func (w *rankWorker) time(request timeRequest) (float64, error) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	if _, err := w.launch(request.Stage, request.Untimed); err != nil {
		return 0, err
	}
	took, err := w.launch(request.Stage, request.Timed)
	// A clock too coarse to see the call must not make its rate infinite.
	return max(took, time.Nanosecond).Seconds() / float64(max(request.Timed, 1)), err
}

// launch makes so many calls of a stage, and returns their time together.
func (w *rankWorker) launch(part stage, calls int) (total time.Duration, err error) {
	for ; calls > 0 && err == nil; calls -= maxQueuedCalls {
		var took time.Duration
		took, err = w.device.Time(w.launchOf(part), min(calls, maxQueuedCalls))
		total += took
	}
	if err == nil && w.dispatcher != nil {
		err = w.dispatcher.Wait()
	}
	return total, err
}

func (w *rankWorker) check(expertjob.Empty) (checks []rankCheck, err error) {
	for _, r := range w.ranks {
		c, err := r.check(w.device.(device.MoEChecker), w.inputs)
		if err != nil {
			return nil, err
		}
		checks = append(checks, c)
	}
	return checks, nil
}

func (w *rankWorker) unbind(expertjob.Empty) (expertjob.Empty, error) {
	w.kernel.Close()
	w.kernel = nil
	if w.dispatcher == nil {
		return expertjob.Empty{}, nil
	}
	return expertjob.Empty{}, w.dispatcher.Leave()
}
