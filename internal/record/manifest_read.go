package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"ridgeline/internal/textfile"
)

// The limits of run.json. A run of 1,024 nodes with 8 GPUs and 8 ports each needs under a quarter of each.
// Bytes alone do not bound memory: the three bytes of "{}," become a whole Node.
const (
	maxManifestBytes   = 128 << 20
	maxManifestItems   = 500_000
	maxManifestMembers = 3_000_000
)

// ErrDamagedManifest marks a run.json that is cut short or malformed. The run's records can still be read without it.
var ErrDamagedManifest = errors.New("it is damaged")

// ReadManifest reads run.json in bounded time and memory. Its errors leave the path to the caller.
// Any error but ErrDamagedManifest, such as a file past the limits or of a newer schema, is a reason to refuse the run.
func ReadManifest(r io.Reader) (*Manifest, error) {
	limiter := &textfile.JSONLimiter{
		Source:     textfile.Decode(r),
		MaxBytes:   maxManifestBytes,
		MaxItems:   maxManifestItems,
		MaxMembers: maxManifestMembers,
	}
	var manifest Manifest
	err := json.NewDecoder(limiter).Decode(&manifest)
	switch {
	case errors.Is(err, textfile.ErrTooLarge):
		return nil, err
	case manifest.Schema > Schema:
		return nil, newerSchema(manifest.Schema)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrDamagedManifest, err)
	}
	manifest.Command = manifest.RedactedCommand() // older runs stored every --env value
	return &manifest, nil
}
