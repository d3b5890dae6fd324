#!/usr/bin/env bash
# Runs this folder's tests on three nodes, through real sshd, Slurm, Open MPI, MPICH and podman. Needs root. Arguments go to `go test`.
set -euo pipefail
cd "$(dirname "$0")"

# tests_in NAME... prints a pattern for the tests of each NAME_test.go.
tests_in() { echo "^($(sed -n 's/^func \(Test[[:alnum:]]*\).*/\1/p' "${@/%/_test.go}" | paste -sd '|'))\$"; }

# Most tests wait for time-outs, Slurm or podman, so several beds run at once.
if [ $# -eq 0 ]; then
  over_ssh=(ssh fabric password)
  under_slurm=(launchers sbatch health)
  status=0
  ./cluster.sh -run "$(tests_in outage)" &
  outages=$!
  ./cluster.sh -run "$(tests_in "${over_ssh[@]}")" &
  others=($!)
  ./cluster.sh -run "$(tests_in "${under_slurm[@]}")" &
  others+=($!)
  ./cluster.sh -skip "$(tests_in outage accept "${over_ssh[@]}" "${under_slurm[@]}")" || status=$?
  for bed in "${others[@]}"; do wait "$bed" || status=$?; done
  # These compare the speeds of the nodes' CPUs, so only the outages, which mostly sleep, run beside them.
  ./cluster.sh -run "$(tests_in accept)" || status=$?
  wait "$outages" || status=$?
  exit "$status"
fi

RIDGELINE_BED=$(mktemp -d)
export RIDGELINE_BED
trap './nodes.sh "$RIDGELINE_BED" down; rm -rf "$RIDGELINE_BED"' EXIT

CGO_ENABLED=0 go build -o "$RIDGELINE_BED/" ../cmd/ridgeline
./nodes.sh "$RIDGELINE_BED" up
./slurm.sh "$RIDGELINE_BED"
./podman.sh "$RIDGELINE_BED"
go test -count=1 -timeout 15m . "$@"
