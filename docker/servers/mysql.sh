# shellcheck shell=bash disable=SC2034,SC2154 # docker/lab reads and sets the variables.
offset=1
stop_signal=KILL # Its data is about to be removed, and a clean stop takes seconds.

# shellcheck source=docker/lib/mysql.sh
. "$here/lib/mysql.sh"

server_install() { from_conda mysql-server=9 mysql-client=9; }

server_init() { as_server "$prefix/bin/mysqld" --no-defaults --initialize-insecure --datadir="$state/data"; }

server_start() {
  write_settings 'mysqlx = OFF' 'innodb_redo_log_capacity = 512M'
  rm -f data/server.sock.lock # It names a dead process, whose id may have been reused.
  launch "$prefix/bin/mysqld" --defaults-file="$state/my.cnf"
}

cli() { "$prefix/bin/mysql" --defaults-file="$state/my.cnf" --no-login-paths "$@"; }
