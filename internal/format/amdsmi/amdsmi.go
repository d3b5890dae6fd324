// Package amdsmi reads the output of AMD's amd-smi.
package amdsmi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An entry is a GPU or one of its partitions.
type entry struct {
	BDF string `json:"bdf"`
}

var pciAddress = regexp.MustCompile(`^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)

// Devices returns the PCI addresses in the output of "amd-smi list --json", in lower case, once each and in its order.
// Warnings may stand before and after the JSON. A GPU's later partitions may be listed as its further functions.
func Devices(listJSON []byte) ([]string, error) {
	rest := listJSON
	for line := range bytes.Lines(listJSON) {
		var document json.RawMessage
		// A document is never indented. This keeps one entry of a truncated list from passing for the whole.
		startsDocument := line[0] == '[' || line[0] == '{'
		if startsDocument && json.NewDecoder(bytes.NewReader(rest)).Decode(&document) == nil {
			if entries, ok := entriesOf(document); ok {
				return addresses(entries)
			}
		}
		rest = rest[len(line):]
	}
	if output := strings.Join(strings.Fields(string(listJSON)), " "); output != "" {
		return nil, fmt.Errorf("amd-smi printed no list of GPUs, but %.300q", output)
	}
	return nil, errors.New("amd-smi printed nothing")
}

// entriesOf decodes a list of entries, the "gpu_data" wrapper that ROCm 7 puts around some lists, or a lone entry.
func entriesOf(document []byte) (entries []entry, ok bool) {
	if json.Unmarshal(document, &entries) == nil {
		return entries, true
	}
	var object struct {
		entry
		GPUData []entry `json:"gpu_data"`
	}
	if json.Unmarshal(document, &object) != nil {
		return nil, false
	}
	if object.BDF != "" {
		return []entry{object.entry}, true
	}
	return object.GPUData, object.GPUData != nil
}

// addresses returns the entries' distinct PCI addresses. It skips those that are "N/A", and fails if they all are.
func addresses(entries []entry) ([]string, error) {
	var found []string
	for _, e := range entries {
		if address := strings.ToLower(e.BDF); pciAddress.MatchString(address) && !slices.Contains(found, address) {
			found = append(found, address)
		}
	}
	if len(found) == 0 && len(entries) > 0 {
		return nil, fmt.Errorf("amd-smi gives no PCI address for any GPU (the first has %.40q)", entries[0].BDF)
	}
	return found, nil
}
