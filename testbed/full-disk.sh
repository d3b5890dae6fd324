#!/usr/bin/env bash
# Runs ridgeline on a real file system that fills up, and checks that the records before that survive.
# The file system is a tmpfs in a mount namespace of its own, so it needs root or user namespaces.
set -euo pipefail

if [ "${1:-}" != inside ]; then
  work=$(mktemp -d)
  trap 'rm -r "$work"' EXIT
  (cd "$(dirname "$0")/.." && CGO_ENABLED=0 go build -o "$work/" ./cmd/ridgeline)
  unshare --map-root-user --mount "$0" inside "$work"
  exit
fi

cd "$2"
mkdir disk
mount -t tmpfs -o size=12k tmpfs disk

expect() {
  local want=$1 got=0
  "${@:2}" >stdout 2>stderr || got=$?
  [ "$got" -eq "$want" ] || { cat stderr && echo "exit code $got, want $want: ${*:2}" && exit 1; }
}

expect 3 ./ridgeline roofline --device cpu --kernel triad --size 1,2,3,4,5,6,7,8 --out disk/run
grep 'no space left on device; the records so far are in disk/run' stderr
kept=$(wc -l <disk/run/records.jsonl)

expect 3 ./ridgeline report disk/run --json --out page
opened=$(grep -o '"suite"' stdout | wc -l)
if [ "$kept" -eq 0 ] || [ "$opened" -ne "$kept" ] || [ ! -s page/report.html ]; then
  echo "$kept records were kept, and report opened $opened"
  exit 1
fi
echo "full disk: $kept records kept, and report opened them all"
