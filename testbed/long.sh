#!/usr/bin/env bash
# Runs the tests that are too long for `go test ./...`: fleets on this machine, faults, resumes, sweeps and LibreOffice.
# They are in the files that have the build tag "long". Arguments go to go test.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t files < <(grep -rl --include '*_test.go' '^//go:build long' .)
mapfile -t packages < <(dirname "${files[@]}" | sort -u)
names=$(sed -n 's/^func \(Test[[:alnum:]_]*\).*/\1/p' "${files[@]}" | paste -sd '|')
go test -tags long -timeout 20m -run "^($names)\$" "${packages[@]}" "$@"
