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

const build cluster.Method[buildRequest, buildResult] = "building perftest"

// A buildRequest names a checkout on the node, or else brings the source.
type buildRequest struct {
	Dir, ROCmDir, Checkout string
	Configure              []string
	bundle
}

// A buildResult is the tools that were built, or else a Failure.
type buildResult struct {
	Archive []byte
	Digests map[string]string
	buildInfo
	Failure   string
	LastLines []string
}

var isTool = regexp.MustCompile(`^(ib|raw_ethernet)_\w+_(bw|lat)$|^raw_ethernet_(bw|lat|fs_rate)$`).MatchString

// lockWorkDir locks and returns the folder for checkouts and builds, which is the only one in which we delete anything.
func lockWorkDir(dir string) (work string, unlock func(), err error) {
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

// compile builds perftest in a fresh copy of the source, which it keeps only if the build fails.
func compile(o buildRequest) (p buildResult, err error) {
	work, unlock, err := lockWorkDir(o.Dir)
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
			p.Failure = fmt.Sprintf("%s failed in %s: %s", name, tree, errorSummary(output, err))
			p.LastLines = lastLines(output, 15)
			return p, nil
		}
	}
	if p.buildInfo, err = readBuildInfo(tree, o.ROCmDir); err != nil {
		return p, err
	}
	if p.Archive, err = pack(tree, isTool); err == nil {
		p.Digests, err = digests(tree)
	}
	return p, errors.Join(err, os.RemoveAll(tree))
}
