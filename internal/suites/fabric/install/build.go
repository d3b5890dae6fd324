package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"

	"ridgeline/internal/cluster"
)

const build cluster.Method[buildOrder, product] = "building perftest"

// A buildOrder names a checkout on the node, or else brings the source.
type buildOrder struct {
	Dir, ROCmDir, Checkout string
	Configure              []string
	bundle
}

// A product is the tools that were built, or else a Failure.
type product struct {
	Archive []byte
	Digests map[string]string
	ability
	Failure   string
	LastLines []string
}

var isTool = regexp.MustCompile(`^(ib|raw_ethernet)_\w+_(bw|lat)$|^raw_ethernet_(bw|lat|fs_rate)$`).MatchString

// lockWorkshop returns the one folder in which we delete anything.
func lockWorkshop(dir string) (work string, unlock func(), err error) {
	work = filepath.Join(dir, "perftest", ".ridgeline")
	if err := os.MkdirAll(work, 0o755); err != nil {
		return "", nil, err
	}
	lock, err := os.OpenFile(filepath.Join(work, "lock"), os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return "", nil, err
	}
	// A file system that has no locks gives some other error, and goes without.
	if errors.Is(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		lock.Close()
		return "", nil, fmt.Errorf("another install is at work in %s", work)
	}
	return work, func() { lock.Close() }, nil
}

// compile works on a fresh copy of the source, and keeps it only if the build fails.
func compile(o buildOrder) (p product, err error) {
	work, unlock, err := lockWorkshop(o.Dir)
	if err != nil {
		return p, err
	}
	defer unlock()
	tree := filepath.Join(work, "build")
	if err = os.RemoveAll(tree); err == nil && o.Checkout != "" {
		o.archive, err = pack(o.Checkout, isSource)
	}
	if err == nil {
		err = unpack(o.archive, tree)
	}
	if err != nil {
		return p, err
	}

	steps := [][]string{append([]string{"./configure"}, o.Configure...), {"make", fmt.Sprint("-j", runtime.NumCPU())}}
	if !exists(tree, "configure") || exists(tree, "autogen.sh") && onPath("libtoolize", "automake", "autoconf") {
		// -e, since the script goes on after a tool that is missing.
		steps = append([][]string{{"sh", "-e", "autogen.sh"}}, steps...)
	}
	for _, step := range steps {
		if output, err := run(tree, nil, step[0], step[1:]...); err != nil {
			name := filepath.Base(step[0])
			if name == "sh" {
				name = "autogen.sh"
			}
			p.Failure, p.LastLines = fmt.Sprintf("%s failed in %s: %s", name, tree, gist(output, err)), lastLines(output, 15)
			return p, nil
		}
	}
	if p.ability, err = ask(tree, o.ROCmDir); err != nil {
		return p, err
	}
	if p.Archive, err = pack(tree, isTool); err == nil {
		p.Digests, err = digests(tree)
	}
	return p, errors.Join(err, os.RemoveAll(tree))
}
