package amdsmi

import (
	"fmt"
	"strings"
	"testing"
)

const list = `[
    {
        "gpu": 0,
        "bdf": "0000:0C:00.0",
        "uuid": "c4ff74a1-0000-1000-80ee-000000000000",
        "kfd_id": 45412,
        "node_id": 2,
        "partition_id": 0
    },
    {"gpu": 1, "bdf": "0000:22:00.0", "uuid": "N/A", "kfd_id": "N/A"}
]
`

func TestDevices(t *testing.T) {
	const both = "0000:0c:00.0 0000:22:00.0"
	for output, want := range map[string]string{
		list:                        both,
		`{"gpu_data":` + list + `}`: both,
		"WARNING: User is missing the following required groups: render.\n[WARNING] {x}\n" + list + "DeprecationWarning: y\n": both,
		`{"gpu": 0, "bdf": "0002:00:00.0"}`:                                  "0002:00:00.0",
		`[{"bdf": "0000:0c:00.0"}, {"bdf": "0000:0c:00.0"}, {"bdf": "N/A"}]`: "0000:0c:00.0",
		`[]`: "",
	} {
		if got, err := Devices([]byte(output)); strings.Join(got, " ") != want || err != nil {
			t.Errorf("got %v and %v from %s", got, err, output)
		}
	}
}

func TestRefusals(t *testing.T) {
	for output, want := range map[string]string{
		"\n": "printed nothing",
		"ERROR:root:Driver not initialized (amdgpu not found in modules)": "amdgpu not found in modules",
		`{"error": "Command not supported", "code": -7}`:                  "Command not supported",
		list[:len(list)-4]: "no list of GPUs",
		`[{"bdf": "N/A"}]`: "no PCI address",
	} {
		if _, err := Devices([]byte(output)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v from %s", err, output)
		}
	}
}
