#!/usr/bin/env bash
# Makes the hosts head and node1 to node3: network namespaces on a bridge of their own, with a real sshd on each node.
# They share this machine's files and cores, and cannot reach its network. Needs root.
#
#   nodes.sh DIR up | down
#   nodes.sh DIR on HOST COMMAND...    run it with the host's name and network
#   nodes.sh DIR mounts NODE COMMAND...  run it with the mounts that the node's logins see
#   nodes.sh DIR slow NODE RATE|off    limit the node's link, such as 100mbit
#   nodes.sh DIR passwords NODE        add an sshd on port 2222, where visitor logs in with the password on standard input
#   nodes.sh DIR pids                  list every process on every host
set -euo pipefail
bed=$(realpath "${1:?give a folder}")
prefix=ridgeline-$(sha256sum <<<"$bed" | cut -c1-6)
nodes=(node1 node2 node3)
subnet=10.78.0

enter() {
  # shellcheck disable=SC2016 # the inner shell expands them
  exec ip netns exec "$prefix-$1" unshare --uts --mount sh -ec \
    'mount --bind "$0" /etc/hosts; hostname "$1"; shift; exec "$@"' "$bed/hosts" "$@"
}

# Like enter, but keeps /sys/fs/cgroup, which `ip netns exec` hides and a container runtime needs.
enter_with_cgroups() {
  # shellcheck disable=SC2016 # the inner shell expands them
  exec nsenter "--net=/run/netns/$prefix-$1" unshare --uts --mount sh -ec \
    'mount -t sysfs sysfs "$0/sys"; mount --rbind /sys/fs/cgroup "$0/sys/fs/cgroup"; mount --move "$0/sys" /sys
    mount --bind "$0/hosts" /etc/hosts; hostname "$1"; shift; exec "$@"' "$bed" "$@"
}

wire() {
  local node
  printf '127.0.0.1 localhost\n%s.254 head\n' "$subnet" >"$bed/hosts"
  ip netns add "$prefix-head"
  ip -n "$prefix-head" -batch - <<<"link set lo up
    link add switch up type bridge
    address add $subnet.254/24 dev switch"
  for node in "${nodes[@]}"; do
    echo "$subnet.${node#node} $node" >>"$bed/hosts"
    ip netns add "$prefix-$node"
    ip -n "$prefix-head" link add "$node" up master switch type veth peer name eth0 netns "$prefix-$node"
    ip -n "$prefix-$node" -batch - <<<"link set lo up
      link set eth0 up
      address add $subnet.${node#node}/24 dev eth0"
  done
}

serve_ssh() {
  local node variables
  ssh-keygen -q -t ed25519 -N '' -f "$bed/user_key"
  ssh-keygen -q -t ed25519 -N '' -f "$bed/host_key"
  echo "* $(cat "$bed/host_key.pub")" >"$bed/known_hosts"
  printf '%s\n' "IdentityFile $bed/user_key" "UserKnownHostsFile $bed/known_hosts" "IdentitiesOnly yes" >"$bed/ssh_config"
  mkdir -p /run/sshd "$bed/sys"
  for node in "${nodes[@]}"; do
    # With a home of its own, a node has only the binary that is sent to it.
    mkdir -p "$bed/$node/home" "$bed/$node/tmp"
    variables=("HOME=$bed/$node/home" "TMPDIR=$bed/$node/tmp"
      "CONTAINERS_CONF=$bed/$node/podman/containers.conf" "CONTAINERS_STORAGE_CONF=$bed/$node/podman/storage.conf")
    printf '%s\n' "HostKey $bed/host_key" "AuthorizedKeysFile $bed/user_key.pub" "StrictModes no" "PasswordAuthentication no" \
      "KexAlgorithms curve25519-sha256" "PidFile $bed/$node/sshd.pid" "SetEnv ${variables[*]}" >"$bed/$node/sshd_config"
    (enter_with_cgroups "$node" /usr/sbin/sshd -f "$bed/$node/sshd_config" -E "$bed/$node/sshd.log")
  done
  for node in "${nodes[@]}"; do
    (enter head ssh -n -F "$bed/ssh_config" -o ConnectionAttempts=10 "$node" true)
  done
}

# The account exists only in that sshd's own mounts.
serve_passwords() {
  local own=$bed/visitor
  mkdir -p "$own/home" "$own/pam.d"
  chown 4242 "$own/home"
  chmod 755 "$bed"
  { grep -E '^(root|sshd):' /etc/passwd; echo "visitor:x:4242:4242::$own/home:/bin/sh"; } >"$own/passwd"
  echo "visitor:$(openssl passwd -6 -stdin):20000::::::" >"$own/shadow"
  printf '%s required pam_unix.so\n' auth account session >"$own/pam.d/sshd"
  printf '%s\n' "HostKey $bed/host_key" "AuthorizedKeysFile $bed/user_key.pub" "StrictModes no" "UsePAM yes" "Port 2222" "PidFile none" \
    "KexAlgorithms curve25519-sha256" "KbdInteractiveAuthentication yes" >"$own/sshd_config"
  # shellcheck disable=SC2016 # the inner shell expands them
  enter "$1" sh -ec 'for name in passwd shadow pam.d; do mount --bind "$0/$name" "/etc/$name"; done
    exec /usr/sbin/sshd -f "$0/sshd_config" -E "$0/sshd.log"' "$own"
}

pids() {
  local host
  for host in head "${nodes[@]}"; do
    ip netns pids "$prefix-$host" 2>/dev/null || true
  done
}

down() {
  local host
  for _ in {1..50}; do
    [ -n "$(pids)" ] || break
    pids | xargs -r kill -KILL 2>/dev/null || true
    sleep 0.1
  done
  for host in head "${nodes[@]}"; do
    ip netns delete "$prefix-$host" 2>/dev/null || true
  done
}

# A token bucket limits only what is sent, so each end of the link gets one.
slow() {
  local change=(replace root tbf rate "$2" burst 256kb latency 50ms)
  [ "$2" != off ] || change=(delete root)
  tc -n "$prefix-head" qdisc "${change[0]}" dev "$1" "${change[@]:1}"
  tc -n "$prefix-$1" qdisc "${change[0]}" dev eth0 "${change[@]:1}"
}

case "${2:-}" in
  up) wire; serve_ssh ;;
  passwords) serve_passwords "$3" ;;
  on) enter "${@:3}" ;;
  mounts) nsenter --mount --target "$(<"$bed/$3/sshd.pid")" "${@:4}" ;;
  down | slow | pids) "${@:2}" ;;
  *)
    echo "usage: $0 DIR up | down | on HOST COMMAND... | mounts NODE COMMAND... | slow NODE RATE|off | passwords NODE | pids" >&2
    exit 2
    ;;
esac
