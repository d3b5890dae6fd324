package cvs

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"ridgeline/internal/format/perftest"
	"ridgeline/internal/record"
)

const (
	// These three are perftest's or the verbs' own limits.
	maxBytes    = math.MaxInt32
	maxQPs      = 16384
	maxGIDIndex = 255

	// maxPort leaves each of 64 rails a port of its own.
	maxPort    = math.MaxUint16 - 63
	maxSeconds = 24 * 60 * 60
)

// A Config is the ibperf object of a config file, with its defaults filled in.
type Config struct {
	// InstallPerftest is nil where the file does not say.
	InstallPerftest       *bool
	InstallSystemPackages bool
	InstallDir            string
	// ROCmDir is "" where it is to be detected.
	ROCmDir                        string
	RequireDmabuf                  bool
	Pairing, PodSource, AfmctlPath string
	QPs                            []int
	BandwidthTests, LatencyTests   []string
	Sizes                          []int64
	// GIDIndex is -1 where it is to be chosen for each port.
	GIDIndex int
	// GIDType is "any", or a type as sysfs spells it: "RoCE v2" or "IB/RoCE v1".
	GIDType  string
	Port     int
	Duration time.Duration
	Verify   bool
	// Thresholds are read even where Verify is off.
	Thresholds []record.Threshold
	Warnings   []string
}

// ReadConfig reads an IB Perf config. It fills placeholders from the cluster, which may be zero, and from the run's directory.
// Its errors and warnings name the file.
func ReadConfig(path string, c Cluster, runDir string) (Config, error) {
	ibperf := openConfig(path, placeholders(c, runDir)...)
	config := Config{
		InstallSystemPackages: ibperf.get("install_system_packages").boolean(false),
		InstallDir:            ibperf.require("install_dir").path(),
		RequireDmabuf:         ibperf.get("require_dmabuf").boolean(true),
		Pairing:               ibperf.get("pairing_mode").oneOf("sequential", "intra_vpod", "inter_vpod", "adaptive", "all"),
		PodSource:             ibperf.get("vpod_source").oneOf("afm", "cluster_file"),
		AfmctlPath:            cmp.Or(ibperf.get("afmctl_path").path(), "afmctl"),
		QPs:                   readSweep[int](ibperf.require("qp_count_list"), maxQPs),
		BandwidthTests:        readTests(ibperf.get("ib_bw_test_list"), perftest.BandwidthTools, "ib_write_bw", "ib_read_bw", "ib_send_bw"),
		LatencyTests:          readTests(ibperf.get("ib_lat_test_list"), perftest.LatencyTools, "ib_write_lat", "ib_send_lat"),
		Sizes:                 readSweep[int64](ibperf.require("msg_size_list"), maxBytes),
		GIDIndex:              readGIDIndex(ibperf.get("gid_index")),
		GIDType:               readGIDType(ibperf.get("gid_type")),
		Port:                  int(ibperf.require("port_no").integer(1, maxPort)),
		Duration:              time.Duration(ibperf.require("duration").integer(1, maxSeconds)) * time.Second,
		Verify:                readVerify(ibperf.get("verify_bw")),
		Thresholds:            readExpected(ibperf.get("expected_results").object()),
	}
	if install := ibperf.get("install_perf_package"); !install.absent() {
		config.InstallPerftest = new(install.boolean(false))
	}
	if rocm := ibperf.get("rocm_dir"); !rocm.isChangeMe() {
		config.ROCmDir = rocm.path()
	}
	switch {
	case config.InstallDir == "":
		ibperf.fail("ibperf.install_dir is blank; give the folder where perftest is, or will be installed")
	case len(config.Sizes) == 0:
		ibperf.fail("ibperf.msg_size_list is empty")
	case len(config.QPs) == 0 && len(config.BandwidthTests) > 0:
		ibperf.fail("ibperf.qp_count_list is empty")
	}
	config.Warnings = ibperf.warnings
	return config, ibperf.err
}

func openConfig(path string, placeholders ...string) object {
	file := open("config", path, placeholders...).checkKeys("ibperf")
	if file.get("ibperf").absent() && !file.get("node_dict").absent() {
		file.fail("ibperf is missing; this seems to be a cluster file, which goes with --cluster")
	} else if file.get("ibperf").absent() && !file.get("msg_size_list").absent() {
		file.fail(`ibperf is missing; put the settings inside {"ibperf": {...}}`)
	}
	return file.require("ibperf").object().checkKeys(
		"install_perf_package", "install_system_packages", "install_dir", "rocm_dir", "require_dmabuf",
		"pairing_mode", "vpod_source", "afmctl_path", "qp_count_list", "ib_bw_test_list", "ib_lat_test_list", "msg_size_list",
		"gid_index", "gid_type", "port_no", "duration", "verify_bw", "expected_results")
}

// readSweep reads a list of numbers from 1 to maxValue, and drops repeats with a warning.
func readSweep[N int | int64](list value, maxValue int64) (sweep []N) {
	seen := map[int64]bool{}
	for _, item := range list.list() {
		n := item.integer(1, maxValue)
		if seen[n] {
			list.warn("%s has %d more than once; it is run once", list.name, n)
			continue
		}
		seen[n] = true
		sweep = append(sweep, N(n))
	}
	return sweep
}

// readTests reads a list of perftest tools, or returns the defaults if it is absent.
func readTests(list value, tools []string, defaults ...string) (tests []string) {
	if list.absent() {
		return defaults
	}
	for _, item := range list.list() {
		if item.text() == "" {
			item.fail("%s is blank", item.name)
		} else if test := item.oneOf(tools...); slices.Contains(tests, test) {
			list.fail("%s has %s more than once", list.name, test)
		} else if list.err == nil {
			tests = append(tests, test)
		}
	}
	return tests
}

func readGIDIndex(v value) int {
	if text := v.text(); text == "" || strings.EqualFold(text, "auto") {
		return -1
	}
	return int(v.integer(0, maxGIDIndex))
}

func readGIDType(v value) string {
	switch strings.NewReplacer(" ", "", "\u00a0", "", "_", "", "-", "").Replace(strings.ToLower(v.text())) {
	case "", "rocev2", "v2":
		return "RoCE v2"
	case "ib/rocev1", "rocev1", "v1", "ib":
		return "IB/RoCE v1"
	case "any":
		return "any"
	}
	v.fail("%s is %.40q, which is none of RoCE v2, IB/RoCE v1, any", v.name, v.text())
	return ""
}
