package results

import (
	"slices"
	"testing"

	"ridgeline/internal/device"
)

func TestEventKindsAreThoseThatDevicesCount(t *testing.T) {
	if !slices.Equal(eventKeys, device.EventKinds) {
		t.Errorf("got %q, want %q", eventKeys, device.EventKinds)
	}
}
