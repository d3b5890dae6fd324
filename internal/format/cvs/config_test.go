package cvs

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/record"
)

// withSettings returns a minimal config plus these settings, which may replace its own.
func withSettings(settings string) string {
	required := []string{`"install_dir": "/opt"`, `"qp_count_list": ["8"]`, `"msg_size_list": [2]`, `"port_no": "1516"`, `"duration": "10"`}
	for _, setting := range required {
		if key, _, _ := strings.Cut(setting, ":"); !strings.Contains(settings, key) {
			settings = setting + ",\n" + settings
		}
	}
	return `{"ibperf": {` + settings + `}}`
}

func TestAConfigsDefaults(t *testing.T) {
	want := Config{
		InstallDir: "/opt", RequireDmabuf: true, Pairing: "sequential", PodSource: "afm", AfmctlPath: "afmctl", QPs: []int{8},
		BandwidthTests: []string{"ib_write_bw", "ib_read_bw", "ib_send_bw"}, LatencyTests: []string{"ib_write_lat", "ib_send_lat"},
		Sizes: []int64{2}, GIDIndex: -1, GIDType: "RoCE v2", Port: 1516, Duration: 10 * time.Second,
	}
	for _, settings := range []string{
		`"_note": "<changeme>"`, `"rocm_dir": "<changeme>", "gid_index": "Auto"`, `"rocm_dir": "", "gid_index": null`,
	} {
		if got, err := ReadConfig(writeFile(t, withSettings(settings)), Cluster{}, ""); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", settings, got, err)
		}
	}
}

func TestConfigInEachEncoding(t *testing.T) {
	t.Setenv("USER", "ana")
	t.Setenv("HOME", "/users/ana")
	text := withSettings(`"install_perf_package": false, "install_system_packages": "True", "require_dmabuf": "off",
		"install_dir": "/{home-mount-dir}/{user-id}/{node-dir-name}", "rocm_dir": "{run_dir}/{user}", "afmctl_path": "~/afmctl",
		"pairing_mode": " Inter_vPOD ", "vpod_source": "cluster_file", "qp_count_list": [1, "16"], "msg_size_list": ["8192", 2.0],
		"ib_bw_test_list": [], "ib_lat_test_list": ["ib_read_lat"], "gid_index": 0, "gid_type": "ANY", "port_no": 2000, "duration": 3,
		"verify_bw": true, "expected_results": {"tcp_bw": {"8192": {"8": "180.5", "_why": {}, "16": 200}}, "ib_read_lat": {"2": "4.5"}}`)
	want := Config{
		InstallPerftest: new(false), InstallSystemPackages: true,
		InstallDir: "/nfs/ana/root", ROCmDir: "/run/ana", AfmctlPath: "/users/ana/afmctl",
		Pairing: "inter_vpod", PodSource: "cluster_file", QPs: []int{1, 16}, Sizes: []int64{8192, 2}, LatencyTests: []string{"ib_read_lat"},
		GIDType: "any", Port: 2000, Duration: 3 * time.Second, Verify: true,
		Thresholds: []record.Threshold{
			{Test: "tcp_bw", Bytes: 8192, QPs: 8, Limit: 180.5},
			{Test: "tcp_bw", Bytes: 8192, QPs: 16, Limit: 200},
			{Test: "ib_read_lat", Bytes: 2, Limit: 4.5},
		},
	}
	for _, text := range encodings(text) {
		if got, err := ReadConfig(writeFile(t, text), Cluster{HomeMountDir: "nfs"}, "/run"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%+v, %v", got, err)
		}
	}
}

func TestPlaceholdersFollowTheClustersUser(t *testing.T) {
	got, err := ReadConfig(writeFile(t, withSettings(`"install_dir": "{home}/{user-id}"`)), Cluster{User: "only-there"}, "")
	if err != nil || got.InstallDir != "/home/only-there/only-there" {
		t.Error(got.InstallDir, err)
	}
}

func TestABadConfigGetsItsCause(t *testing.T) {
	for settings, want := range map[string]string{
		`"install_dir": "/<CHANGEME>/x"`:                            "ibperf.install_dir is still the placeholder",
		`"install_dir": " "`:                                        "install_dir is blank",
		`"duration": null, "duraton": 5`:                            "ibperf.duration is missing",
		`"duration": "0"`:                                           "ibperf.duration must be a whole number from 1",
		`"port_no": 65535`:                                          "ibperf.port_no must be",
		`"gid_index": -1`:                                           "ibperf.gid_index must be",
		`"gid_type": "v3"`:                                          "ibperf.gid_type is",
		`"qp_count_list": [8, 1.5]`:                                 "ibperf.qp_count_list[1] must be",
		`"qp_count_list": []`:                                       "qp_count_list is empty",
		`"msg_size_list": [1e30]`:                                   "ibperf.msg_size_list[0] must be",
		`"pairing_mode": "intra_pod"`:                               "did you mean intra_vpod?",
		`"ib_bw_test_list": "ib_write_bw"`:                          "must be a list",
		`"ib_bw_test_list": ["ib_write_lat"]`:                       "which is none of",
		`"ib_bw_test_list": ["ib_send_bw", "ib_send_bw"]`:           "more than once",
		`"expected_results": {"ib_send_lat": {"2": {"8": 1}}}`:      "ib_send_lat.2 must be one number",
		`"expected_results": {"ib_send_bw": {"2": 1}}`:              "for each QP count",
		`"expected_results": {"ib_send_bw": {"8K": {}}}`:            "must be a message size",
		`"expected_results": {"ib_send_bw": {"2": {"8": "NaN"}}}`:   "ib_send_bw.2.8 must be a finite number",
		`"expected_results": {"ib_send_lat": {"2": "<changeme>"}}`:  "ib_send_lat.2 is still the placeholder",
		`"expected_results": {"ib_send_bw": {"2": {"8": "180,5"}}}`: `not "180,5"`,
	} {
		_, err := ReadConfig(writeFile(t, withSettings(settings)), Cluster{}, "")
		wantError(t, err, want)
	}
	_, err := ReadConfig(writeFile(t, strings.Replace(withSettings(`"_": 0`), "port_no", "port", 1)), Cluster{}, "")
	wantError(t, err, `ibperf.port_no is missing; it seems to be misspelt as "port"`)
}

func TestTyposInAConfigAreWarnedOf(t *testing.T) {
	got, err := ReadConfig(writeFile(t, withSettings(`"gid_idx": 3, "require_dmabuf": "nope", "verify_bw": "yes", "msg_size_list": [2, 2],
		"install_dir": "/{usr}", "expected_results": {"ib_wirte_bw": {}}`)), Cluster{}, "")
	if err != nil || !got.RequireDmabuf || got.Verify || len(got.Sizes) != 1 {
		t.Fatalf("%+v, %v", got, err)
	}
	wantWarnings(t, got.Warnings, "mean gid_index?", "counts as true", "counts as off", "2 more than once", "holds {usr}", "mean ib_write_bw?")
}

func TestThresholdsNeedNothingThatOnlyMeasuringDoes(t *testing.T) {
	thresholds, verify, warnings, err := ReadThresholds(writeFile(t,
		`{"ibperf": {"install_dir": "<changeme>", "verify_bw": "False", "expected_results": {"tcp_lat": {"2": 30}}}}`))
	if err != nil || verify || warnings != nil || !reflect.DeepEqual(thresholds, []record.Threshold{{Test: "tcp_lat", Bytes: 2, Limit: 30}}) {
		t.Error(thresholds, verify, warnings, err)
	}
}

func TestTheFilesThatCVSShips(t *testing.T) {
	const folder = "../../../../shared/data/cvs"
	if _, err := os.Stat(folder); err != nil {
		t.Skip(err)
	}
	for _, name := range []string{"cluster.json", "cluster_container.json"} {
		c, err := ReadCluster(filepath.Join(folder, name))
		wantError(t, err, "still has the placeholder")
		if c.Warnings != nil {
			t.Error(c.Warnings)
		}
	}
	rack, err := ReadCluster(filepath.Join(folder, "cluster_rack.json"))
	if err != nil || len(rack.Hosts) != 18 || rack.Hosts[9] != "10.0.0.10" || rack.Head != "" || rack.Warnings != nil {
		t.Errorf("%+v, %v", rack, err)
	}
	for name, thresholds := range map[string]int{"ibperf_config.2026-08.json": 4, "ibperf_config.docs-0.3.0.json": 2} {
		c, err := ReadConfig(filepath.Join(folder, name), rack, "")
		points := len(c.Sizes) * (len(c.BandwidthTests)*len(c.QPs) + len(c.LatencyTests))
		settingsRight := c.Verify && len(c.Thresholds) == thresholds && c.GIDIndex == 3 && c.ROCmDir == ""
		if err != nil || points != 112 || !settingsRight || c.Warnings != nil {
			t.Errorf("%s: %+v, %v", name, c, err)
		}
	}
}
