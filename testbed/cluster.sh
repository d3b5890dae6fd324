#!/usr/bin/env bash
# Runs this folder's tests on three nodes, through real sshd, Slurm, Open MPI, MPICH and podman. Needs root. Arguments go to `go test`.
set -euo pipefail
cd "$(dirname "$0")"

# The tests of outages mostly wait for time-outs, so they get a bed of their own, beside that of the others.
if [ $# -eq 0 ]; then
  waiting=$(sed -n 's/^func \(Test[[:alnum:]]*\).*/\1/p' outage_test.go ssh_test.go | paste -sd '|')
  ./cluster.sh -run "^($waiting)\$" &
  status=0
  ./cluster.sh -skip "^($waiting)\$" || status=$?
  wait $! || status=$?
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
