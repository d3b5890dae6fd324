package burnin

import (
	"errors"
	"runtime/debug"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// An order says what a device is to burn.
type order struct {
	Name    string
	Threads int
	Seed    uint64
	// The product is of Side × Depth by Depth × Side.
	DType       device.DType
	Side, Depth int64
}

// A shift asks for so long of one load.
type shift struct {
	Load   string
	Length time.Duration
}

// A stint is what came of a shift.
type stint struct {
	measure.Interval
	device.HealthCounters
	// Iterations is how many results were checked, the untimed ones included.
	Iterations int64
	Flaws      device.Mismatches
	// Failure is why the device stopped. It is no error, so that the events that explain it arrive too.
	Failure string
}

// readiness describes each load, by name.
type readiness struct {
	Loads map[string]fuel
	// HealthCounters are those of the preparation.
	device.HealthCounters
}

// fuel is a load as it was prepared. Unless its Status is ok, it cannot run.
type fuel struct {
	Status  record.Status
	Reason  string
	Variant string
	// Work is an iteration's FLOPs or bytes, and Bytes is the memory that is tested.
	Work     float64
	Bytes    int64
	Warnings []string
}

// A fire is a load that is ready to run.
type fire struct {
	measure.Load
	// iterations counts from 1.
	iterations int64
}

// A furnace is the worker's side of one device's burn-in. It holds both loads throughout, so that a lack of
// memory shows at the start, and the first pattern has to outlast the products' heat.
type furnace struct {
	order
	suite.Workspace
	product   *device.Kernel
	inspector device.Checker
	monitor   device.Monitor
	// cold is the reading before any work.
	cold  measure.Reading
	fires map[string]*fire
	// unstarted is set until the first shift.
	unstarted bool
}

func newFurnace(o order, dev device.Device) (*furnace, readiness, error) {
	burner, able := dev.(device.BurnInDevice)
	if !able {
		return nil, readiness{}, errors.New("this kind of device has no burn-in")
	}
	inspector, err := burner.NewChecker()
	if err != nil {
		return nil, readiness{}, err
	}
	f := &furnace{order: o, Workspace: suite.Workspace{Device: dev}, inspector: inspector, monitor: burner.Monitor(), fires: map[string]*fire{}, unstarted: true}
	f.cold = f.monitor.ReadSensors()
	before := dev.Info()
	ready := readiness{Loads: map[string]fuel{record.BurnGEMM: f.layProduct(before)}}
	f.Err = nil
	debug.FreeOSMemory() // the check leaves garbage
	ready.Loads[record.BurnMemory] = f.layPattern(before, burner.HasOwnMemory())
	ready.HealthCounters = f.monitor.HealthCounters()
	return f, ready, nil
}

func (f *furnace) kindle(load string, iterate func(iteration int64) error) {
	// A GPU reads its sensors on the side, where the monitor's reading would rest it.
	sensor, onTheSide := f.Device.(measure.Sensor)
	if !onTheSide {
		sensor = f.monitor
	}
	lit := &fire{}
	lit.Load = measure.Load{Time: f.Device.Time, Sensor: sensor, Launch: func() error {
		lit.iterations++
		return iterate(lit.iterations)
	}}
	f.fires[load] = lit
}

func (f *furnace) stoke(s shift) (done stint) {
	if f.unstarted {
		f.unstarted = false
		f.monitor.ReadSensors() // so that the wait for the other devices is no part of the first mean
	}
	lit, start := f.fires[s.Load], time.Now()
	before := lit.iterations
	stretch, err := lit.Sustain(s.Length)
	flaws, unread := f.inspector.Mismatches()
	done = stint{Interval: stretch, HealthCounters: f.monitor.HealthCounters(), Iterations: lit.iterations - before, Flaws: flaws}
	if err == nil {
		err = unread
	}
	if err != nil {
		done.Failure = err.Error()
	}
	done.Elapsed = time.Since(start)
	return done
}

func (f *furnace) putOut() {
	if f.product != nil {
		f.product.Close()
	}
	f.inspector.Close()
	f.Free()
}

func unfit(err error) fuel { return fuel{Status: record.Error, Reason: err.Error()} }
