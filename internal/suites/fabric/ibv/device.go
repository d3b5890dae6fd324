package ibv

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ErrNotListed says that libibverbs does not know the device, as when its provider is not installed.
var ErrNotListed = errors.New("libibverbs does not list it")

const amazonVendorID = 0x1d0f

// A GID is a port's 128-bit address.
type GID [16]byte

// Capabilities are what a port can do. The zero value has no limits.
type Capabilities struct {
	// SRD says that it is a port of AWS's EFA, whose transport is SRD and not RC.
	SRD             bool
	NoRead, NoWrite bool
	// MaxSend and MaxRDMA are the largest messages, in bytes.
	MaxSend, MaxRDMA int64
	// MTU is the active one, in bytes.
	MTU int64
	// DataDirect is the address of a second PCI function, through which the NIC reaches a GPU's memory, or "". ConnectX-8 has one on
	// Grace Blackwell.
	DataDirect string
}

// A Port is one port of an open device, with a protection domain.
type Port struct {
	Capabilities
	context, pd uintptr
	number      uint8
	deviceAttr  cDeviceAttr
	portAttr    cPortAttr
	efaAttr     cEFADeviceAttr
}

// Open opens a device's port. The caller must Close it.
func Open(device string, number int) (*Port, error) {
	context, err := openDevice(device)
	if err != nil {
		return nil, err
	}
	p := &Port{context: context, number: uint8(number)}
	if err = p.query(); err == nil {
		p.pd, err = libibverbs.create("ibv_alloc_pd", context)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func openDevice(name string) (context uintptr, err error) {
	var count int32
	list, err := libibverbs.create("ibv_get_device_list", uintptr(unsafe.Pointer(&count)))
	if err != nil {
		return 0, err
	}
	defer libibverbs.call("ibv_free_device_list", list)
	for _, device := range unsafe.Slice(pointerTo[uintptr](list), count) {
		if unix.ByteSliceToString(pointerTo[cDevice](device).name[:]) == name {
			return libibverbs.create("ibv_open_device", device)
		}
	}
	return 0, ErrNotListed
}

// query reads the attributes of the device and the port, and what they allow.
func (p *Port) query() error {
	if err := libibverbs.do("ibv_query_device", p.context, uintptr(unsafe.Pointer(&p.deviceAttr))); err != nil {
		return err
	}
	// The exported function fills in the older, shorter struct, which has all that we read.
	if err := libibverbs.do("ibv_query_port", p.context, uintptr(p.number), uintptr(unsafe.Pointer(&p.portAttr))); err != nil {
		return err
	}
	p.MTU = 128 << p.portAttr.activeMTU
	p.MaxSend = int64(p.portAttr.maxMsgSz)
	p.MaxRDMA = p.MaxSend
	if p.deviceAttr.vendorID == amazonVendorID {
		return p.queryEFA()
	}
	p.DataDirect = p.dataDirectAddress()
	return nil
}

func (p *Port) queryEFA() error {
	err := libefa.do("efadv_query_device", p.context, uintptr(unsafe.Pointer(&p.efaAttr)), unsafe.Sizeof(p.efaAttr))
	p.SRD = true
	p.NoRead = p.efaAttr.deviceCaps&efaCapRead == 0
	p.NoWrite = p.efaAttr.deviceCaps&efaCapWrite == 0
	p.MaxRDMA = int64(p.efaAttr.maxRDMASize)
	return err
}

// dataDirectAddress returns "" for a card that has no such function, or a libmlx5 that does not know of them.
func (p *Port) dataDirectAddress() string {
	isMlx5, _, _ := libmlx5.call("mlx5dv_is_supported", pointerTo[cContext](p.context).device)
	if uint8(isMlx5) == 0 {
		return ""
	}
	var path [4096]byte
	if libmlx5.do("mlx5dv_get_data_direct_sysfs_path", p.context, uintptr(unsafe.Pointer(&path)), uintptr(len(path))) != nil {
		return ""
	}
	return filepath.Base(unix.ByteSliceToString(path[:]))
}

// Close closes the port. Its regions, queue pairs and completion queues must have been closed.
func (p *Port) Close() {
	destroy("ibv_dealloc_pd", p.pd)
	destroy("ibv_close_device", p.context)
}

// An Address is what a peer must know of a port to reach it.
type Address struct {
	LID uint16
	GID GID
	// Global says that packets need the GID, and not the LID alone.
	Global bool
	// MTU is an ibv_mtu, and Reads is how many reads a QP can serve at once.
	MTU   uint32
	Reads uint8
}

// Address returns the port's address, with the GID at that index. A negative index means that the LID is enough. The address then has
// the first GID, in case the port or its peer requires one.
func (p *Port) Address(gidIndex int) (Address, error) {
	a := Address{
		LID:    p.portAttr.lid,
		Global: gidIndex >= 0 || p.SRD || p.portAttr.linkLayer == linkLayerEthernet || p.portAttr.flags&portNeedsGRH != 0,
		MTU:    p.portAttr.activeMTU,
		Reads:  uint8(min(p.deviceAttr.maxQPRdAtom, math.MaxUint8)),
	}
	err := libibverbs.do("ibv_query_gid", p.context, uintptr(p.number), uintptr(max(gidIndex, 0)), uintptr(unsafe.Pointer(&a.GID)))
	return a, err
}

// A Region is registered memory.
type Region struct {
	handle              uintptr
	LocalKey, RemoteKey uint32
}

// access allows all that the port can do. EFA refuses a region that allows more.
func (p *Port) access() uint32 {
	access := uint32(accessLocalWrite)
	if !p.NoWrite {
		access |= accessRemoteWrite
	}
	if !p.NoRead {
		access |= accessRemoteRead
	}
	return access
}

// Register registers host memory, or a GPU's where a peer-memory module is loaded. It must not be Go's memory.
func (p *Port) Register(address uintptr, bytes int) (Region, error) {
	access := uintptr(p.access() | accessRelaxedOrdering)
	return regionOf(libibverbs.create("ibv_reg_mr_iova2", p.pd, address, uintptr(bytes), address, access))
}

// RegisterDMABuf registers the first bytes of a dmabuf, to be addressed from that address. With dataDirect, the NIC reaches it through
// its DataDirect function.
func (p *Port) RegisterDMABuf(fd int, address uintptr, bytes int, dataDirect bool) (Region, error) {
	const offset = 0
	access := uintptr(p.access() | accessRelaxedOrdering)
	if dataDirect {
		return regionOf(libmlx5.create("mlx5dv_reg_dmabuf_mr", p.pd, offset, uintptr(bytes), address, uintptr(fd), access, mlx5AccessDataDirect))
	}
	return regionOf(libibverbs.create("ibv_reg_dmabuf_mr", p.pd, offset, uintptr(bytes), address, uintptr(fd), access))
}

func regionOf(handle uintptr, err error) (Region, error) {
	if err != nil {
		return Region{}, err
	}
	mr := pointerTo[cMR](handle)
	return Region{handle: handle, LocalKey: mr.lkey, RemoteKey: mr.rkey}, nil
}

// Close undoes the registration. It does nothing to the zero value.
func (r Region) Close() { destroy("ibv_dereg_mr", r.handle) }

// String gives libibverbs' words for the status, and its number.
func (s Status) String() string {
	text, _, _ := libibverbs.call("ibv_wc_status_str", uintptr(s))
	return fmt.Sprintf("%s (status %d)", unix.BytePtrToString(pointerTo[byte](text)), uint32(s))
}
