package cvs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func read(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "cluster.json")
	os.WriteFile(path, []byte(text), 0o600)
	return describe(path)
}

func describe(path string) string {
	c, err := ReadCluster(path)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(c)
}

func TestAClusterFileHoweverItWasSaved(t *testing.T) {
	t.Setenv("USER", "")
	t.Setenv("LOGNAME", "ana")
	const text = `{"username": "{user-id}", "priv_key_file": "/home/{user-id}/key", "_comment": {"any": [1]},
		"env_vars": {"B": "x:$B", "_note": 1, "A": 2}, "racks": {"user": "u", "r1": {}},
		"node_dict": {"z": {}, "_comment": "", "a": {"vpod_id": 1}, "z": {}, "10.0.0.1": {}}}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), utf16} {
		if got := read(t, saved); got != "{ana /home/ana/key [z a 10.0.0.1] [B=x:$B A=2]}" {
			t.Error(got)
		}
	}
}

func TestABadClusterFileGetsItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "it is empty",
		"{\n\"node_dict\": {},\n}":  "line 3 is not JSON",
		`["a"]`:                     "must be an object",
		`{"ibperf": {}}`:            "node_dict is missing",
		`{"node_dict": ["a"]}`:      "node_dict must be an object",
		`{"node_dict": {"-F": {}}}`: "is not a host",
		`{"node_dict": {"a": {}}, "env_vars": {"A B": ""}}`: `"A B" must be a variable's name`,
		`{"node_dict": {"a": {}}, "username": {}}`:          "username must be a string",
	} {
		if got := read(t, text); !strings.Contains(got, want) || !strings.Contains(got, "cluster.json") {
			t.Errorf("%q: %s", text, got)
		}
	}
}

func TestTheFilesThatCVSShips(t *testing.T) {
	const folder = "../../../../shared/data/cvs"
	if _, err := os.Stat(folder); err != nil {
		t.Skip(err)
	}
	for name, want := range map[string]string{
		"cluster.json": "still has the placeholder", "cluster_container.json": `"container" is not supported`, "cluster_rack.json": "[10.0.0.1 10.0.0.2 10.0.0.3",
	} {
		if got := describe(filepath.Join(folder, name)); !strings.Contains(got, want) {
			t.Errorf("%s: %s", name, got)
		}
	}
}
