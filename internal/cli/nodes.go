package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster"
	"ridgeline/internal/cluster/container"
	"ridgeline/internal/format/cvs"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// nodeFlags say which nodes take part.
type nodeFlags struct {
	hosts, agentBinaries, env                 []string
	clusterFile, only, sshConfig, coordinator string
	// lenient is set by a command that goes on without the nodes that cannot be reached.
	lenient bool
	// patient is set by one whose --timeout is too short a measure for a node's start-up.
	patient bool
	// narrowsJob is set by one whose --only can leave some of a launcher's tasks idle.
	narrowsJob bool
	// nodes is kept because the cluster file may be a pipe.
	nodes *cvs.Cluster
	in    *invocation
}

func (f *nodeFlags) addTo(command *cobra.Command, in *invocation) {
	f.in = in
	flags := command.Flags()
	flags.StringArrayVar(&f.hosts, "hosts", nil, "`nodes` to reach over ssh, such as 'gpu[01-64],login2'")
	flags.StringVar(&f.clusterFile, "cluster", "", "a CVS cluster `file`, in place of --hosts")
	flags.StringVar(&f.sshConfig, "ssh-config", "", "a `file` for ssh to read in place of ~/.ssh/config")
	flags.StringArrayVar(&f.agentBinaries, "agent-binary", nil, "a `file` of this version, for nodes of another architecture")
	flags.StringArrayVar(&f.env, "env", nil, "`NAME[=VALUE]` to set on the nodes, and not to store; NCCL's and NVSHMEM's go unasked")
	flags.StringVar(&f.coordinator, "coordinator", "", "`host[:port]` of task 0, where the launcher does not say")
}

// listed gives the nodes of --cluster or --hosts that --only leaves, or no hosts if there is neither. It contacts none.
func (f *nodeFlags) listed(ctx context.Context) (c cvs.Cluster, err error) {
	switch {
	case f.nodes != nil:
		return *f.nodes, nil
	case f.hosts != nil && f.clusterFile != "":
		return c, errors.New("--hosts and --cluster both name the nodes; give one")
	case f.hosts != nil:
		if c.Hosts, err = hostlist.Expand(strings.Join(f.hosts, ",")); err != nil {
			return c, fmt.Errorf("--hosts: %w", err)
		}
	case f.clusterFile != "":
		if c, err = readInput(ctx, func() (cvs.Cluster, error) { return cvs.ReadCluster(f.clusterFile) }); err != nil {
			return c, err
		}
	}
	if c.Hosts != nil {
		if c.Hosts, err = f.narrow(c.Hosts); err != nil {
			return c, err
		}
	} else if f.only != "" && !f.narrowsJob {
		return c, errors.New("--only needs --hosts or --cluster")
	}
	f.in.warn(c.Warnings...)
	f.nodes = &c
	return c, nil
}

// ssh returns no hosts where none was asked for.
func (f *nodeFlags) ssh(ctx context.Context) (s cluster.SSH, err error) {
	c, err := f.listed(ctx)
	if err != nil {
		return s, err
	} else if c.Hosts == nil && (f.sshConfig != "" || f.agentBinaries != nil || f.env != nil) {
		return s, errors.New("--ssh-config, --agent-binary and --env need --hosts or --cluster")
	}
	s = cluster.SSH{
		Hosts: c.Hosts, User: c.User, KeyFile: c.KeyFile, Password: c.Password, Exports: c.Exports,
		ConfigFile: f.sshConfig, Binaries: f.agentBinaries, Version: Version(), Lenient: f.lenient, Say: f.in.say,
	}
	if k := c.Container; k != nil {
		s.Container = &container.Spec{
			Runtime: k.Runtime, Lifetime: k.Lifetime, Image: k.Image, Name: k.Name, Network: k.Network, IPC: k.IPC, Privileged: k.Privileged,
			Volumes: k.Volumes, Devices: k.Devices, CapAdd: k.CapAdd, SecurityOpt: k.SecurityOpt, GroupAdd: k.GroupAdd, Ulimit: k.Ulimit,
			Registry: container.Registry(k.Registry),
		}
	}
	if info, err := os.Stat(f.sshConfig); f.sshConfig != "" && (err != nil || info.IsDir()) {
		return s, fmt.Errorf("--ssh-config %s is not a file", f.sshConfig)
	}
	s.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return !slices.ContainsFunc([]string{"NCCL_", "NVSHMEM_", "RIDGELINE_NCCL=", "RIDGELINE_NVSHMEM="}, func(start string) bool { return strings.HasPrefix(setting, start) })
	})
	for _, setting := range f.env {
		name, _, hasValue := strings.Cut(setting, "=")
		if value, set := os.LookupEnv(name); name == "" || !hasValue && !set {
			return s, fmt.Errorf("--env %.60q is neither NAME=VALUE nor a variable that is set here", name)
		} else if !hasValue {
			setting += "=" + value
		}
		s.Env = append(s.Env, setting)
	}
	return s, nil
}

// slurmJob is nil unless the nodes are those of the Slurm job that this process is in.
func (f *nodeFlags) slurmJob() *record.SlurmJob {
	if os.Getenv("SLURMD_NODENAME") == "" || f.hosts != nil || f.clusterFile != "" {
		return nil
	}
	gpus, _ := strconv.Atoi(os.Getenv("SLURM_GPUS_ON_NODE")) // absent is none
	return &record.SlurmJob{Partition: os.Getenv("SLURM_JOB_PARTITION"), Account: os.Getenv("SLURM_JOB_ACCOUNT"), GPUsPerNode: gpus}
}

// narrow applies --only, in the order of the hosts.
func (f *nodeFlags) narrow(hosts []string) ([]string, error) {
	if f.only == "" {
		return hosts, nil
	}
	only, err := hostlist.Expand(f.only)
	if err != nil {
		return nil, suite.BadInputf("--only: %w", err)
	}
	wanted, known := map[string]bool{}, hostlist.Names(hosts)
	for _, host := range hostlist.Names(only) {
		if wanted[host] = true; !slices.Contains(known, host) {
			return nil, suite.BadInputf("--only names %s, which is not one of the nodes", host)
		}
	}
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !wanted[hostlist.Name(host)] }), nil
}
