#!/bin/sh
# Looks for the tools named by the arguments in every folder where a toolkit may be.
# For each one found it prints its origin, its path and its real path, each ended by a NUL.

look() {
    [ -d "$2" ] || return 0
    case $2 in /*) folder=${2%/} ;; *) return 0 ;; esac
    for tool in "$first" $others; do
        if [ -f "$folder/$tool" ] && [ -x "$folder/$tool" ]; then
            printf '%s\0' "$1" "$folder/$tool" "$(readlink -f "$folder/$tool")"
        fi
    done
}

first=$1
shift
others=$*

rest=$PATH:
while [ -n "$rest" ]; do
    look PATH "${rest%%:*}"
    rest=${rest#*:}
done
for home in "${CUDA_HOME-}" "${CUDA_PATH-}"; do
    [ -z "$home" ] || look CUDA_HOME "$home/bin"
done
look default /usr/local/cuda/bin
look default /opt/cuda/bin
for folder in /usr/local/cuda?*/bin /opt/nvidia/hpc_sdk/Linux_*/*/cuda/*/bin; do
    look installed "$folder"
done
[ -z "${CONDA_PREFIX-}" ] || look conda "$CONDA_PREFIX/bin"
if [ -r "${HOME-}/.conda/environments.txt" ]; then
    while IFS= read -r prefix || [ -n "$prefix" ]; do
        [ -z "$prefix" ] || look conda "$prefix/bin"
    done <"$HOME/.conda/environments.txt"
fi
look cache "${XDG_CACHE_HOME:-${HOME-}/.cache}/warpscope/cuda-tools/bin"
