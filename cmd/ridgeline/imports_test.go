package main

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers are the folders of internal/, from the top. A package imports only its own folder's packages, and those of later lines.
// "results" stands for the results package of any suite.
var layers = []string{
	"cli simulated",
	"registry runner starter render",
	"suites backend worker intake",
	"workload",
	"suite results",
	"judge view flagvalue",
	"compare blame cluster verify",
	"format",
	"device",
	"inventory measure lowp record models",
	"gpumodel textfile human shell partition python",
}

// barred are imports that would point down, and still must not be.
var barred = map[string]string{
	"cli":     "suites results backend",
	"runner":  "suites results backend",
	"render":  "suites results backend suite cluster device",
	"starter": "suites results backend",
	"intake":  "results",
	"worker":  "results",
	"results": "cluster device",
	"judge":   "cluster device",
	"view":    "cluster device",
	"compare": "device",
	"backend": "cluster suite results judge view",
}

// layerName returns the word of layers that a package belongs to.
func layerName(path []string) string {
	if path[0] == "suites" && len(path) > 2 && path[2] == "results" {
		return "results"
	}
	return path[0]
}

func layerIndex(name string) int {
	return slices.IndexFunc(layers, func(line string) bool { return slices.Contains(strings.Fields(line), name) })
}

func mayImport(from, to []string) bool {
	importer, imported := layerName(from), layerName(to)
	switch {
	case importer != imported:
		pointsDown := layerIndex(importer) >= 0 && layerIndex(imported) > layerIndex(importer)
		return pointsDown && !slices.Contains(strings.Fields(barred[importer]), imported)
	case importer == "backend" || importer == "suites":
		// No backend imports another, and a suite imports only another's results.
		return from[1] == to[1]
	}
	return true
}

func TestImportsPointDown(t *testing.T) {
	const root = "../../internal"
	err := fs.WalkDir(os.DirFS(root), ".", func(folder string, entry fs.DirEntry, err error) error {
		// A package such as judgetest is part of the tests.
		isTestHelper := strings.HasSuffix(folder, "test") && folder != "format/perftest"
		if err != nil || !entry.IsDir() || isTestHelper {
			return err
		}
		found, _ := build.ImportDir(filepath.Join(root, folder), 0) // a folder without Go imports nothing
		for _, path := range found.Imports {
			to, ours := strings.CutPrefix(path, "ridgeline/internal/")
			if ours && !mayImport(strings.Split(folder, "/"), strings.Split(to, "/")) {
				t.Errorf("%s may not import %s", folder, to)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
