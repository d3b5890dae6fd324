package export

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ridgeline/internal/blame"
	"ridgeline/internal/record"
	"ridgeline/internal/render"
)

func atFault(hosts ...string) (in render.Input) {
	for _, host := range hosts {
		in.Findings = append(in.Findings, failure(blame.Device, host))
	}
	return in
}

func TestDrainListsOnlyNodesAtFaultByThemselves(t *testing.T) {
	in := atFault("n10", "n9", "n9", "r1-ib", "r2-ib")
	warning := failure(blame.Device, "n1")
	warning.Level = record.Warn
	in.Findings = append(in.Findings, warning,
		failure(blame.Path, "n2", "n3"), failure(blame.Unresolved, "n4"), failure(blame.Congestion, "n5"))
	if list, notes := Drain(in); list != "n[9-10],r1-ib,r2-ib" || len(notes) != 3 || !strings.Contains(notes[0], "a bad path") {
		t.Errorf("got %q and %q", list, notes)
	}
}

func TestDrainLeavesOutNamesThatWouldBeMisread(t *testing.T) {
	hosts := []string{
		"n[1-9]", "a,b", "a b", "a\n", "*", "ALL", "all", "-x", "x=1", "/x", "$x", "", record.Unknown, "n99999999999999999999",
	}
	for _, host := range hosts {
		if list, notes := Drain(atFault(host)); list != "" || len(notes) != 1 {
			t.Errorf("%q gave %q and %q", host, list, notes)
		}
	}
}

func TestSlurmReadsTheDrainListAsItWasMeant(t *testing.T) {
	if _, err := exec.LookPath("scontrol"); err != nil {
		t.Skip("scontrol is not on PATH")
	}
	// Without a file, scontrol would look for its controller in the DNS.
	config := filepath.Join(t.TempDir(), "slurm.conf")
	must(t, os.WriteFile(config, []byte("ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\n"), 0o666))
	t.Setenv("SLURM_CONF", config)
	name := rapid.StringMatching(`(n|gpu-|r[12]n|10\.0\.0\.|)(0{0,2}[0-9]|1[01]|99|100|99999999999999999[89])(|||-ib|\.x)`)
	for seed := range 10 {
		want := rapid.SliceOfNDistinct(name, 80, 120, rapid.ID).Example(seed)
		list, _ := Drain(atFault(want...))
		output, err := exec.Command("scontrol", "show", "hostnames", list).CombinedOutput()
		must(t, err)
		if got := strings.Fields(string(output)); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Fatalf("to Slurm %s is %q, want %q", list, got, want)
		}
	}
}
