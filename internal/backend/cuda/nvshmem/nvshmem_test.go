package nvshmem

import (
	"slices"
	"testing"
	"unsafe"
)

func TestStructsHaveTheHeadersLayout(t *testing.T) {
	var a initAttributes
	got := []uintptr{
		unsafe.Sizeof(UniqueID{}), unsafe.Sizeof(a),
		unsafe.Offsetof(a.argsVersion), unsafe.Offsetof(a.idVersion), unsafe.Offsetof(a.rank),
	}
	want := []uintptr{128, 144, 16, 24, 40}
	if !slices.Equal(got, want) {
		t.Errorf("sizes and offsets are %v, want %v", got, want)
	}
}
