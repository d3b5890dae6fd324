package worker

import (
	"cmp"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/suite"
)

// disambiguateNames takes the GPUs that each task of one node sees. Where a launcher gives each task a cuda:0 of its own,
// it renames them all by PCI address, or by UUID where MIG instances share an address.
func disambiguateNames(tasks [][]device.Info) {
	uuidByName := map[string]string{}
	uuidByAddress := map[string]string{}
	sharedAddress := map[string]bool{}
	ambiguous := false
	for _, gpu := range slices.Concat(tasks...) {
		uuid := gpu.Facts[device.FactUUID]
		address := gpu.Facts[device.FactPCI]
		if earlier, seen := uuidByName[gpu.Name]; seen && earlier != uuid {
			ambiguous = true
		}
		if earlier, seen := uuidByAddress[address]; seen && earlier != uuid {
			sharedAddress[address] = true
		}
		uuidByName[gpu.Name] = uuid
		uuidByAddress[address] = uuid
	}
	if !ambiguous {
		return
	}
	for _, gpus := range tasks {
		for i, gpu := range gpus {
			id := gpu.Facts[device.FactPCI]
			if sharedAddress[id] {
				id = gpu.Facts[device.FactUUID]
			}
			// A card that does not answer has neither.
			if id != "" {
				gpus[i].Name = suite.AllGPUs.Kind + ":" + id
			}
		}
	}
}

// A taskGPU is a GPU, and the task of its node that tests it.
type taskGPU struct {
	device.Info
	task int
}

// selectGPUs returns each GPU that a --device name means in any task, once. An index counts within each task, as it does for ranks.
// A GPU goes to the task that sees the most GPUs beside it, so that its pairs can be measured.
func selectGPUs(tasks [][]device.Info, deviceName string) (selected []taskGPU) {
	for _, gpus := range tasks {
		for i, gpu := range gpus {
			wanted := deviceName == suite.AllGPUs.Kind || device.FindGPU(gpus, deviceName) == i
			if wanted && !slices.ContainsFunc(selected, func(s taskGPU) bool { return s.Name == gpu.Name }) {
				selected = append(selected, taskGPU{gpu, ownerOf(tasks, gpu.Name)})
			}
		}
	}
	return selected
}

// ownerOf returns the task that sees the most GPUs, of those that see the named one.
func ownerOf(tasks [][]device.Info, name string) int {
	var candidates []int
	for task, gpus := range tasks {
		if slices.ContainsFunc(gpus, func(gpu device.Info) bool { return gpu.Name == name }) {
			candidates = append(candidates, task)
		}
	}
	return slices.MaxFunc(candidates, func(a, b int) int { return cmp.Compare(len(tasks[a]), len(tasks[b])) })
}
