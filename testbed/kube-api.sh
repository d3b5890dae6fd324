#!/usr/bin/env bash
# Starts Kubernetes' API server, Job and EndpointSlice controllers and scheduler, on the loopback of the head that nodes.sh
# has made in DIR. There is no kubelet, so no pod runs. The programs are conda-forge's, from .ci/install.
#
#   kube-api.sh DIR up | down | kubectl ARGUMENTS...
set -euo pipefail
bed=$(realpath "${1:?give a folder}")
own=$bed/kube
PATH=${RIDGELINE_TOOLS:-$HOME/.cache/ridgeline-tools}/kube/bin:$PATH
on_head=("$(dirname "$0")/nodes.sh" "$bed" on head)

serve() {
  "${on_head[@]}" "$@" </dev/null >"$own/$1.log" 2>&1 &
  echo $! >>"$own/pids"
}

client() { "${on_head[@]}" kubectl --kubeconfig "$own/config" --cache-dir "$own/cache" "$@"; }

ready() {
  for _ in {1..600}; do
    ! client get --raw /readyz >/dev/null 2>&1 || return 0
    sleep 0.3
  done
  echo "the API server did not come up" >&2
  tail -n 20 "$own"/*.log >&2
  exit 1
}

up() {
  local token
  command -v kube-apiserver >/dev/null || { echo "there is no kube-apiserver; .ci/install installs it" >&2 && exit 1; }
  mkdir -m 700 "$own"
  token=$(openssl rand -hex 16)
  echo "$token,admin,1,system:masters" >"$own/tokens"
  openssl ecparam -genkey -name prime256v1 -noout -out "$own/key"
  cat >"$own/config" <<END
apiVersion: v1
kind: Config
current-context: bed
contexts: [{name: bed, context: {cluster: bed, user: bed}}]
clusters: [{name: bed, cluster: {server: "https://127.0.0.1:6443", certificate-authority: "$own/apiserver.crt"}}]
users: [{name: bed, user: {token: "$token"}}]
END
  serve etcd --data-dir "$own/etcd" --unsafe-no-fsync --listen-peer-urls http://127.0.0.1:2380 \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  # Nothing here makes service accounts, or takes the taint off a new node.
  serve kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
    --endpoint-reconciler-type none --cert-dir "$own" --token-auth-file "$own/tokens" --authorization-mode RBAC --allow-privileged \
    --service-account-key-file "$own/key" --service-account-signing-key-file "$own/key" --service-account-issuer https://localhost \
    --service-cluster-ip-range 10.96.0.0/24 --disable-admission-plugins ServiceAccount,TaintNodesByCondition
  ready
  serve kube-controller-manager --kubeconfig "$own/config" --secure-port 0 --leader-elect=false --controllers job,endpointslice
  serve kube-scheduler --kubeconfig "$own/config" --secure-port 0 --leader-elect=false
}

case "${2:-}" in
  up) up ;;
  down) [ ! -e "$own/pids" ] || xargs kill -KILL <"$own/pids" || true; rm -rf "$own" ;;
  kubectl) client "${@:3}" ;;
  *) echo "usage: $0 DIR up | down | kubectl ARGUMENTS..." >&2 && exit 2 ;;
esac
