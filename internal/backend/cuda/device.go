package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"ridgeline/internal/device"
)

// A Device is one GPU. All work goes to its default stream, in order.
type Device struct {
	card
	ordinal uintptr
	context uintptr
	modules map[string]uintptr
	// handles are the math libraries' own, made on first use.
	handles map[*library]uintptr
	signals *signals
	// quantiles is device.Quantiles, and sweep what Flush reads.
	quantiles, sweep *buffer
	sensor           *sensor
	cleanups         []func()
}

// Open returns GPU number index, as CUDA_VISIBLE_DEVICES counts them.
func Open(index int) (*Device, error) {
	count, err := Count()
	if err != nil {
		return nil, err
	}
	if index >= count {
		return nil, &device.UnavailableError{What: fmt.Sprintf("there is no cuda:%d: the last GPU is cuda:%d", index, count-1)}
	}
	d := &Device{modules: map[string]uintptr{}, handles: map[*library]uintptr{}}
	if err := d.open(index); err != nil {
		d.Close()
		return nil, fmt.Errorf("cuda:%d: %w", index, err)
	}
	return d, nil
}

// OpenNamed is Open for any name that device.IsGPUName accepts. The device goes by that name.
func OpenNamed(name string) (*Device, error) {
	if index, byIndex := device.GPUIndex(name); byIndex {
		return Open(index)
	}
	gpus, err := ListDevices()
	if err != nil {
		return nil, err
	}
	index := device.FindGPU(gpus, name)
	if index < 0 {
		return nil, fmt.Errorf("the driver shows no GPU called %q", name)
	}
	d, err := Open(index)
	if err != nil {
		return nil, fmt.Errorf("%s, which its task calls %w", name, err)
	}
	d.name = name
	return d, nil
}

func (d *Device) open(index int) (err error) {
	if err := driver.call("cuDeviceGet", uintptr(unsafe.Pointer(&d.ordinal)), uintptr(index)); err != nil {
		return err
	}
	if d.card, err = readCard(index, d.ordinal); err != nil {
		return err
	}
	// The primary context, because it is the one that the math libraries use.
	if err := driver.call("cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&d.context)), d.ordinal); err != nil {
		return err
	}
	d.onClose(func() { _ = driver.call("cuDevicePrimaryCtxRelease_v2", d.ordinal) })
	if d.signals, err = d.mapSignals(); err != nil {
		return err
	}
	if d.quantiles, err = d.upload(device.Quantiles[:]); err != nil {
		return err
	}
	d.onClose(d.quantiles.Free)
	d.onClose(d.dropSweep)
	d.sensor = openSensor(d.pciAddress)
	d.onClose(d.sensor.close)
	d.clockKHz = max(d.clockKHz, 1000*d.sensor.boostClockMHz())
	return nil
}

func (d *Device) onClose(cleanup func()) { d.cleanups = append(d.cleanups, cleanup) }

// Close frees everything but the buffers and kernels that the caller holds.
func (d *Device) Close() {
	for i := len(d.cleanups) - 1; i >= 0; i-- {
		d.cleanups[i]()
	}
	d.cleanups = nil
}

// call makes a library call in the device's context. A context belongs to an OS thread and a goroutine does not,
// so each call binds it anew, which costs far less than the call itself.
//
//go:uintptrescapes
func (d *Device) call(l *library, function string, args ...uintptr) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := driver.call("cuCtxSetCurrent", d.context); err != nil {
		return err
	}
	err := l.call(function, args...)
	if err != nil && d.signals != nil && d.signals.words.stalled.Load() != 0 {
		return errors.Join(errors.New("a kernel gave up after waiting 10 s at a barrier"), err)
	}
	return err
}

// handle returns the device's handle for a math library.
func (d *Device) handle(l *library, create, destroy string) (uintptr, error) {
	handle, made := d.handles[l]
	if made {
		return handle, nil
	}
	if err := d.call(l, create, uintptr(unsafe.Pointer(&handle))); err != nil {
		return 0, err
	}
	d.handles[l] = handle
	d.onClose(func() { _ = d.call(l, destroy, handle) })
	return handle, nil
}

// Info describes the GPU.
func (d *Device) Info() device.Info {
	info := d.card.info()
	var free, total int64
	// On failure nothing is free, and the first case that needs memory says so.
	_ = d.call(driver, "cuMemGetInfo_v2", uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	info.FreeBytes, info.MemoryBytes = free, total
	d.sensor.describe(&info)
	return info
}
