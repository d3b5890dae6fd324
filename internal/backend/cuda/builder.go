package cuda

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

const (
	warpSize = 32
	// blockThreads is the block size of every kernel that does not say otherwise.
	blockThreads = 256
	// packBytes is the size of a pack, which is the widest load or store of one thread.
	packBytes = 16
)

// A builder collects the launches of a device.Kernel, and the resources that they need.
// After its first error it adds no more launches, so callers check for an error only once, at run or finish.
type builder struct {
	*Device
	// stream is where the kernels are launched. The zero value is the default stream.
	stream driver.Stream
	// steps are called in order by run. Each queues some work on the GPU.
	steps []func() error
	// releases are called in reverse order by release. Each frees a resource.
	releases []func()
	err      error
}

// A grid is a launch's geometry: its blocks, the threads in each, and dynamic shared memory. A Y dimension of 0 means 1.
type grid struct {
	blocks, blocksY   int64
	threads, threadsY int64
	sharedBytes       int64
	// clusterBlocks, if set, makes the launch a driver.ClusterLaunch.
	clusterBlocks int64
}

func (g grid) config() driver.LaunchConfig {
	return driver.LaunchConfig{
		GridX:       g.blocks,
		GridY:       max(g.blocksY, 1),
		BlockX:      g.threads,
		BlockY:      max(g.threadsY, 1),
		SharedBytes: g.sharedBytes,
	}
}

// singleThread is the grid of a kernel that runs on one thread.
var singleThread = grid{blocks: 1, threads: 1}

// gridFor returns enough blocks of blockThreads to hold the given number of threads.
func gridFor(threads int64) grid {
	return grid{blocks: ceilDiv(threads, blockThreads), threads: blockThreads}
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

func roundUp(n, multiple int64) int64 { return ceilDiv(n, multiple) * multiple }

// flag converts a bool to the 0 or 1 that a kernel takes.
func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

// check records err as the builder's error, unless it already has one.
func (b *builder) check(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *builder) addStep(step func() error) { b.steps = append(b.steps, step) }

func (b *builder) onRelease(free func()) { b.releases = append(b.releases, free) }

// part returns a child builder with its own list of steps. Its resources are released with b's, and it starts with b's error.
func (b *builder) part() *builder {
	part := &builder{Device: b.Device, err: b.err}
	b.onRelease(part.release)
	return part
}

// own takes the result of an allocation, and has release free the buffer. If the allocation failed, it returns an empty buffer.
func (b *builder) own(allocated *buffer, err error) *buffer {
	if err != nil {
		b.check(err)
		return &buffer{}
	}
	b.onRelease(allocated.Free)
	return allocated
}

// scratch allocates device memory that lasts until release.
func (b *builder) scratch(dtype device.DType, n int64) *buffer { return b.own(b.alloc(dtype, n)) }

// scratchFrom allocates device memory that lasts until release, and copies values into it.
func (b *builder) scratchFrom(values []int32) *buffer { return b.own(b.upload(values)) }

// launch adds a step that queues the kernel of that name, from kernels/<file>.cu. kernelParam lists the types that args may have.
func (b *builder) launch(file, name string, g grid, args ...any) {
	function, err := b.function(file, name)
	b.check(err)
	if b.err != nil {
		return
	}
	config := g.config()
	if config.GridX > math.MaxInt32 || config.GridY > math.MaxUint16 {
		b.check(fmt.Errorf("%s would need %d × %d blocks, more than one launch can have", name, config.GridX, config.GridY))
		return
	}
	if g.sharedBytes > 0 {
		b.check(b.context.FuncSetAttribute(function, driver.FuncAttributeMaxDynamicSharedSizeBytes, g.sharedBytes))
	}
	params := make([]unsafe.Pointer, len(args))
	for i, arg := range args {
		params[i] = kernelParam(arg)
	}
	if g.clusterBlocks > 0 {
		launch := driver.ClusterLaunch{LaunchConfig: config, ClusterBlocks: g.clusterBlocks}
		b.addStep(func() error { return b.context.LaunchKernelEx(function, launch, b.stream, params) })
		return
	}
	// b.stream is read when the step runs, since the timer's gate kernel is launched on different streams at different times.
	b.addStep(func() error { return b.context.LaunchKernel(function, config, b.stream, params) })
}

// kernelParam returns a pointer to an argument's value. Every integer is 64 bits wide, and a kernel that declares 32 reads the low half.
func kernelParam(arg any) unsafe.Pointer {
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
	case *driver.TensorMap:
		return unsafe.Pointer(v)
	}
	panic(fmt.Sprintf("a kernel cannot take a %T", arg))
}

// run queues the steps, or returns the builder's error.
func (b *builder) run() error {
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

func (b *builder) release() {
	for _, free := range slices.Backward(b.releases) {
		free()
	}
	b.releases = nil
}

// finish returns k with the builder's steps and resources. After an error it frees them.
func (b *builder) finish(k device.Kernel) (*device.Kernel, error) {
	if b.err != nil {
		b.release()
		return nil, b.err
	}
	k.Launch = b.run
	k.Release = b.release
	return &k, nil
}
