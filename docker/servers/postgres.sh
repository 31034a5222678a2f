# shellcheck shell=bash disable=SC2034,SC2154 # docker/lab reads and sets the variables.
offset=0
stop_signal=QUIT

server_install() { from_conda postgresql=18; }

server_init() {
  echo "$password" >password
  as_server "$prefix/bin/initdb" --pgdata data --username vlake --pwfile password \
    --auth scram-sha-256 --encoding UTF8 --locale C --no-sync
  cat >data/pg_hba.conf <<END
hostssl all vlake_cert 127.0.0.1/32 cert
host    all vlake_cert 127.0.0.1/32 reject
host    all all        127.0.0.1/32 scram-sha-256
END
}

server_start() {
  rm -f data/postmaster.pid # It names a dead process, whose id may have been reused.
  launch "$prefix/bin/postgres" -D "$state/data" -h 127.0.0.1 -p "$port" -k '' \
    --ssl=on --ssl_ca_file="$tls/ca.pem" --ssl_cert_file="$tls/server.pem" --ssl_key_file="$tls/server.key" \
    --shared_buffers="${VLAKE_LAB_PG_BUFFERS:-256MB}" --max_connections=300 --max_locks_per_transaction=512 \
    --fsync=off --full_page_writes=off --max_wal_size=4GB --timezone=UTC
}

server_ready() { server_client --dbname postgres --command 'SELECT 1'; }

server_seed() {
  server_client --dbname postgres --command 'CREATE DATABASE shop'
  cat "$seeds"/postgres/*.sql | server_client --quiet --set ON_ERROR_STOP=1
  server_client --command 'CREATE ROLE vlake_cert LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO vlake_cert'
}

server_url() { echo "postgres://vlake:$password@127.0.0.1:$port/shop"; }

server_client() (
  unset "${!PG@}"
  PGHOST=127.0.0.1 PGPORT=$port PGUSER=vlake PGPASSWORD=$password PGDATABASE=shop PGCONNECT_TIMEOUT=5 \
    exec "$prefix/bin/psql" --no-psqlrc "$@"
)
