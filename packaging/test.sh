#!/usr/bin/env bash
# Installs what is missing, then runs every check that needs no GPU.
# It asks before it uses sudo; WARPSCOPE_YES=1 answers yes.
#
#   --all-debuggers   also run the dump tests on cuda-gdb 12.9 and 12.4, as CI does
#   -- ARGS           for the test runner, such as a filter
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "$(readlink -f "$0")")/setup.sh"
cd "$root"

all_debuggers=${CI-}
while (($#)); do
    case $1 in
    --all-debuggers) all_debuggers=1 ;;
    --) shift && break ;;
    *) die "Unknown option $1. Usage: packaging/test.sh [--all-debuggers] [-- TEST_ARGS]" ;;
    esac
    shift
done

lacking() {
    [[ -z ${CI-} ]] || die "CI needs $1."
    say "The tests that need $1 will be skipped."
}

step() {
    say "$*"
    "$@"
}

need_rust
if ! cargo fmt --version >/dev/null 2>&1 || ! cargo clippy --version >/dev/null 2>&1; then
    step rustup component add rustfmt clippy
fi
mapfile -t packages < <(window_packages)
packages+=(build-essential cmake gdb mesa-vulkan-drivers openssh-client openssh-server perl procps python3
    rsync shellcheck xauth xdotool xvfb xz-utils zstd)
# The tests start a cluster of their own, on loopback.
packages+=(libopenmpi-dev munge openmpi-bin slurm-client slurm-wlm-basic-plugins slurmctld slurmd)
# For other scripts' letters, and to check .npy files.
packages+=(fonts-noto-cjk python3-numpy)
need_packages "${packages[@]}" || lacking "those packages"

# At the end of PATH: conda's folders also hold a Python and a gdb of their own.
PATH=$PATH:/usr/sbin
if debugger=${WARPSCOPE_DEBUGGER:-$(need_cuda_gdb)}; then
    export WARPSCOPE_DEBUGGER=$debugger
    PATH=$PATH:$(dirname "$debugger")
else
    lacking cuda-gdb
fi
if nvcc=$(toolkit_program nvcc); then
    PATH=$PATH:$(dirname "$nvcc")
elif conda_tools nvcc cuda-nvcc=13.0 cuda-cudart-dev=13.0 cuda-cudart-static=13.0; then
    PATH=$PATH:$cache/nvcc/bin
else
    lacking nvcc
fi
if conda_tools torch pytorch-cpu python=3.12; then
    PATH=$PATH:$cache/torch/bin
else
    have torchrun || lacking torchrun
fi

# Many tests wait for a debugger or a time-out, so one for each core would leave the cores idle.
export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$(($(nproc) + 3))}

step cargo fmt --check
# The recorder's library is a crate that Cargo does not know.
step rustfmt --check --edition 2024 src/preload/lib.rs
step clippy-driver --edition 2024 --crate-type cdylib -C panic=abort --emit metadata --deny warnings \
    --out-dir "${CARGO_TARGET_DIR:-target}/preload" src/preload/lib.rs
if have shellcheck; then
    mapfile -t scripts < <(find packaging resources src tests -name '*.sh')
    step shellcheck --external-sources .ci/run "${scripts[@]}"
else
    lacking shellcheck
fi
step cargo check --locked
step cargo clippy --locked --all-targets -- --deny warnings
step cargo test --locked --no-fail-fast -- "$@"

if [[ -n $all_debuggers ]]; then
    for version in 12.9 12.4; do
        fetch_cuda_gdb "cuda-gdb-$version" "$version" || die "cuda-gdb $version needs micromamba, mamba or conda."
        tests=$(cargo test --locked --quiet -- --list dumps::)
        [[ $tests == *dumps::* ]] || die "No test has dumps:: in its name."
        step env WARPSCOPE_DEBUGGER="$cache/cuda-gdb-$version/bin/cuda-gdb" cargo test --locked -- dumps::
    done
fi
say "All checks passed."
