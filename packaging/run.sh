#!/usr/bin/env bash
# Installs what is missing, builds Warpscope and opens it. The arguments go to warpscope.
# It asks before it uses sudo; WARPSCOPE_YES=1 answers yes.
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "$(readlink -f "$0")")/setup.sh"

need_rust
mapfile -t packages < <(window_packages)
have cc || packages+=(build-essential)
need_cuda_gdb >/dev/null || have gdb || packages+=(gdb)
need_packages "${packages[@]}" || say "Going on without them."

# From the caller's folder, so that relative paths mean what they say.
exec cargo run --release --locked --manifest-path "$root/Cargo.toml" -- "$@"
