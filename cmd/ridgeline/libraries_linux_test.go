package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ridgeline/internal/backend/cuda/cudatest"
)

func TestDoctorFindsTheWheelsOfThePythonOnThePath(t *testing.T) {
	venv := t.TempDir()
	if output, err := exec.Command("python3", "-m", "venv", "--without-pip", venv).CombinedOutput(); err != nil {
		t.Skipf("needs python3: %v: %s", err, output)
	}
	t.Setenv("PATH", venv+"/bin:"+os.Getenv("PATH"))
	for _, variable := range []string{"VIRTUAL_ENV", "CONDA_PREFIX", "RIDGELINE_PYTHON", "RIDGELINE_NCCL", "RIDGELINE_NVSHMEM"} {
		t.Setenv(variable, "")
	}
	if before, _ := exec.Command("ridgeline", "doctor").Output(); strings.Contains(string(before), "loads from") {
		t.Skip("this machine has NVIDIA's libraries on the loader's path")
	}

	packages, _ := filepath.Glob(venv + "/lib/python3*/site-packages")
	var paths []string
	for file, function := range map[string]string{
		"nccl/lib/libnccl.so.2":            "ncclGetVersion",
		"nvshmem/lib/libnvshmem_host.so.3": "nvshmem_malloc",
		"cu13/lib/libcublas.so.13":         "cublasCreate_v2",
		"cusparse/lib/libcusparse.so.12":   "cusparseCreate",
		"cufft/lib/libcufft.so.11":         "cufftCreate",
	} {
		path := filepath.Join(packages[0], "nvidia", file)
		os.MkdirAll(filepath.Dir(path), 0o755)
		cudatest.CompileLibrary(t, path, "int "+function+"() { return 0; }")
		paths = append(paths, path)
	}
	output, err := exec.Command("ridgeline", "doctor").Output()
	for _, path := range paths {
		if !strings.Contains(string(output), "loads from "+path+"\n") {
			t.Fatalf("%v: no %s in\n%s", err, path, output)
		}
	}
}
