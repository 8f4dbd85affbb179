#!/bin/sh
# Prints the devices' properties, a KEY=VALUE a line, with whatever can load the CUDA library.
# Arguments: the last attribute; Warpscope's own path, if it is here; probe.py; probe.c.

runtime_in() {
    for file in "$1"/libcudart.so "$1"/libcudart.so.*; do
        [ -n "$1" ] && [ -f "$file" ] && runtime=$file && return 0
    done
    return 1
}

find_runtime() {
    rest=${LD_LIBRARY_PATH-}:
    while [ -n "$rest" ]; do
        runtime_in "${rest%%:*}" && return
        rest=${rest#*:}
    done
    nvcc=$(command -v nvcc) && nvcc=$(readlink -f "$nvcc")
    for kit in "${nvcc%/bin/nvcc}" "${CUDA_HOME-}" "${CUDA_PATH-}" /usr/local/cuda /opt/cuda \
        "${CONDA_PREFIX-}" /usr/local/cuda?*; do
        [ -n "$kit" ] && { runtime_in "$kit/lib64" || runtime_in "$kit/lib"; } && return
    done
    runtime=$(/sbin/ldconfig -p 2>/dev/null | sed -n '/libcudart\.so/{s/.*=> //p;q;}')
}

echo "machine=$(uname -n)"
find_runtime
export WARPSCOPE_PROBE_RUNTIME="$runtime"

[ -z "$2" ] || exec "$2" probe-devices

if python3 -I -c 'import ctypes' 2>/dev/null; then
    python3 -I -c "$3" "$1" || exit
elif compiler=$(command -v cc || command -v gcc); then
    folder=$(mktemp -d) || exit
    printf '%s' "$4" | "$compiler" -x c - -o "$folder/probe" -ldl && exec 3<"$folder/probe"
    built=$?
    # Removed before it runs, so that nothing is left if it has to be killed.
    rm -rf "$folder"
    [ "$built" = 0 ] && /proc/self/fd/3 "$1" || exit
else
    echo "no loader="
    exit
fi
nvidia-smi --query-gpu=uuid,memory.free,memory.used,driver_version --format=csv,noheader,nounits \
    2>/dev/null | sed 's/^/smi=/'
