package suite

import (
	"crypto/sha256"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
)

// This file decides whether a tuned kernel's wrong result is the device's fault or Ridgeline's.
// The question arises only on a model of GPU that the kernel has never been tested on.

// testedModels are the cards on which our tuned kernels have run, as the driver names them.
var testedModels = []string{"NVIDIA H100 80GB HBM3", "NVIDIA H200"}

// repeats is how many more times a wrong result is computed.
const repeats = 2

// KernelsTestedOn reports whether a tuned kernel's wrong result is enough to blame the device.
func KernelsTestedOn(dev device.Info) bool {
	return device.ClassOf(dev.Kind) != device.ClassGPU || slices.Contains(testedModels, dev.Model)
}

// A WrongResult is a tuned kernel's failure on its first launch. A kernel that was right at first needs no classifying.
type WrongResult struct {
	Device device.Info
	Reason string
	// Bits returns a hash of the last result. Repeat computes the result again from the same inputs.
	Bits   func() (string, error)
	Repeat func() error
	// CrossCheck runs a simpler kernel, the baseline or the vendor's, on those inputs. It is nil where there is none.
	CrossCheck func() (right bool, err error)
}

// Classify returns the record's status and reason. On a model of card that the kernel has never run on, the same wrong bits
// each time are our error, unless the plainer kernel is wrong too.
func (w WrongResult) Classify() (record.Status, string) {
	if KernelsTestedOn(w.Device) {
		return record.Wrong, w.Reason
	}
	same, err := w.repeatsExactly()
	if err != nil {
		return record.Wrong, w.Reason + "; the device failed in a repeat: " + err.Error()
	}
	if !same {
		return record.Wrong, w.Reason + "; a repeat gave different bits"
	}
	untested := "Ridgeline's kernel has not been tested on the " + w.Device.Model + ", and gives the same wrong bits each time"
	if w.CrossCheck == nil {
		return record.Error, untested + "; there is no simpler kernel to confirm it, so the card is not blamed: " + w.Reason
	}
	right, err := w.CrossCheck()
	switch {
	case err != nil:
		return record.Error, untested + "; no simpler kernel could confirm it (" + err.Error() + "), so the card is not blamed: " + w.Reason
	case right:
		return record.Error, untested + "; a simpler kernel is right, so this is our error and not the card's: " + w.Reason
	}
	return record.Wrong, w.Reason + "; a simpler kernel is wrong too"
}

// repeatsExactly reports whether every repeat gives the same bits as the first launch.
func (w WrongResult) repeatsExactly() (bool, error) {
	first, err := w.Bits()
	if err != nil {
		return false, err
	}
	for range repeats {
		if err := w.Repeat(); err != nil {
			return false, err
		}
		again, err := w.Bits()
		if err != nil || again != first {
			return false, err
		}
	}
	return true, nil
}

// Digest is a hash of every bit of the buffers.
func Digest(buffers ...device.Buffer) (string, error) {
	const chunk = 1 << 18 // elements
	hash := sha256.New()
	for _, b := range buffers {
		size := b.DType().Size()
		data := make([]byte, min(chunk, b.Len())*size)
		for first := int64(0); first < b.Len(); first += chunk {
			part := data[:min(chunk, b.Len()-first)*size]
			if err := b.Read(first, part); err != nil {
				return "", err
			}
			hash.Write(part)
		}
	}
	return string(hash.Sum(nil)), nil
}

// RunOnce poisons a problem's output, and launches one implementation on it. It returns when the kernel has ended.
func RunOnce(d device.Device, problem device.Problem, impl device.Impl, output device.Buffer) error {
	kernel, err := d.Bind(problem, impl)
	if err != nil {
		return err
	}
	defer kernel.Close()
	return LaunchOnce(kernel, output)
}

// LaunchOnce is RunOnce for a kernel that is already bound.
func LaunchOnce(kernel *device.Kernel, output device.Buffer) error {
	if err := output.Poison(); err != nil {
		return err
	}
	if err := kernel.Launch(); err != nil {
		return err
	}
	return output.Read(0, make([]byte, output.DType().Size()))
}
