package perftest

import (
	"strings"
	"testing"
)

func TestCommandLines(t *testing.T) {
	point := func(tool string, gpu Memory, server string) Command {
		return Command{
			Tool: tool, Device: "rdma0", IBPort: 1, GPU: gpu, GIDIndex: 3, Bidirectional: true,
			Seconds: 10, Port: 1516, Bytes: 8192, QPs: 8, Server: server,
		}
	}
	for _, c := range []struct {
		command Command
		want    string
	}{
		{
			point("ib_write_bw", Memory{Kind: ROCm, Ordinal: 2, BusID: "0000:05:00.0", Dmabuf: true}, "n1"),
			"-d rdma0 --use_rocm=2 --use_rocm_dmabuf -x 3 --report_gbits -b -F -D 10 -p 1516 -s 8192 -q 8 n1",
		},
		{
			point("ib_write_lat", Memory{Kind: ROCm}, ""),
			"-d rdma0 --use_rocm=0 -x 3 -F -p 1516 -s 8192",
		},
		{
			point("ib_write_lat", Memory{Kind: CUDA, Ordinal: 1}, "n1"),
			"-d rdma0 --use_cuda=1 -x 3 -F -p 1516 -s 8192 --write_with_imm n1",
		},
		{
			point("ib_read_lat", Memory{Kind: CUDA, Ordinal: 1, BusID: "0000:05:00.0", Dmabuf: true}, ""),
			"-d rdma0 --use_cuda_bus_id=0000:05:00.0 --use_cuda_dmabuf -x 3 -F -p 1516 -s 8192",
		},
		{
			Command{Tool: "ib_send_bw", Device: "ib0", IBPort: 2, GIDIndex: -1, IPv6: true, Server: "fd00::1"},
			"-d ib0 -i 2 --report_gbits -F --ipv6-addr fd00::1",
		},
	} {
		if got := strings.Join(c.command.Args(), " "); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestHelpListsOnlyWhatStartsALine(t *testing.T) {
	const help = "  -x, --gid-index=<index>  GID\n      --use_cuda=<cuda device id> Device; not with --use_rocm\n" +
		"      --use_cuda_bus_id=<cuda full BUS id> Device\n      --use_cuda_dmabuf Use it\n      --ipv6  GID\n"
	if got := ReadHelp(help); got != (Features{CUDA: true, CUDABusID: true, CUDADmabuf: true}) {
		t.Errorf("%+v", got)
	}
	got := ReadHelp("      --use_rocm=<rocm device id> Device\n      --use_rocm_dmabuf Use it\n")
	if got != (Features{ROCm: true, ROCmDmabuf: true}) {
		t.Errorf("%+v", got)
	}
}
