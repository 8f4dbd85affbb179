# shellcheck shell=sh
# The far end of a connection. It owns a private folder, in which every program that we start
# leaves a record: "PID GRACE", then its /proc/PID/stat. When the connection ends or falls silent,
# it stops those programs and removes the folder.

# The start time tells a process from a later one with the same id. A zombie has none.
birth() {
    sed 's/.*) //' | grep -v '^Z' | cut -d ' ' -f 20
}

is_running() {
    kill -0 "$pid" && [ "$({ birth <"/proc/$pid/stat"; } || :)" = "$born" ]
}

ends_within() {
    left=$1
    while is_running; do
        [ "$left" -gt 0 ] || return 1
        left=$((left - 1))
        sleep 1
    done
}

# Gently first: a debugger that is killed takes an attached process with it.
stop() {
    read -r pid grace <"$1" || return
    born=$(sed 1d "$1" | birth)
    ends_within "$grace" ||
        { kill -s TERM "$pid"; ends_within 5; } ||
        { kill -s TERM -- "-$pid"; ends_within $((grace + 1)); } ||
        kill -s KILL -- "-$pid" || kill -s KILL "$pid"
}

# The program may be still on its way up.
stop_later() {
    { [ -e "$folder/$1.pid" ] || sleep 2; stop "$folder/$1.pid"; rm -f "$folder/$1".*; } \
        </dev/null >/dev/null 2>&1 &
}

finish() {
    (
        for record in "$folder"/*.pid; do
            stop "$record" &
        done
        wait
        rm -rf "$folder"
    ) </dev/null >/dev/null 2>&1
}

# sshd can take hours to notice a dead link, and a debugged process would stay stopped so long.
watch() {
    quiet=0
    trap '' HUP
    trap 'quiet=0' USR1
    while [ "$quiet" -lt "$1" ] && kill -0 $$; do
        sleep 1
        quiet=$((quiet + 1))
        [ -d "$folder" ] || exit
    done
    trap '' USR1
    kill -s KILL $$
    finish
}

beat() {
    kill -s USR1 "$watcher"
}

# begin NAME SECONDS_OF_SILENCE
begin() {
    for parent in "${TMPDIR:-/tmp}" /tmp /dev/shm "$HOME"; do
        folder=$parent/$1
        if mkdir -m 700 "$folder" && { echo >"$folder/room" || ! rm -rf "$folder"; }; then
            trap finish EXIT
            trap '' USR1
            watch "$2" </dev/null >/dev/null 2>&1 &
            watcher=$!
            return
        fi
    done
    exit 1
}
