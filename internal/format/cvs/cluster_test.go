package cvs

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "input.json")
	os.WriteFile(path, []byte(text), 0o600)
	return path
}

func encodings(text string) []string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), utf16}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	text := fmt.Sprint(err)
	if err == nil || !strings.Contains(text, want) || !strings.Contains(text, ".json: ") || strings.Contains(text, "\n") {
		t.Errorf("got %v, want %s", err, want)
	}
}

func wantWarnings(t *testing.T, warnings []string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if len(warnings) != len(wants) || !strings.Contains(strings.Join(warnings, "\n"), want) {
			t.Errorf("got %q, want %s among %d", warnings, want, len(wants))
		}
	}
}

func TestClusterFileInEachEncoding(t *testing.T) {
	t.Setenv("USER", "")
	t.Setenv("LOGNAME", "ana")
	const text = `{"username": "{user-id}", "priv_key_file": "/home/{user-id}/key", "password": " s3 ", "_comment": {"any": ["<changeme>"]},
		"env_vars": {"B": "x:$B", "_note": 1, "A": 2}, "racks": {"switch_ssh_user": "u", "r1": {"switch_trays": []}},
		"head_node_dict": {"mgmt_ip": "a"}, "node_dir_name": "scratch", "container": {"image": "unused"},
		"node_dict": {"z": {"vpod_id": " "}, "_comment": "", "a": {"vpod_id": 1}, "10.0.0.1": {"vpod_id": " B "}}}`
	want := Cluster{
		User: "ana", KeyFile: "/home/ana/key", Password: " s3 ", Hosts: []string{"z", "a", "10.0.0.1"}, Head: "a",
		Exports: []string{"B=x:$B", "A=2"}, Pods: map[string]string{"a": "1", "10.0.0.1": "B"}, NodeDirName: "scratch",
	}
	for _, text := range encodings(text) {
		if got, err := ReadCluster(writeFile(t, text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%+v, %v", got, err)
		}
	}
}

const inContainer = `{"username": "remote", "node_dict": {"a": {}}, "orchestrator": "container", "container": `

func TestAContainerBlock(t *testing.T) {
	t.Setenv("USER", "ana")
	for block, want := range map[string]Container{
		`{"image": "rocm/cvs:7.1"}`: {
			Lifetime: PerRun, Image: "rocm/cvs:7.1", Name: "ana_rocm_cvs_7_1", Runtime: "docker", Network: "host", IPC: "host", Privileged: true,
		},
		`{"lifetime": "no_launch", "name": "c", "runtime": {"name": "Podman", "args": {"network": "none", "privileged": "False",
			"volumes": ["/a:/b"], "group_add": [44], "registry": {"username": "u", "password_file": "/token"}}}}`: {
			Lifetime: NoLaunch, Name: "c", Runtime: "podman", Network: "none", IPC: "host",
			Volumes: []string{"/a:/b"}, GroupAdd: []string{"44"}, Registry: Registry{Username: "u", PasswordFile: "/token"},
		},
	} {
		got, err := ReadCluster(writeFile(t, inContainer+block+"}"))
		if err != nil || got.Warnings != nil || !reflect.DeepEqual(*got.Container, want) {
			t.Errorf("%+v, %v, %v", got.Container, got.Warnings, err)
		}
	}
}

func TestABadClusterFileGetsItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "it is empty",
		"{\r\n\"node_dict\": {},\r\n}":      "line 2, column 16 is not JSON: no comma",
		"{\"é\": 1\n \"b\": 2}":             "line 2, column 2 is not JSON: a comma is missing",
		`{"é": True}`:                       "line 1, column 7 is not JSON: text must be",
		"{\n// note\n}":                     "line 2, column 1 is not JSON: a comment",
		"{\"a\": {\n":                       "line 1, column 8 is not JSON: the file ends",
		`["a"]`:                             "must be an object",
		`{"ibperf": {}}`:                    "goes with --config",
		`{"node_dcit": {"a": {}}}`:          `node_dict is missing; it seems to be misspelt as "node_dcit"`,
		`{"node_dict": ["a"]}`:              "node_dict must be an object",
		`{"node_dict": {"-F": {}}}`:         "is not a host",
		`{"node_dict": {"a": {}, "a": {}}}`: `lists "a" more than once`,

		`{"node_dict": {"a": {}}, "env_vars": {"A B": ""}}`:    `"A B" must be a variable's name`,
		`{"node_dict": {"a": {}}, "username": {}}`:             "username must be a string",
		`{"node_dict": {"a": {"vpod_id": "<changeme>"}}}`:      "node_dict.a.vpod_id is still the placeholder",
		`{"node_dict": {"a": {}}, "orchestrator": "containr"}`: "did you mean container?",
		inContainer + `{}}`:                                            "container.image is missing",
		inContainer + `{"image": "--rm"}}`:                             "not an image's name",
		inContainer + `{"image": "i", "name": "a b"}}`:                 "container.name is",
		inContainer + `{"image": "i", "runtime": {"name": "enroot"}}}`: "enroot, which is not supported",
	} {
		_, err := ReadCluster(writeFile(t, text))
		wantError(t, err, want)
	}
}

func TestNoPartOfAPasswordIsQuoted(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, password := range []string{`ZZZ`, `"a\ZZZ"`, `"a"ZZZ"`, `["ZZZ"]`, `"ZZZ<changeme>"`} {
		os.WriteFile("c.json", []byte(`{"node_dict": {"a": {}}, "password": `+password+`}`), 0o600)
		if _, err := ReadCluster("c.json"); err == nil || strings.Contains(err.Error(), "Z") {
			t.Errorf("%s: %v", password, err)
		}
	}
}

func TestTyposInAClusterFileAreWarnedOfOnce(t *testing.T) {
	c, err := ReadCluster(writeFile(t, `{"user": "u", "head_node_dict": {"mgmt_ip": "c"}, "racks": {"r": {"platfrom": ""}}, "colour": 1,
		"node_dict": {"a": {"vpodid": 1}, "b": {"vpodid": 1}}, "orchestrator": "container",
		"container": {"image": "i", "image": "j", "runtime": {"args": {"volume": []}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	wantWarnings(t, c.Warnings, "mean username?", "c, which is not in node_dict", "mean platform?",
		"colour is not a known key, and is ignored\n",
		"node_dict.a.vpodid is not a known key, and is ignored; did you mean vpod_id?",
		"container.image is given more than once", "mean volumes?")
}
