package testbed

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ridgeline/internal/shell"
)

// This file does what a kubelet and the cluster's DNS would, from what the real API server holds.

func tryKubectl(input string, args ...string) (string, error) {
	command := exec.Command("./kube-api.sh", append([]string{bed, "kubectl"}, args...)...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	return string(output), err
}

func kubectl(t *testing.T, input string, args ...string) string {
	t.Helper()
	output, err := tryKubectl(input, args...)
	if err != nil {
		t.Fatalf("kubectl %v: %v\n%s", args, err, output)
	}
	return output
}

func list[T any](t *testing.T, kind string) []T {
	t.Helper()
	var got struct{ Items []T }
	if err := json.Unmarshal([]byte(kubectl(t, "", "get", kind, "-o", "json")), &got); err != nil {
		t.Fatal(err)
	}
	return got.Items
}

type metadata struct {
	Name, DeletionTimestamp string
	Labels, Annotations     map[string]string
}

type pod struct {
	Metadata metadata
	Spec     struct {
		NodeName, Hostname, Subdomain string
		Containers                    []struct {
			Command, Args []string
			Env           []struct {
				Name, Value string
				ValueFrom   struct {
					FieldRef     struct{ FieldPath string }
					SecretKeyRef struct{ Name, Key string }
				}
			}
		}
	}
}

type secret struct {
	Metadata metadata
	Data     map[string][]byte
}

var reference = regexp.MustCompile(`\$\$|\$\(\w+\)`)

// start runs the pod's container on its node, in the folder given, with its own host name and variables and no others.
func (p pod) start(t *testing.T, folder string, secrets []secret) *job {
	fields := map[string]string{"spec.nodeName": p.Spec.NodeName}
	for kind, entries := range map[string]map[string]string{"labels": p.Metadata.Labels, "annotations": p.Metadata.Annotations} {
		for key, value := range entries {
			fields[fmt.Sprintf("metadata.%s['%s']", kind, key)] = value
		}
	}
	for _, s := range secrets {
		for key, value := range s.Data {
			fields[s.Metadata.Name+key] = string(value)
		}
	}
	known := map[string]string{"$$": "$"}
	expand := func(text string) string {
		return reference.ReplaceAllStringFunc(text, func(name string) string {
			if value, ok := known[name]; ok {
				return value
			}
			return name
		})
	}
	container := p.Spec.Containers[0]
	line := []string{"env", "-i", "PATH=" + bed, "HOSTNAME=" + p.Spec.Hostname}
	for _, v := range container.Env {
		value := expand(v.Value)
		source := v.ValueFrom.FieldRef.FieldPath + v.ValueFrom.SecretKeyRef.Name + v.ValueFrom.SecretKeyRef.Key
		if source != "" {
			if value = fields[source]; value == "" {
				t.Fatalf("%s has no value in %s", v.Name, p.Metadata.Name)
			}
		}
		known["$("+v.Name+")"] = value
		line = append(line, v.Name+"="+value)
	}
	for _, arg := range append(container.Command, container.Args...) {
		line = append(line, expand(arg))
	}
	return start(t, shell.Line("./nodes.sh", bed, "on", p.Spec.NodeName, "sh", "-ec",
		shell.Line("hostname", p.Spec.Hostname)+"; "+shell.Line("cd", folder)+"; exec "+shell.Line(line...)))
}

func (p pod) report(t *testing.T, status string) {
	kubectl(t, "", "patch", "pod", p.Metadata.Name, "--subresource", "status", "--patch", `{"status": {`+status+`}}`)
}

// publishNames gives the pods their nodes' addresses, and the nodes the names that the Service then lists.
func publishNames(t *testing.T, pods []pod) {
	for _, p := range pods {
		p.report(t, `"phase": "Running", "podIP": "10.78.0.`+strings.TrimPrefix(p.Spec.NodeName, "node")+`"`)
	}
	type slice struct {
		Metadata  metadata
		Endpoints []struct {
			Hostname   string
			Addresses  []string
			Conditions struct{ Ready bool }
		}
	}
	var names string
	waitFor(t, "the Service to list every pod", func() bool {
		names = ""
		for _, s := range list[slice](t, "endpointslices") {
			for _, e := range s.Endpoints {
				if e.Conditions.Ready {
					names += fmt.Sprintf("%s %s.%s\n", e.Addresses[0], e.Hostname, s.Metadata.Labels["kubernetes.io/service-name"])
				}
			}
		}
		return strings.Count(names, "\n") == len(pods)
	})
	path := filepath.Join(bed, "hosts")
	hosts, _ := os.ReadFile(path)
	t.Cleanup(func() { os.WriteFile(path, hosts, 0o644) })
	if err := os.WriteFile(path, []byte(string(hosts)+names), 0o644); err != nil {
		t.Fatal(err)
	}
}
