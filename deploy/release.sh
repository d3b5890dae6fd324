#!/usr/bin/env bash
# Builds the last commit into an archive, a deb and an rpm for each of linux/amd64 and linux/arm64, with SHA256SUMS.
# Needs Linux, git, GNU tar, gzip, dpkg-deb and rpmbuild. RIDGELINE_MAINTAINER is the packages' 'Name <address>'.
# The same commit, version and tools give the same bytes, in any folder and at any time.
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
for tool in dpkg-deb rpmbuild; do
  command -v "$tool" >/dev/null || { echo "$0: $tool is needed; install the packages dpkg and rpm, or rpm-build" >&2 && exit 1; }
done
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

umask 022
export SOURCE_DATE_EPOCH=$committed

build() {
  GOARCH=$1 go build -ldflags "-s -w -X ridgeline/internal/cli.release=$version+${commit:0:12}" -o "$work/$1/ridgeline" ./cmd/ridgeline
}

# help_files FOLDER writes the manual pages and the completions, laid out as in /usr/share.
help_files() {
  local host
  host=$(go env GOHOSTARCH)
  mkdir -p "$1"/{man/man1,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
  GOARCH=$host go run ./deploy/manpages "$1/man/man1" "$version" "$(date --utc --date "@$committed" +%F)"
  gzip --no-name --best "$1"/man/man1/*
  "$work/$host/ridgeline" completion bash >"$1/bash-completion/completions/ridgeline"
  "$work/$host/ridgeline" completion zsh >"$1/zsh/site-functions/_ridgeline"
  "$work/$host/ridgeline" completion fish >"$1/fish/vendor_completions.d/ridgeline.fish"
}

pack() {
  local name=ridgeline-$version-linux-$1 tree=$work/tree-$1
  mkdir -p "$work/$name" "$tree"/usr/{bin,share/doc/ridgeline}
  cp -R LICENSE README.md CHANGELOG.md docs "$work/$name/"
  find "$work/$name" \( -name '*.go' -o -name testdata \) -prune -exec rm -r {} +
  GOARCH=$1 deploy/notices.sh >"$work/$name/NOTICES"
  cp -R "$work/$name/." "$tree/usr/share/doc/ridgeline/"
  cp -R "$work/share" "$work/$1/ridgeline" "$work/$name/"
  tar -C "$work" --format=ustar --sort=name --mtime="@$committed" --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX,a-s -c "$name" |
    gzip --no-name >"$work/$name.tar.gz"

  cp -R "$work/share" "$tree/usr/"
  cp "$work/$1/ridgeline" "$tree/usr/bin/"
  chmod -R u=rwX,go=rX,a-s "$tree"
  deploy/packages.sh "$tree" "$version" "$1" "$work"
}

# for_both FUNCTION runs it for the two architectures at once.
for_both() {
  "$1" arm64 &
  "$1" amd64
  wait $!
}

for_both build
help_files "$work/share"
for_both pack
cd "$work"
sha256sum -- *.tar.gz *.deb *.rpm | tee SHA256SUMS
mv -- *.tar.gz *.deb *.rpm SHA256SUMS "$out/"
