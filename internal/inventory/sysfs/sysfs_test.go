package sysfs

import (
	"slices"
	"testing"
)

func TestCPUList(t *testing.T) {
	for list, want := range map[string][]int{"0-2,7": {0, 1, 2, 7}, "5": {5}, "": nil, "1-x": nil, "-1": nil, "0-9999999999": nil} {
		if got := CPUList(list); !slices.Equal(got, want) {
			t.Errorf("%q: got %v", list, got)
		}
	}
}
