package driver

import (
	"unsafe"

	"ridgeline/internal/backend/cuda/dynlib"
)

// A Module is a CUmodule: a fatbin that has been loaded.
type Module uintptr

// A Function is a CUfunction: a kernel of a module.
type Function uintptr

// ModuleLoadData loads a fatbin. A driver that loads lazily may read the image at any time,
// so the caller must keep it alive until ModuleUnload.
func (c *Context) ModuleLoadData(image []byte) (module Module, err error) {
	err = c.Call(library, "cuModuleLoadData", uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(&image[0])))
	return module, err
}

// ModuleUnload undoes ModuleLoadData.
func (c *Context) ModuleUnload(module Module) error {
	return c.Call(library, "cuModuleUnload", uintptr(module))
}

// ModuleGetFunction finds a kernel by its name.
func (c *Context) ModuleGetFunction(module Module, name string) (function Function, err error) {
	err = c.Call(library, "cuModuleGetFunction",
		uintptr(unsafe.Pointer(&function)), uintptr(module), uintptr(unsafe.Pointer(dynlib.CString(name))))
	return function, err
}

// A FuncAttribute is a CUfunction_attribute.
type FuncAttribute int32

const (
	FuncAttributeMaxDynamicSharedSizeBytes FuncAttribute = 8
	// FuncAttributePreferredSharedMemoryCarveout is a percentage of the most shared memory that an SM can have.
	FuncAttributePreferredSharedMemoryCarveout FuncAttribute = 9
)

// FuncSetAttribute sets an attribute for all later launches of a kernel.
func (c *Context) FuncSetAttribute(function Function, attribute FuncAttribute, value int64) error {
	return c.Call(library, "cuFuncSetAttribute", uintptr(function), uintptr(attribute), uintptr(value))
}

// A LaunchConfig is the geometry of a launch in up to two dimensions.
type LaunchConfig struct {
	GridX, GridY   int64
	BlockX, BlockY int64
	// SharedBytes is each block's dynamic shared memory.
	SharedBytes int64
}

// LaunchKernel queues a kernel. params points to each of its arguments, which the driver copies during the call.
func (c *Context) LaunchKernel(function Function, config LaunchConfig, stream Stream, params []unsafe.Pointer) error {
	const gridZ, blockZ, noExtra = 1, 1, 0
	return c.Call(library, "cuLaunchKernel", uintptr(function),
		uintptr(config.GridX), uintptr(config.GridY), gridZ,
		uintptr(config.BlockX), uintptr(config.BlockY), blockZ,
		uintptr(config.SharedBytes), uintptr(stream), uintptr(unsafe.Pointer(&params[0])), noExtra)
}
