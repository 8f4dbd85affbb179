#!/usr/bin/env bash
# Installs the last commit outside the checkout with cargo install, packs that binary, and checks
# that `warpscope --demo` reaches its stopped kernel from each, on X11 and on Wayland, and that
# `warpscope record` has its library.
#
#   --binary PATH   check only the packages, made from this binary
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "$(readlink -f "$0")")/setup.sh"

binary=''
case ${1-} in
'') ;;
--binary) binary=$(realpath "${2:?}") ;;
*) die "Unknown option $1. Usage: packaging/check-packages.sh [--binary PATH]" ;;
esac

need_rust
mapfile -t packages < <(window_packages)
need_packages "${packages[@]}" appstream build-essential desktop-file-utils git man-db weston xvfb
debugger=$(need_cuda_gdb)

work=$(mktemp -d)
started=()
clean_up() {
    ((${#started[@]} == 0)) || kill "${started[@]}" 2>/dev/null || true
    wait
    rm -rf "$work"
}
trap clean_up EXIT
cd "$work"
unset DISPLAY WAYLAND_DISPLAY

# wait_for WHAT LOG COMMAND...: until the command succeeds, while the latest process lives.
wait_for() {
    local what=$1 log=$2 deadline=$((SECONDS + 120))
    shift 2
    until "$@"; do
        if ((SECONDS > deadline)) || ! kill -0 "${started[-1]}" 2>/dev/null; then
            cat "$log" >&2
            die "Gave up waiting for $what."
        fi
        sleep 0.2
    done
}

# check NAME BINARY
check() {
    local display log=$work/demo.log
    for display in "DISPLAY=:$(cat "$work/display")" WAYLAND_DISPLAY=wayland-check; do
        : >"$log"
        env "$display" XDG_STATE_HOME="$work/state" XDG_CONFIG_HOME="$work/config" WARPSCOPE_LOG=info \
            "$2" --debugger "$debugger" --demo >"$log" 2>&1 &
        started+=($!)
        wait_for "the demo from $1 with $display" "$log" grep -q 'stopped at bugs.cu:23' "$log"
        kill "${started[-1]}"
        wait "${started[-1]}" || true
        unset 'started[-1]'
        say "ok: the demo from $1 stops at bugs.cu:23 with $display"
    done
    log=$(LD_LIBRARY_PATH=$work XDG_CACHE_HOME=$(mktemp -dp "$work") "$2" record --guard ./program tail 2>&1)
    [[ $log == *"launched at program.c:"* ]] || die "The recorder from $1 says: $log"
    say "ok: the recorder from $1 names the launch"
}

cc -shared -fPIC -pthread "$root/tests/fixtures/programs/recorded/driver.c" -o libcuda.so.1 -ldl
cc -g -pthread "$root/tests/fixtures/programs/recorded/program.c" -o program -ldl

export XDG_RUNTIME_DIR=$work
Xvfb -displayfd 3 -nolisten tcp -noreset -screen 0 1440x900x24 3>display >x.log 2>&1 &
started+=($!)
wait_for Xvfb x.log test -s display
weston --backend=headless-backend.so --use-pixman --socket=wayland-check --no-config >weston.log 2>&1 &
started+=($!)
wait_for weston weston.log test -S wayland-check

if [[ -z $binary ]]; then
    cargo install --locked --git "file://$root" --rev "$(git -C "$root" rev-parse HEAD)" --root cargo warpscope
    binary=$work/cargo/bin/warpscope
    check "cargo install" "$binary"
fi

"$root/packaging/package.sh" --binary "$binary" --out "$work" >/dev/null
apt-get install --simulate -qq ./warpscope_*.deb >/dev/null || die "The .deb's dependencies cannot be met."
dpkg-deb --extract warpscope_*.deb deb
desktop-file-validate deb/usr/share/applications/*.desktop
appstreamcli validate --no-net deb/usr/share/metainfo/*.xml
[[ $(man --local-file deb/usr/share/man/man1/warpscope.1.gz) == *--demo* ]] || die "The manual page is broken."
check "the .deb" "$work/deb/usr/bin/warpscope"

mkdir tarball
tar -xzf warpscope-*.tar.gz -C tarball --strip-components=1
check "the tarball" "$work/tarball/bin/warpscope"

if refusal=$(deb/usr/bin/warpscope --demo 2>&1) || [[ $refusal != *subcommands* ]]; then
    die "With no display, the error must point to the subcommands, but it is: $refusal"
fi
say "All packages passed."
