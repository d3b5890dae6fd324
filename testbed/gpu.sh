#!/usr/bin/env bash
# Runs every test that needs a GPU. Here a missing GPU or library fails, where `go test` would skip.
#
#   testbed/gpu.sh              build and run
#   testbed/gpu.sh build DIR    build into DIR, to carry to a machine that has no Go
#   testbed/gpu.sh run DIR      run what was built there
set -euo pipefail

build() {
  local into
  into=$(mkdir -p "$1" && cd "$1" && pwd)
  cd "$(dirname "$0")/.."
  export CGO_ENABLED=0
  go build -ldflags='-s -w' -o "$into/" ./cmd/ridgeline ./bench
  go test -c -ldflags='-s -w' -o "$into/" ./internal/backend/cuda ./internal/suites/{roofline,distance,burnin,collective,groupedgemm,moe,layer}
}

run() {
  local from=$1 failures=0 runs
  runs=$(mktemp -d)
  export RIDGELINE_REQUIRE_GPU=1
  step() {
    echo "== $1"
    "${@:2}" || failures=$((failures + 1))
  }
  local ours='GPU(Kernels|Ceilings|GEMM)'
  step "backend" "$from/cuda.test" -test.run GPU
  step "kernels" "$from/roofline.test" -test.run GPU
  step "portable kernels, compiled from their PTX" \
    env RIDGELINE_CUDA_PORTABLE=1 CUDA_FORCE_PTX_JIT=1 "$from/roofline.test" -test.run "$ours"
  step "grouped products" "$from/groupedgemm.test" -test.run GPU
  step "portable grouped products" env RIDGELINE_CUDA_PORTABLE=1 "$from/cuda.test" -test.short -test.run GPUGrouped
  step "Blackwell's ceilings" env RIDGELINE_CUDA_AS_BLACKWELL=1 "$from/roofline.test" -test.run GPUCeilings
  step "Blackwell's burn-in" \
    env RIDGELINE_CUDA_AS_BLACKWELL=1 "$from/ridgeline" run --suite burn-in --burn-in 1s --device cuda --out "$runs/blackwell"
  step "collectives, with ranks sharing a card where there are too few" "$from/collective.test" -test.run GPU
  step "dispatch and combine" "$from/moe.test" -test.run GPU
  step "a whole layer: 1, 2 and 8 ranks on one card, and every transport" "$from/layer.test" -test.run GPU
  step "a whole layer on the portable kernels" env RIDGELINE_CUDA_PORTABLE=1 "$from/cuda.test" -test.run GPULayer
  step "distances" "$from/distance.test" -test.run GPU
  step "burn-in" "$from/burnin.test" -test.run GPU
  if command -v compute-sanitizer >/dev/null; then
    step "memory checker" compute-sanitizer --error-exitcode 1 "$from/roofline.test" -test.run GPUKernels
    step "memory checker, portable GEMM" compute-sanitizer --error-exitcode 1 "$from/cuda.test" -test.run GPUPortableGEMMOn//150
    step "memory checker, grouped products" compute-sanitizer --error-exitcode 1 "$from/cuda.test" -test.run 'GPU(GroupedSmall|CublasCasts)'
    step "memory checker, Hopper's GEMM" compute-sanitizer --error-exitcode 1 "$from/cuda.test" -test.short -test.run 'GPU(EveryWGMMAPlan|FewRows)'
    step "memory checker, short groups" compute-sanitizer --error-exitcode 1 "$from/cuda.test" -test.run GPUEveryTransposedPlan
    step "memory checker, the grouped suite" compute-sanitizer --error-exitcode 1 "$from/groupedgemm.test" -test.run GPUSmall
    step "memory checker, a whole layer" compute-sanitizer --error-exitcode 1 "$from/cuda.test" -test.run GPULayer
    step "memory checker, dispatch and combine" \
      compute-sanitizer --target-processes all --error-exitcode 1 "$from/moe.test" -test.short -test.run GPURanksInOneQueue
  else
    echo "== memory checker: skipped, compute-sanitizer is not on the PATH"
  fi
  step "a quick run" "$from/ridgeline" run --quick --device cuda --out "$runs/quick"
  step "a short burn-in" "$from/ridgeline" run --suite burn-in --burn-in 4s --device cuda --out "$runs/burn-in"
  step "health under load" "$from/ridgeline" health --load 8s
  rm -r "$runs"
  echo "$failures steps failed"
  [ "$failures" -eq 0 ]
}

case "${1:-}" in
  build | run) "$1" "${2:?give a folder}" ;;
  "")
    built=$(mktemp -d)
    trap 'rm -r "$built"' EXIT
    (build "$built")
    run "$built"
    ;;
  *) echo "usage: $0 [build DIR | run DIR]" >&2 && exit 2 ;;
esac
