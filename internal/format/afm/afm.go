// Package afm reads the output of afmctl, the client of AMD's fabric manager.
package afm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const listPrefix = "accelerators "

// PodLabel names a node's virtual pod from the output of `afmctl show device --json`. Nodes of one pod get the same label.
func PodLabel(output []byte) (string, error) {
	devices, err := readDevices(output)
	if err != nil {
		return "", err
	}
	pods, lists := map[string]bool{}, map[string]bool{}
	for _, d := range devices {
		if d.Spec != nil {
			d = *d.Spec
		}
		pods[d.pod()], lists[d.Accelerators.label()] = true, true
	}
	labels := pods
	if pods[""] && len(pods) > 1 {
		return "", errors.New("afmctl gives pod ids for only some of the devices")
	} else if pods[""] {
		labels = lists
		delete(labels, "")
	}
	switch found := slices.Sorted(maps.Keys(labels)); len(found) {
	case 0:
		return "", errors.New("afmctl puts no device in a virtual pod")
	case 1:
		return found[0], nil
	default:
		return "", fmt.Errorf("afmctl puts the devices in %d virtual pods: %.200s", len(found), strings.Join(found, "; "))
	}
}

// ByAccelerators reports whether the label is an older AFM's. Such labels are unique only within a physical pod,
// and cannot be compared with the newer ones.
func ByAccelerators(label string) bool { return strings.HasPrefix(label, listPrefix) }

// A device has its fields under spec, or beside it.
type device struct {
	Spec   *device `json:"spec"`
	Fabric struct {
		Physical struct{ ID id } `json:"physical_pod"`
		Virtual  struct{ ID id } `json:"virtual_pod"`
	} `json:"scaleup_fabric"`
	Accelerators accelerators `json:"vpod_accelerators"`
}

// pod needs both ids, because each physical pod numbers its own virtual ones.
func (d device) pod() string {
	if d.Fabric.Physical.ID == "" || d.Fabric.Virtual.ID == "" {
		return ""
	}
	return fmt.Sprintf("pod %s, vpod %s", d.Fabric.Physical.ID, d.Fabric.Virtual.ID)
}

func readDevices(output []byte) ([]device, error) {
	// sudo may print a warning first.
	start := 0
	for line := range bytes.Lines(output) {
		if line := bytes.TrimSpace(line); bytes.HasPrefix(line, []byte("{")) || bytes.HasPrefix(line, []byte("[{")) || string(line) == "[" {
			break
		}
		start += len(line)
	}
	text := bytes.TrimSpace(output[start:])
	if len(text) == 0 {
		said, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
		return nil, fmt.Errorf("afmctl printed no JSON, but %.200q", cmp.Or(said, "nothing"))
	}
	var listing struct{ Device, Devices []device }
	var target any = &listing
	if text[0] == '[' {
		target = &listing.Device
	}
	if err := json.NewDecoder(bytes.NewReader(text)).Decode(target); err != nil {
		return nil, fmt.Errorf("afmctl's output is not a list of devices: %w", err)
	}
	devices := append(listing.Device, listing.Devices...)
	if len(devices) == 0 {
		return nil, errors.New("afmctl lists no device")
	}
	return devices, nil
}
