// Compile rebuilds the fatbins whose sources have changed. It runs in the fatbin folder, under go generate.
package main

import (
	"fmt"
	"log"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
)

func main() {
	log.SetFlags(0)
	if err := compileAll(); err != nil {
		log.Fatal(err)
	}
}

func compileAll() error {
	sources, err := findSources("../kernels")
	if err != nil {
		return err
	}
	recorded := readHashes(hashFile)
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for _, s := range sources {
		if !s.upToDate(".", recorded) {
			group.Go(func() error { return compile(s) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return writeHashes(sources)
}

func compile(s source) error {
	if _, err := exec.LookPath("nvcc"); err != nil {
		return fmt.Errorf("%s needs compiling, and nvcc is not on the PATH; see docs/extending.md", s.path)
	}
	// Another compiler would change every kernel's speed, and from 13 on would shut out drivers before 580.
	version, _ := exec.Command("nvcc", "--version").Output()
	if !strings.Contains(string(version), "release "+nvccRelease) {
		return fmt.Errorf("the kernels are built with nvcc %s, and another is on the PATH; see docs/extending.md", nvccRelease)
	}
	output, err := exec.Command("nvcc", append(s.flags(), s.path, "-o", s.fatbin())...).CombinedOutput()
	// Any output is a failure, since ptxas reports a serialised wgmma pipeline as mere information.
	if err != nil || len(output) > 0 {
		return fmt.Errorf("nvcc %s: %v\n%s", s.path, err, output)
	}
	log.Print("compiled ", s.path)
	return nil
}
