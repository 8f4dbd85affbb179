#!/bin/sh
# Prints what decides whether this user can debug, a KEY=VALUE a line.
# With a pid, also what decides whether that process can be attached to.
exec 2>/dev/null

field() {
    sed -n "s/^$1:[[:space:]]*//p" "/proc/$2/status"
}

echo "scope=$(cat /proc/sys/kernel/yama/ptrace_scope)"
echo "uid=$(id -u)"
echo "groups=$(id -Gn)"
echo "capabilities=$(field CapEff self)"
echo "tmpdir=${TMPDIR-}"
[ -e /etc/nv_tegra_release ] || grep -qa nvidia,tegra /proc/device-tree/compatible && echo "tegra=yes"
[ -e /.dockerenv ] || [ -e /run/.containerenv ] || [ -n "${KUBERNETES_SERVICE_HOST-}" ] && echo "container=yes"

[ -n "${1-}" ] || exit 0
echo "state=$(field State "$1")"
echo "process=$(field Tgid "$1")"
echo "its uids=$(field Uid "$1")"
echo "its user=$(stat -c %U "/proc/$1")"
tracer=$(field TracerPid "$1")
echo "tracer=$tracer"
echo "tracer name=$(field Name "$tracer")"
if variables=$(tr '\0\n' '\n ' <"/proc/$1/environ"); then
    its=$(printf '%s\n' "$variables" | sed -n 's/^TMPDIR=//p')
    echo "its tmpdir=${its:=/tmp}"
    # Compared as files: a container, or systemd's PrivateTmp, gives one name to two folders.
    case $its in /*) seen=/proc/$1/root$its ;; *) seen=/proc/$1/cwd/$its ;; esac
    folder=$(stat -Lc %d:%i "$seen")
    [ "$folder" = "$(stat -Lc %d:%i "${TMPDIR:-/tmp}")" ] && echo "shared tmpdir=yes"
    [ -n "$folder" ] && [ "$folder" = "$(stat -Lc %d:%i "$its")" ] && echo "reachable tmpdir=yes"
fi
grep -q '/libcuda\.so' "/proc/$1/maps" && echo "cuda=yes"
exit 0
