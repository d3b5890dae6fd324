package cuda

import (
	"fmt"
	"unsafe"

	"ridgeline/internal/device"
)

// An inspector's ledger is an device.Flaws for each thread of its grid, and then a word that is set if any of them is in use.
type inspector struct {
	*Device
	threads int64
	ledger  *buffer
}

const flawsBytes = int64(unsafe.Sizeof(device.Mismatches{}))

// NewChecker makes the device an device.Burner.
func (d *Device) NewChecker() (device.Checker, error) {
	threads := ceilDiv(d.residentThreads(), blockThreads) * blockThreads
	ledger, err := d.alloc(device.U8, threads*flawsBytes+8)
	if err != nil {
		return nil, err
	}
	in := &inspector{d, threads, ledger}
	if err := in.clear(); err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

// HasOwnMemory is false for an integrated GPU.
func (d *Device) HasOwnMemory() bool {
	const integrated = 18 // of CUdevice_attribute
	var shares int32
	return driver.call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&shares)), integrated, d.ordinal) != nil || shares == 0
}

func (in *inspector) Close() { in.ledger.Free() }

func (in *inspector) clear() error {
	return in.call(driver, "cuMemsetD8_v2", in.ledger.address, 0, uintptr(in.ledger.bytes()))
}

func (in *inspector) check(kernel string, iteration int64, args ...any) error {
	b := binding{Device: in.Device}
	alarm := in.ledger.address + uintptr(in.threads*flawsBytes)
	b.launch("burnin", kernel, oneEach(in.threads), append([]any{in.ledger, alarm, iteration}, args...)...)
	return b.run()
}

func inspectedPacks(buffers ...device.Buffer) (int64, error) {
	bytes := buffers[0].(*buffer).bytes()
	for _, b := range buffers {
		if own := b.(*buffer).bytes(); own != bytes || own%device.CheckAlignment != 0 {
			return 0, fmt.Errorf("cannot inspect a buffer of %d bytes", own)
		}
	}
	return bytes / packBytes, nil
}

func (in *inspector) Compare(iteration int64, got, want device.Buffer) error {
	packs, err := inspectedPacks(got, want)
	if err != nil {
		return err
	}
	return in.check("burnin_compare", iteration, got, want, packs)
}

func (in *inspector) Overwrite(iteration int64, memory device.Buffer, held, next device.MemoryPattern) error {
	packs, err := inspectedPacks(memory)
	if err != nil {
		return err
	}
	return in.check("burnin_overwrite", iteration, memory, packs, held.Key, held.Invert, next.Key, next.Invert)
}

func (in *inspector) Mismatches() (all device.Mismatches, err error) {
	alarm := []uint64{0}
	if err := in.ledger.Read(in.threads*flawsBytes, device.Bytes(alarm)); err != nil || alarm[0] == 0 {
		return all, err
	}
	each := make([]device.Mismatches, in.threads)
	if err := in.ledger.Read(0, unsafe.Slice((*byte)(unsafe.Pointer(&each[0])), in.threads*flawsBytes)); err != nil {
		return all, err
	}
	for _, own := range each {
		all.Add(own)
	}
	return all, in.clear()
}
