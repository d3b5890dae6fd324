package cvs

import (
	"strings"
	"testing"

	"ridgeline/internal/format/hostlist"
)

func FuzzFiles(f *testing.F) {
	f.Add(`{"username": "{user-id}", "node_dict": {"a": {"vpod_id": 1}, "b": {}}, "env_vars": {"A": "$B"}, "orchestrator": "container",
		"container": {"image": "i", "lifetime": "persistent", "runtime": {"name": "docker", "args": {"volumes": ["/a:/a"]}}}}`)
	f.Add(withSettings(`"verify_bw": "True", "expected_results": {"ib_write_bw": {"2": {"8": "1.5"}}, "ib_send_lat": {"2": 3}}`))
	f.Fuzz(func(t *testing.T, text string) {
		path := writeFile(t, text)
		cluster, clusterErr := ReadCluster(path)
		_, configErr := ReadConfig(path, cluster, "run")
		thresholds, _, _, thresholdsErr := ReadThresholds(path)
		for _, err := range []error{clusterErr, configErr, thresholdsErr} {
			if err != nil && !strings.Contains(err.Error(), path) {
				t.Errorf("%v does not name the file", err)
			}
		}
		for _, host := range cluster.Hosts {
			if err := hostlist.Check(host); err != nil && clusterErr == nil {
				t.Error(err)
			}
		}
		for _, threshold := range thresholds {
			if !(threshold.Limit >= 0) && thresholdsErr == nil {
				t.Errorf("the limit of %v is %v", threshold, threshold.Limit)
			}
		}
	})
}
