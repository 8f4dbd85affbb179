# shellcheck shell=sh
# Becomes the debugger of an attached process, and leaves a guard on its pipes. When its input
# ends, however that comes about, the guard takes the conversation over and detaches in good order.
# Arguments: PID STOP_COMMAND RESTART_WAITS_COMMAND DEBUGGER...

pid=$1 stop=$2 restart_waits=$3
shift 3
# Not an argument: killing by the product's name must miss the guard.
folder=$GUARD_FOLDER
unset GUARD_FOLDER

# Leaves the result record in $answer. A debugger that has ended ends the guard.
ask() {
    token=$((token + 1))
    printf '%s\n' "$token$1" >&3 || exit
    while read -r answer <&4; do
        case $answer in "$token"^*) return ;; esac
    done
    exit
}

has_status() { grep -qs "$1" /proc/"$pid"/task/*/status; }
is_stop_pending() { has_status '^S..Pnd:.*[4-7c-f]....$'; }

is_running() {
    ask -thread-info
    case $answer in *'state="running"'*) ;; *) false ;; esac
}

until_stopped() {
    tries=0
    while is_running && [ $((tries += 1)) -lt 100 ]; do sleep 0.05; done
}

# In a function call or a typed `continue` the debugger reads nothing until the program stops.
# The attach itself is left to finish.
wake_debugger() {
    until read -r _ <&6; do sleep 1; done
    while sleep 1; do
        has_status '^TracerPid:.[1-9]' && has_status '^State:.[RSD]' && kill -s STOP "$pid"
    done
}

detach() {
    token=900000000
    # Spoils a command that was cut off.
    printf '"\n' >&3 || exit
    wake_debugger 3>&- 4<&- &
    waker=$!
    trap 'kill -s KILL $waker' EXIT
    ask -list-features
    kill -s KILL $waker
    trap - EXIT
    if is_running; then
        ask "$stop"
        until_stopped
    fi
    ask '-interpreter-exec console delete'
    # A SIGSTOP that lost the race with another stop would freeze the process once it is free.
    for _ in 1 2 3 4 5; do
        if is_running || ! is_stop_pending; then break; fi
        ask "$stop"
        ask -exec-continue
        until_stopped
    done
    if is_stop_pending; then kill -s CONT "$pid"; fi
    ask "$restart_waits"
    # cuda-gdb calls into the driver to let go of the GPU.
    ask '-gdb-set may-call-functions on'
    ask -target-detach
    ask -gdb-exit
}

guard() {
    PATH=$PATH:/usr/bin:/bin
    trap '' HUP PIPE TERM
    exec 3>"$folder/in" 4<"$folder/out" 6<"$folder/attached"
    # A debugger whose output closes dies, with its breakpoints still in the process.
    { cat >&2; cat; } <"$folder/errors" >/dev/null 3>&- 4<&- &
    cat <&4 3>&- &
    forwarder=$!
    exec >/dev/null 2>&1
    cat >&3
    kill -s KILL $forwarder
    wait $forwarder
    detach
    # It may have last words.
    cat <&4
}

: >"$folder/attached"
command -p mkfifo "$folder/in" "$folder/out" "$folder/errors" 2>/dev/null || exec "$@"
exec 5<&0
guard <&5 &
exec "$@" <"$folder/in" >"$folder/out" 2>"$folder/errors" 5<&-
