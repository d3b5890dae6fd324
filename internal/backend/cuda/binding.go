package cuda

import (
	"fmt"
	"math"
	"runtime"
	"unsafe"

	"ridgeline/internal/backend/cuda/fatbin"
	"ridgeline/internal/device"
)

const (
	warp = 32
	// blockThreads is the block size of every kernel that does not say otherwise.
	blockThreads = 256
	// packBytes is the widest access of one thread.
	packBytes = 16
)

// A binding gathers the steps of a Kernel. After its first error it does nothing, so callers check once.
type binding struct {
	*Device
	// stream takes the launches. 0 is the default one.
	stream   uintptr
	steps    []func() error
	releases []func()
	err      error
}

// A grid is a launch's shape. 0 in y means 1.
type grid struct {
	blocks, blocksY   int64
	threads, threadsY int64
	sharedBytes       int64
}

func oneEach(threads int64) grid {
	return grid{blocks: ceilDiv(threads, blockThreads), threads: blockThreads}
}

func (b *binding) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *binding) keep(scratch *buffer, err error) *buffer {
	if b.fail(err); err != nil {
		return &buffer{}
	}
	b.releases = append(b.releases, scratch.Free)
	return scratch
}

// scratch lasts until the kernel is released.
func (b *binding) scratch(dtype device.DType, n int64) *buffer { return b.keep(b.alloc(dtype, n)) }

// table is scratch that holds a plan.
func (b *binding) table(words []int32) *buffer { return b.keep(b.upload(words)) }

// launch adds a step that starts the kernel of that name, from kernels/<file>.cu.
func (b *binding) launch(file, name string, g grid, args ...any) {
	function, err := b.function(file, name)
	if b.fail(err); b.err != nil {
		return
	}
	if g.blocks > math.MaxInt32 || g.blocksY > math.MaxUint16 {
		b.fail(fmt.Errorf("%s would need %d × %d blocks, more than one launch can have", name, g.blocks, max(g.blocksY, 1)))
		return
	}
	if g.sharedBytes > 0 {
		const maxDynamicShared = 8 // of CUfunction_attribute
		b.fail(b.call(driver, "cuFuncSetAttribute", function, maxDynamicShared, uintptr(g.sharedBytes)))
	}
	pointers := make([]unsafe.Pointer, len(args))
	for i, arg := range args {
		pointers[i] = pointTo(arg)
	}
	b.steps = append(b.steps, func() error {
		// The driver follows the pointers during the call, and copies what they point to.
		defer runtime.KeepAlive(pointers)
		return b.call(driver, "cuLaunchKernel", function, uintptr(g.blocks), uintptr(max(g.blocksY, 1)), 1,
			uintptr(g.threads), uintptr(max(g.threadsY, 1)), 1, uintptr(g.sharedBytes), b.stream, uintptr(unsafe.Pointer(&pointers[0])), 0)
	})
}

// pointTo widens every integer to 64 bits. A kernel that declares 32 reads the low half.
func pointTo(arg any) unsafe.Pointer {
	switch v := arg.(type) {
	case operand:
		return unsafe.Pointer(new(v.deviceAddress()))
	case uintptr:
		return unsafe.Pointer(&v)
	case int:
		return unsafe.Pointer(&v)
	case int64:
		return unsafe.Pointer(&v)
	case uint64:
		return unsafe.Pointer(&v)
	case float64:
		return unsafe.Pointer(&v)
	case unsafe.Pointer:
		return v // to a struct that the kernel takes by value
	case *uint64:
		return unsafe.Pointer(v) // read anew at each launch
	case *tensorMap:
		return unsafe.Pointer(v)
	}
	panic(fmt.Sprintf("a kernel cannot take a %T", arg))
}

func (b *binding) run() error {
	if b.err != nil {
		return b.err
	}
	for _, step := range b.steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (b *binding) release() {
	for i := len(b.releases) - 1; i >= 0; i-- {
		b.releases[i]()
	}
	b.releases = nil
}

// finish gives a kernel the steps, or undoes them.
func (b *binding) finish(k device.Kernel) (*device.Kernel, error) {
	if b.err != nil {
		b.release()
		return nil, b.err
	}
	k.Launch, k.Release = b.run, b.release
	return &k, nil
}

func (d *Device) function(file, name string) (function uintptr, err error) {
	module, loaded := d.modules[file]
	if !loaded {
		image, err := fatbin.Image(file)
		if err != nil {
			return 0, err
		}
		if err := d.call(driver, "cuModuleLoadData", uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(&image[0]))); err != nil {
			return 0, fmt.Errorf("the driver (CUDA %s) cannot load the kernels for sm_%d, and may be too old for this card: %w",
				d.card.driver, d.capability, err)
		}
		d.modules[file] = module
		// A driver that loads lazily may read the image at any time until the module goes.
		d.onClose(func() { _ = d.call(driver, "cuModuleUnload", module); runtime.KeepAlive(image) })
	}
	err = d.call(driver, "cuModuleGetFunction", uintptr(unsafe.Pointer(&function)), module, uintptr(unsafe.Pointer(cString(name))))
	return function, err
}
