# shellcheck shell=bash disable=SC2154 # docker/lab sets the variables.
# Starts, finds and stops the lab's processes.

# The databases refuse to run as root, so root runs every server as this user.
server_user=nobody
drop=()
if [ "$EUID" = 0 ]; then
  drop=(setpriv --reuid "$server_user" --regid "$(id -g "$server_user")" --clear-groups --no-new-privs)
fi

as_server() { "${drop[@]}" "$@"; }
hand_over() { [ "$EUID" != 0 ] || chown "$server_user:" "$@"; }

# Whether the servers' user can enter a folder, which need not exist yet.
reachable() {
  local folder=$1
  [ "$EUID" = 0 ] || return 0
  require setpriv
  while [ ! -e "$folder" ]; do folder=$(dirname "$folder"); done
  as_server test -x "$folder"
}

listening() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }
boot_id() { cat /proc/sys/kernel/random/boot_id; }

# Prints a live process's id, start time and boot, which no later process with the same id can match.
identity() {
  local stat fields
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
  read -ra fields <<<"${stat##*) }"
  # A zombie's other threads may still hold its port and files.
  [ "${fields[0]}" != Z ] || [ "${fields[17]}" -gt 1 ] || return 1
  echo "$1 ${fields[19]} $(boot_id)"
}

alive() {
  local pid rest
  { read -r pid rest <"$lab/$1/pid"; } 2>/dev/null && [ "$(identity "$pid")" = "$pid $rest" ]
}

# launch [NAME=VALUE...] PROGRAM [ARGS]: starts the current server in a session of its own. It gets none of
# the caller's descriptors, which would keep a pipe or lock open, and none of the caller's environment,
# which may hold cloud keys or database settings.
launch() {
  (
    for fd in "/proc/$BASHPID"/fd/*; do
      fd=${fd##*/}
      if [ "$fd" -gt 2 ]; then exec {fd}>&-; fi
    done
    exec setsid "${drop[@]}" env -i PATH=/usr/bin:/bin HOME="$state" LANG=C.UTF-8 TZ=UTC "$@"
  ) </dev/null >>"$state/log" 2>&1 &
  identity $! >"$state/pid"
}

# halt NAME SIGNAL: returns once the server is gone, killing it if it takes over ten seconds.
halt() {
  local pid signal tries
  for signal in "$2" KILL; do
    alive "$1" || return 0
    read -r pid _ <"$lab/$1/pid"
    kill -s "$signal" "$pid" 2>/dev/null || true
    for ((tries = 0; tries < 100; tries++)); do
      alive "$1" || return 0
      sleep 0.1
    done
  done
  die "cannot stop $1 (process $pid)"
}
