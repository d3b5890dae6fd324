#!/usr/bin/env bash
# Runs a command on emulated GPUs: stand-ins for libcuda and NCCL that run our kernels on an x86-64 CPU.
# They check logic, never speed.
#
#   testbed/emulator.sh               run the GPU tests that suit it
#   testbed/emulator.sh COMMAND...    run anything, such as: go test -run GPUFill ./internal/backend/cuda
#
# RIDGELINE_EMULATOR_GPUS (4), _SMS (4) and _MIB (2048) configure the GPUs.
# _PEERS=1 disables atomics between them, and _PEERS=0 all peer access.
# They are sm_75. With _HOPPER=1 they are sm_90, and run the wgmma products too.
# Kernel files that need mma.sync are left out. A file that does not compile fails only the tests that load it.
# A missing intrinsic goes in emulator/intrinsics.h, and a missing PTX instruction in emulator/translate.py.
set -euo pipefail
shopt -s extglob

root=$(cd "$(dirname "$0")/.." && pwd)
sources=$root/testbed/emulator
backend=$root/internal/backend/cuda
cache=${XDG_CACHE_HOME:-$HOME/.cache}/ridgeline-emulator
cuda=${RIDGELINE_TOOLS:-$HOME/.cache/ridgeline-tools}/cuda/targets/x86_64-linux/include
cxx=(g++ -std=c++20 -fPIC -isystem "$cuda")

# compile_driver OUTPUT builds libcuda and NCCL as one library.
compile_driver() {
  printf '#include "%s"\n' "$sources"/*.cpp |
    "${cxx[@]}" -O2 -Wall -Wextra -Werror -shared -pthread -ftls-model=initial-exec -Wl,-soname,libcuda.so.1,-Bsymbolic -x c++ - -o "$1"
}

# compile_kernels OUTPUT FILE.cu builds one kernel file for the host.
compile_kernels() {
  "${cxx[@]}" -E -include "$sources/intrinsics.h" -x c++ "$2" | python3 "$sources/translate.py" |
    "${cxx[@]}" -O2 -march=x86-64-v3 -fno-strict-aliasing -fwrapv -fno-math-errno -fvisibility=hidden -Wno-psabi \
      -fsanitize=alignment -fsanitize-undefined-trap-on-error \
      -shared -x c++-cpp-output - -o "$1"
}

# cached NAME FUNCTION INPUT... links NAME to the library that FUNCTION builds from the first input.
# It rebuilds only when the function or an input has changed.
cached() {
  local library
  library=$cache/$({ declare -f "$2" && cat "${@:3}"; } | sha256sum | cut -c-32).so
  if [ ! -e "$library" ]; then
    "$2" "$library.$$" "$3"
    mv "$library.$$" "$library"
  fi
  ln -s "$library" "$RIDGELINE_EMULATOR/$1"
}

build() {
  local file headers
  mkdir -p "$cache"
  cached libcuda.so.1 compile_driver "$sources"/*.cpp "$sources"/*.h &
  local files=("$backend"/kernels/!(*_sm90a|*_mma|grouped_*|audit).cu)
  if [ "${RIDGELINE_EMULATOR_HOPPER:-0}" = 1 ]; then
    files+=("$backend"/kernels/{@(gemm_*|grouped*|cast_*|pad_rows|layer_*)_sm90a,grouped_decode}.cu)
  fi
  for file in "${files[@]}"; do
    [ "$(jobs -r | wc -l)" -lt "$(nproc)" ] || wait -n || true
    mapfile -t headers < <(g++ -MM -MG -x c++ "$file" | grep -o '[^ ]*\.cuh')
    cached "$(basename "$file" .cu).so" compile_kernels "$file" "${headers[@]}" "$sources"/{block.h,hopper.h,intrinsics.h,translate.py} &
  done
  wait
  [ -e "$RIDGELINE_EMULATOR/libcuda.so.1" ]
  ln -s libcuda.so.1 "$RIDGELINE_EMULATOR/libnccl.so.2"
  cp "$backend"/fatbin/*.fatbin "$RIDGELINE_EMULATOR"
}

# tests runs the GPU tests that suit the emulator. The others need tensor cores or NVIDIA's libraries, or take too long here.
tests() {
  local IFS='|'
  local chosen=(
    GPU{Fill,RectangularGEMM/itself,PortableGEMMOnFMA//150,RefusesToTime,Times,CublasCasts,PeakOperands,OutOfMemory,Kernels,Runs/2,Rotates,ChecksEverySlot}
    GPU{Dispatcher,RanksAsStreams/2_graph_true,RanksInOneQueue,RanksAsProcesses/ipc.nccl,Distance,Checker,Faults,Copies}
    GPUsRunSideBySide
  )
  cd "$root"
  CGO_ENABLED=0 RIDGELINE_REQUIRE_GPU=1 go test -short -run "${chosen[*]}" \
    ./internal/backend/cuda ./internal/suites/{roofline,collective,moe,distance,burnin} ./cmd/ridgeline
  test_one_gpu_per_task
  # The unaligned grouped products need mma.sync.
  CGO_ENABLED=0 RIDGELINE_REQUIRE_GPU=1 RIDGELINE_EMULATOR_HOPPER=1 RIDGELINE_EMULATOR_SMS=8 testbed/emulator.sh \
    go test -short -run 'GPUEvery(WGMMA|Transposed)Plan|GPULayer(Replays|Folds)|GPUGroupedSmall/tuned/^aligned' ./internal/backend/cuda
}

# test_one_gpu_per_task gives each of two tasks one GPU, as srun --gpus-per-task=1 does.
# Both GPUs must be tested, and MoE must avoid IPC.
test_one_gpu_per_task() {
  local gpu
  local runs=$RIDGELINE_EMULATOR
  CGO_ENABLED=0 go build -o "$RIDGELINE_EMULATOR/ridgeline" ./cmd/ridgeline
  RIDGELINE_EMULATOR_MIB=256 as_two_tasks run --device cuda --suite burn-in --burn-in 100ms --out "$runs/burn-in"
  for gpu in e0 e1; do
    grep '"case":"memory"' "$runs/burn-in/records.jsonl" | grep -q "\"device\":\"cuda:eeee:$gpu:00.0\""
  done
  as_two_tasks moe --experts 4 --top-k 2 --hidden 128 --tokens 2 --out "$runs/moe"
  grep '"case":"dispatch"' "$runs/moe/records.jsonl" | grep '"transport":"nccl"' | grep -q '"status":"ok"'
}

# as_two_tasks ARG... runs ridgeline as two tasks of one job.
# It ignores the verdict, since emulated GPUs share the cores and so look busy.
as_two_tasks() {
  local task
  for task in 0 1; do
    CUDA_VISIBLE_DEVICES=$task RANK=$task WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=$$ \
      "$RIDGELINE_EMULATOR/ridgeline" "$@" >/dev/null &
  done
  wait
}

RIDGELINE_EMULATOR=$(mktemp -d -p /dev/shm emulator.XXXXXX)
trap 'rm -r "$RIDGELINE_EMULATOR"' EXIT
export RIDGELINE_EMULATOR
export LD_LIBRARY_PATH=$RIDGELINE_EMULATOR${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export GOFLAGS="${GOFLAGS:-} -count=1" # a cached result may be that of a skip
build
"${@:-tests}"
