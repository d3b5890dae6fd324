#!/usr/bin/env bash
# Runs the end-to-end tests that are too long for `go test ./...`: fleets on this machine, faults, resumes, sweeps and LibreOffice.
# They are the files of cmd/ridgeline that have the build tag "long". Arguments go to go test.
set -euo pipefail
cd "$(dirname "$0")/../cmd/ridgeline"

mapfile -t files < <(grep -l '^//go:build long' ./*_test.go)
names=$(sed -n 's/^func \(Test[[:alnum:]_]*\).*/\1/p' "${files[@]}" | paste -sd '|')
go test -tags long -timeout 20m -run "^($names)\$" . "$@"
