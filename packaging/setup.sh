# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/warpscope

say() { printf 'warpscope: %s\n' "$*" >&2; }
die() { say "$*"; exit 1; }
have() { command -v "$1" >/dev/null; }

need_rust() {
    have cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    have cargo || die "cargo was not found. Install Rust 1.95 or later from https://rustup.rs."
}

# The libraries that the window loads at run time.
window_packages() { grep -v '^#' "$root/packaging/window-packages.txt"; }

may_use_sudo() {
    local answer
    have sudo || return 1
    [[ -z ${CI-} && -z ${WARPSCOPE_YES-} ]] || return 0
    [[ -t 0 ]] || return 1
    read -r -p "Install them with sudo apt-get? [y/N] " answer
    [[ $answer == [yY]* ]]
}

# Installs the Debian packages that are missing. Fails if some still are.
need_packages() {
    local package missing=() as_root=()
    if ! have apt-get; then
        say "This is not Debian or Ubuntu. If something fails, install your system's forms of: $*"
        return 0
    fi
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == *?i\ * ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Missing packages: ${missing[*]}"
    if [[ $(id -u) != 0 ]]; then
        if ! may_use_sudo; then
            say "Not installed. To do it yourself: sudo apt-get install ${missing[*]}"
            return 1
        fi
        as_root=(sudo)
    fi
    # One broken repository fails the update, yet the packages are usually to be had.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# Prints the path of an installed toolkit's program, from the places where the app looks.
toolkit_program() {
    local folder installed
    command -v "$1" && return 0
    mapfile -t installed < <(printf '%s\n' /usr/local/cuda?*/bin /opt/nvidia/hpc_sdk/Linux_*/*/cuda/*/bin | sort -rV)
    for folder in ${CUDA_HOME:+"$CUDA_HOME/bin"} ${CUDA_PATH:+"$CUDA_PATH/bin"} \
        /usr/local/cuda/bin /opt/cuda/bin "${installed[@]}"; do
        if [[ -x $folder/$1 ]]; then
            printf '%s\n' "$folder/$1"
            return 0
        fi
    done
    return 1
}

# conda_tools NAME PACKAGE...: puts conda-forge's packages in $cache/NAME, unless they are there.
conda_tools() {
    local prefix=$cache/$1 conda
    shift
    # Written last, so that an interrupted download is done again.
    local stamp=$prefix/warpscope-packages
    [[ $(cat "$stamp" 2>/dev/null) != "$*" ]] || return 0
    conda=$(type -P micromamba mamba conda "${MAMBA_EXE-}" "${CONDA_EXE-}" | head -n 1) || true
    [[ -n $conda ]] || return 1
    say "Fetching $* from conda-forge into $prefix"
    rm -rf "$prefix"
    mkdir -p "$cache"
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 || return 1
    printf '%s\n' "$*" >"$stamp"
}

# fetch_cuda_gdb NAME VERSION: cuda-gdb needs the other two to show SASS.
fetch_cuda_gdb() { conda_tools "$1" "cuda-gdb=$2" "cuda-cuobjdump=$2" "cuda-nvdisasm=$2"; }

# Prints the path of a toolkit's cuda-gdb, else of conda-forge's.
need_cuda_gdb() {
    toolkit_program cuda-gdb && return 0
    if fetch_cuda_gdb cuda-tools 13.2; then
        printf '%s\n' "$cache/cuda-tools/bin/cuda-gdb"
        return 0
    fi
    say "No cuda-gdb was found or could be fetched, so gdb will do: it debugs host code, but no kernels or GPU dumps."
    say "For those, install the CUDA toolkit, or micromamba, mamba or conda, and run this again."
    return 1
}
