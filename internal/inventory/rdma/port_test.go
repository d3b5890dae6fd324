package rdma

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/inventory/rdma/rdmatest"
)

func TestPorts(t *testing.T) {
	tree := rdmatest.NVIDIA(t).Narrow("mlx5_2", 8).
		Write(deviceDir, "mlx5_2/ports/2/state", "1: DOWN", "broken/ports/1/rate", "Inf",
			"portless/fw_ver", "1", "switch/ports/0/state", "4: ACTIVE").
		Link(deviceDir+"/dangling", "nowhere")
	ports := Ports(tree.Root)
	var names []string
	for _, p := range ports {
		names = append(names, p.Name)
	}
	const wantNames = "broken mlx5_0 mlx5_1 mlx5_2 mlx5_2:2 mlx5_3 mlx5_4 mlx5_5 mlx5_6 mlx5_7 mlx5_8 mlx5_9 mlx5_10"
	if got := strings.Join(names, " "); got != wantNames {
		t.Fatal(got)
	}
	want := PCI{
		Address: "0000:34:00.0", Path: []string{"pci0000:30", "0000:30:01.0", "0000:31:00.0", "0000:32:01.0"},
		CPUs: []int{0, 1, 2, 3}, Width: 8, MaxWidth: 16, SpeedGT: 32, MaxSpeedGT: 32,
	}
	p := ports[3]
	if !reflect.DeepEqual(*p.PCI, want) || p.PCI.Link() != "x8 at 32 GT/s" || len(p.GIDs) != 1 || p.Netdev != "" || p.MTU != 0 {
		t.Errorf("%+v at %+v", p, p.PCI)
	}
	if p := ports[12]; p.Netdev != "eth0" || p.MTU != 9000 || !p.DefaultRoute || p.RateGbit != 100 || ports[0].Active() {
		t.Errorf("%+v", p)
	}
	var back Mapping
	m := Map(ports, GPUs(tree.Root), nil, nil)
	if err := json.Unmarshal(must(json.Marshal(m)), &back); err != nil || !reflect.DeepEqual(back, m) {
		t.Errorf("through JSON: %v\n%+v", err, back)
	}
}

func TestDefaultRoute(t *testing.T) {
	zeros := strings.Repeat("0", 32)
	route6 := func(length, netdev string) string {
		return strings.Join([]string{zeros, length, zeros, "00", zeros, "00000400 00000001 00000000 00000003", netdev}, " ") + "\n"
	}
	tree := rdmatest.HostOnly(t, 4).
		Write(interfaceDir, "rail0/upper_bond0", "", "bond0/upper_bond0.7", "", "rail3/upper_rail3", "").
		Write("proc/net", "ipv6_route", route6("00", "rail1")+route6("40", "rail2")+route6("00", "lo"),
			"route", "bond0.7 00000000 0100000A 0003 0 0 0 00000000 0 0 0\nrail2 00000000 0100000A 0003 0 0 0 00000080 0 0 0")
	for i, p := range Ports(tree.Root) {
		if p.DefaultRoute != (i < 2) {
			t.Errorf("%s: %t", p.Name, p.DefaultRoute)
		}
	}
}

func TestCeiling(t *testing.T) {
	single := Ports(rdmatest.HostOnly(t, 2).Narrow("mlx5_1", 8).Root)
	twin := Ports(dualPortNode(t, 1, 1).Root)
	for _, c := range []struct{ got, want float64 }{
		{Ceiling(single[0], single), 400}, {Ceiling(single[1], single), 214.3},
		{Ceiling(twin[0], twin), 214.3}, {Ceiling(twin[0], twin[:1]), 400}, {Ceiling(twin[0], nil), 400},
		{Ceiling(Port{PCI: single[0].PCI}, nil), 0}, {Ceiling(Port{RateGbit: 200, PCI: &PCI{}}, nil), 200},
		{Ceiling(Port{RateGbit: 400, LinkLayer: Ethernet, MTU: 1500}, nil), 377.8},
		{Ceiling(Port{RateGbit: 400, LinkLayer: Ethernet, MTU: 4200}, nil), 400},
		{GPU{PCI: PCI{Width: 16, SpeedGT: 2.5, MaxWidth: 16, MaxSpeedGT: 16}}.Ceiling(1), 214.3},
		{GPU{PCI: PCI{MaxWidth: 1, MaxSpeedGT: 16}}.Ceiling(1), 0},
		{PCI{Width: 8, SpeedGT: 5}.Gbit(), 32}, {PCI{Width: 16, SpeedGT: 64}.Gbit(), 968},
	} {
		if math.Abs(c.got-c.want) > 0.1 {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
}

func TestWhichOfEthtoolsStatisticsAreRead(t *testing.T) {
	for names, want := range map[string]bool{
		"rx_crc_errors_phy rx_symbol_err_phy link_down_events_phy rx_fcs_err_frames rx_fec_uncorrectable_blocks rx_prio3_pause": true,
		"rx_bytes_phy rx_corrected_bits_phy rx_fec_corrected_blocks rx_err_lane_0_phy rx12_wqe_err tx0_dropped":                 false,
	} {
		for name := range strings.FieldsSeq(names) {
			if isStatisticOfErrors(name) != want {
				t.Error(name)
			}
		}
	}
}

func TestChooseGID(t *testing.T) {
	tree := rdmatest.HostOnly(t, 3).NIC(rdmatest.NIC{Name: "ib", Slot: rdmatest.OnSwitch(7, 0)}).
		GID("mlx5_1", 3, "fd00::1", "RoCE v2", "rail1").GID("mlx5_1", 40, "::ffff:10.1.0.1", "RoCE v2", "rail1").
		GID("mlx5_2", 3, "::ffff:169.254.0.1", "RoCE v2", "rail2")
	ports := Ports(tree.Root)
	ib := ports[0]
	plain := ports[1]
	mixed := ports[2]
	local := ports[3]
	for _, c := range []struct {
		port           Port
		index          int
		wantType, want string
	}{
		{plain, AutoGID, "", "3"}, {plain, AutoGID, "any", "3"}, {plain, AutoGID, "RoCE v1", "2"}, {mixed, AutoGID, "", "40"},
		{plain, 1, "rocev2", "1"}, {plain, 2, "any", "2"}, {ib, AutoGID, "", "-1"}, {ib, 0, "", "0"},
		{plain, 2, "", "GID index 2 of mlx5_0 is IB/RoCE v1, not RoCE v2; " +
			"usable indexes: 1 (RoCE v2, fe80::a00:ff:fe00:1), 3 (RoCE v2, 10.0.1.1)"},
		{ib, 1, "", "GID index 1 of ib is not in use; usable indexes: 0 (IB/RoCE v1, fe80::a00:ff:fe00:4)"},
		{local, AutoGID, "", "mlx5_2 has no routable GID of type RoCE v2, as when rail2 has no IP address; " +
			"usable indexes: 1 (RoCE v2, fe80::a00:ff:fe00:3), 3 (RoCE v2, 169.254.0.1)"},
	} {
		gid, err := c.port.ChooseGID(c.index, c.wantType)
		got := fmt.Sprint(gid.Index)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s, %d, %q: %s", c.port.Name, c.index, c.wantType, got)
		}
	}
}

func TestErrorCounters(t *testing.T) {
	const bad = `np_cnp_sent np_ecn_marked_roce_packets to_retransmits res_oos_drop_count rx_out_of_buffer dup_req missing_resp res_irrq_oflow
		resp_rx_outouf_seq resp_rx_outof_buf tx_rdma_retx_pkts tx_rdma_ack_timeout rx_drops impaired_remote_conn_events
		unresponsive_remote_events cnpHandled RxECNMrkd ip4InDiscards ip4OutNoRoutes tcpRetransSegs CRC_errors`
	const traffic = `lifespan rx_write_requests rx_dct_connect active_qps watermark_qps rx_roce_good_bytes tx_send_req db_fifo_register
		tx_rdma_ucast_bytes tx_rdma_ccl_cts_pkts rdma_read_resp_bytes send_wrs ip4OutOctets iwRdmaInv OutRdmaWrites tcpOutSegs ack_deferred`
	for _, name := range strings.Fields(bad + " " + traffic) {
		if got := errorCounter.MatchString(strings.ToLower(name)); got != slices.Contains(strings.Fields(bad), name) {
			t.Errorf("%s: %t", name, got)
		}
	}
}

func TestCounterChanges(t *testing.T) {
	before := map[string]uint64{"symbol_error": 1, "out_of_sequence": 8, "same": 5, "reset": 90, "cleared": 4, "gone": 1}
	after := map[string]uint64{"symbol_error": 4, "out_of_sequence": 200, "same": 5, "reset": 2, "cleared": 0, "new": 1000}
	const want = "out_of_sequence +192, reset +2 since a reset, symbol_error +3"
	if got := CounterChanges(before, after); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := CounterChanges(after, after); got != "" {
		t.Errorf("counters that did not change gave %q", got)
	}
}
