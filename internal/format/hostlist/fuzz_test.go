package hostlist

import (
	"slices"
	"testing"
)

func FuzzExpand(f *testing.F) {
	f.Add("gpu[08-11,7],me@a[1-2]b[0-1] fe80::1%eth0")
	f.Fuzz(func(t *testing.T, list string) {
		Compress([]string{list, list + "1", list + "2"}) // a log's hosts may be any text
		hosts, err := Expand(list)
		if err != nil || len(hosts) > 500 {
			return
		}
		if again, err := Expand(Compress(hosts)); err != nil || !slices.Equal(again, hosts) {
			t.Errorf("%q became %q: %v", hosts, again, err)
		}
	})
}
