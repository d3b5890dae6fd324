package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"ridgeline/internal/cluster"
)

const (
	compare cluster.Method[manifest, bool]        = "comparing perftest"
	place   cluster.Method[copyRequest, struct{}] = "copying perftest"
)

// A manifest has the digest of each tool of a build.
type manifest struct {
	Dir     string
	Digests map[string]string
}

type copyRequest struct {
	Dir string
	bundle
}

// BinFolder is where the tools go.
func BinFolder(dir string) string { return filepath.Join(dir, "perftest", "bin") }

// digests returns the SHA-256 of each tool in the folder. It lists the folder, which also makes NFS forget that a file was
// absent.
func digests(folder string) (map[string]string, error) {
	entries, err := os.ReadDir(folder)
	all := map[string]string{}
	for _, entry := range entries {
		if isTool(entry.Name()) {
			content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
			if err != nil {
				return nil, err
			}
			all[entry.Name()] = fmt.Sprintf("%x", sha256.Sum256(content))
		}
	}
	return all, err
}

// isInstalled reports whether the node already has every tool of the manifest.
func isInstalled(m manifest) (bool, error) {
	found, _ := digests(BinFolder(m.Dir)) // what cannot be read is copied again
	for name, digest := range m.Digests {
		if found[name] != digest {
			return false, nil
		}
	}
	return true, nil
}

// installTools unpacks the tools and renames each into place, so neither a running perftest nor another node that shares the
// folder sees half of one.
func installTools(d copyRequest) (done struct{}, err error) {
	bin := BinFolder(d.Dir)
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return done, err
	}
	staging, err := os.MkdirTemp(bin, ".ridgeline")
	if err != nil {
		return done, err
	}
	defer os.RemoveAll(staging)
	if err := unpack(d.archive, staging); err != nil {
		return done, err
	}
	tools, err := os.ReadDir(staging)
	if err != nil {
		return done, err
	}
	for _, tool := range tools {
		if err := os.Rename(filepath.Join(staging, tool.Name()), filepath.Join(bin, tool.Name())); err != nil {
			return done, err
		}
	}
	return done, nil
}
