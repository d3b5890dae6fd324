package dynlib

import (
	"debug/elf"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/ebitengine/purego"

	"ridgeline/internal/python"
)

// pythonFolders starts Python, so it is called only for a library that the loader's path cannot supply.
var pythonFolders = sync.OnceValue(python.LibraryFolders)

// candidates yields the files to try: each of Files, and then their copies in the Python environment.
// With each comes the list of folders that hold its dependencies, which is empty where the loader finds them.
func (l *Library) candidates() iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		if named := os.Getenv(l.PathVariable); named != "" {
			yield(named, nil)
			return
		}
		for _, file := range l.Files {
			if !yield(file, nil) {
				return
			}
		}
		if !l.InPython {
			return
		}
		for _, folder := range pythonFolders() {
			for _, file := range l.Files {
				path := filepath.Join(folder, file)
				if exists(path) && !yield(path, pythonFolders()) {
					return
				}
			}
		}
	}
}

// loadDependencies loads what the library at path needs: from its own folder, or else from folders, or else from the loader's path.
// Left to itself, the loader would prefer another version on LD_LIBRARY_PATH, would miss what is in another wheel,
// and would search the current folder, which some wheels list in their RUNPATH.
// It reports no failure, since the library itself then fails to load and names the cause.
func loadDependencies(path string, folders []string, seen map[string]bool) {
	const noLoad = 4 // RTLD_NOLOAD
	file, err := elf.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	names, _ := file.ImportedLibraries()
	nearestFirst := slices.Concat([]string{filepath.Dir(path)}, folders)
	for _, name := range names {
		if _, err := purego.Dlopen(name, openMode|noLoad); err == nil || seen[name] {
			continue
		}
		seen[name] = true
		dependency := name
		if i := slices.IndexFunc(nearestFirst, func(folder string) bool { return exists(filepath.Join(folder, name)) }); i >= 0 {
			dependency = filepath.Join(nearestFirst[i], name)
			loadDependencies(dependency, folders, seen)
		}
		_, _ = purego.Dlopen(dependency, openMode)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
