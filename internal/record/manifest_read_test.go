package record

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"ridgeline/internal/textfile"
)

func TestManifestOfALargeFleetIsRead(t *testing.T) {
	facts := map[string]string{}
	for i := range 16 {
		facts[fmt.Sprint("fact_", i)] = `[1, {"a": "\"}]`
	}
	manifest := Manifest{Schema: Schema}
	for n := range 1024 {
		node := Node{Host: fmt.Sprint("node", n), Facts: facts}
		for d := range 1 + 8 + 8 {
			node.Devices = append(node.Devices, Device{Name: fmt.Sprint("device", d), Model: "Made-up", Facts: facts})
		}
		manifest.Inventory = append(manifest.Inventory, node)
	}
	var file bytes.Buffer
	if err := AsJSON(manifest)(&file); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadManifest(&file); err != nil || len(got.Inventory) != 1024 {
		t.Error(err)
	}
}

func TestOversizedManifestsAreRefusedEarly(t *testing.T) {
	for _, item := range []string{"{},", "null,", "0,", `{"devices":[{},{}]},`, "["} {
		text := strings.NewReader(`{"schema":1,"inventory":[` + strings.Repeat(item, 16<<20/len(item)))
		_, err := ReadManifest(text)
		if !errors.Is(err, textfile.ErrTooLarge) || errors.Is(err, ErrDamagedManifest) || text.Len() == 0 {
			t.Errorf("a list of %s gave %v, with %d bytes left", item, err, text.Len())
		}
	}
}

func TestDamagedManifestIsToldFromANewerOne(t *testing.T) {
	for text, damaged := range map[string]bool{"": true, `{"schema":1,"seed":`: true, `{"seed":"x"}`: true,
		`{"schema":99,"seed":"x"}`: false} {
		if _, err := ReadManifest(strings.NewReader(text)); err == nil || errors.Is(err, ErrDamagedManifest) != damaged {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
