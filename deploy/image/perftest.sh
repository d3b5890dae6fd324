#!/usr/bin/env bash
# Builds the perftest in SOURCE for CUDA, on a machine that needs no driver, and installs it under PREFIX.
#
#   perftest.sh SOURCE CUDA PREFIX
set -euo pipefail
cuda=${2:?give the folder of CUDA} prefix=${3:?give a prefix}
cd "$1"
./autogen.sh
./configure --prefix="$prefix" CUDA_H_PATH="$cuda/include/cuda.h" LDFLAGS="-L$cuda/lib64/stubs"
# configure leaves these out without a word where it cannot have them.
for feature in HAVE_CUDA HAVE_CUDA_DMABUF; do
  grep -q "^#define $feature 1" config.h || { echo "perftest was configured without $feature" >&2 && exit 1; }
done
make -j "$(nproc)" install-exec
install -D -m 644 COPYING "$prefix/share/doc/perftest/COPYING"
