package results

import (
	"strings"
	"testing"

	"ridgeline/internal/record"
)

func TestTheFleetsCommandKeepsTheClusterFile(t *testing.T) {
	manifest := record.Manifest{Command: strings.Fields("ridgeline run --cluster c.json --only n[1-4]")}
	f := linkAnalysis{manifest: manifest}
	if got := f.command(nil, nil); got != "ridgeline fabric --cluster c.json --only 'n[1-4]'" {
		t.Errorf("%q is not for the nodes that ran", got)
	}
}
