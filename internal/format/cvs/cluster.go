package cvs

import (
	"regexp"
	"slices"
	"strings"

	"ridgeline/internal/format/hostlist"
)

// A Cluster is the part of a cluster file that says how to reach the nodes.
type Cluster struct {
	User, KeyFile, Password string
	// Hosts keep the file's order.
	Hosts []string
	// Head is "" where the file names none. It need not be among the hosts.
	Head string
	// Exports are NAME=VALUE, whose values may refer to the node's variables.
	Exports []string
	// Pods holds the vpod_id of each host that has one.
	Pods map[string]string
	// HomeMountDir and NodeDirName fill a config's placeholders. They are "" where the file has none.
	HomeMountDir, NodeDirName string
	// Container is nil on bare metal.
	Container *Container
	Warnings  []string
}

// ReadCluster reads a cluster file. Its errors and warnings name the file.
func ReadCluster(path string) (Cluster, error) {
	file := open("cluster file", path, "{user-id}", userID()).checkKeys(
		"username", "priv_key_file", "password", "head_node_dict", "env_vars", "node_dict", "racks",
		"home_mount_dir_name", "node_dir_name", "orchestrator", "container")
	if !file.get("ibperf").absent() && file.get("node_dict").absent() {
		file.fail("node_dict is missing; this seems to be a config, which goes with --config")
	}
	c := Cluster{
		User:         file.get("username").text(),
		KeyFile:      file.get("priv_key_file").text(),
		Password:     file.get("password").verbatim(),
		HomeMountDir: file.get("home_mount_dir_name").text(),
		NodeDirName:  file.get("node_dir_name").text(),
	}
	nodes := file.require("node_dict").object()
	c.Hosts = readHosts(nodes)
	c.Pods = readPods(nodes)
	c.Head = readHead(file.get("head_node_dict").object(), c.Hosts)
	c.Exports = readExports(file.get("env_vars").object())
	checkRacks(file.get("racks"))
	if file.get("orchestrator").oneOf("baremetal", "container") == "container" {
		c.Container = readContainer(file.require("container").object())
	}
	c.Warnings = file.warnings
	return c, file.err
}

func isPlaceholder(host string) bool { return strings.ContainsAny(host, "{<") }

func readHosts(nodes object) []string {
	if len(nodes.keys) == 0 {
		nodes.fail("node_dict has no node")
	} else if len(nodes.keys) > hostlist.MaxHosts {
		nodes.fail("node_dict has more than %d nodes", hostlist.MaxHosts)
	}
	for _, host := range nodes.keys {
		if isPlaceholder(host) {
			nodes.fail("node_dict still has the placeholder %.60q; put each node's name or address in its place", host)
		} else if err := hostlist.Check(host); err != nil {
			nodes.fail("in node_dict, %w", err)
		}
	}
	if len(nodes.repeated) > 0 {
		nodes.fail("node_dict lists %.60q more than once; remove the copy, or give it the name of the node that was meant", nodes.repeated[0])
	}
	return nodes.keys
}

func readPods(nodes object) map[string]string {
	known := []string{"bmc_ip", "vpc_ip", "vpod_id", "rack_id"}
	pods := map[string]string{}
	warned := map[string]bool{}
	for _, host := range nodes.keys {
		node := nodes.get(host).object().warnRepeatedKeys()
		for _, key := range node.keys {
			// A typo is usually copied to every node, and one warning does for all.
			if !slices.Contains(known, key) && !warned[key] {
				warned[key] = true
				node.warnUnknown(key, known)
			}
		}
		if pod := node.get("vpod_id").text(); pod != "" {
			pods[host] = pod
		}
	}
	return pods
}

func readHead(head object, hosts []string) string {
	address := head.checkKeys("mgmt_ip").get("mgmt_ip")
	host := strings.TrimSpace(address.expanded())
	if host == "" || isPlaceholder(host) {
		return ""
	}
	if err := hostlist.Check(host); err != nil {
		head.warn("in %s, %v, and is ignored", address.name, err)
		return ""
	}
	if !slices.Contains(hosts, host) {
		head.warn("%s is %s, which is not in node_dict", address.name, host)
	}
	return host
}

var variableName = regexp.MustCompile(`^[A-Za-z]\w*$`)

func readExports(variables object) (exports []string) {
	for _, name := range variables.warnRepeatedKeys().keys {
		text := variables.get(name).verbatim()
		if !variableName.MatchString(name) || strings.ContainsRune(text, 0) {
			variables.fail("in env_vars, %.60q must be a variable's name, with a string for its value", name)
		}
		exports = append(exports, name+"="+text)
	}
	return exports
}

// checkRacks warns of unknown keys under racks. It never fails, since no test uses the switches.
func checkRacks(v value) {
	if !v.isObject() {
		return
	}
	racks := v.object()
	login := []string{"switch_ssh_user", "switch_ssh_password"}
	for _, key := range racks.keys {
		if rack := racks.get(key); rack.isObject() {
			rack.object().checkKeys(append(login, "platform", "switch_trays")...)
		} else if !slices.Contains(login, key) {
			racks.warnUnknown(key, login)
		}
	}
}
