package inventory

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// A tree is a fake sysfs and procfs. It maps paths to their contents.
type tree map[string]string

func (files tree) write(t *testing.T) (root string) {
	root = t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text+"\n"), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// server returns a machine with 8 cores on two NUMA nodes. Each pair of cores shares an L3, and CPU i+8 is the SMT sibling of CPU i.
func server() tree {
	files := tree{cpuDir + "/online": "0-15", "proc/cpuinfo": "processor\t: 0\nmodel name\t: Made  Up 9000"}
	for id := range 16 {
		dir := fmt.Sprintf("%s/cpu%d/", cpuDir, id)
		core := id % 8
		siblings := fmt.Sprintf("%d,%d", core, core+8)
		pair := core &^ 1
		files[dir+"topology/thread_siblings_list"] = siblings
		files[fmt.Sprintf("%snode%d/cpulist", dir, core/4)] = ""
		for i, cache := range [][4]string{
			{"3", "Unified", "32M", fmt.Sprintf("%d-%d,%d-%d", pair, pair+1, pair+8, pair+9)},
			{"1", "Instruction", "32K", siblings}, {"1", "Data", "48K", siblings}, {"2", "Unified", "1024K", siblings},
		} {
			for j, name := range []string{"level", "type", "size", "shared_cpu_list"} {
				files[fmt.Sprintf("%scache/index%d/%s", dir, i, name)] = cache[j]
			}
		}
	}
	return files
}

func TestSpreadAndCaches(t *testing.T) {
	root := server().write(t)
	for _, c := range []struct {
		allowed, want []int
		cores, l3s    int64
	}{
		{firstIDs(16), []int{0}, 1, 1},
		{firstIDs(16), []int{0, 4}, 2, 2},
		{firstIDs(16), []int{0, 2, 4, 6}, 4, 4},
		{firstIDs(16), []int{0, 8, 1, 2, 3, 4, 5, 6, 7}, 8, 4},
		{[]int{2, 10, 11}, []int{2, 11}, 2, 1},
	} {
		chosen := ReadCPUs(root, c.allowed).Spread(len(c.want))
		var bytes []int64
		for _, cache := range chosen.Caches() {
			bytes = append(bytes, cache.Bytes)
		}
		if !slices.Equal(chosen.IDs(), c.want) || int64(chosen.Cores()) != c.cores ||
			!slices.Equal(bytes, []int64{c.cores * 48 << 10, c.cores << 20, c.l3s * 32 << 20}) {
			t.Errorf("%+v: got CPUs %v on %d cores, with caches %v", c, chosen.IDs(), chosen.Cores(), bytes)
		}
	}
	if cores, ok := OnlineCores(root); cores != 8 || !ok || CPUModel(root) != "Made Up 9000" {
		t.Errorf("got %d cores of %q", cores, CPUModel(root))
	}
}

func TestEmptyTreeIsAbsent(t *testing.T) {
	root := t.TempDir()
	cpus := ReadCPUs(root, []int{0, 1})
	_, hasCores := OnlineCores(root)
	_, hasMemory := ReadMemory(root)
	_, hasQuota := CPUQuota(root)
	if hasCores || hasMemory || hasQuota || CPUModel(root) != "" || cpus.Cores() != 2 || len(cpus.Spread(2).Caches()) != 0 {
		t.Errorf("cores %t, memory %t, quota %t, CPUs %v", hasCores, hasMemory, hasQuota, cpus)
	}
}

func TestGPUsOnBus(t *testing.T) {
	files := tree{}
	for i, device := range [][2]string{
		{"0x10de", "0x030200"}, {"0x10de", "0x030000"}, {"0x1002", "0x120000"}, {"0x1002", "0x038000"}, {"0x1002", "0x030000"},
		{"0x10de", "0x068000"}, {"0x10de", "0x040300"}, {"0x1a03", "0x030000"}, // a switch, audio, and a BMC's display
	} {
		dir := fmt.Sprintf("sys/bus/pci/devices/0000:%02x:00.0/", i)
		files[dir+"vendor"] = device[0]
		files[dir+"class"] = device[1]
	}
	if nvidia, amd := GPUsOnBus(files.write(t)); nvidia != 2 || amd != 3 {
		t.Errorf("got %d NVIDIA and %d AMD", nvidia, amd)
	}
}

func TestHostAndAffinityOfThisMachine(t *testing.T) {
	want, _ := os.Hostname()
	if name, release := Host(); name != want || release == "" || len(Affinity()) == 0 {
		t.Errorf("host %q, release %q, CPUs %v", name, release, Affinity())
	}
}
