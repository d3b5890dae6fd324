package record

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

// holds reports whether now has all that stored has. A later version may add to it.
func holds(now, stored any) bool {
	switch stored := stored.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range stored {
			if !holds(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := now.([]any)
		for i, item := range stored {
			if i >= len(items) || !holds(items[i], item) {
				return false
			}
		}
		return true
	}
	return reflect.DeepEqual(now, stored)
}

func TestEveryFormatVersionOpensWhole(t *testing.T) {
	for schema := 1; schema <= Schema; schema++ {
		samples, _ := filepath.Glob(fmt.Sprintf("testdata/schema%d/*", schema))
		if len(samples) == 0 {
			t.Errorf("schema %d has no sample", schema)
		}
		for _, sample := range samples {
			run, err := Open(sample)
			if err != nil || len(run.Warnings) > 0 {
				t.Fatal(sample, err, run.Warnings)
			}
			journal, _ := os.ReadFile(filepath.Join(sample, JournalFile))
			manifest, _ := os.ReadFile(filepath.Join(sample, ManifestFile))
			original := fmt.Appendf(nil, "[%s, [%s]]", manifest, bytes.ReplaceAll(bytes.TrimSpace(journal), []byte("\n"), []byte(",")))
			rewritten, _ := json.Marshal([]any{run.Manifest, run.Records})
			var stored, now any
			if json.Unmarshal(original, &stored) != nil || json.Unmarshal(rewritten, &now) != nil || !holds(now, stored) {
				t.Errorf("%s lost something when it was opened", sample)
			}
		}
	}
}
