package cvs

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"ridgeline/internal/format/hostlist"
)

// A Cluster is the part of a cluster file that says how to reach the nodes.
type Cluster struct {
	User, KeyFile string
	// Hosts keep the file's order.
	Hosts []string
	// Exports are NAME=VALUE, whose values may refer to the node's variables.
	Exports []string
}

// ReadCluster's errors name the file.
func ReadCluster(path string) (Cluster, error) {
	file, err := readObject(path)
	var c Cluster
	if err == nil {
		err = c.readLogin(file)
	}
	if err == nil {
		err = c.readHosts(file)
	}
	if err == nil {
		err = c.readExports(file)
	}
	if err != nil {
		return c, fmt.Errorf("cluster file %s: %w", path, err)
	}
	return c, nil
}

func (c *Cluster) readLogin(file object) (err error) {
	for key, field := range map[string]*string{"username": &c.User, "priv_key_file": &c.KeyFile} {
		if *field, err = file.text(key); err != nil {
			return err
		}
		*field = strings.TrimSpace(*field)
	}
	orchestrator, err := file.text("orchestrator")
	if err == nil && orchestrator != "" && !strings.EqualFold(orchestrator, "baremetal") {
		return fmt.Errorf("the orchestrator %.30q is not supported; only baremetal is", orchestrator)
	}
	return err
}

func (c *Cluster) readHosts(file object) error {
	nodes, err := file.object("node_dict")
	switch c.Hosts = nodes.keys; {
	case err != nil:
		return err
	case len(c.Hosts) == 0:
		return errors.New("node_dict is missing, or has no node")
	case len(c.Hosts) > hostlist.MaxHosts:
		return fmt.Errorf("node_dict has more than %d nodes", hostlist.MaxHosts)
	}
	for _, host := range c.Hosts {
		if strings.ContainsAny(host, "{<") {
			return fmt.Errorf("node_dict still has the placeholder %.60q; put each node's name or address in its place", host)
		} else if err := hostlist.Check(host); err != nil {
			return fmt.Errorf("in node_dict, %w", err)
		}
	}
	return nil
}

var variableName = regexp.MustCompile(`^[A-Za-z]\w*$`)

func (c *Cluster) readExports(file object) error {
	variables, err := file.object("env_vars")
	if err != nil {
		return err
	}
	for _, name := range variables.keys {
		value, err := variables.text(name)
		if err != nil || !variableName.MatchString(name) || strings.ContainsRune(value, 0) {
			return fmt.Errorf("in env_vars, %.60q must be a variable's name, with a string for its value", name)
		}
		c.Exports = append(c.Exports, name+"="+value)
	}
	return nil
}
