# shellcheck shell=bash disable=SC2034,SC2154 # docker/lab reads and sets the variables.
# Datasette behind nginx, which asks for a token and limits the rate on port + 1.
offset=30
parts=(datasette nginx)
database=$state/api.db

# shellcheck source=docker/lib/nginx.sh
. "$here/lib/nginx.sh"

server_install() {
  from_conda python=3.11 pip 'sqlite>=3.45'
  "$prefix/bin/python" -I -m pip install --quiet --no-cache-dir --disable-pip-version-check \
    --root-user-action ignore datasette==0.65.7
}

server_configure() {
  configure_nginx <<END
  # The path is relative, since a socket's may have only about a hundred bytes.
  upstream datasette { server unix:datasette.sock; }
  limit_req_zone \$server_port zone=guarded:32k rate=5r/s;
  server {
    listen $host:$port;
    location / { proxy_pass http://datasette; }
  }
  server {
    listen $host:$((port + 1));
    default_type application/json;
    location / {
      if (\$http_authorization != "Bearer $password") { return 401; }
      limit_req zone=guarded;
      limit_req_status 429;
      limit_req_log_level info;
      error_page 401 @unknown;
      error_page 429 @hasty;
      proxy_pass http://datasette;
    }
    location @unknown {
      add_header WWW-Authenticate Bearer always;
      return 401 '{"ok": false, "error": "The token is missing or wrong", "status": 401}';
    }
    location @hasty {
      add_header Retry-After 1 always;
      return 429 '{"ok": false, "error": "Too many requests", "status": 429}';
    }
  }
END
}

# SQLite gives the files of its log to the database's owner, even if root writes.
server_init() {
  as_server touch "$database"
  server_client -batch <<'END'
PRAGMA journal_mode = WAL;
CREATE TABLE suppliers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, country TEXT NOT NULL, rating REAL);
INSERT INTO suppliers VALUES
  (1, 'Finca Alta', 'CO', 4.5),
  (2, 'Sítio do Vale', 'BR', 4.0),
  (3, 'Highland Growers', 'ET', 4.75),
  (4, 'Red Hill Estate', 'KE', NULL),
  (5, 'Kebun Danau', 'ID', 3.5);
END
}

server_start() {
  if [ "$part" = nginx ]; then
    launch_nginx
  else
    launch "$prefix/bin/python" -I -m datasette serve "$database" --uds datasette.sock \
      --setting max_returned_rows 10000 --setting sql_time_limit_ms 60000 --setting default_cache_ttl 0 \
      --setting suggest_facets off --setting allow_facet off
  fi
}

server_ready() {
  stopped datasette || fetch http://localhost/-/versions.json --unix-socket datasette.sock || return
  stopped nginx || listening "$host" "$port"
}

server_url() { echo "http://$host:$port/"; }

server_env() {
  echo "VLAKE_LAB_API_FILE=$database"
  echo "VLAKE_LAB_API_GUARDED=http://$host:$((port + 1))/"
  echo "VLAKE_LAB_API_TOKEN=$password"
}

server_client() { "$prefix/bin/sqlite3" -init /dev/null -bail -cmd '.timeout 30000' "$database" "$@"; }
