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

// A candidate is one Entry that is being checked and timed in one pass, with its results so far.
type candidate struct {
	suite.Candidate
	Entry
	// grades has the accuracy of each product's output, indexed by device.Product.
	// paths has the way in which each mxfp8 product applied its scales, such as device.Folded or device.Decoded.
	grades [3]verify.GroupedResult
	paths  []string

	// A quantising kernel has two stages: it casts its inputs to FP8, and multiplies them.
	// casts and products are the times of each stage alone.
	casts, products measure.Series
	// weightCasts is the time to cast only the weights, which training does once a step. It is empty if the kernel cannot do that alone.
	weightCasts measure.Series
	// baseline is the bf16 candidate that this one is compared with. baselineSeries has the baseline's samples from the same rounds.
	baseline       *candidate
	baselineSeries measure.Series
	// productsOverVendor is the speedup of a tuned recipe's products over the vendor's, where both ran.
	productsOverVendor *measure.Summary
}

// A gradeKey identifies an output that has been checked, by a hash of its bits. An identical output is not checked again.
type gradeKey struct {
	recipe  device.Recipe
	product device.Product
	digest  uint64
}

// addCandidate sets up an entry's kernel, and launches and checks it once. The caller must look at the candidate's status.
func (t *trial) addCandidate(entry Entry) *candidate {
	c := &candidate{Candidate: suite.NewCandidate(time.Now()), Entry: entry}
	t.candidates = append(t.candidates, c)
	mismatch, err := t.bindAndCheck(c)
	if err != nil {
		c.SetBindError(entry.Impl, err)
	} else if mismatch != "" {
		c.SetWrong(mismatch)
	}
	if c.Impl == device.Tuned && c.Status == record.Wrong {
		c.Status, c.Reason = t.wrongResult(c).Classify()
	}
	return c
}

// wrongResult returns the steps that tell faulty hardware from a bug in our kernel, after a tuned kernel gave a wrong result:
// repeating the kernel, and cross-checking with the vendor's bf16 GEMM, whatever the candidate's recipe.
func (t *trial) wrongResult(c *candidate) suite.WrongResult {
	mismatch := c.Reason
	return suite.WrongResult{
		Device: t.info,
		Reason: c.Reason,
		Bits: func() (string, error) {
			digest, err := suite.Digest(t.outputs()...)
			return mismatch + digest, err
		},
		Repeat: func() (err error) {
			// It is not bound again, since a library might then choose another algorithm, with other bits.
			mismatch, err = t.launchAndCheck(c)
			return err
		},
		CrossCheck: func() (bool, error) {
			vendor := &candidate{Entry: Entry{Recipe: device.RecipeBF16, Impl: device.Vendor}}
			defer vendor.Release()
			vendorMismatch, err := t.bindAndCheck(vendor)
			return vendorMismatch == "", err
		},
	}
}

// bindAndCheck binds the candidate's kernel, and calls launchAndCheck.
func (t *trial) bindAndCheck(c *candidate) (mismatch string, err error) {
	if c.Kernel, err = t.device.Bind(t.problem(c.Recipe), c.Impl); err != nil {
		return "", err
	}
	return t.launchAndCheck(c)
}

// launchAndCheck launches the candidate's kernel once. mismatch says what is wrong with its casts or outputs, if anything.
func (t *trial) launchAndCheck(c *candidate) (mismatch string, err error) {
	c.paths = nil
	if err := t.poison(); err != nil {
		return "", err
	}
	if err := c.Kernel.Launch(); err != nil {
		return "", err
	}
	if path := c.Kernel.Stages.Path; path != nil && c.Recipe == device.MXFP8 {
		for _, product := range t.buffers.Products() {
			taken, err := path(product)
			if err != nil {
				return "", err
			}
			c.paths = append(c.paths, taken)
		}
	}
	// Check the casts first: a wrong cast makes the product wrong too, and says more about the cause.
	if mismatch, err = t.checkCasts(c); err != nil || mismatch != "" {
		return mismatch, err
	}
	return t.checkOutputs(c)
}

// checkCasts compares a kernel's quantised operands with the reference, if it exposes them.
func (t *trial) checkCasts(c *candidate) (mismatch string, err error) {
	stages := c.Kernel.Stages
	if stages.Values == nil {
		return "", nil
	}
	if stages.Casts != nil {
		if err := stages.Casts(); err != nil {
			return "", err
		}
	}
	return t.verifier(c.Recipe).CheckCasts(stages.Values)
}

// checkOutputs checks the output of each product against the reference, and stops at the first that is wrong.
func (t *trial) checkOutputs(c *candidate) (mismatch string, err error) {
	verifier := t.verifier(c.Recipe)
	for _, product := range t.buffers.Products() {
		digest, err := verifier.Digest(product)
		if err != nil {
			return "", err
		}
		key := gradeKey{recipe: c.Recipe, product: product, digest: digest}
		grade, known := t.graded[key]
		if !known {
			if grade, err = verifier.Check(product); err != nil {
				return "", err
			}
			t.graded[key] = grade
		}
		c.grades[product] = grade
		if grade.Fault != "" {
			return grade.Fault, nil
		}
		if grade.NonFinite > 0 && t.distort == nil {
			return fmt.Sprintf("%d elements of %s are not finite, nor is their reference",
				grade.NonFinite, verify.OutputNames[product]), nil
		}
	}
	return "", nil
}

// recheck checks a candidate after the timed runs. All candidates write the same output buffers,
// so it first runs the candidate again, a few launches back to back as when it was timed.
func (t *trial) recheck(c *candidate) {
	const maxLaunches = 4
	if err := t.poison(); err != nil {
		c.SetError(err)
		return
	}
	if _, err := t.device.Time(c.Kernel.Launch, min(c.Series.Calls, maxLaunches)); err != nil {
		c.SetError(err)
		return
	}
	mismatch, err := t.checkOutputs(c)
	if err != nil {
		c.SetError(err)
	} else if mismatch != "" {
		c.SetWrong(suite.AfterTiming + mismatch)
	}
}
