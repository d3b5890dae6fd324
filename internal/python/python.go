// Package python finds the folders in which the user's Python environments keep NVIDIA's libraries.
// It takes no relative path from the environment, so nothing in the current folder is run or searched unasked.
package python

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Variable is the environment variable that names a Python to ask before any other.
// The coordinator sets it for the nodes that it logs in to, where no environment has been activated.
const Variable = "RIDGELINE_PYTHON"

// answerTimeout allows for an environment on a slow shared disk.
const answerTimeout = 20 * time.Second

// Interpreters returns the Pythons that exist, of these in order: Variable's, the active virtual environment's,
// the active conda environment's, and the first python3 on the PATH.
func Interpreters() []string {
	var candidates []string
	// The path may come from another machine, and belong to someone else here.
	if named := os.Getenv(Variable); !othersCouldHaveMade(named) {
		candidates = append(candidates, named)
	}
	for _, variable := range []string{"VIRTUAL_ENV", "CONDA_PREFIX"} {
		candidates = append(candidates, filepath.Join(os.Getenv(variable), "bin", "python3"))
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if path := filepath.Join(folder, "python3"); isProgram(path) {
			candidates = append(candidates, path)
			break
		}
	}
	return unique(slices.DeleteFunc(candidates, func(path string) bool { return !isProgram(path) }))
}

// isProgram reports whether path is absolute, and names a file that can be run.
func isProgram(path string) bool {
	if !filepath.IsAbs(path) {
		return false
	}
	_, err := exec.LookPath(path)
	return err == nil
}

// othersCouldHaveMade reports whether a part of path belongs to another ordinary user, and is in a folder that
// anyone may write to, such as /tmp.
func othersCouldHaveMade(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		entry, entryErr := os.Lstat(path)
		folder, folderErr := os.Stat(filepath.Dir(path))
		if entryErr != nil || folderErr != nil {
			return true
		}
		owner := int(entry.Sys().(*syscall.Stat_t).Uid)
		anyoneMayWrite := folder.Mode()&0o002 != 0
		if anyoneMayWrite && owner != 0 && owner != os.Getuid() {
			return true
		}
	}
	return false
}

// LibraryFolders returns the folders of NVIDIA's wheels and of conda's libraries, for each of the Interpreters in turn.
// A Python that does not answer adds none.
func LibraryFolders() []string {
	var folders []string
	for _, interpreter := range Interpreters() {
		prefix, importPath := ask(interpreter)
		for _, packages := range importPath {
			folders = append(folders, wheelFolders(packages)...)
		}
		folders = append(folders, condaFolders(prefix)...)
	}
	// A conda environment need not have a Python.
	return unique(append(folders, condaFolders(os.Getenv("CONDA_PREFIX"))...))
}

// ask returns an interpreter's sys.prefix and sys.path, or nothing if it fails.
func ask(interpreter string) (prefix string, importPath []string) {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	// A NUL comes before and after each path, since start-up files may print too.
	const script = `import sys; print("", sys.prefix, *sys.path, "", sep="\0")`
	command := exec.CommandContext(ctx, interpreter, "-B", "-c", script)
	command.Dir = "/" // Python searches its current folder, and so may a relative PYTHONPATH
	command.WaitDelay = time.Second
	output, err := command.Output()
	fields := strings.Split(string(output), "\x00")
	if err != nil || len(fields) < 3 {
		return "", nil
	}
	return fields[1], fields[2 : len(fields)-1]
}

// wheelFolders returns each nvidia/NAME/lib of a folder of packages.
// For CUDA 12, NAME is the library's. For CUDA 13 it is cu13, though NCCL and NVSHMEM keep their own.
func wheelFolders(packages string) (folders []string) {
	if !filepath.IsAbs(packages) {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(packages, "nvidia")) // most folders have none
	for _, entry := range entries {
		folders = append(folders, filepath.Join(packages, "nvidia", entry.Name(), "lib"))
	}
	return folders
}

// condaFolders returns the folder of a conda environment's libraries, or nothing if prefix is not such an environment.
func condaFolders(prefix string) []string {
	if !filepath.IsAbs(prefix) {
		return nil
	}
	if _, err := os.Stat(filepath.Join(prefix, "conda-meta")); err != nil {
		return nil
	}
	return []string{filepath.Join(prefix, "lib")}
}

// unique keeps the first of each path.
func unique(paths []string) (kept []string) {
	for _, path := range paths {
		if !slices.Contains(kept, path) {
			kept = append(kept, path)
		}
	}
	return kept
}
