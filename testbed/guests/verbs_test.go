package guests

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/record"
)

// byVerbs runs the verbs engine. The emulated links are too unsteady to hold closely to each other.
func byVerbs(t *testing.T, args ...string) result {
	return fabric(t, append([]string{"--engine", "verbs", "--tolerance", "90", "--duration", "100ms"}, args...)...)
}

func TestAllSixTestsByVerbsWherePerftestIsBroken(t *testing.T) {
	write(t, filepath.Join(bed, "shared/broken/perftest/bin/ib_read_bw"), "#!/bin/sh\nexit 127")
	o := fabric(t, "--hosts", "node[1-2]", "--tolerance", "90", "--duration", "100ms", "--nic", "rxe0", "--traffic-class", "104",
		"--config", config(t, `"msg_size_list": [2, 4096], "ib_bw_test_list": ["ib_write_bw", "ib_read_bw", "ib_send_bw"],
			"ib_lat_test_list": ["ib_write_lat", "ib_read_lat", "ib_send_lat"]`, "/shared/broken"))
	for _, r := range o.Records {
		value, _ := r.LinkValue()
		measured := r.Status == record.OK && r.Impl == "verbs" && value > 0
		if !measured || r.Metrics["verified_bytes"] <= 0 || r.Params.Text("traffic_class") != "104" {
			t.Fatal(o)
		}
	}
	if o.code != 0 || len(o.Records) != 12 || !strings.Contains(o.stderr, "ib_read_bw cannot run") {
		t.Fatal(o)
	}
	mustRun(t, "ls", filepath.Join(o.out, "ib_bw_pps_perf.xlsx"), filepath.Join(o.out, "ib_lat_perf.xlsx"))
}

func TestASlowedLinkAndABlackHoleAreNamed(t *testing.T) {
	mustRun(t, "../rdma.sh", bed, "slow", "node3", "1", "4mbit")
	defer mustRun(t, "../rdma.sh", bed, "slow", "node3", "1", "off")
	mustRun(t, "../rdma.sh", bed, "cut", "node2", "0", "on")
	defer mustRun(t, "../rdma.sh", bed, "cut", "node2", "0", "off")
	o := byVerbs(t, "--hosts", "node[1-4]", "--test", "ib_write_bw", "--size", "16K", "--duration", "500ms", "--tolerance", "70")
	named := o.failures()
	slices.Sort(named)
	if o.code != 1 || fmt.Sprint(named) != "[device[node2 rxe0] device[node3 rxe1]]" || !strings.Contains(o.String(), "Gbit/s receiving") {
		t.Fatal(o)
	}
	if again := ridgeline(t, "report", o.out); fmt.Sprint(again.Findings) != fmt.Sprint(o.Findings) || again.code != 1 {
		t.Error(again)
	}
}

func TestAPortThatCorruptsIsNamedByEitherEngine(t *testing.T) {
	mustRun(t, "cc", "-shared", "-fPIC", "-o", filepath.Join(bed, "shared/flip.so"), "testdata/flip.c")
	flags := []string{"--nic", "rxe1", "--size", "4K", "--env", "LD_PRELOAD=/shared/flip.so"}
	o := byVerbs(t, append(flags, "--hosts", "node[1-3]", "--test", "ib_send_bw")...)
	if o.code != 1 || fmt.Sprint(o.failures()) != "[wrong-result[node3 rxe1]]" {
		t.Error(o)
	}
	o = fabric(t, append(flags, "--hosts", "node[3-4]", "--test", "ib_write_bw", "--duration", "2", "--qps", "1")...)
	foundAfterPerftest := o.Records[0].Impl == "perftest" && strings.Contains(o.Records[0].Reason, "in the data check")
	if o.code != 1 || !foundAfterPerftest || len(o.failures()) != 1 || !strings.Contains(o.failures()[0], "node3 rxe1") {
		t.Error(o)
	}
}

func TestOneNodesPortsMeetEachOther(t *testing.T) {
	o := byVerbs(t, "--hosts", "node1", "--test", "ib_write_bw")
	if o.code != 3 || o.failures() != nil || !strings.Contains(o.String(), "each rail is a network of its own") {
		t.Error(o)
	}
	mustRun(t, "../rdma.sh", bed, "join", "on")
	defer mustRun(t, "../rdma.sh", bed, "join", "off")
	o = byVerbs(t, "--hosts", "node1", "--test", "ib_write_bw,ib_read_lat")
	if o.code != 0 || len(o.Records) != 3 || fmt.Sprint(o.Records[0].At, o.Records[0].Peer) != "node1 rxe0 node1 rxe1" {
		t.Error(o)
	}
}

// node1 lacks libibverbs, node2 has a port that cannot be opened, and node3 and node4 are granted only one port, as pods are.
func TestWhatStopsTheVerbsEngineIsSaidAndBlamesNothing(t *testing.T) {
	const library, file = "/usr/lib/x86_64-linux-gnu/libibverbs.so.1", "/dev/infiniband/uverbs1"
	for node, path := range map[string]string{"node1": library, "node2": file, "node3": file, "node4": file} {
		on(t, node, fmt.Sprintf("mv %s %[1]s.away", path))
		defer on(t, node, fmt.Sprintf("mv -f %s.away %[1]s", path))
	}
	on(t, "node2", "touch "+file)
	o := byVerbs(t, "--hosts", "node[1-2]")
	for _, want := range []string{"libibverbs.so.1: cannot open", "Install rdma-core", "node2 rxe1", "it cannot be opened"} {
		if o.code != 3 || !strings.Contains(o.String(), want) {
			t.Errorf("no %q in %v", want, o)
		}
	}
	o = byVerbs(t, "--hosts", "node[3-4]", "--test", "ib_send_lat")
	report := mustRun(t, filepath.Join(bed, "ridgeline"), "report", o.out, "--out", filepath.Join(t.TempDir(), "report"))
	if !strings.Contains(report, "2 of 4 RDMA ports") {
		t.Error(o, report)
	}
}
