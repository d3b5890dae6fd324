#!/usr/bin/env bash
# Checks the last commit as a user gets it: the archives, and `go install` from a fresh clone. Needs root, to become that user.
# It compiles little where the cache was filled with GOFLAGS=-trimpath; otherwise everything, for both processors.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"
fail() { echo "$*" >&2 && exit 1; }

git clone --quiet "$root" clone
"$root/deploy/release.sh" first 9.8.7
(umask 077 && TZ=Asia/Tokyo GOAMD64=v3 clone/deploy/release.sh second 9.8.7 >/dev/null)
cmp first/SHA256SUMS second/SHA256SUMS || fail "two builds of one commit differ"
(cd first && sha256sum --check --quiet SHA256SUMS)
for archive in first/*.tar.gz; do tar -xf "$archive"; done
stamp="ridgeline 9.8.7+$(git -C clone rev-parse HEAD | cut -c1-12)"

(cd clone && CGO_ENABLED=0 GOBIN=$work/installed go install ./cmd/ridgeline)
rm -rf clone

for folder in ridgeline-9.8.7-linux-{amd64,arm64}; do
  ls "$folder"/{LICENSE,README.md,docs/deploy.md} >/dev/null
  modules=$(go version -m "$folder/ridgeline" | awk '$1 == "dep" { print $2 "@" $3 }')
  for module in ${modules:?the binary lists no module}; do
    grep -qF "======== $module: " "$folder/NOTICES" || fail "$folder/NOTICES lacks $module"
  done
done

# The user has an empty home, no Go, and no account.
as_user() { (cd "$home" && setpriv --reuid 4242 --regid 4242 --clear-groups env -i "HOME=$home" PATH=/usr/bin:/bin "$@"); }
for program in ridgeline-9.8.7-linux-amd64 installed; do
  home=$work/home-$program
  install -d -o 4242 "$home"
  as_user "$work/$program/ridgeline" run --quick >log 2>&1 || fail "$program: $(cat log)"
  grep Verdict log
  ls "$home"/ridgeline-runs/*/report.html >/dev/null
done
[ "$(as_user "$work/ridgeline-9.8.7-linux-amd64/ridgeline" --version)" = "$stamp" ] || fail "the amd64 binary is not $stamp"
[ "$(as_user qemu-aarch64 -L /usr/aarch64-linux-gnu "$work/ridgeline-9.8.7-linux-arm64/ridgeline" --version)" = "$stamp" ] ||
  fail "the arm64 binary is not $stamp"
echo "release: $stamp is reproducible, and runs as an ordinary user"
