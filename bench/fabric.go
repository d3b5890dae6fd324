package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/inventory"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/endpoint"
	"ridgeline/internal/suites/fabric/tcp"
)

// rdmaNodes says how to reach two nodes that have perftest, such as those of testbed/rdma.sh.
type rdmaNodes struct {
	hosts, sshConfig string
	// budget is the time for all the rows that compare the verbs engine with perftest.
	budget time.Duration
}

func (s *score) compareFabric(ctx context.Context, only *regexp.Regexp, nodes rdmaNodes, fleets blameOptions) {
	for _, row := range []struct {
		name string
		run  func(context.Context) (line string, missed bool, err error)
	}{
		{"fabric tcp", tcpAgainstIperf}, {"fabric overhead", nodes.overhead},
		{"fabric blame", fleets.blameInFleets}, {"fabric slow fleet", uniformlySlowFleet}, {"fabric million", aMillionRecords},
		{"report cluster", reportWholeCluster},
	} {
		if only.MatchString(row.name) && ctx.Err() == nil {
			line, missed, err := row.run(ctx)
			s.count(row.name, fmt.Sprintf("%-24s %s", row.name, line), missed, err)
		}
	}
}

// tcpAgainstIperf takes turns of a second on loopback, with one stream and writes of 128 KiB on both sides.
// Neither counts its warm-up.
func tcpAgainstIperf(ctx context.Context) (line string, missed bool, err error) {
	const target = 0.95
	side := func(bytesPerSecond func(context.Context) (float64, error)) measure.Sampler {
		return func(time.Duration) (measure.Series, error) {
			rate, err := bytesPerSecond(ctx)
			return measure.Series{Seconds: []float64{1 / rate}}, err
		}
	}
	series, err := measure.Alternate(side(ourTCP), side(iperf3))
	if err != nil {
		return "", false, err
	}
	gbits := func(s measure.Series) float64 { return 8e-9 / measure.Median(s.Seconds) }
	ratio := measure.Speedup(series[0], series[1])
	line = fmt.Sprintf("%.1f Gbit/s, and iperf3 %.1f: ratio %.3f, %s (target %.2f)",
		gbits(series[0]), gbits(series[1]), ratio.Median, interval(ratio), target)
	return line, ratio.Median < target, nil
}

// ourTCP has a worker at each end, as a run does.
func ourTCP(ctx context.Context) (float64, error) {
	workers := new(cluster.Pool)
	defer workers.Close()
	server, errServer := workers.Agents()[0].Worker("server")
	client, errClient := workers.Agents()[0].Worker("client")
	if err := errors.Join(errServer, errClient); err != nil {
		return 0, err
	}
	end := endpoint.End{TCP: &tcp.Test{Name: tcp.Bandwidth, Bytes: 128 << 10, Streams: 1, Duration: time.Second}, Address: loopback}
	listeners, err := endpoint.Listen.Call(ctx, server, endpoint.Request{Ends: []endpoint.End{end}, Deadline: time.Minute})
	if err != nil {
		return 0, err
	}
	end.Server = loopback
	end.Port = listeners[0].Port
	if _, err := endpoint.Dial.Call(ctx, client, endpoint.Request{Ends: []endpoint.End{end}, Deadline: time.Minute}); err != nil {
		return 0, err
	}
	endings, err := endpoint.Collect.Call(ctx, server, []bool{false})
	if err != nil {
		return 0, err
	}
	if endings[0].Failure != "" {
		return 0, errors.New(endings[0].Failure)
	}
	return endings[0].Reading.BytesPerSecond, nil
}

const loopback = "127.0.0.1"

func iperf3(ctx context.Context) (float64, error) {
	free, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return 0, err
	}
	port := free.Addr().(*net.TCPAddr).Port
	free.Close()
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	server := exec.CommandContext(ctx, "iperf3", "--server", "--one-off", "--bind", loopback, "--port", strconv.Itoa(port))
	if err := server.Start(); err != nil {
		return 0, err
	}
	defer server.Wait()
	for !inventory.Listening("/", port) && ctx.Err() == nil {
		time.Sleep(5 * time.Millisecond)
	}
	args := []string{"--client", loopback, "--port", strconv.Itoa(port), "--omit", "1", "--time", "1", "--length", "128K", "--json"}
	text, err := exec.CommandContext(ctx, "iperf3", args...).Output()
	var report struct {
		End struct {
			Received struct {
				Bits float64 `json:"bits_per_second"`
			} `json:"sum_received"`
		}
	}
	if err == nil {
		err = json.Unmarshal(text, &report)
	}
	return report.End.Received.Bits / 8, err
}

// clientLifetime finds, in a link's raw log, how long perftest's client ran.
var clientLifetime = regexp.MustCompile(`(?m)^==== client .*, for ([\d.]+) s: \S*ib_write_bw `)

// overhead measures the time that Ridgeline adds to each point, which is one test at one message size. That is the time from one
// point's start to the next one's, less the time for which perftest's client ran. The start-up of perftest's server thus counts
// against us.
func (g rdmaNodes) overhead(ctx context.Context) (line string, missed bool, err error) {
	const target = 1.0
	if g.hosts == "" {
		return "", false, errors.New("it needs -hosts, two nodes that have perftest")
	}
	folder, err := os.MkdirTemp("", "ridgeline-bench-")
	if err != nil {
		return "", false, err
	}
	defer os.RemoveAll(folder)
	self, _ := os.Executable()
	args := []string{asRidgeline, "fabric", "--engine", "perftest", "--hosts", g.hosts, "--test", "ib_write_bw", "--size", "1K,2K,4K,8K,16K,32K"}
	args = append(args, "--duration", "1", "--tolerance", "90", "--out", folder)
	if g.sshConfig != "" {
		args = append(args, "--ssh-config", g.sshConfig)
	}
	// A link's verdict is not what is timed here.
	output, _ := exec.CommandContext(ctx, self, args...).CombinedOutput()
	run, err := record.Open(folder)
	if err != nil || !slices.ContainsFunc(run.Records, func(r record.Record) bool { return r.Status == record.OK }) {
		return "", false, fmt.Errorf("no link was measured: %s", output)
	}
	var starts []time.Time
	var clientSeconds []float64 // for each point, the seconds of the client that ran longest
	logs := map[string]bool{}
	for _, r := range run.Records {
		if !r.OnLink() {
			continue
		}
		logs[record.LinkLog(r.At, *r.Peer)] = true
		if len(starts) == 0 || r.Started.After(starts[len(starts)-1]) {
			starts = append(starts, r.Started)
			clientSeconds = append(clientSeconds, 0)
		}
	}
	for name := range logs {
		text, _ := os.ReadFile(filepath.Join(folder, name))
		for i, found := range clientLifetime.FindAllSubmatch(text, len(clientSeconds)) {
			seconds, _ := strconv.ParseFloat(string(found[1]), 64)
			clientSeconds[i] = max(clientSeconds[i], seconds)
		}
	}
	var beyond []float64
	for i := 1; i < len(starts); i++ {
		beyond = append(beyond, starts[i].Sub(starts[i-1]).Seconds()-clientSeconds[i-1])
	}
	summary := measure.Summarize(beyond)
	length := run.Manifest.Finished.Sub(starts[0]).Seconds() / float64(len(starts))
	line = fmt.Sprintf("%.3f s a point beyond perftest's own time, %s (target %.0f); a point of 1 s takes %.2f s in all",
		summary.Median, interval(summary), target, length)
	return line, summary.Median > target, nil
}
