#!/usr/bin/env bash
# Packs a file tree, laid out as it is to be installed, into a deb and an rpm. release.sh calls it. Needs dpkg-deb and rpmbuild.
# The packages are dated SOURCE_DATE_EPOCH, and have no install scripts.
#
#   packages.sh TREE VERSION amd64|arm64 FOLDER
set -euo pipefail
tree=$(realpath "${1:?give a tree}")
version=${2:?give a version}
architecture=${3:?give amd64 or arm64}
out=$(realpath "${4:?give a folder}")

# In both formats a tilde sorts before the release itself, and a hyphen would start the package's own revision.
package_version=${version/-/\~}
package_version=${package_version//-/.}
maintainer=${RIDGELINE_MAINTAINER:-Ridgeline maintainers <root@localhost>}
summary="Measure and verify GPU nodes and clusters"
description="Ridgeline measures how fast a GPU node or cluster is, verifies every result,
and names the part that is slow or wrong. It needs only the GPU driver, and
uses NCCL, cuBLAS, rdma-core and perftest where they are present."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022

# Both use gzip, which every version of dpkg and rpm reads.
deb() {
  cp -a "$tree" "$work/deb"
  cd "$work/deb"
  mv usr/share/zsh/{site-functions,vendor-completions}
  mv usr/share/doc/ridgeline/{LICENSE,copyright}
  ln -s copyright usr/share/doc/ridgeline/LICENSE
  mkdir DEBIAN
  find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums
  cat >DEBIAN/control <<END
Package: ridgeline
Version: $package_version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(find usr -type f -printf '%s\n' | awk '{ kib += int(($1 + 1023) / 1024) } END { print kib }')
Depends: libc6 (>= 2.17)
Suggests: openssh-client, ibverbs-providers, perftest
Section: admin
Priority: optional
Description: $summary
 ${description//$'\n'/$'\n' }
END
  find . -exec touch --no-dereference --date "@$SOURCE_DATE_EPOCH" {} +
  dpkg-deb --root-owner-group -Zgzip -z6 --build . "$out/ridgeline_${version}_$architecture.deb" >/dev/null
}

rpm() {
  local -A names=([amd64]=x86_64 [arm64]=aarch64)
  local target=${names[$architecture]}
  cat >"$work/spec" <<END
%global _binary_payload w6.gzdio
%global _build_id_links none
%global _buildhost reproducible
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1
%global source_date_epoch_from_changelog 0
# Nothing is stripped or compressed again, so the binary is the archive's.
%global __os_install_post %{nil}
%global debug_package %{nil}
Name: ridgeline
Version: $package_version
Release: 1
Summary: $summary
License: Apache-2.0
Packager: $maintainer
AutoReqProv: no
Requires: glibc >= 2.17

%description
$description

%install
cp -a "\$TREE/." %{buildroot}

%files
%defattr(-,root,root,-)
/usr/bin/ridgeline
/usr/share/bash-completion/completions/ridgeline
/usr/share/zsh/site-functions/_ridgeline
/usr/share/fish/vendor_completions.d/ridgeline.fish
/usr/share/man/man1/*
%dir /usr/share/doc/ridgeline
%license /usr/share/doc/ridgeline/LICENSE
%license /usr/share/doc/ridgeline/NOTICES
%doc /usr/share/doc/ridgeline/*.md
%doc /usr/share/doc/ridgeline/docs
END
  # An empty home hides the caller's ~/.rpmmacros.
  TREE=$tree HOME=$work rpmbuild --quiet -bb --target "$target" --define "_topdir $work/rpm" "$work/spec" >/dev/null
  mv "$work/rpm/RPMS/$target"/*.rpm "$out/ridgeline-$version-1.$target.rpm"
}

deb
rpm
