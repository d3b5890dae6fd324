package cluster

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"runtime"
	"strings"
)

// A MismatchError is a binary, version or command line that differs from what the run needs. The user can correct it.
type MismatchError string

func (m MismatchError) Error() string { return string(m) }

// A build is a copy of this program, ready to send.
type build struct {
	content []byte
	hash    string
}

// binaries holds the builds of this program, by GOOS/GOARCH.
type binaries map[string]build

// readBinaries loads this executable, and the builds for other platforms at the given paths.
func readBinaries(others []string) (binaries, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(self)
	if err != nil {
		return nil, err
	}
	all := binaries{}
	all.add(runtime.GOOS+"/"+runtime.GOARCH, content)
	for _, path := range others {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil, MismatchError(fmt.Sprintf("--agent-binary %s is not a file", path))
		}
		if content, err = os.ReadFile(path); err != nil {
			return nil, MismatchError("--agent-binary: " + err.Error())
		}
		info, err := buildinfo.Read(bytes.NewReader(content))
		if err != nil || info.Main.Path != "ridgeline" {
			return nil, MismatchError(fmt.Sprintf("--agent-binary %s is not a build of ridgeline", path))
		}
		settings := map[string]string{}
		for _, setting := range info.Settings {
			settings[setting.Key] = setting.Value
		}
		all.add(settings["GOOS"]+"/"+settings["GOARCH"], content)
	}
	return all, nil
}

func (b binaries) add(platform string, content []byte) {
	b[platform] = build{content, fmt.Sprintf("%.12x", sha256.Sum256(content))}
}

// forSystem returns the build for a node, given its output of `uname -sm`.
func (b binaries) forSystem(system string) (build, error) {
	goos, machine, _ := strings.Cut(strings.ToLower(system), " ")
	goarch := strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(machine)
	found, ok := b[goos+"/"+goarch]
	if !ok {
		return found, MismatchError(fmt.Sprintf("it is %.20s/%.20s; build ridgeline for that, and give the file as --agent-binary", goos, goarch))
	}
	return found, nil
}
