package worker

import (
	"fmt"
	"testing"

	"ridgeline/internal/cluster"
	"ridgeline/internal/op"
)

func TestCardsThatShareANameAreToldApart(t *testing.T) {
	var agents []*cluster.Agent
	var sights []sight
	for _, task := range [][2]string{{"bound", "1b"}, {"bound", "3d"}, {"unbound", "1b"}, {"unbound", "1b"}} {
		agents = append(agents, &cluster.Agent{Host: task[0]})
		sights = append(sights, sight{GPUs: []op.Info{{Name: "cuda:0", Facts: map[string]string{"pci": task[1]}}}})
	}
	nameApart(agents, sights)
	var names []string
	for _, s := range sights {
		names = append(names, s.GPUs[0].Name)
	}
	if fmt.Sprint(names) != "[cuda:1b cuda:3d cuda:0 cuda:0]" {
		t.Error(names)
	}
}
