package install

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"ridgeline/internal/cluster"
)

// Upstream is where perftest is developed.
const Upstream = "https://github.com/linux-rdma/perftest.git"

// A Source is a repository that the head node clones, or the content of a folder here.
type Source struct {
	URL, Ref string
	archive  []byte
}

var (
	// gitURL has a scheme, or is host:path.
	gitURL      = regexp.MustCompile(`^\w[\w.@+-]*:[^:]`)
	credentials = regexp.MustCompile(`://[^/@\s]*@`)
)

// OpenSource checks the values of --source and --ref. It reads a folder at once.
func OpenSource(source, ref string) (s Source, err error) {
	info, err := os.Stat(source)
	switch isFolder := err == nil && info.IsDir(); {
	case strings.HasPrefix(ref, "-"):
		return s, fmt.Errorf("--ref %.60q is not a branch, tag or commit", ref)
	case !isFolder && gitURL.MatchString(source):
		return Source{URL: source, Ref: ref}, nil
	case !isFolder:
		return s, fmt.Errorf("--source %.200q is neither a folder nor a git URL", source)
	case ref != "":
		return s, errors.New("--ref needs a git URL; a folder is built as it stands")
	case !exists(source, "autogen.sh") && !exists(source, "configure"):
		return s, fmt.Errorf("--source %s is not perftest's source: it has neither autogen.sh nor configure", source)
	}
	if s.archive, err = pack(source, isSource); err != nil {
		return s, fmt.Errorf("--source %s: %w", source, err)
	}
	return s, nil
}

// isSource reports whether a file is source, and not something that another machine has compiled or configured.
func isSource(name string) bool {
	generated := name == "autom4te.cache" || name == "config.status"
	compiled := filepath.Ext(name) == ".o" || filepath.Ext(name) == ".a" || isTool(name)
	return name != ".git" && !generated && !compiled
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

func (s Source) String() string { return withoutCredentials(s.URL) }

func withoutCredentials(text string) string { return credentials.ReplaceAllString(text, "://") }

const fetch cluster.Method[fetchRequest, checkout] = "fetching perftest"

type fetchRequest struct{ Dir, URL, Ref string }

type checkout struct {
	Path, Commit string
	Reused       bool
}

// checkOut clones the source, or reuses the checkout of that URL and ref. A checkout gets its name only once it is complete.
func checkOut(o fetchRequest) (c checkout, err error) {
	work, unlock, err := lockWorkDir(o.Dir)
	if err != nil {
		return c, err
	}
	defer unlock()
	git := func(folder string, args ...string) (string, error) {
		output, err := run(folder, []string{"GIT_TERMINAL_PROMPT=0"}, "git", args...)
		if err != nil {
			return "", errors.New(withoutCredentials(fmt.Sprintf("git %s failed: %s", args[0], errorSummary(output, err))))
		}
		return strings.TrimSpace(output), nil
	}
	c.Path = filepath.Join(work, fmt.Sprintf("checkout-%.6x", sha256.Sum256([]byte(o.URL+"\n"+o.Ref))))
	c.Reused = exists(c.Path)
	if !c.Reused {
		staging := filepath.Join(work, "clone")
		defer os.RemoveAll(staging)
		if err = os.RemoveAll(staging); err == nil {
			_, err = git(work, "clone", "--quiet", "--", o.URL, staging)
		}
		if err == nil && o.Ref != "" {
			_, err = git(staging, "checkout", "--quiet", o.Ref, "--")
		}
		if err == nil {
			_, err = git(staging, "remote", "set-url", "--", "origin", withoutCredentials(o.URL))
		}
		if err == nil {
			err = os.Rename(staging, c.Path)
		}
		if err != nil {
			return c, fmt.Errorf("%w; --source also takes a folder on this machine", err)
		}
	}
	c.Commit, err = git(c.Path, "rev-parse", "--short", "HEAD")
	return c, err
}
