package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFatbinsMatchTheirSources(t *testing.T) {
	sources, err := findSources("../../kernels")
	if err != nil {
		t.Fatal(err)
	}
	recorded := readHashes(filepath.Join("..", hashFile))
	for _, s := range sources {
		if !s.upToDate("..", recorded) {
			t.Errorf("%s is older than its source; run go generate ./internal/backend/cuda/...", s.fatbin())
		}
	}
	if images, _ := filepath.Glob("../*.fatbin"); len(images) != len(sources) {
		t.Errorf("%d fatbins for %d sources", len(images), len(sources))
	}
}

func TestEditingAHeaderMakesAFatbinStale(t *testing.T) {
	folder := t.TempDir()
	hashWith := func(header string) string {
		os.WriteFile(filepath.Join(folder, "k.cu"), []byte("#include \"h.cuh\"\n"), 0o666)
		os.WriteFile(filepath.Join(folder, "h.cuh"), []byte(header), 0o666)
		sources, err := findSources(folder)
		if err != nil {
			t.Fatal(err)
		}
		return sources[0].hash(folder)
	}
	if hashWith("int a;") == hashWith("int b;") {
		t.Error("the hash ignores headers")
	}
}
