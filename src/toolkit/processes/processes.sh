#!/bin/sh
# Prints what the process list needs from /proc, as records PID/KIND:VALUE that end in a NUL.
# Arguments: a pattern for the variables of interest, and one for a mapping of CUDA.
export LC_ALL=C
cd /proc || exit
printf 'a\0' | grep -qz a || { echo "its grep has no -z: install GNU grep" >&2; exit 1; }
# Processes end, and refuse to be read, all the time.
exec 2>/dev/null

# Through xargs, so that no number of processes is too many for a command line.
on_each() {
    suffix=$1
    shift
    printf "%s$suffix\\0" [0-9]* | xargs -0 "$@"
}

ask_nvidia_smi() {
    timeout 3 nvidia-smi "$1" --format=csv,noheader | sed "s/^/$2, /"
}

printf '0/%s\0' "self:$$" "namespace:$(readlink self/ns/pid)"
on_each /stat grep -azH ''
on_each /cmdline grep -azH ''
on_each /environ grep -azHE "$1"
on_each '' stat -c '%n/user:%u %U' | tr '\n' '\0'
for maps in $(on_each /maps grep -lE "$2"); do
    pid=${maps%/maps}
    printf '%s/cuda:\0' "$pid"
    find "$pid/fd" -lname '/dev/nvidia*' -printf "$pid/open:%l\\0"
done
printf '0/uptime:%s\0' "$(cat uptime)"

printf '0/gpus:'
ask_nvidia_smi --query-gpu=uuid,index gpu
for file in driver/nvidia/gpus/*/information; do
    echo "minor, $(sed -n 's/^GPU UUID://p' "$file"), $(sed -n 's/^Device Minor://p' "$file")"
done
ask_nvidia_smi --query-compute-apps=gpu_uuid,pid,used_memory use
