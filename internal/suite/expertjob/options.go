package expertjob

import (
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/suite"
)

// DefaultDevices says which devices the ranks take without --device.
const DefaultDevices = "every GPU, or the CPU where there is none"

// Options are the part of a request that every suite of expert-parallel ranks has.
type Options struct {
	Placement
	Seed uint64
	// Timeout is that of a case.
	Timeout time.Duration
}

// NewOptions returns the defaults of the shared flags.
func NewOptions() Options { return Options{Seed: 1, Timeout: suite.DefaultTimeout} }

// ApplyFlags takes the devices, the seed and the timeout from the shared flags.
func (o *Options) ApplyFlags(flags suite.Options) error {
	devices, err := flags.OneDeviceSet()
	if err != nil {
		return err
	}
	o.Kind = devices.Kind
	o.GPUs = devices.GPUs
	o.Seed = flags.Seed
	o.Timeout = flags.Timeout
	return o.ResolveKind()
}

// Planner returns the planner of a command, which calls plan with the sites that the ranks may use.
func (o Options) Planner(plan func([]suite.Site) (suite.Setup, error)) suite.Planner {
	return suite.Planner{
		CPUOnly: device.ClassOf(o.Kind) == device.ClassCPU,
		Group:   func(_ suite.RunState, sites []suite.Site, _ suite.DeviceSet) (suite.Setup, error) { return plan(sites) },
	}
}
