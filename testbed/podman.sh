#!/usr/bin/env bash
# Gives each node that nodes.sh has made in DIR a podman of its own, with the image localhost/bed:1: glibc and `sleep`.
# It works in logins over ssh. Its mounts are private to each node's sshd, so `down` leaves nothing.
#
#   podman.sh DIR
set -euo pipefail
bed=$(realpath "${1:?give a folder}")

# Laid out as this machine is, so that a container with /usr as a volume has all its programs.
mkdir -p "$bed"/image/{usr/{bin,lib,lib64},tmp}
ln -s usr/bin usr/lib usr/lib64 "$bed/image/"
{ ldd "$bed/ridgeline" /usr/bin/sleep | grep -oP '\s\K/\S+(?= \()'; echo /usr/bin/sleep; } | sort -u |
  while read -r file; do install -D "$file" "$bed/image$file"; done
tar -C "$bed/image" -cf "$bed/image.tar" .

for node in node1 node2 node3; do
  own=$bed/$node/podman
  mkdir -p "$own"
  cat >"$own/storage.conf" <<END
[storage]
driver = "vfs"
graphroot = "$own/storage"
runroot = "$own/run"
END
  # Root may lack CAP_SYS_RESOURCE, so ask for no more than it has. crun refuses a hybrid cgroup layout.
  cat >"$own/containers.conf" <<END
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
cgroups = "no-conmon"
[network]
network_config_dir = "$own/networks"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "$own/tmp"
END
  "$(dirname "$0")/nodes.sh" "$bed" on head ssh -n -F "$bed/ssh_config" "$node" \
    podman import --quiet "$bed/image.tar" localhost/bed:1 >/dev/null
done
