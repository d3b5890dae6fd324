package groupedgemm

import (
	"fmt"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// An entrant is an entry in one pass.
type entrant struct {
	Entry
	started time.Time
	kernel  *device.Kernel
	status  record.Status
	reason  string
	// grades and paths are by product.
	grades [3]verify.Grade
	paths  []string

	series, casts, products measure.Series
	// rival is whom it was compared with, and rivalSeries that one's samples from the same rounds.
	rival       *entrant
	rivalSeries measure.Series
}

func (e *entrant) ok() bool { return e.status == record.OK }

// release frees the kernel's scratch, and keeps its description.
func (e *entrant) release() {
	if e.kernel != nil {
		e.kernel.Close()
		e.kernel.Release = nil
	}
}

// An output is one that has been graded. The same bits need no second check, whoever wrote them.
type output struct {
	recipe  device.Recipe
	product device.Product
	digest  uint64
}

// enter returns an entrant that has been checked, or is out of the running.
func (t *trial) enter(entry Entry) *entrant {
	e := &entrant{Entry: entry, started: time.Now(), status: record.OK}
	t.entrants = append(t.entrants, e)
	fault, err := t.tryOut(e)
	e.conclude("", fault, err)
	if e.Impl == device.Tuned && e.status == record.Wrong {
		e.status, e.reason = t.wrongResult(e).Classify()
	}
	return e
}

// wrongResult has the vendor's bf16 product as the plainer kernel of every recipe.
func (t *trial) wrongResult(e *entrant) suite.WrongResult {
	fault := e.reason
	return suite.WrongResult{
		Device: t.info,
		Reason: e.reason,
		Bits: func() (string, error) {
			digest, err := suite.Digest(t.outputs()...)
			return fault + digest, err
		},
		Repeat: func() (err error) {
			e.release()
			e.paths = nil
			fault, err = t.tryOut(e)
			return err
		},
		Plainer: func() (bool, error) {
			vendor := &entrant{Entry: Entry{device.RecipeBF16, device.Vendor}}
			defer vendor.release()
			vendorFault, err := t.tryOut(vendor)
			return vendorFault == "", err
		},
	}
}

func (e *entrant) conclude(when, fault string, err error) {
	if err != nil {
		e.status, e.reason = record.Error, err.Error()
	} else if fault != "" {
		e.status, e.reason = record.Wrong, when+fault
	}
}

func (t *trial) tryOut(e *entrant) (fault string, err error) {
	if e.kernel, err = t.device.Bind(t.problem(e.Recipe), e.Impl); err != nil {
		return "", err
	}
	if err := t.poison(); err != nil {
		return "", err
	}
	if err := e.kernel.Launch(); err != nil {
		return "", err
	}
	if path := e.kernel.Stages.Path; path != nil && e.Recipe == device.MXFP8 {
		for _, product := range t.posed.Products() {
			taken, err := path(product)
			if err != nil {
				return "", err
			}
			e.paths = append(e.paths, taken)
		}
	}
	// A bad cast spoils the product too, and says more about the cause.
	if fault, err = t.checkCasts(e); err != nil || fault != "" {
		return fault, err
	}
	return t.checkOutputs(e)
}

func (t *trial) checkCasts(e *entrant) (fault string, err error) {
	stages := e.kernel.Stages
	if stages.Values == nil {
		return "", nil
	}
	if stages.Casts != nil {
		if err := stages.Casts(); err != nil {
			return "", err
		}
	}
	return t.verifier(e.Recipe).CheckCasts(stages.Values)
}

func (t *trial) checkOutputs(e *entrant) (fault string, err error) {
	verifier := t.verifier(e.Recipe)
	for _, product := range t.posed.Products() {
		digest, err := verifier.Digest(product)
		if err != nil {
			return "", err
		}
		key := output{e.Recipe, product, digest}
		grade, known := t.graded[key]
		if !known {
			if grade, err = verifier.Check(product); err != nil {
				return "", err
			}
			t.graded[key] = grade
		}
		if e.grades[product] = grade; grade.Fault != "" {
			return grade.Fault, nil
		}
		if grade.NonFinite > 0 && t.distort == nil {
			return fmt.Sprintf("%d elements of %s are not finite, nor is their reference", grade.NonFinite, verify.OutputNames[product]), nil
		}
	}
	return "", nil
}

// recheck follows the timed runs. The others have written over their outputs, so it runs once more, as it was timed.
func (t *trial) recheck(e *entrant) {
	var fault string
	err := t.poison()
	if err == nil {
		_, err = t.device.Time(e.kernel.Launch, min(e.series.Calls, 4))
	}
	if err == nil {
		fault, err = t.checkOutputs(e)
	}
	e.conclude("after the timed runs, ", fault, err)
}
