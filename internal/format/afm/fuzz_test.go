package afm

import "testing"

func FuzzPodLabel(f *testing.F) {
	f.Add(listing(inPod(`"r1"`, `0`)))
	f.Add(`{"devices": [{"vpod_accelerators": "0-2, 10"}, {"vpod_accelerators": [10, 2, 1, 0]}]}`)
	f.Fuzz(func(t *testing.T, output string) {
		if label, err := PodLabel([]byte(output)); (label == "") == (err == nil) {
			t.Errorf("got %q and %v", label, err)
		}
	})
}
