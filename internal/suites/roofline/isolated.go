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

const (
	measureAlone cluster.Method[Case, []record.Record] = "roofline.measure-alone"
	isolated     suite.Isolated[Case]                  = "roofline.isolated"
)

func serveIsolated(handlers cluster.Handlers, open suite.Opener) {
	measureAlone.Handle(handlers, func(c Case) ([]record.Record, error) { return measureHere(c, open) })

	var t *trial
	isolated.Handle(handlers, func(c Case) (failure *record.Record, err error) {
		if t, err = c.beginOn(open); err != nil || len(t.running()) > 0 {
			return nil, err
		}
		return new(t.recordOf(t.entrants[0])), nil
	}, func(length time.Duration) (measure.Series, error) {
		return t.harness().Sampler(t.entrants[0].kernel.Launch)(length)
	}, func(series measure.Series) (record.Record, error) {
		defer t.close()
		t.entrants[0].series = series
		records, err := t.finish()
		if err != nil {
			return record.Record{}, err
		}
		return records[0], nil
	})
}

// Against times one implementation of the case in the given process, in turns with a rival, and stops that process
// during the rival's turns. It returns the record, and the implementation's series and the rival's.
// There are no series for a record that is not ok.
func (c Case) Against(ctx context.Context, w *cluster.Worker, impl device.Impl, rival measure.Sampler) (record.Record, []measure.Series, error) {
	c.Impls = []device.Impl{impl}
	return isolated.Against(ctx, w, c, rival)
}

// measureWithHelper runs our implementations here and the library in a helper. A library that crashes costs only its own record.
func measureWithHelper(c Case, open suite.Opener) ([]record.Record, error) {
	ours, library := c, c
	ours.Impls = slices.DeleteFunc(slices.Clone(c.Impls), func(impl device.Impl) bool { return impl == device.Vendor })
	library.Impls = []device.Impl{device.Vendor}
	if !ours.runs() {
		return library.inHelper(nil), nil
	}
	t, err := ours.beginOn(open)
	if err != nil {
		return nil, err
	}
	defer t.close()
	if err := t.sample(); err != nil {
		return nil, err
	}
	theirs := library.inHelper(t)
	records, err := t.finish()
	return append(records, theirs...), err
}

// inHelper measures the library, and gives our tuned entrant its ratio where the case is paired.
func (c Case) inHelper(ours *trial) []record.Record {
	helper, err := cluster.StartHelper()
	if err != nil {
		return c.unmeasured(err.Error())
	}
	defer helper.Kill()
	ctx := context.Background() // a timeout kills this whole process group
	if !c.Paired || ours == nil || ours.entrant(device.Tuned) == nil {
		records, err := measureAlone.Call(ctx, helper, c)
		if err != nil {
			return c.unmeasured(err.Error())
		}
		return records
	}
	tuned := ours.entrant(device.Tuned)
	rec, series, err := c.Against(ctx, helper, device.Vendor, ours.harness().Sampler(tuned.kernel.Launch))
	if err != nil {
		return c.unmeasured(err.Error())
	}
	if series != nil {
		tuned.speedups[record.SpeedupOverVendor] = measure.Speedup(series[1], series[0])
	}
	return []record.Record{rec}
}
