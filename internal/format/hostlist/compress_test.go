package hostlist

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestCompress(t *testing.T) {
	for _, list := range []string{
		"gpu[0001-1024]", "gpu[08-10,15],login", "n[9-11]", "n[3,1-2]", "n[1,02]", "n1", "a,b",
		"r1n[1-2].lab,r2n[1-2].lab", "n[1-3]-ib0", "10.0.0.[9-10]",
	} {
		if hosts, _ := Expand(list); Compress(hosts) != list {
			t.Errorf("%s: got %s", list, Compress(hosts))
		}
	}
}

func TestExpandUndoesCompress(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hosts := rapid.SliceOfN(rapid.StringMatching(`[ab]?0?[0129]{1,2}(-[01])?`), 1, 12).Draw(t, "hosts")
		if got, err := Expand(Compress(hosts)); err != nil || !slices.Equal(got, hosts) {
			t.Errorf("%s gives %v, %v", Compress(hosts), got, err)
		}
	})
}
