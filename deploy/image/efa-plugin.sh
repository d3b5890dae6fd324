#!/usr/bin/env bash
# Builds aws-ofi-nccl and GDRCopy's library for /usr/local, and leaves them in the folder OUT that is to become it.
#
#   efa-plugin.sh AWS_OFI_NCCL_VERSION GDRCOPY_VERSION OUT
set -euo pipefail
plugin=$1 gdrcopy=$2 out=${3:?give two versions and a folder}
cd "$(mktemp -d)"

curl -fsSL --retry 3 "https://github.com/NVIDIA/gdrcopy/archive/refs/tags/v$gdrcopy.tar.gz" | tar -xz
make -C "gdrcopy-$gdrcopy" prefix="$out" lib lib_install

curl -fsSL --retry 3 "https://github.com/aws/aws-ofi-nccl/releases/download/v$plugin/aws-ofi-nccl-$plugin.tar.gz" | tar -xz
cd "aws-ofi-nccl-$plugin"
./configure --prefix=/usr/local --with-libfabric=/opt/amazon/efa --with-cuda=/usr/local/cuda --enable-platform-aws --disable-tests
# The plugin finds its topology files by the prefix that it was configured with.
make -j "$(nproc)" install DESTDIR="$PWD/staged"
cp -a staged/usr/local/. "$out"
test -e "$out/lib/libnccl-net-ofi.so"
