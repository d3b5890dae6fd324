package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"ridgeline/internal/backend/cuda/cublas"
	"ridgeline/internal/backend/cuda/cusparse"
	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/backend/cuda/fatbin"
	"ridgeline/internal/backend/cuda/nvml"
	"ridgeline/internal/device"
)

// A Device is one GPU. All work goes to its default stream, in order.
type Device struct {
	properties
	handle  driver.Device
	context *driver.Context
	// modules are the fatbins that have been loaded, by the name of their source file.
	modules map[string]driver.Module
	// cublas and cusparse are made on first use.
	cublas   *cublas.Handle
	cusparse *cusparse.Handle
	timer    *gatedTimer
	// quantiles is the GPU's copy of device.Quantiles, the table from which normal random inputs are generated.
	quantiles *buffer
	// flushBuffer is what Flush reads, or nil until it is next needed.
	flushBuffer *buffer
	sensor      *sensor
	cleanups    []func()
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
	d := &Device{modules: map[string]driver.Module{}}
	if err := d.open(index); err != nil {
		d.Close()
		return nil, fmt.Errorf("cuda:%d: %w", index, err)
	}
	return d, nil
}

// OpenNamed opens a GPU by any name that device.IsGPUName accepts, such as an index or a UUID. Its Info has that name.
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
	if d.handle, err = driver.DeviceByIndex(index); err != nil {
		return err
	}
	if d.properties, err = readProperties(index, d.handle); err != nil {
		return err
	}
	if d.context, err = d.handle.RetainPrimaryContext(); err != nil {
		return err
	}
	d.context.WrapError = d.explainStall
	d.onClose(func() { _ = d.context.Release() })
	if d.timer, err = d.newGatedTimer(); err != nil {
		return err
	}
	if d.quantiles, err = d.upload(device.Quantiles[:]); err != nil {
		return err
	}
	d.onClose(d.quantiles.Free)
	d.onClose(d.freeFlushBuffer)
	d.sensor = openSensor(nvml.System, d.pciAddress)
	d.onClose(d.sensor.close)
	d.clockKHz = max(d.clockKHz, 1000*d.sensor.boostClockMHz())
	return nil
}

// explainStall adds the cause to a failed call's error, if a kernel's watchdog has fired.
func (d *Device) explainStall(err error) error {
	if d.timer != nil && d.timer.flags.stalled.Load() != 0 {
		return errors.Join(errors.New("a kernel gave up after waiting 10 s at a barrier"), err)
	}
	return err
}

func (d *Device) onClose(cleanup func()) { d.cleanups = append(d.cleanups, cleanup) }

// Close frees everything but the buffers and kernels that the caller holds.
func (d *Device) Close() {
	for _, cleanup := range slices.Backward(d.cleanups) {
		cleanup()
	}
	d.cleanups = nil
}

// Info describes the GPU.
func (d *Device) Info() device.Info {
	info := d.properties.info()
	// If the query fails, FreeBytes is 0, and the first case that needs memory reports the error.
	info.FreeBytes, info.MemoryBytes, _ = d.context.MemGetInfo()
	d.sensor.describe(&info)
	return info
}

// hasAttribute reports whether a yes-or-no attribute is known to be set.
func (d *Device) hasAttribute(attribute driver.Attribute) bool {
	value, err := d.handle.Attribute(attribute)
	return err == nil && value != 0
}

// function returns the kernel of that name from kernels/<file>.cu, whose fatbin it loads on first use.
func (d *Device) function(file, name string) (driver.Function, error) {
	module, loaded := d.modules[file]
	if !loaded {
		image, err := fatbin.Image(file)
		if err != nil {
			return 0, err
		}
		module, err = d.context.ModuleLoadData(image)
		if err != nil {
			return 0, fmt.Errorf("the driver (CUDA %s) cannot load the kernels for sm_%d, and may be too old for this card: %w",
				d.cudaVersion, d.capability, err)
		}
		d.modules[file] = module
		d.onClose(func() {
			_ = d.context.ModuleUnload(module)
			runtime.KeepAlive(image)
		})
	}
	return d.context.ModuleGetFunction(module, name)
}

// newStream returns a non-blocking stream that lasts until Close.
func (d *Device) newStream() (driver.Stream, error) {
	stream, err := d.context.StreamCreate(driver.StreamNonBlocking)
	if err == nil {
		d.onClose(func() { _ = d.context.StreamDestroy(stream) })
	}
	return stream, err
}

// newEvent returns an event that lasts until Close.
func (d *Device) newEvent(flags driver.EventFlags) (driver.Event, error) {
	event, err := d.context.EventCreate(flags)
	if err == nil {
		d.onClose(func() { _ = d.context.EventDestroy(event) })
	}
	return event, err
}
