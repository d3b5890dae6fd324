package cuda

import (
	"fmt"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// A checker is the device.Checker of a GPU. It verifies a burn-in's results in the GPU's memory, with the kernels of burnin.cu.
type checker struct {
	*Device
	threads int64
	// results holds a device.Mismatches for each thread of the grid, and then a 64-bit flag that is set if any thread found one.
	results *buffer
}

const mismatchesBytes = int64(unsafe.Sizeof(device.Mismatches{}))

// NewChecker returns a checker that has found nothing yet.
func (d *Device) NewChecker() (device.Checker, error) {
	c := &checker{Device: d, threads: roundUp(d.residentThreads(), blockThreads)}
	var err error
	if c.results, err = d.alloc(device.U8, c.flagOffset()+device.U64.Size()); err != nil {
		return nil, err
	}
	if err := c.reset(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// HasOwnMemory is false for an integrated GPU, which shares the host's.
func (d *Device) HasOwnMemory() bool { return !d.hasAttribute(driver.AttributeIntegrated) }

func (c *checker) Close() { c.results.Free() }

func (c *checker) flagOffset() int64 { return c.threads * mismatchesBytes }

func (c *checker) reset() error { return c.context.MemsetD8(c.results.address, 0, c.results.bytes()) }

// launchCheck queues a kernel of burnin.cu, which adds the mismatches that it finds to the results.
func (c *checker) launchCheck(kernel string, iteration int64, args ...any) error {
	flagAddress := c.results.address + uintptr(c.flagOffset())
	b := builder{Device: c.Device}
	b.launch("burnin", kernel, gridFor(c.threads), append([]any{c.results, flagAddress, iteration}, args...)...)
	return b.run()
}

// packsToCheck returns the length in 16-byte packs of buffers that must all have one size, a multiple of device.CheckAlignment.
func packsToCheck(buffers ...device.Buffer) (int64, error) {
	want := buffers[0].(*buffer).bytes()
	for _, b := range buffers {
		bytes := b.(*buffer).bytes()
		if bytes != want || bytes%device.CheckAlignment != 0 {
			return 0, fmt.Errorf("cannot inspect a buffer of %d bytes", bytes)
		}
	}
	return want / packBytes, nil
}

func (c *checker) Compare(iteration int64, got, want device.Buffer) error {
	packs, err := packsToCheck(got, want)
	if err != nil {
		return err
	}
	return c.launchCheck("burnin_compare", iteration, got, want, packs)
}

func (c *checker) Overwrite(iteration int64, memory device.Buffer, held, next device.MemoryPattern) error {
	packs, err := packsToCheck(memory)
	if err != nil {
		return err
	}
	return c.launchCheck("burnin_overwrite", iteration, memory, packs, held.Key, held.Invert, next.Key, next.Invert)
}

// Mismatches returns the mismatches that were found since its last call.
func (c *checker) Mismatches() (device.Mismatches, error) {
	var all device.Mismatches
	found := make([]uint64, 1)
	if err := c.results.Read(c.flagOffset(), device.Bytes(found)); err != nil {
		return all, err
	}
	if found[0] == 0 {
		return all, nil
	}
	perThread := make([]device.Mismatches, c.threads)
	if err := c.results.Read(0, rawBytes(perThread)); err != nil {
		return all, err
	}
	for _, mismatches := range perThread {
		all.Add(mismatches)
	}
	return all, c.reset()
}
