package simd

import (
	"unsafe"

	"ridgeline/internal/device"
)

var genericStreamKernels = []StreamKernel{
	{Traffic: device.Read, Streams: 4, Run: genericRead},
	{Traffic: device.Write, Streams: 1, Run: genericWrite},
	{Traffic: device.Copy, Streams: 1, Run: genericCopy},
}

// asUint64 views words in pairs, which doubles the width of Go's loads and stores.
func asUint64(words []uint32) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(words))), len(words)/2)
}

func genericRead(_, src []uint32, _ uint32, passes int) uint32 {
	all := asUint64(src)
	n := len(all) / 4
	first, second, third, fourth := all[:n], all[n:][:n], all[2*n:][:n], all[3*n:][:n]
	// Carries corrupt the high half of a sum of pairs, so the high words have a sum of their own.
	var low, high uint64
	for range passes {
		for i, a := range first {
			b, c, d := second[i], third[i], fourth[i]
			low += (a + b) + (c + d)
			high += (a>>32 + b>>32) + (c>>32 + d>>32)
		}
	}
	return uint32(low + high)
}

func genericWrite(dst, _ []uint32, word uint32, passes int) uint32 {
	pair := uint64(word)<<32 | uint64(word)
	for range passes {
		for rest := asUint64(dst); len(rest) >= 8; rest = rest[8:] {
			rest[0], rest[1], rest[2], rest[3] = pair, pair, pair, pair
			rest[4], rest[5], rest[6], rest[7] = pair, pair, pair, pair
		}
	}
	return 0
}

func genericCopy(dst, src []uint32, _ uint32, passes int) uint32 {
	for range passes {
		copy(dst, src)
	}
	return 0
}
