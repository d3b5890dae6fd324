#!/usr/bin/env bash
# Makes DIR/perftest a git repository of perftest's source, tagged "debian", from Debian 13's source package.
# It uses this machine's mirror, but an apt state of its own.
#
#   perftest-source.sh DIR
set -euo pipefail
cd "${1:?give a folder}"
mkdir -p apt/{lists/partial,cache,parts} perftest
# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
echo "deb-src [signed-by=$keyring] ${mirror:-http://deb.debian.org/debian} trixie main" >apt/sources.list
apt=(apt-get -qq -o "Dir::Etc::sourcelist=$PWD/apt/sources.list" -o "Dir::Etc::sourceparts=$PWD/apt/parts"
  -o "Dir::State::lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt/cache" -o Dir::State::status=/dev/null)
"${apt[@]}" update
"${apt[@]}" source --download-only --tar-only perftest
tar -xf perftest_*.orig.tar.* -C perftest --strip-components 1

cd perftest
git init --quiet
rm -rf configure Makefile.in aclocal.m4 autom4te.cache config m4 # upstream leaves these to autogen.sh
git add --force .
git -c user.name=bed -c user.email=bed@localhost commit --quiet --message perftest
git tag debian
