package layer

import (
	"os"
	"testing"

	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/suite"
)

// TestMain makes this binary the worker too, so that every rank is a real process.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != cluster.WorkerCommand {
		os.Exit(m.Run())
	}
	handlers := cluster.Handlers{}
	Serve(handlers, openDevice, func(config device.DispatcherConfig) (device.Dispatcher, error) {
		if config.Kind == device.CPU {
			return cpu.OpenDispatcher(config)
		}
		return cuda.OpenDispatcher(config)
	})
	panic(cluster.Serve(handlers))
}

func openDevice(name string, threads int) (device.Device, error) {
	if name == device.CPU {
		return cpu.Open(threads)
	}
	return cuda.OpenNamed(name)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A singleRank is a layer of one rank, in this process.
type singleRank struct {
	*rankState
	device device.Device
	inputs device.MoEInputs
}

// launchSingleRank runs a layer of one rank once. Its buffers last as long as the test.
func launchSingleRank(t *testing.T, d device.Device, s spec, outliers bool) singleRank {
	t.Helper()
	s.countWork()
	r := singleRank{device: d, inputs: s.inputs()}
	workspace := &suite.Workspace{Device: d}
	t.Cleanup(workspace.Free)
	r.rankState = newRankState(workspace, s, r.inputs, 0)
	must(t, workspace.Err)
	r.inputs.ColumnScales = s.columnScales(outliers)
	must(t, r.reset(r.inputs, outliers))
	r.launch(t)
	return r
}

func (r singleRank) launch(t *testing.T) {
	t.Helper()
	kernel, err := r.device.Bind(r.problem, device.Tuned)
	must(t, err)
	defer kernel.Close()
	if cast := kernel.Stages.CastWeights; cast != nil {
		must(t, cast())
	}
	_, err = r.device.Time(kernel.Launch, 1)
	must(t, err)
}

func (r singleRank) verify(t *testing.T) rankCheck {
	t.Helper()
	c, err := r.check(r.device.(device.MoEChecker), r.inputs)
	must(t, err)
	return c
}

func openCPU(t *testing.T) device.Device {
	d, err := cpu.Open(1)
	must(t, err)
	t.Cleanup(d.Close)
	return d
}
