package suite

import (
	"errors"
	"strings"

	"ridgeline/internal/device"
)

// A Check is one line of the output of `doctor`.
type Check struct {
	Device string `json:"device"`
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// The statuses of a Check. Only CheckBroken changes the exit code.
const (
	CheckOK      = "ok"
	CheckWarning = "warning"
	CheckMissing = "missing"
	CheckBroken  = "broken"
)

// FailedCheck returns the line for something that is missing, if err is a *device.UnavailableError, and otherwise broken.
func FailedCheck(deviceName, name string, err error) Check {
	check := Check{Device: deviceName, Name: name, Status: CheckBroken, Detail: err.Error()}
	if unavailable, ok := errors.AsType[*device.UnavailableError](err); ok {
		check.Status = CheckMissing
		check.Remedy = unavailable.Remedy
		check.Detail = strings.TrimSuffix(check.Detail, "; "+unavailable.Remedy)
	}
	return check
}
