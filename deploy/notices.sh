#!/usr/bin/env bash
# Prints the licences of Go and of every module that is linked into the program for GOOS and GOARCH.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C CGO_ENABLED=0

# notice TITLE FOLDER
notice() {
  local files file
  files=$(cd "$2" && find . -maxdepth 2 -type f -regextype posix-extended \
    -iregex '\./((un)?licen[cs]e|copying|notice|patents|third_party_licen[cs]es).*' | sort)
  [ -n "$files" ] || { echo "$1 has no licence file in $2" >&2 && exit 1; }
  while read -r file; do
    printf '\n======== %s: %s ========\n\n' "$1" "${file#./}"
    cat "$2/$file"
  done <<<"$files"
}

cat <<'END'
Ridgeline's binary contains the software below, unmodified, under these licences. The source of each module, at the version
given, is at its path and from any Go module proxy.

github.com/golang/freetype is used under the FreeType License. Portions of this software are based on the work of the
FreeType Team, and are copyright The FreeType Project (www.freetype.org). All rights reserved.
END
notice "Go $(go env GOVERSION)" "$(go env GOROOT)"
go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/ridgeline | sort -u |
  while read -r module folder; do notice "$module" "$folder"; done
