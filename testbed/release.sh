#!/usr/bin/env bash
# Checks the last commit as a user gets it: the archives, the deb, the rpm, and `go install` from a fresh clone.
# Needs root, to install the deb and to become that user. The install is in a mount namespace, so the machine keeps none of it.
# It compiles little where the cache was filled with GOFLAGS=-trimpath; otherwise everything, for both processors.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
[ "${1:-}" = inside ] || exec unshare --mount "$root/testbed/release.sh" inside

version=9.8.7-rc.1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"
fail() { echo "$*" >&2 && exit 1; }

# The user has an empty home, no Go, and no account.
as_user() { (cd "$home" && setpriv --reuid 4242 --regid 4242 --clear-groups env -i "HOME=$home" PATH=/usr/bin:/bin "$@"); }
new_home() { home=$(mktemp -d -p "$work") && chown 4242 "$home"; }

# prints PATTERN COMMAND... runs a command as the user, and expects a line that matches.
prints() {
  if ! as_user "${@:2}" >log 2>&1 || ! grep -q -e "$1" log; then
    fail "no '$1' from ${*:2}: $(cat log)"
  fi
}

run_main_job() {
  new_home
  prints Verdict "$1" run --quick
  ls "$home"/ridgeline-runs/*/report.html >/dev/null
}

build_twice() {
  git clone --quiet "$root" clone
  "$root/deploy/release.sh" first "$version"
  (umask 077 && TZ=Asia/Tokyo GOAMD64=v3 clone/deploy/release.sh second "$version" >/dev/null)
  diff first/SHA256SUMS second/SHA256SUMS || fail "two builds of one commit differ"
  (cd first && sha256sum --check --quiet SHA256SUMS)
  stamp="ridgeline $version+$(git -C clone rev-parse HEAD | cut -c1-12)"
}

check_archive() {
  local folder=ridgeline-$version-linux-$1 modules module
  tar -xf "first/$folder.tar.gz"
  ls "$folder"/{LICENSE,README.md,CHANGELOG.md,share/man/man1/ridgeline-run.1.gz} "$folder"/docs/*.md >/dev/null
  modules=$(go version -m "$folder/ridgeline" | awk '$1 == "dep" { print $2 "@" $3 }')
  for module in ${modules:?the binary lists no module}; do
    grep -qF "======== $module: " "$folder/NOTICES" || fail "$folder/NOTICES lacks $module"
  done
}

# check_contents TREE ARCHITECTURE compares an unpacked package with the archive.
check_contents() {
  local folder=ridgeline-$version-linux-$2 file
  cmp "$folder/ridgeline" "$1/usr/bin/ridgeline"
  for file in LICENSE NOTICES README.md CHANGELOG.md docs; do
    diff -r "$folder/$file" "$1/usr/share/doc/ridgeline/$file"
  done
  for file in man bash-completion fish; do
    diff -r "$folder/share/$file" "$1/usr/share/$file"
  done
  cmp "$folder"/share/zsh/*/_ridgeline "$1"/usr/share/zsh/*/_ridgeline
}

check_deb() {
  local deb=first/ridgeline_${version}_$1.deb
  [ "$(dpkg-deb --field "$deb" Architecture)" = "$1" ] || fail "$deb is not for $1"
  dpkg --compare-versions "$(dpkg-deb --field "$deb" Version)" lt 9.8.7 || fail "the release would not replace $deb"
  dpkg-deb --extract "$deb" "deb-$1"
  check_contents "deb-$1" "$1"
}

# check_rpm ARCHITECTURE RPM'S-NAME-FOR-IT installs the rpm into a root of its own, which has no glibc.
check_rpm() {
  local package=$work/first/ridgeline-$version-1.$2.rpm tree=$work/rpm-$1
  local rpm=(rpm --root "$tree" --dbpath /var/lib/rpm)
  "${rpm[@]}" --quiet --checksig --nosignature "$package"
  "${rpm[@]}" --install --nodeps --ignorearch "$package" 2>log || fail "$(cat log)"
  [ "$("${rpm[@]}" --query ridgeline)" = "ridgeline-9.8.7~rc.1-1.$2" ] || fail "$package has another version or architecture"
  "${rpm[@]}" --verify --nodeps ridgeline
  "${rpm[@]}" --query --licensefiles ridgeline | grep NOTICES >/dev/null || fail "$package does not mark its notices"
  check_contents "$tree" "$1"
  "${rpm[@]}" --erase ridgeline 2>log || fail "$(cat log)"
  [ -z "$(find "$tree/usr" -type f)" ] || fail "erasing $package leaves files"
}

# install_deb covers the folders that dpkg writes to with overlays, which end with this script's namespace.
install_deb() {
  local folder layers
  mount -t tmpfs tmpfs /mnt
  for folder in /usr /var/{cache,lib/dpkg,log}; do
    layers=$(mktemp -d -p /mnt)
    mkdir "$layers"/{upper,work}
    mount -t overlay -o "lowerdir=$folder,upperdir=$layers/upper,workdir=$layers/work" overlay "$folder"
  done
  # Slim images tell dpkg to leave out manual pages.
  dpkg --install --no-triggers --path-include '*' "first/ridgeline_${version}_amd64.deb" >/dev/null
  [ -z "$(dpkg --verify ridgeline)" ] || fail "the installed files differ from their checksums"
}

check_help() {
  local command
  prints ridgeline-run man ridgeline
  as_user ridgeline __complete '' 2>/dev/null | awk '/\t/ && $1 != "help" { print $1 }' >commands
  grep -qx fabric commands || fail "the program lists no commands"
  while read -r command; do
    prints "^ *ridgeline $command" man --warnings "ridgeline-$command"
    ! grep 'troff:' log || fail "the page of $command has mistakes"
  done <commands
  prints --quick man ridgeline run

  # Each shell must find the completions by itself.
  # shellcheck disable=SC2016 # the inner shells expand them
  {
    prints '^--quick$' bash -c '. /usr/share/bash-completion/bash_completion; _completion_loader ridgeline
      COMP_WORDS=(ridgeline run --qui) COMP_CWORD=2 COMP_LINE="ridgeline run --qui" COMP_POINT=19
      __start_ridgeline; echo "$COMPREPLY"'
    prints '^--quick' fish -c 'complete --do-complete "ridgeline run --qui"'
    # zsh completes only on a terminal.
    prints 'run --quick' timeout 60 zsh -c 'zmodload zsh/zpty; zpty shell zsh -f
      zpty -w shell "autoload compinit; compinit -D"
      zpty -w -n shell "ridgeline run --qui$(printf "\t")"
      zpty -r shell screen "*--quick*"; echo $screen'
  }
}

build_twice
check_archive amd64
check_archive arm64
check_deb amd64
check_deb arm64
check_rpm amd64 x86_64
check_rpm arm64 aarch64

(cd clone && CGO_ENABLED=0 GOBIN=$work/installed go install ./cmd/ridgeline)
rm -rf clone
run_main_job "$work/installed/ridgeline"

install_deb
run_main_job ridgeline
check_help
prints "^$stamp\$" ridgeline --version
prints "^$stamp\$" qemu-aarch64 -L /usr/aarch64-linux-gnu "$work/deb-arm64/usr/bin/ridgeline" --version
dpkg --remove --no-triggers ridgeline >/dev/null
[ ! -e /usr/bin/ridgeline ] || fail "removing the deb leaves the program"
echo "release: $stamp is reproducible, installs, and runs as an ordinary user"
