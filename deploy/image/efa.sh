#!/usr/bin/env bash
# Installs the libfabric and rdma-core of AWS's EFA installer. The kernel's part belongs to the host.
#
#   efa.sh VERSION
set -euo pipefail
work=$(mktemp -d)
curl -fsSL --retry 3 "https://efa-installer.amazonaws.com/aws-efa-installer-${1:?give a version}.tar.gz" | tar -xz -C "$work"
apt-get update
# --no-verify leaves out the search for an EFA device. efa-plugin.sh builds the NCCL plugin, at a version of our choice.
(cd "$work/aws-efa-installer" && ./efa_installer.sh -y --skip-kmod --skip-limit-conf --skip-mpi --skip-plugin --no-verify)
echo /opt/amazon/efa/lib >/etc/ld.so.conf.d/000-efa.conf
ldconfig
rm -rf "$work" /var/lib/apt/lists/*
