package perftest

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ridgeline/internal/record"
)

const shared = "../../../../shared/data/"

func captures(t *testing.T, pattern string) []string {
	if _, err := os.Stat(shared); err != nil {
		t.Skip(err)
	}
	paths, _ := filepath.Glob(shared + pattern)
	if len(paths) == 0 {
		t.Fatal("nothing matches ", pattern)
	}
	return paths
}

// isConsistent checks a row's metrics against each other, which shows a wrong column or unit.
func isConsistent(row Row) bool {
	m := row.Metrics
	if gbits, isBandwidth := m[record.GBits]; isBandwidth {
		perMpps := float64(row.Bytes) * 8 / 1000
		return len(m) == 2 && math.Abs(gbits-m[record.MPackets]*perMpps) <= 0.0051+1e-6*perMpps+1e-4*gbits
	}
	mean, largest := m[record.LatencyAvg], m[record.LatencyMax]
	if len(m) == 1 {
		return mean > 0
	}
	// Four metrics are enough: the deviation of very slow samples overflows, and is printed as -nan.
	return len(m) >= 4 && m[record.LatencyMin] <= mean && mean <= largest && m[record.LatencyP99] <= largest
}

// expected gives the banner and sizes that a command line should lead to.
func expected(command []string) (Banner, []int64) {
	value := func(flag, byDefault string) string {
		if at := slices.Index(command, flag); at >= 0 {
			return command[at+1]
		}
		return byDefault
	}
	tool := command[2]
	defaultSize := "65536"
	if record.IsLatency(tool) {
		defaultSize = "2"
	}
	qps, _ := strconv.Atoi(value("-q", "1"))
	size, _ := strconv.ParseInt(value("-s", defaultSize), 10, 64)
	sizes := []int64{size}
	if slices.Contains(command, "-a") {
		sizes = nil
		for i := range 23 {
			sizes = append(sizes, 2<<i)
		}
	}
	return Banner{Tool: tool, Device: value("-d", "rxe0"), Bidirectional: slices.Contains(command, "-b"), QPs: qps}, sizes
}

var jsonMetric = regexp.MustCompile(`(?m)^"?(BW_average|MsgRate|t_min|t_max|t_avg|t_stdev|percentile_99)"?: ([\d.]+)`)

func TestEveryGoodRunOnSoftRoCE(t *testing.T) {
	names := map[string]string{
		"BW_average": record.GBits, "MsgRate": record.MPackets, "t_min": record.LatencyMin, "t_max": record.LatencyMax,
		"t_avg": record.LatencyAvg, "t_stdev": record.LatencyDev, "percentile_99": record.LatencyP99,
	}
	for _, path := range captures(t, "perftest-rxe/*/ib_*/*.cmd") {
		side := strings.TrimSuffix(path, ".cmd")
		command := strings.Fields(contents(path))
		text := contents(side+".stdout") + contents(side+".stderr")
		if diagnosis, found := Diagnose(text); found {
			t.Errorf("%s: %+v", side, diagnosis)
		}
		output, err := Parse(text)
		if slices.Contains(command, "--output=bandwidth") {
			if err == nil {
				t.Errorf("%s: a bare number was taken", side)
			}
			continue
		}
		banner, sizes := expected(command)
		if isServer := strings.HasSuffix(side, "server"); isServer && banner.Tool == "ib_read_lat" {
			sizes = nil
		} else if isServer && banner.Tool == "ib_write_bw" {
			sizes = sizes[len(sizes)-1:]
		}
		if err != nil || output.Banner != banner || len(output.Rows) != len(sizes) || output.Refused != nil {
			t.Errorf("%s: %+v, %v", side, output, err)
			continue
		}
		var row Row
		for _, size := range sizes {
			row, err = output.Row(size)
			if err != nil || !isConsistent(row) || row.Iterations < 5 {
				t.Errorf("%s: %+v, %v", side, row, err)
			}
		}
		for _, match := range jsonMetric.FindAllStringSubmatch(contents(side+".json"), -1) {
			name := match[1]
			want, _ := strconv.ParseFloat(match[2], 64)
			if name == "BW_average" && !slices.Contains(command, "--report_gbits") {
				want *= 0.008388608
			}
			if got := row.Metrics[names[name]]; math.Abs(got-want) > 0.0051 {
				t.Errorf("%s: %s is %v, and %v in its JSON", side, name, got, want)
			}
		}
	}
}

func TestLogsFromRealHardware(t *testing.T) {
	type summary struct {
		tool      string
		rows      int
		lastValue float64
	}
	wants := map[string]summary{
		"aks_ib_read_bw_all.txt":               {rows: 23, lastValue: 197.48},
		"aks_ib_write_bw_all.txt":              {rows: 23, lastValue: 196.55},
		"aks_ib_read_lat.txt":                  {rows: 1, lastValue: 5.50},
		"rocm_write_bw_bidir_all.txt":          {tool: "ib_write_bw", rows: 23, lastValue: 204.59},
		"superbench_ib_loopback_8M_size.log":   {tool: "ib_write_bw", rows: 2, lastValue: 201.80},
		"superbench_ib_loopback_all_sizes.log": {tool: "ib_write_bw", rows: 24, lastValue: 194.96},
	}
	for _, path := range captures(t, "perftest/*") {
		output, err := Parse(contents(path))
		if err != nil || len(output.Rows) == 0 || output.Refused != nil || output.Bidirectional != strings.Contains(path, "bidir") {
			t.Fatalf("%s: %+v, %v", path, output, err)
		}
		m := output.Rows[len(output.Rows)-1].Metrics
		got := summary{tool: output.Tool, rows: len(output.Rows), lastValue: math.Round(100*(m[record.GBits]+m[record.LatencyAvg])) / 100}
		if got != wants[filepath.Base(path)] {
			t.Errorf("%s: %+v", path, got)
		}
		if at := slices.IndexFunc(output.Rows, func(row Row) bool { return !isConsistent(row) }); at >= 0 {
			t.Errorf("%s: %+v", path, output.Rows[at])
		}
	}
}

func TestEveryFailedRunOnSoftRoCE(t *testing.T) {
	const (
		died     = "secondary: Couldn't read remote address"
		killed   = "set-up: Killed"
		noServer = "set-up: Couldn't connect to node1:18999"
	)
	// A side that printed no cause is absent.
	wants := map[string]string{
		"fail-all-with-duration/client": "set-up: Duration mode", "fail-bad-device/client": "set-up: mlx5_9 not found",
		"fail-bad-ib-port/client": "set-up: query port 2", "fail-client-killed/client": killed, "fail-client-killed/server": died,
		"fail-gid-empty-both": "link: to RTR", "fail-gid-out-of-range": "link: to RTR",
		"fail-gid-empty-client": "set-up: GID types", "fail-gid-family-mismatch": "set-up: GID types",
		"fail-lat-server-killed/server": killed, "fail-lat-with-bidir": "set-up: Bidirectional is", "fail-lat-with-qps": "set-up: Multiple QPs",
		"fail-port-down": "link: state is Down", "fail-port-in-use/server": "set-up: listen to port 19063",
		"fail-server-absent": noServer, "fail-server-absent-json": noServer, "fail-server-absent-rdmacm": "set-up: CM event",
		"fail-server-killed/server": killed, "fail-server-killed/client": died, "fail-unknown-flag": "set-up: Unsupported memory|use_rocm",
		"mismatch-qps": died, "mismatch-size/server": died, "mismatch-tool/server": died,
		"mismatch-size/client": "set-up: status 10", "mismatch-tool/client": "set-up: status 10",
	}
	for _, path := range append(captures(t, "perftest-rxe/*/fail-*/*.cmd"), captures(t, "perftest-rxe/*/mismatch-*/*.cmd")...) {
		side := strings.TrimSuffix(path, ".cmd")
		name := filepath.Base(filepath.Dir(path))
		text := contents(side+".stdout") + contents(side+".stderr")
		checkDiagnosis(t, text, wants[name]+wants[name+"/"+filepath.Base(side)])
		output, _ := Parse(text)
		printsARow := name == "fail-link-down-mid-run" || strings.HasSuffix(side, "fail-server-killed/client")
		if printsARow != (len(output.Rows) == 1) {
			t.Errorf("%s: %+v", side, output)
		}
	}
}

func TestRealHelpAndVersions(t *testing.T) {
	for _, folder := range captures(t, "perftest-rxe/*") {
		recent := filepath.Base(folder) == "25.01"
		if got := ReadHelp(contents(folder + "/help-write_lat/client.stdout")); got != (Features{WriteWithImm: recent}) {
			t.Errorf("%s: %+v", folder, got)
		}
		wantVersion := "6.06"
		if recent {
			wantVersion = "6.24"
		}
		if got := ReadVersion(contents(folder + "/version/client.stdout")); got != wantVersion {
			t.Errorf("%s: %s", folder, got)
		}
	}
}
