# shellcheck shell=sh
# The start of Warpscope on a node. It says whether the node has this version, and waits for a line
# with a number of bytes. So many follow, and are the program, for the nodes that lack it.
# Arguments: PROGRAM PROTOCOL ARGUMENT...

own=$1 protocol=$2
shift 2
node=-
[ "$1" = --launcher ] || node=$SLURMD_NODENAME
program='' answer=lacking
for candidate in "$own" "$(command -v warpscope)"; do
    # The same path can be a stranger's file here, as under /tmp.
    case $(stat -L -c %u "$candidate" 2>/dev/null) in 0 | "$(id -u)") ;; *) continue ;; esac
    if "$candidate" probe-ranks --protocol "$protocol" </dev/null >/dev/null 2>&1; then
        program=$candidate answer=ready
        break
    fi
done
say() { printf '\nwarpscope %s %s\n' "$node" "$1"; }
say "$answer"
read -r size || exit

if [ -n "$program" ]; then
    head -c "$size" >/dev/null
else
    for parent in "${TMPDIR:-/tmp}" /dev/shm /var/tmp; do
        folder=$(mktemp -d "$parent/warpscope-XXXXXXXX" 2>/dev/null) || continue
        trap 'rm -rf "$folder"' EXIT
        trap exit HUP INT TERM
        # A folder may be mounted so that nothing runs from it.
        : >"$folder/warpscope" && chmod 700 "$folder/warpscope" && [ -x "$folder/warpscope" ] && break
        rm -rf "$folder"
    done
    program=$folder/warpscope
    if ! why=$({ head -c "$size" >"$program" && "$program" probe-ranks --protocol "$protocol"; } 2>&1); then
        say "unfit $(printf '%s\n' "$why" | tail -n 1 | cut -c 1-400)"
        exit 1
    fi
fi

# Slurm kills a cancelled step's descendants, and a killed cuda-gdb can harm a rank. So this one is
# an orphan, which sees its input end, detaches, and ends. Only a cgroup still holds it.
exec 3<&0
("$program" probe-ranks --protocol "$protocol" --node="$node" "$@" <&3 2>&1 &) | cat
