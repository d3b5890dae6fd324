package roofline

import (
	"context"
	"slices"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// This file measures a CPU's vendor library in a helper process of its own.
// The library's threads spin while idle, and would inherit our pinning to cores, so it cannot share a process with our kernels.

const (
	measureAlone cluster.Method[Case, []record.Record] = "roofline.measure-alone"
	isolated     suite.Isolated[Case]                  = "roofline.isolated"
)

func serveIsolated(handlers cluster.Handlers, open suite.Opener) {
	measureAlone.Handle(handlers, func(c Case) ([]record.Record, error) { return measureHere(c, open) })

	isolated.Handle(handlers, func(c Case) (*suite.IsolatedTrial, error) {
		t, err := c.beginTrial(open)
		if err != nil {
			return nil, err
		}
		only := t.Candidates[0]
		if !only.OK() {
			return &suite.IsolatedTrial{Failure: new(t.recordOf(only)), Close: t.Close}, nil
		}
		sample := func(length time.Duration) (measure.Series, error) {
			return t.Harness().Sampler(only.Kernel.Launch)(length)
		}
		finish := func(series measure.Series) (record.Record, error) {
			only.Series = series
			records, err := t.finish()
			if err != nil {
				return record.Record{}, err
			}
			return records[0], nil
		}
		return &suite.IsolatedTrial{Sample: sample, Finish: finish, Close: t.Close}, nil
	})
}

// Against times one implementation of the case in the given process, in turns with a baseline. See suite.Isolated.Against.
func (c Case) Against(
	ctx context.Context, w *cluster.Worker, impl device.Impl, baseline measure.Sampler,
) (record.Record, []measure.Series, error) {
	c.Impls = []device.Impl{impl}
	return isolated.Against(ctx, w, c, baseline)
}

// measureWithHelper runs our implementations here and the library in a helper. A library that crashes costs only its own record.
func measureWithHelper(c Case, open suite.Opener) ([]record.Record, error) {
	ours := c
	ours.Impls = slices.DeleteFunc(slices.Clone(c.Impls), func(impl device.Impl) bool { return impl == device.Vendor })
	library := c
	library.Impls = []device.Impl{device.Vendor}
	if !ours.runs() {
		return library.measureInHelper(nil), nil
	}
	t, err := ours.beginTrial(open)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	if err := t.Sample(); err != nil {
		return nil, err
	}
	libraryRecords := library.measureInHelper(t)
	records, err := t.finish()
	return append(records, libraryRecords...), err
}

// measureInHelper measures the library in a new process. If the case is Paired, the library takes turns with the tuned
// candidate of the trial ours, whose speedup it then sets. ours may be nil.
func (c Case) measureInHelper(ours *trial) []record.Record {
	helper, err := cluster.StartHelper()
	if err != nil {
		return c.unmeasured(err.Error())
	}
	defer helper.Kill()
	ctx := context.Background() // a timeout kills this whole process group
	if !c.Paired || ours == nil || ours.Passing(device.Tuned) == nil {
		records, err := measureAlone.Call(ctx, helper, c)
		if err != nil {
			return c.unmeasured(err.Error())
		}
		return records
	}
	tuned := ours.Harness().Sampler(ours.Passing(device.Tuned).Kernel.Launch)
	r, series, err := c.Against(ctx, helper, device.Vendor, tuned)
	if err != nil {
		return c.unmeasured(err.Error())
	}
	if series != nil {
		librarySeries, tunedSeries := series[0], series[1]
		ours.speedups[record.SpeedupOverVendor] = measure.Speedup(tunedSeries, librarySeries)
	}
	return []record.Record{r}
}
