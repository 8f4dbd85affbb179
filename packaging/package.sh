#!/usr/bin/env bash
# Builds a .deb and a tarball, and prints their paths.
#
#   --binary PATH   pack this binary, instead of building one for release
#   --out FOLDER    instead of target/packages
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "$(readlink -f "$0")")/setup.sh"

target=${CARGO_TARGET_DIR:-$root/target}
binary='' out=$target/packages
while (($#)); do
    case $1 in
    --binary) binary=$(realpath "${2:?}") ;;
    --out) out=$(realpath -m "${2:?}") ;;
    *) die "Unknown option $1. Usage: packaging/package.sh [--binary PATH] [--out FOLDER]" ;;
    esac
    shift 2
done

cd "$root"
need_rust
need_packages build-essential dpkg-dev xz-utils >&2
if [[ -z $binary ]]; then
    cargo build --release --locked
    binary=$target/release/warpscope
fi
version=$("$binary" --version)
version=${version##* }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022

# The licence of everything that is linked or embedded.
notices() {
    local manifests name release licence folder file
    tail -v -n +1 resources/fonts/*.txt
    manifests=$(cargo metadata --locked --format-version 1 --filter-platform host-tuple | grep -o '"manifest_path":"[^"]*"' | cut -d '"' -f 4)
    cargo tree --locked --edges normal,no-proc-macro --prefix none --no-dedupe --format '{p} {l}' | tail -n +2 | sort -u |
        while read -r name release licence; do
            printf '\n==> %s %s: %s <==\n' "$name" "$release" "$licence"
            folder=$(dirname "$(grep -F "/$name-${release#v}/Cargo.toml" <<<"$manifests")")
            for file in "$folder"/{LICEN[CS]E,COPYING,NOTICE}* "$folder"/fonts/*.txt; do
                [[ ! -f $file ]] || cat "$file"
            done
        done
}

# put PATH: writes standard input to PATH under the prefix.
prefix=$work/deb/usr
put() { install -D -m 644 /dev/stdin "$prefix/$1"; }

install -D -s "$binary" "$prefix/bin/warpscope"
put share/applications/warpscope.desktop <packaging/share/warpscope.desktop
put share/icons/hicolor/scalable/apps/warpscope.svg <packaging/share/warpscope.svg
put share/icons/hicolor/128x128/apps/warpscope.png <resources/icon.png
put share/metainfo/app.warpscope.Warpscope.metainfo.xml <packaging/share/warpscope.metainfo.xml
put share/mime/packages/warpscope.xml <packaging/share/warpscope.mime.xml
"$binary" manual | gzip -9n | put share/man/man1/warpscope.1.gz
"$binary" completions bash | put share/bash-completion/completions/warpscope
"$binary" completions zsh | put share/zsh/vendor-completions/_warpscope
"$binary" completions fish | put share/fish/vendor_completions.d/warpscope.fish
tail -v -n +1 LICENSE-MIT LICENSE-APACHE | put share/doc/warpscope/copyright
notices | gzip -9n | put share/doc/warpscope/notices.gz
cp -r --no-preserve=mode README.md docs "$prefix/share/doc/warpscope/"

# dpkg-shlibdeps works only inside a source package.
mkdir -p "$work/debian" "$work/deb/DEBIAN" "$out"
touch "$work/debian/control"
linked=$(cd "$work" && dpkg-shlibdeps -O "$prefix/bin/warpscope" 2>/dev/null)
architecture=$(dpkg --print-architecture)
cat >"$work/deb/DEBIAN/control" <<CONTROL
Package: warpscope
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The Warpscope project} <${DEBEMAIL:-warpscope@example.invalid}>
Installed-Size: $(du -sk "$prefix" | cut -f 1)
Depends: ${linked#shlibs:Depends=}, $(window_packages | paste -sd , | sed 's/,/, /g')
Recommends: gdb, openssh-client, rsync, xdg-desktop-portal
Suggests: nvidia-cuda-gdb
Section: devel
Priority: optional
Description: native desktop debugger for CUDA programs
 Warpscope stops in host code and in kernels, shows the variables of any GPU
 thread, and opens GPU core dumps on machines that have no GPU. It drives the
 cuda-gdb of an installed CUDA toolkit or conda environment.
CONTROL

deb=$out/warpscope_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zxz -z3 --build "$work/deb" "$deb" >/dev/null
name=warpscope-$version-$(uname -m)-linux
mv "$prefix" "$work/$name"
tar -C "$work" --owner=0 --group=0 --sort=name -czf "$out/$name.tar.gz" "$name"
printf '%s\n' "$deb" "$out/$name.tar.gz"
