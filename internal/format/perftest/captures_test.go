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

// agrees checks a row's figures against each other, which shows a wrong column or unit.
func agrees(row Row) bool {
	m := row.Metrics
	if gbits, isBandwidth := m[record.GBits]; isBandwidth {
		perMpps := float64(row.Bytes) * 8 / 1000
		return len(m) == 2 && math.Abs(gbits-m[record.MPackets]*perMpps) <= 0.0051+1e-6*perMpps+1e-4*gbits
	}
	// The deviation of very slow samples overflows, and is printed as -nan.
	return len(m) == 1 && m[record.LatencyAvg] > 0 ||
		len(m) >= 4 && m[record.LatencyMin] <= m[record.LatencyAvg] && m[record.LatencyAvg] <= m[record.LatencyMax] && m[record.LatencyP99] <= m[record.LatencyMax]
}

// expected gives the banner and sizes that a command line should lead to.
func expected(command []string) (Banner, []int64) {
	value := func(flag, usual string) string {
		if at := slices.Index(command, flag); at >= 0 {
			return command[at+1]
		}
		return usual
	}
	tool := command[2]
	qps, _ := strconv.Atoi(value("-q", "1"))
	size, _ := strconv.ParseInt(value("-s", map[bool]string{true: "2", false: "65536"}[record.IsLatency(tool)]), 10, 64)
	sizes := []int64{size}
	if slices.Contains(command, "-a") {
		for sizes = []int64{2}; len(sizes) < 23; {
			sizes = append(sizes, 2<<len(sizes))
		}
	}
	return Banner{tool, value("-d", "rxe0"), slices.Contains(command, "-b"), qps}, sizes
}

var jsonFigure = regexp.MustCompile(`(?m)^"?(BW_average|MsgRate|t_min|t_max|t_avg|t_stdev|percentile_99)"?: ([\d.]+)`)

func TestEveryGoodRunOnSoftRoCE(t *testing.T) {
	names := map[string]string{
		"BW_average": record.GBits, "MsgRate": record.MPackets, "t_min": record.LatencyMin, "t_max": record.LatencyMax,
		"t_avg": record.LatencyAvg, "t_stdev": record.LatencyDev, "percentile_99": record.LatencyP99,
	}
	for _, path := range captures(t, "perftest-rxe/*/ib_*/*.cmd") {
		side, command := strings.TrimSuffix(path, ".cmd"), strings.Fields(contents(path))
		text := contents(side+".stdout") + contents(side+".stderr")
		if trouble, found := Diagnose(text); found {
			t.Errorf("%s: %+v", side, trouble)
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
			if row, err = output.Row(size); err != nil || !agrees(row) || row.Iterations < 5 {
				t.Errorf("%s: %+v, %v", side, row, err)
			}
		}
		for _, figure := range jsonFigure.FindAllStringSubmatch(contents(side+".json"), -1) {
			want, _ := strconv.ParseFloat(figure[2], 64)
			if figure[1] == "BW_average" && !slices.Contains(command, "--report_gbits") {
				want *= 0.008388608
			}
			if got := row.Metrics[names[figure[1]]]; math.Abs(got-want) > 0.0051 {
				t.Errorf("%s: %s is %v, and %v in its JSON", side, figure[1], got, want)
			}
		}
	}
}

func TestLogsFromRealHardware(t *testing.T) {
	type last struct {
		tool   string
		rows   int
		figure float64
	}
	wants := map[string]last{
		"aks_ib_read_bw_all.txt": {"", 23, 197.48}, "aks_ib_write_bw_all.txt": {"", 23, 196.55}, "aks_ib_read_lat.txt": {"", 1, 5.50},
		"rocm_write_bw_bidir_all.txt":          {"ib_write_bw", 23, 204.59},
		"superbench_ib_loopback_8M_size.log":   {"ib_write_bw", 2, 201.80},
		"superbench_ib_loopback_all_sizes.log": {"ib_write_bw", 24, 194.96},
	}
	for _, path := range captures(t, "perftest/*") {
		output, err := Parse(contents(path))
		if err != nil || len(output.Rows) == 0 || output.Refused != nil || output.Bidirectional != strings.Contains(path, "bidir") {
			t.Fatalf("%s: %+v, %v", path, output, err)
		}
		m := output.Rows[len(output.Rows)-1].Metrics
		if got := (last{output.Tool, len(output.Rows), math.Round(100*(m[record.GBits]+m[record.LatencyAvg])) / 100}); got != wants[filepath.Base(path)] {
			t.Errorf("%s: %+v", path, got)
		}
		if at := slices.IndexFunc(output.Rows, func(row Row) bool { return !agrees(row) }); at >= 0 {
			t.Errorf("%s: %+v", path, output.Rows[at])
		}
	}
}

func TestEveryFailedRunOnSoftRoCE(t *testing.T) {
	const died, killed, noServer = "echo: Couldn't read remote address", "set-up: Killed", "set-up: Couldn't connect to node1:18999"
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
		side, name := strings.TrimSuffix(path, ".cmd"), filepath.Base(filepath.Dir(path))
		text := contents(side+".stdout") + contents(side+".stderr")
		checkDiagnosis(t, text, wants[name]+wants[name+"/"+filepath.Base(side)])
		output, _ := Parse(text)
		if printsARow := name == "fail-link-down-mid-run" || strings.HasSuffix(side, "fail-server-killed/client"); printsARow != (len(output.Rows) == 1) {
			t.Errorf("%s: %+v", side, output)
		}
	}
}

func TestRealHelpAndVersions(t *testing.T) {
	for _, folder := range captures(t, "perftest-rxe/*") {
		recent := filepath.Base(folder) == "25.01"
		if got := ReadHelp(contents(folder + "/help-write_lat/client.stdout")); got != (Abilities{WriteWithImm: recent}) {
			t.Errorf("%s: %+v", folder, got)
		}
		if got := ReadVersion(contents(folder + "/version/client.stdout")); got != map[bool]string{true: "6.24", false: "6.06"}[recent] {
			t.Errorf("%s: %s", folder, got)
		}
	}
}
