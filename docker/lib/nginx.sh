# shellcheck shell=bash disable=SC2154 # docker/lab sets the variables.
# nginx, which the servers that use it run as their part 'nginx'.

install_nginx() { from_conda nginx=1; }

# configure_nginx: standard input holds the rest of the http block. 'auth_basic lab' asks for vlake's password.
configure_nginx() (
  prefix=$cache/nginx ensure_installed install_nginx
  as_server mkdir -p nginx
  umask 077
  echo "vlake:{PLAIN}$password" >nginx.users
  cat >nginx.conf <<END
daemon off;
# Workers would outlive a killed master.
master_process off;
pid $state/nginx/pid;
lock_file $state/nginx/lock;
error_log stderr error;
events { worker_connections 512; }
http {
  access_log off;
  log_not_found off;
$(for kind in client_body proxy fastcgi uwsgi scgi; do echo "  ${kind}_temp_path $state/nginx/$kind;"; done)
  auth_basic_user_file $state/nginx.users;
  # Long queries come in URLs, and go back in links.
  large_client_header_buffers 4 64k;
  proxy_buffer_size 64k;
  proxy_buffers 8 64k;
  client_max_body_size 0;
  proxy_http_version 1.1;
  proxy_read_timeout 600s;
  # So that links name the port that was asked.
  proxy_set_header Host \$http_host;
$(cat)
}
END
  hand_over nginx.users nginx.conf
)

launch_nginx() { launch "$cache/nginx/bin/nginx" -e stderr -p "$state/nginx" -c "$state/nginx.conf"; }

# fetch URL [curl ARGS]
fetch() { curl --disable --silent --show-error --fail --noproxy '*' --max-time 30 "${@:2}" "$1"; }

# Whether 'docker/lab stop' has ended a part. One that crashed still has its pid file.
stopped() { [ ! -f "$(pid_file "$1")" ]; }
