# shellcheck shell=bash disable=SC2034,SC2154 # docker/lab reads and sets the variables.
offset=3
needs=(postgres)
keeps_data=no
stop_signal=KILL # Newer versions answer TERM by waiting for their clients.

server_install() { from_debian pgbouncer; }

server_start() {
  local program=(LD_LIBRARY_PATH="$(debian_libraries)" "$prefix/usr/sbin/pgbouncer") version
  echo "\"vlake\" \"$password\"" >users.txt
  cat >pgbouncer.ini <<END
[databases]
* = host=127.0.0.1 port=$(port_of postgres) auth_user=vlake

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $port
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
admin_users = vlake
pool_mode = transaction
default_pool_size = 2
max_db_connections = 2
max_client_conn = 300
server_login_retry = 1
END
  # Versions before 1.21 never track prepared statements, and refuse the setting.
  version=$(env "${program[@]}" --version)
  if [[ $version =~ ([0-9]+)\.([0-9]+) ]] && ((BASH_REMATCH[1] > 1 || BASH_REMATCH[2] >= 21)); then
    echo 'max_prepared_statements = 0' >>pgbouncer.ini
  fi
  launch "${program[@]}" pgbouncer.ini
}

# The pooler's own console answers even while clients hold both server connections.
server_ready() { server_client --dbname pgbouncer --command 'SHOW VERSION'; }
server_url() { echo "postgres://vlake:$password@127.0.0.1:$port/shop"; }

server_client() (
  pooler=$port
  load postgres
  port=$pooler server_client "$@"
)
