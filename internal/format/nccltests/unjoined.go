package nccltests

import (
	"fmt"
	"regexp"

	"ridgeline/internal/device"
	"ridgeline/internal/partition"
)

const unjoinedRemedy = "; build nccl-tests with MPI=1, and start it with that MPI's launcher or srun --mpi=pmix"

var taskCount = regexp.MustCompile(`\b(?:mpirun|mpiexec)\b.*?\s--?np? +(\d{1,7})\s`)

// tasksOf returns how many processes an MPI command line asks for, or 0.
func tasksOf(command string) int {
	if found := taskCount.FindStringSubmatch(command); found != nil {
		return atoi(found[1])
	}
	return 0
}

// markUnjoined marks the runs of tasks that were started together and formed no communicator.
// Each then prints a table of its own, which measures nothing between them.
func markUnjoined(sweeps []*sweep) {
	var single []*sweep
	for _, s := range sweeps {
		if s.own || s.failure != "" {
			continue
		}
		ranks := s.statedRanks()
		if ranks == 1 && s.ranksBeyondList(device.AllReduce, 1) == 1 {
			single = append(single, s)
		}
		_, groups := s.firstGroup()
		perProcess, _ := s.params.Int("gpus_per_process")
		if s.tasks > 1 && groups == 1 && int64(ranks) == perProcess && s.ranksBeyondList(device.AllReduce, ranks) == ranks {
			s.setupError = fmt.Sprintf("mpirun started %d tasks, and this run has only one", s.tasks) + unjoinedRemedy
		}
	}
	for _, same := range partition.By(single, (*sweep).commandKey) {
		if len(same) == 1 {
			continue
		}
		for _, s := range same {
			s.setupError = fmt.Sprintf("%d tasks each ran as the only rank, so nothing passed between them", len(same)) + unjoinedRemedy
		}
	}
}

// commandKey is equal for runs of the same command.
func (s *sweep) commandKey() string {
	if len(s.rows) == 0 {
		return s.operation
	}
	first := s.rows[0]
	return fmt.Sprint(s.operation, first.bytes, first.dtype, first.reduction, first.root)
}
