package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"ridgeline/internal/cluster"
)

const (
	compare cluster.Method[manifest, bool]     = "comparing perftest"
	place   cluster.Method[delivery, struct{}] = "copying perftest"
)

// A manifest has the digest of each tool of a build.
type manifest struct {
	Dir     string
	Digests map[string]string
}

type delivery struct {
	Dir string
	bundle
}

// BinFolder is where the tools go.
func BinFolder(dir string) string { return filepath.Join(dir, "perftest", "bin") }

// digests lists the folder, which also makes NFS forget that a file was absent.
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

func holds(m manifest) (bool, error) {
	found, _ := digests(BinFolder(m.Dir)) // what cannot be read is copied again
	for name, digest := range m.Digests {
		if found[name] != digest {
			return false, nil
		}
	}
	return true, nil
}

// put renames each tool into place, so neither a running perftest nor another node that shares the folder sees half of one.
func put(d delivery) (done struct{}, err error) {
	bin := BinFolder(d.Dir)
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return done, err
	}
	draft, err := os.MkdirTemp(bin, ".ridgeline")
	if err != nil {
		return done, err
	}
	defer os.RemoveAll(draft)
	if err := unpack(d.archive, draft); err != nil {
		return done, err
	}
	tools, err := os.ReadDir(draft)
	for i := 0; err == nil && i < len(tools); i++ {
		err = os.Rename(filepath.Join(draft, tools[i].Name()), filepath.Join(bin, tools[i].Name()))
	}
	return done, err
}
