package worker

import (
	"fmt"
	"strings"
	"testing"

	"ridgeline/internal/device"
)

// tasksOf reads "1b,3d 4c" as a task with two GPUs and a task with one. "1b/2" is a MIG instance, and "-" a task without a GPU.
func tasksOf(layout string) (tasks [][]device.Info) {
	for task := range strings.FieldsSeq(layout) {
		var gpus []device.Info
		for uuid := range strings.SplitSeq(task, ",") {
			address, _, _ := strings.Cut(uuid, "/")
			if uuid != "-" {
				facts := map[string]string{device.FactPCI: address, device.FactUUID: uuid}
				gpus = append(gpus, device.Info{Name: device.GPUName(len(gpus)), Facts: facts})
			}
		}
		tasks = append(tasks, gpus)
	}
	return tasks
}

func TestEachGPUHasOneNameAndATaskThatSeesIt(t *testing.T) {
	for _, c := range []struct{ layout, device, want string }{
		{"1b,3d", "cuda", "cuda:0@0 cuda:1@0"},
		{"1b,3d 1b,3d", "cuda", "cuda:0@0 cuda:1@0"},
		{"1b 3d 4c", "cuda", "cuda:1b@0 cuda:3d@1 cuda:4c@2"},
		{"1b 1b 3d 3d", "cuda", "cuda:1b@0 cuda:3d@2"},
		{"1b,3d 4c,5e", "cuda", "cuda:1b@0 cuda:3d@0 cuda:4c@1 cuda:5e@1"},
		{"3d 1b,3d", "cuda", "cuda:3d@1 cuda:1b@1"},
		{"- 3d", "cuda", "cuda:0@1"},
		{"1b/1 1b/2 3d", "cuda", "cuda:1b/1@0 cuda:1b/2@1 cuda:3d@2"},
		{"1b,3d 4c,5e", "cuda:1", "cuda:3d@0 cuda:5e@1"},
		{"1b 3d", "cuda:3d", "cuda:3d@1"},
		{"1b,3d", "cuda:3d", "cuda:1@0"},
		{"1b 3d", "cuda:1", ""},
	} {
		tasks := tasksOf(c.layout)
		disambiguateNames(tasks)
		var got []string
		for _, gpu := range selectGPUs(tasks, c.device) {
			got = append(got, fmt.Sprintf("%s@%d", gpu.Name, gpu.task))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s of %s: got %v, want %s", c.device, c.layout, got, c.want)
		}
	}
}

func TestDeviceNames(t *testing.T) {
	for name, want := range map[string]bool{
		"cpu": true, "cuda": true, "cuda:7": true, "cuda:0000:1b:00.0": true, "cuda:" + strings.Repeat("e0", 16): true,
		"cuda:": false, "cuda:-1": false, "cuda:07": false, "cuda:1b": false, "0000:1b:00.0": false,
	} {
		if IsDeviceName(name) != want {
			t.Errorf("%q: want %v", name, want)
		}
	}
}
