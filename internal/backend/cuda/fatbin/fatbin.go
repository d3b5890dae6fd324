// Package fatbin embeds the compiled kernels, one fatbin for each source file in ../kernels.
package fatbin

import (
	"embed"
	"unsafe"
)

//go:generate go run ./compile

//go:embed *.fatbin
var images embed.FS

// Image returns the fatbin of kernels/<name>.cu, in memory that is aligned to 8 bytes as the driver needs.
func Image(name string) ([]byte, error) {
	data, err := images.ReadFile(name + ".fatbin")
	if err != nil {
		return nil, err
	}
	backing := make([]uint64, len(data)/8+1)
	aligned := unsafe.Slice((*byte)(unsafe.Pointer(&backing[0])), len(data))
	copy(aligned, data)
	return aligned, nil
}
