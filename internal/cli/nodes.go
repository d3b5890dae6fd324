package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"ridgeline/internal/cluster"
	"ridgeline/internal/cluster/container"
	"ridgeline/internal/format/cvs"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/python"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// nodeFlags say which nodes take part, and how to reach them.
type nodeFlags struct {
	hosts, agentBinaries, env                 []string
	clusterFile, only, sshConfig, coordinator string
}

func (f *nodeFlags) addTo(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.hosts, "hosts", nil, "`nodes` to reach over ssh, such as 'gpu[01-64],login2'")
	flags.StringVar(&f.clusterFile, "cluster", "", "a CVS cluster `file`, in place of --hosts")
	flags.StringVar(&f.sshConfig, "ssh-config", "", "a `file` for ssh to read in place of ~/.ssh/config")
	flags.StringArrayVar(&f.agentBinaries, "agent-binary", nil, "a `file` of this version, for nodes of another architecture")
	flags.StringArrayVar(&f.env, "env", nil, "`NAME[=VALUE]` to set on the nodes, and not to store; NCCL's and NVSHMEM's go unasked")
	flags.StringVar(&f.coordinator, "coordinator", "", "`host[:port]` of task 0, where the launcher does not say")
}

func (s *session) Nodes(ctx context.Context) (cvs.Cluster, error) {
	if s.nodes != nil {
		return *s.nodes, nil
	}
	nodes, err := s.nodeFlags.read(ctx)
	if err != nil {
		return nodes, err
	}
	if nodes.Hosts != nil {
		nodes.Hosts, err = s.FilterHosts(nodes.Hosts)
	} else if s.nodeFlags.only != "" && !s.command.OnlyInJob {
		err = errors.New("--only needs --hosts or --cluster")
	}
	if err != nil {
		return nodes, err
	}
	s.Warn(nodes.Warnings...)
	s.nodes = &nodes
	return nodes, nil
}

// read returns the nodes of --hosts or --cluster, or no hosts if there is neither.
func (f *nodeFlags) read(ctx context.Context) (cvs.Cluster, error) {
	switch {
	case f.hosts != nil && f.clusterFile != "":
		return cvs.Cluster{}, errors.New("--hosts and --cluster both name the nodes; give one")
	case f.hosts != nil:
		hosts, err := hostlist.Expand(strings.Join(f.hosts, ","))
		if err != nil {
			return cvs.Cluster{}, fmt.Errorf("--hosts: %w", err)
		}
		return cvs.Cluster{Hosts: hosts}, nil
	case f.clusterFile != "":
		return suite.ReadInput(ctx, func() (cvs.Cluster, error) { return cvs.ReadCluster(f.clusterFile) })
	}
	return cvs.Cluster{}, nil
}

func (s *session) FilterHosts(hosts []string) ([]string, error) {
	if s.nodeFlags.only == "" {
		return hosts, nil
	}
	only, err := hostlist.Expand(s.nodeFlags.only)
	if err != nil {
		return nil, suite.BadInputf("--only: %w", err)
	}
	known := hostlist.Names(hosts)
	wanted := map[string]bool{}
	for _, host := range hostlist.Names(only) {
		if !slices.Contains(known, host) {
			return nil, suite.BadInputf("--only names %s, which is not one of the nodes", host)
		}
		wanted[host] = true
	}
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !wanted[hostlist.Name(host)] }), nil
}

// sshSettings returns how to reach the nodes over ssh. It has no hosts if none was asked for.
func (s *session) sshSettings(ctx context.Context) (cluster.SSH, error) {
	f := &s.nodeFlags
	nodes, err := s.Nodes(ctx)
	if err != nil {
		return cluster.SSH{}, err
	}
	hasSSHFlags := f.sshConfig != "" || f.agentBinaries != nil || f.env != nil
	if nodes.Hosts == nil && hasSSHFlags {
		return cluster.SSH{}, errors.New("--ssh-config, --agent-binary and --env need --hosts or --cluster")
	}
	if f.sshConfig != "" {
		if info, err := os.Stat(f.sshConfig); err != nil || info.IsDir() {
			return cluster.SSH{}, fmt.Errorf("--ssh-config %s is not a file", f.sshConfig)
		}
	}
	env, err := f.environment()
	if err != nil {
		return cluster.SSH{}, err
	}
	// A login activates no Python environment, so the nodes are told of this one, which they may share. A container has its own.
	if interpreters := python.Interpreters(); len(interpreters) > 0 && nodes.Container == nil && !setsPython(nodes.Exports) {
		env = slices.Insert(env, 0, python.Variable+"="+interpreters[0])
	}
	ssh := cluster.SSH{
		Hosts:           nodes.Hosts,
		User:            nodes.User,
		KeyFile:         nodes.KeyFile,
		Password:        nodes.Password,
		Exports:         nodes.Exports,
		Env:             env,
		ConfigFile:      f.sshConfig,
		Binaries:        f.agentBinaries,
		Version:         Version(),
		SkipUnreachable: s.command.SkipsUnreachable,
		Notify:          s.Log,
	}
	if c := nodes.Container; c != nil {
		ssh.Container = &container.Spec{
			Runtime:     c.Runtime,
			Lifetime:    c.Lifetime,
			Image:       c.Image,
			Name:        c.Name,
			Network:     c.Network,
			IPC:         c.IPC,
			Privileged:  c.Privileged,
			Volumes:     c.Volumes,
			Devices:     c.Devices,
			CapAdd:      c.CapAdd,
			SecurityOpt: c.SecurityOpt,
			GroupAdd:    c.GroupAdd,
			Ulimit:      c.Ulimit,
			Registry:    container.Registry(c.Registry),
		}
	}
	return ssh, nil
}

// setsPython reports whether a cluster file's variables choose the nodes' Python.
func setsPython(settings []string) bool {
	return slices.ContainsFunc(settings, func(setting string) bool { return strings.HasPrefix(setting, python.Variable+"=") })
}

// forwardedPrefixes start the environment's settings that go to the nodes without --env.
var forwardedPrefixes = []string{"NCCL_", "NVSHMEM_", "FI_", "OFI_NCCL_", "RIDGELINE_NCCL=", "RIDGELINE_NVSHMEM=", "RIDGELINE_PYTHON="}

// environment returns the NAME=VALUE settings for the nodes.
func (f *nodeFlags) environment() ([]string, error) {
	var env []string
	for _, setting := range os.Environ() {
		if slices.ContainsFunc(forwardedPrefixes, func(prefix string) bool { return strings.HasPrefix(setting, prefix) }) {
			env = append(env, setting)
		}
	}
	for _, setting := range f.env {
		name, value, hasValue := strings.Cut(setting, "=")
		if !hasValue {
			value, hasValue = os.LookupEnv(name)
		}
		if name == "" || !hasValue {
			return nil, fmt.Errorf("--env %.60q is neither NAME=VALUE nor a variable that is set here", name)
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}

// slurmJob describes the Slurm job that this process is in, or is nil if the nodes are not that job's.
func (f *nodeFlags) slurmJob() *record.SlurmJob {
	if os.Getenv("SLURMD_NODENAME") == "" || f.hosts != nil || f.clusterFile != "" {
		return nil
	}
	gpus, _ := strconv.Atoi(os.Getenv("SLURM_GPUS_ON_NODE")) // absent is none
	return &record.SlurmJob{Partition: os.Getenv("SLURM_JOB_PARTITION"), Account: os.Getenv("SLURM_JOB_ACCOUNT"), GPUsPerNode: gpus}
}
