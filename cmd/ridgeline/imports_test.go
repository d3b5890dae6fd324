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
var layers = []string{
	"cli simulated",
	"report starter intake worker",
	"judge stage",
	"suite backend compare",
	"cluster blame pairwise verify",
	"format",
	"op",
	"node measure lowp result",
	"models textfile human shell partition",
}

// barred are imports that would point down, and still must not be.
var barred = map[string]string{
	"report": "stage suite backend cluster", "judge": "suite backend cluster", "compare": "cluster", "stage": "backend", "backend": "cluster",
}

var suites = strings.Fields("roofline distance burnin groupedgemm collective moe fabric")

func mayImport(from, to []string) bool {
	layer := func(folder string) int {
		return slices.IndexFunc(layers, func(line string) bool { return slices.Contains(strings.Fields(line), folder) })
	}
	switch {
	case from[0] != to[0]:
		return layer(from[0]) >= 0 && layer(to[0]) > layer(from[0]) && !slices.Contains(strings.Fields(barred[from[0]]), to[0])
	case from[0] == "backend":
		return from[1] == to[1]
	case from[0] == "suite" && len(to) > 1 && slices.Contains(suites, to[1]):
		// The distance suite times the roofline's kernels on other kinds of memory.
		return len(from) > 1 && (from[1] == to[1] || from[1] == "distance" && to[1] == "roofline")
	}
	return true
}

func TestImportsPointDown(t *testing.T) {
	const root = "../../internal"
	err := fs.WalkDir(os.DirFS(root), ".", func(folder string, entry fs.DirEntry, err error) error {
		// A package such as placementtest is part of the tests.
		if err != nil || !entry.IsDir() || strings.HasSuffix(folder, "test") && folder != "format/perftest" {
			return err
		}
		found, _ := build.ImportDir(filepath.Join(root, folder), 0) // a folder without Go imports nothing
		for _, path := range found.Imports {
			if to, ours := strings.CutPrefix(path, "ridgeline/internal/"); ours && !mayImport(strings.Split(folder, "/"), strings.Split(to, "/")) {
				t.Errorf("%s may not import %s", folder, to)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
