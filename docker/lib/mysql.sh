# shellcheck shell=bash disable=SC2154 # docker/lab sets the variables.
# What MySQL and MariaDB share.

# Writes my.cnf for the server and its client. Each argument is one more line of the server's settings.
write_settings() {
  cat >accounts.sql <<END
CREATE USER IF NOT EXISTS vlake@'%' IDENTIFIED BY '$password';
GRANT ALL ON *.* TO vlake@'%' WITH GRANT OPTION;
DROP USER IF EXISTS root@localhost, root@'127.0.0.1', root@'::1', root@'${HOSTNAME,,}';
END
  cat >my.cnf <<END
[client]
protocol = tcp
host = 127.0.0.1
port = $port
user = vlake
password = $password
loose-default-character-set = utf8mb4
loose-local-infile = 1

[mysqld]
datadir = $state/data
tmpdir = $state
init_file = $state/accounts.sql
# Relative to datadir, since a socket's path may have only about a hundred bytes.
socket = server.sock
bind_address = 127.0.0.1
port = $port
skip_name_resolve
ssl_ca = $tls/ca.pem
ssl_cert = $tls/server.pem
ssl_key = $tls/server.key
character_set_server = utf8mb4
local_infile = 1
secure_file_priv = $state/files
skip_log_bin
max_connections = 300
max_connect_errors = 1000000
max_allowed_packet = 256M
innodb_buffer_pool_size = ${VLAKE_LAB_MYSQL_BUFFERS:-256M}
innodb_flush_log_at_trx_commit = 2
innodb_doublewrite = 0
END
  printf '%s\n' "$@" >>my.cnf
  as_server mkdir -p files
}

server_ready() { cli --connect-timeout=5 --execute 'SELECT 1'; }

server_seed() {
  cli --execute 'CREATE DATABASE crm'
  cat "$seeds"/mysql/*.sql | cli crm
  cli --execute "CREATE USER vlake_cert@'%' IDENTIFIED BY 'vlake_cert' REQUIRE X509;
                 GRANT SELECT ON crm.* TO vlake_cert@'%'"
}

server_url() { echo "mysql://vlake:$password@127.0.0.1:$port/crm"; }
server_client() { cli --database=crm "$@"; }
