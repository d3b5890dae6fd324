package intake

import (
	"fmt"
	"strings"
)

// A sweep describes a synthetic nccl-tests log. Every time and rate in it follows from the bus bandwidth.
type sweep struct {
	program string
	hosts   []string
	factor  float64
	busBW   float64
	// cells are the type, redop and root columns.
	cells  string
	chunks int
}

func allReduce(busBW float64, hosts ...string) sweep {
	return sweep{
		program: "all_reduce_perf",
		hosts:   hosts,
		factor:  2 - 2/float64(len(hosts)),
		busBW:   busBW,
		cells:   "float sum -1",
		chunks:  1,
	}
}

var sizes = []int{1 << 20, 1 << 24, 1 << 28}

const (
	columns = "#   size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
	ending  = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 1.5\n"
)

func (s sweep) preamble() string {
	text := "# nccl-tests version 2.17.8 nccl-headers=22902 nccl-library=22902\n# Collective test starting: " + s.program +
		"\n# nThread 1 nGpus 1 minBytes 1048576 maxBytes 268435456 step: 16(factor) " +
		"warmup iters: 1 iters: 20 agg iters: 1 validation: 1 graph: 0\n"
	for rank, host := range s.hosts {
		text += fmt.Sprintf("#  Rank %2d Group  0 Pid  77 on %10s device  0 [0000:1b:00] Made-up GPU\n", rank, host)
	}
	return text + columns
}

func (s sweep) rows() (text string) {
	for _, size := range sizes {
		algBW := s.busBW / s.factor
		results := fmt.Sprintf("  %.2f  %.2f  %.2f  0", float64(size)/algBW/1e3, algBW, s.busBW)
		text += fmt.Sprintf("  %d  %d  %s%s%[4]s\n", size, size/4/s.chunks, s.cells, results)
	}
	return text
}

func (s sweep) String() string { return s.preamble() + s.rows() + ending }

const ncclFailure = "b: Test NCCL failure all_reduce.cu:44 'remote process exited'\n .. b pid 77: Test failure common.cu:12\n"

const ncclDocument = `{"version": 1, "args": ["/opt/all_gather_perf", "--secret=hunter2"], "env": ["TOKEN=hunter2"], "nccl_version": 22807,
"config": {"nthreads": 1, "ngpus": 2, "aggregated_iterations": 1, "graph": 0, "devices": [
 {"rank": 0, "group": 0, "pid": 5, "hostname": "a", "device": 0, "device_hex": "1b", "device_info": "Made-up GPU"},
 {"rank": 2, "group": 0, "pid": 5, "hostname": "b", "device": 0, "device_hex": "1b", "device_info": "Made-up GPU"}]},
"results": [{"size": 4096, "count": 256, "type": "float", "redop": "none", "root": "    -1",
 "out_of_place": {"time": 8.0, "alg_bw": 0.512, "bus_bw": 0.384, "nwrong": 0},
 "in_place": {"time": 4.0, "alg_bw": 1.024, "bus_bw": 0.768, "nwrong": null}}],
"out_of_bounds": {"count": 0, "okay": true}, "average_bus_bandwidith": {"bandwidith": "nan", "okay": "unchecked"}, "errors": [""]}`

const rule = "----------------------------------------\n"

// perftestSide is what one side prints for a write from 10.0.0.from to 10.0.0.to.
func perftestSide(server bool, from, to int, gbits float64) string {
	address := func(side string, n int) string {
		return fmt.Sprintf(" %s address: LID 0000 QPN 0x%04x PSN 0x%d%d\n", side, n, from, to) +
			fmt.Sprintf(" GID: %s255:255:10:00:00:%02d\n", strings.Repeat("00:", 10), n)
	}
	text := ""
	local, remote := from, to
	if server {
		text = "* Waiting for client to connect... *\n"
		local, remote = to, from
	}
	text += rule
	text += fmt.Sprintf("   RDMA_Write BW Test\n Dual-port : OFF\t\tDevice : mlx5_%d\n Number of qps : 2\n", local)
	text += address("local", local) + address("remote", remote)
	text += rule
	text += " #bytes  #iterations  BW peak[Gb/sec]  BW average[Gb/sec]  MsgRate[Mpps]\n"
	text += fmt.Sprintf(" 65536  100  0.00  %.2f \t 0.500000\n", gbits)
	return text + rule
}

const perftestDocument = "{\ntest_info: {\ntest: RDMA_Write_BW_Test,\nDevice: \"mlx5_0\",\nNumber_of_qps: 1,\nTX_depth : 128,\n},\n" +
	"results: {\nMsgSize: 65536,\nn_iterations: 100,\nBW_peak: 1000.00,\nBW_average: 1000.00,\nMsgRate: 0.016000,\n},\n}\n"

const pplxTable = "EP=16 DP=16\nE\tE/tok\ttok\tdim\tDispatch_lat\tDispatch_bw\tDispatch_bytes\t" +
	"Combine_lat\tCombine_bw\tCombine_bytes\tTorch_lat\tTorch_bw\tTorch_bytes\n" +
	"64\t6\t128\t2048\t900.0μs ±  3.0μs\t1.802GB/s\t1622016\t800.0μs ± 10.5μs\t3.932GB/s\t3145728\t" +
	"300.0μs ±  2.0μs\t57.672GB/s\t17301504\n"

const torchaoTable = "M,N,K,G  recipe  bf16_fwd_bwd_us  scaled_fwd_bwd_us  scaled_fwd_bwd_speedup  " +
	"bf16_fwd_us  scaled_fwd_us  scaled_fwd_speedup\n" +
	"-------  ------\n(1000, 2000, 500, 4)  MoEScalingType.MXFP8  30  20  1.5x  10  12.5  0.8x\n"

// samples has one valid log in each format that can be imported.
var samples = []string{
	allReduce(40, "a", "b").String(), ncclDocument, perftestSide(false, 1, 2, 90), perftestDocument, pplxTable, torchaoTable,
}
