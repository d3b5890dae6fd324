#!/usr/bin/env bash
# Builds the last commit into archives for linux/amd64 and linux/arm64, with SHA256SUMS. Needs git, GNU tar and gzip.
# The same commit, version and Go give the same bytes, in any folder and at any time.
#
#   release.sh [FOLDER [VERSION]]     by default build/release, and the version in the source
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
out=${1:-$root/build/release}
version=${2:-$(git -C "$root" show HEAD:internal/cli/version.go | sed -n 's/^var release = "\(.*\)"$/\1/p')}
version=${version#v}
if [ $# -gt 2 ] || [[ $out == -* ]]; then
  echo "usage: $0 [FOLDER [VERSION]]" >&2 && exit 2
elif ! [[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]]; then
  echo "$0: '$version' is not a version such as 1.2.0 or 1.2.0-rc.1" >&2 && exit 2
fi
[ -z "$(git -C "$root" status --porcelain)" ] || echo "$0: warning: changes that are not committed are left out" >&2
commit=$(git -C "$root" rev-parse HEAD)
committed=$(git -C "$root" log -1 --no-show-signature --format=%ct)

work=$(mktemp -d)
trap 'wait; rm -rf "$work"' EXIT
mkdir -p "$out" "$work/source"
out=$(realpath "$out")
git -C "$root" archive "$commit" | tar -x -C "$work/source"
cd "$work/source"
# Nothing of the caller's settings may change the binary, or the processors that it runs on.
export CGO_ENABLED=0 GOOS=linux GOAMD64=v1 GOARM64=v8.0 GOWORK=off GOFLAGS='-trimpath -buildvcs=false' LC_ALL=C
unset GOEXPERIMENT GZIP TAR_OPTIONS

pack() (
  export GOARCH=$1
  name=ridgeline-$version-linux-$GOARCH
  go build -ldflags "-s -w -X ridgeline/internal/cli.release=$version+${commit:0:12}" -o "$work/$name/ridgeline" ./cmd/ridgeline
  cp -R LICENSE README.md docs "$work/$name/"
  deploy/notices.sh >"$work/$name/NOTICES"
  tar -C "$work" --format=ustar --sort=name --mtime="@$committed" --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX,a-s -c "$name" |
    gzip --no-name >"$work/$name.tar.gz"
)
pack arm64 &
pack amd64
wait $!
cd "$work"
sha256sum -- *.tar.gz | tee SHA256SUMS
mv -- *.tar.gz SHA256SUMS "$out/"
