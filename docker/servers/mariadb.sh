# shellcheck shell=bash disable=SC2034,SC2154 # docker/lab reads and sets the variables.
offset=2
stop_signal=KILL # Its data is about to be removed, and a clean stop takes seconds.

# shellcheck source=docker/lib/mysql.sh
. "$here/lib/mysql.sh"

server_install() { from_debian mariadb-server-core mariadb-client-core; }

server_init() {
  as_server env LD_LIBRARY_PATH="$(debian_libraries)" "$prefix/usr/bin/mariadb-install-db" --no-defaults \
    --basedir="$prefix/usr" --datadir="$state/data" --tmpdir="$state" \
    --auth-root-authentication-method=normal --skip-name-resolve --skip-test-db
}

server_start() {
  write_settings "basedir = $prefix/usr"
  launch LD_LIBRARY_PATH="$(debian_libraries)" "$prefix/usr/sbin/mariadbd" --defaults-file="$state/my.cnf"
}

cli() { LD_LIBRARY_PATH=$(debian_libraries) "$prefix/usr/bin/mariadb" --defaults-file="$state/my.cnf" "$@"; }
