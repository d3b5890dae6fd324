package placement

import (
	"crypto/rand"
	"fmt"
	"sync"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
)

// Phases, as a sentence about a lost rank has them.
const (
	Starting   = "starting"
	Connecting = "connecting to the other ranks"
)

// Start returns a worker for each process.
func (l *Layout) Start() (members []cluster.Member, err error) {
	for _, p := range l.Processes {
		name := fmt.Sprint("rank ", p.Ranks[0].ID)
		if len(p.Ranks) > 1 {
			name = fmt.Sprintf("the process of ranks %d to %d", p.Ranks[0].ID, p.Ranks[len(p.Ranks)-1].ID)
		}
		w, err := p.Site.Worker(name, l.environment(p)...)
		if err != nil {
			return nil, fmt.Errorf("%s on %s was lost while %s: %w", name, p.Site.Host, Starting, err)
		}
		members = append(members, cluster.Member{Worker: w, Name: name + " on " + p.Site.Host})
	}
	return members, nil
}

// Stop ends the workers that Start returned.
func Stop(members []cluster.Member) {
	var all sync.WaitGroup
	for _, m := range members {
		all.Go(m.Kill)
	}
	all.Wait()
}

// CommConfigs has one for each process, with a new secret. A suite adds what only it knows.
func (l *Layout) CommConfigs() (enrolments []device.CommConfig) {
	secret := []byte(rand.Text() + rand.Text())
	for _, p := range l.Processes {
		e := device.CommConfig{Kind: l.Kind, Ranks: len(l.Ranks), Groups: 1, Secret: secret, Shared: l.SharesMemory, Listen: l.listen(p.Site), Oversubscribed: p.Crowded}
		for _, r := range p.Ranks {
			e.LocalRanks = append(e.LocalRanks, r.Rank)
		}
		enrolments = append(enrolments, e)
	}
	return enrolments
}

// environment is what a worker needs before it starts.
func (l *Layout) environment(p *Process) (env []string) {
	if l.Kind == device.CPU {
		return []string{"GOMAXPROCS=2"} // the rank, and its pulse
	}
	// Only the log says which network NCCL chose. Through a named file it is not buffered.
	// Other subsystems would print during the timed calls.
	env = append(env, "NCCL_DEBUG=INFO", "NCCL_DEBUG_SUBSYS=INIT,BOOTSTRAP,ENV", "NCCL_DEBUG_FILE=/dev/stdout")
	if l.Hosts == 1 {
		env = append(env, "NCCL_SOCKET_IFNAME==lo", "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME==lo", "NVSHMEM_REMOTE_TRANSPORT=none")
	} else if l.request.Interface != "" {
		env = append(env, "NCCL_SOCKET_IFNAME=="+l.request.Interface, "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME=="+l.request.Interface)
	}
	// NCCL refuses two ranks on one card, unless it takes them to be on different hosts.
	if l.SharesGPUs {
		env = append(env, fmt.Sprint("NCCL_HOSTID=ridgeline-", p.Ranks[0].ID), "NCCL_IB_DISABLE=1")
	}
	// NCCL would still choose peer access, and fail with "invalid device ordinal". This way it copies through host memory.
	if l.Isolated {
		env = append(env, "NCCL_P2P_DISABLE=1", "NCCL_NVLS_ENABLE=0")
	}
	if l.request.Streams && len(p.Ranks) > 1 {
		env = append(env, fmt.Sprint("CUDA_DEVICE_MAX_CONNECTIONS=", hardwareQueues))
	}
	return env
}
