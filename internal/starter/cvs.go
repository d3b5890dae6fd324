package starter

import (
	"cmp"
	"fmt"
	"strings"

	"ridgeline/internal/shell"
)

// A Cluster is the input for a cluster file in the format of AMD's Cluster Validation Suite (CVS).
type Cluster struct {
	// Hosts are lists in Slurm's notation. With none, the file has this machine alone.
	Hosts []string
	// If User or KeyFile is "", ssh's own configuration applies.
	User, KeyFile string
	// Image is the container image to run in, or "" for bare metal.
	Image string
}

var loginRule = nameRule{`\w[\w.@-]{0,255}`, "a login's name"}

// File renders the cluster file. path is where it will be written, for the instructions.
func (c Cluster) File(path string) (f File, err error) {
	if c.Hosts == nil {
		c.Hosts = []string{"localhost"}
		f.Next = []Step{step("It lists only localhost. Put your nodes in node_dict, or write it again with --hosts.")}
	}
	c.Hosts, err = expandHosts(c.Hosts)
	err = cmp.Or(err, loginRule.checkIfGiven("--user", c.User), checkPath("--key", c.KeyFile),
		imageRule.checkIfGiven("--image", c.Image))
	if err != nil {
		return f, err
	}
	f.Next = append(f.Next, step("Test the nodes:", shell.Line("ridgeline", "run", "--cluster", path)))
	f.Text, err = render("cluster.json", c)
	return f, err
}

// A Config is the input for a fabric configuration in the format of CVS's IB Perf test.
type Config struct {
	InstallDir string
	// MinGbit is the least that a rail's ib_write_bw may reach at 64 KiB, both directions summed. 0 sets no threshold.
	MinGbit float64
}

// File renders the configuration. path is where it will be written, for the instructions.
func (c Config) File(path string) (f File, err error) {
	if strings.TrimSpace(c.InstallDir) == "" {
		return f, fmt.Errorf("--install-dir %q names no folder", c.InstallDir)
	}
	if err := checkPath("--install-dir", c.InstallDir); err != nil {
		return f, err
	}
	files := shell.Line("--cluster", "cluster.json", "--config", path)
	f.Next = []Step{
		step("If the nodes have no perftest, build it:", "ridgeline fabric install "+files),
		step("See what would be run, then run it:", "ridgeline fabric "+files+" --plan", "ridgeline fabric "+files),
	}
	f.Text, err = render("config.json", c)
	return f, err
}

// checkPath is checkText for a path. It also refuses <changeme>, which marks a value in CVS's files that is yet to be filled in.
func checkPath(flag, path string) error {
	if strings.Contains(strings.ToLower(path), "<changeme>") {
		return fmt.Errorf("%s %.60q is a placeholder, not a path", flag, path)
	}
	return checkText(flag, path)
}
