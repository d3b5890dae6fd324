package verbs

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"ridgeline/internal/device"
	"ridgeline/internal/suites/fabric/ibv"
)

// A memory holds the buffers of one port, in the host or in a GPU.
type memory interface {
	Address() uintptr
	WriteAt(from []byte, offset int) error
	Zero(offset, bytes int) error
	// view returns what the memory holds there. It is valid until the next call.
	view(offset, bytes int) ([]byte, error)
	register(port *ibv.Port) (ibv.Region, *Fault)
	Close()
}

// allocate returns the memory that the config asks for.
func allocate(c Config, onGPU device.RDMAAllocator) (memory, *Fault) {
	if c.GPU != "" {
		allocation, err := onGPU(c.GPU, c.bytes())
		if err != nil {
			return nil, gpuFault(err)
		}
		return &gpuMemory{RDMAMemory: allocation, config: c}, nil
	}
	mapped, err := unix.Mmap(-1, 0, c.bytes(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, newFault(Setup, "Give a smaller --size, or give the job more memory.", "it could not allocate %d bytes: %v", c.bytes(), err)
	}
	askForHugePages(mapped)
	return hostMemory(mapped), nil
}

// hostMemory is outside Go's heap.
type hostMemory []byte

func (m hostMemory) Address() uintptr { return uintptr(unsafe.Pointer(&m[0])) }

func (m hostMemory) WriteAt(from []byte, offset int) error {
	copy(m[offset:], from)
	return nil
}

func (m hostMemory) Zero(offset, bytes int) error {
	clear(m[offset : offset+bytes])
	return nil
}

func (m hostMemory) view(offset, bytes int) ([]byte, error) { return m[offset : offset+bytes], nil }

func (m hostMemory) register(port *ibv.Port) (ibv.Region, *Fault) {
	region, err := port.Register(m.Address(), len(m))
	if err != nil {
		return region, resourceFault("register its buffers", err)
	}
	return region, nil
}

func (m hostMemory) Close() { _ = unix.Munmap(m) }

// gpuMemory is read through a copy in host memory.
type gpuMemory struct {
	device.RDMAMemory
	config Config
	copied []byte
}

func (m *gpuMemory) view(offset, bytes int) ([]byte, error) {
	m.copied = slices.Grow(m.copied[:0], bytes)[:bytes]
	return m.copied, m.ReadAt(m.copied, offset)
}

func (m *gpuMemory) register(port *ibv.Port) (region ibv.Region, _ *Fault) {
	var err error
	if m.config.DMABuf {
		region, err = m.registerDMABuf(port)
	} else {
		region, err = port.Register(m.Address(), m.config.bytes())
	}
	if err != nil {
		const remedy = "Load nvidia_peermem, or for dmabuf use NVIDIA's open kernel modules, Linux 5.12 and rdma-core 34 or later."
		return region, newFault(Setup, remedy, "it could not register the GPU's memory: %v", err)
	}
	return region, nil
}

func (m *gpuMemory) registerDMABuf(port *ibv.Port) (ibv.Region, error) {
	fd, err := m.DMABuf(m.config.DataDirect)
	if err != nil {
		return ibv.Region{}, err
	}
	defer unix.Close(fd)
	return port.RegisterDMABuf(fd, m.Address(), m.config.bytes(), m.config.DataDirect)
}
