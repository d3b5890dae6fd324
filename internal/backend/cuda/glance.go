package cuda

import (
	"encoding/hex"
	"unsafe"

	"ridgeline/internal/op"
)

// Glance describes every GPU without making a context on any, so it is quick, and leaves FreeBytes unknown.
// A card that is too old to use has a warning that says so.
func Glance() (gpus []op.Info, err error) {
	count, err := Count()
	for index := 0; index < count && err == nil; index++ {
		var info op.Info
		info, err = glanceAt(index)
		gpus = append(gpus, info)
	}
	if err != nil {
		return nil, err
	}
	return gpus, nil
}

func glanceAt(index int) (op.Info, error) {
	var ordinal uintptr
	if err := driver.call("cuDeviceGet", uintptr(unsafe.Pointer(&ordinal)), uintptr(index)); err != nil {
		return op.Info{}, err
	}
	c, err := readCard(index, ordinal)
	info := c.info()
	if c.capability > 0 && c.capability < oldestCapability {
		info.Warnings = []string{err.Error()}
	} else if err != nil {
		return info, err
	}
	var uuid [16]byte
	if err := driver.call("cuDeviceGetUuid_v2", uintptr(unsafe.Pointer(&uuid)), ordinal); err != nil {
		return info, err
	}
	info.Facts["uuid"] = hex.EncodeToString(uuid[:])
	count, _ := Count() // Glance has been here
	for other := range count {
		var peer uintptr
		if other != index && driver.call("cuDeviceGet", uintptr(unsafe.Pointer(&peer)), uintptr(other)) == nil && !peerAtomics(ordinal, peer) {
			info.Facts[op.FactPeerAtomics] = "no"
		}
	}
	err = driver.call("cuDeviceTotalMem_v2", uintptr(unsafe.Pointer(&info.MemoryBytes)), ordinal)
	return info, err
}
