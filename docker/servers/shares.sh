# shellcheck shell=bash disable=SC2034,SC2154 # docker/lab reads and sets the variables.
# One folder, served read-only over FTP, SFTP and HTTP.
offset=34
parts=(ftp ftp_login ftps sftp sftp_login nginx)
folder=$state/files
# Each port's distance from the server's. HDFS has the ports in the gaps.
declare -gA above=([ftp]=0 [ftp_login]=1 [ftps]=2 [sftp]=5 [sftp_login]=6 [http]=7 [https]=9 [http_whole]=10)
port_for() { echo $((port + above[$1])); }

# shellcheck source=docker/lib/nginx.sh
. "$here/lib/nginx.sh"

server_install() {
  from_conda openssh=10 rclone=1 python=3.11 pip
  "$prefix/bin/python" -I -m pip install --quiet --no-cache-dir --disable-pip-version-check \
    --root-user-action ignore pyftpdlib==2.1.0
  prefix=$prefix/debian from_debian vsftpd libnss-wrapper
}

# configure_vsftpd PART: standard input holds more settings.
# Without root it has only the anonymous user, and cannot confine it to a folder. So that user needs the password.
configure_vsftpd() {
  cat - /dev/fd/3 3<&0 >"$1.conf" <<END
listen=YES
listen_address=$host
listen_port=$(port_for "$1")
run_as_launching_user=YES
isolate=NO
isolate_network=NO
seccomp_sandbox=NO
anonymous_enable=YES
ftp_username=$(as_server id -un)
anon_root=/
anon_world_readable_only=NO
secure_email_list_enable=YES
email_password_file=$state/password
delay_failed_login=0
max_per_ip=0
port_enable=NO
# By default it would take any port, those of the lab's stopped servers too.
pasv_min_port=32768
pasv_max_port=60999
ssl_enable=YES
allow_anon_ssl=YES
ssl_ciphers=HIGH
rsa_cert_file=$tls/server.pem
rsa_private_key_file=$tls/server.key
END
}

server_configure() {
  configure_nginx <<END
  root $folder;
  autoindex on;
  types { text/html html; text/csv csv; application/json json; }
  default_type application/octet-stream;
  server { listen $host:$(port_for http); }
  server {
    listen $host:$(port_for https) ssl;
    ssl_certificate $tls/server.pem;
    ssl_certificate_key $tls/server.key;
    auth_basic lab;
  }
  server {
    listen $host:$(port_for http_whole);
    max_ranges 0;
    etag off;
  }
END
  configure_vsftpd ftp </dev/null
  configure_vsftpd ftps <<<$'implicit_ssl=YES\nforce_anon_logins_ssl=YES\nforce_anon_data_ssl=YES'
  # The servers' user may be one that cannot sign in, so sshd gets a list of accounts of its own.
  echo "vlake:x:$(as_server id -u):$(as_server id -g)::$folder:/bin/false" >sshd.users
  echo "vlake:x:$(as_server id -g):" >sshd.groups
  cat >sshd.conf <<END
ListenAddress $host:$(port_for sftp)
HostKey $state/host_key
PidFile none
AuthenticationMethods publickey
PasswordAuthentication no
KbdInteractiveAuthentication no
AuthorizedKeysFile $state/client_key.pub
StrictModes no
# Tests sign in many times at once, and with wrong keys.
MaxStartups 200
PerSourcePenalties no
DisableForwarding yes
PermitTTY no
PermitUserRC no
Subsystem sftp internal-sftp
ForceCommand internal-sftp -R
END
  # rclone's FTP server would open its data ports on every address. pyftpdlib's command would show the password.
  cat >ftp_login.py <<END
import logging
import pathlib

from pyftpdlib import authorizers, handlers, servers

logging.basicConfig(level=logging.WARNING)
handler = handlers.FTPHandler
handler.auth_failed_timeout = 0
handler.authorizer = authorizers.DummyAuthorizer()
handler.authorizer.add_user("vlake", pathlib.Path("password").read_text().strip(), "$folder")
servers.FTPServer(("$host", $(port_for ftp_login)), handler).serve_forever()
END
  (umask 077 && echo "$password" >password)
  hand_over ftp.conf ftps.conf password
}

server_init() {
  local key
  for key in host_key client_key; do "$prefix/bin/ssh-keygen" -q -t ed25519 -N '' -C '' -f "$key"; done
  hand_over host_key
  cp -R --no-preserve=mode "$seeds/files/." "$folder"
}

server_start() {
  local libraries
  libraries=$(prefix=$prefix/debian debian_libraries)
  case $part in
    ftp | ftps) launch LD_LIBRARY_PATH="$libraries" "$prefix/debian/usr/sbin/vsftpd" "$state/$part.conf" ;;
    ftp_login) launch "$prefix/bin/python" -I ftp_login.py ;;
    sftp)
      launch LD_PRELOAD="${libraries%%:*}/libnss_wrapper.so" NSS_WRAPPER_PASSWD="$state/sshd.users" \
        NSS_WRAPPER_GROUP="$state/sshd.groups" "$prefix/bin/sshd" -D -e -f "$state/sshd.conf"
      ;;
    sftp_login)
      # With no cache of listings, it shows a file as soon as that is written.
      launch RCLONE_USER=vlake RCLONE_PASS="$password" "$prefix/bin/rclone" serve sftp "$folder" --config '' \
        --addr "$host:$(port_for sftp_login)" --key host_key --authorized-keys '' --read-only --dir-cache-time 0 \
        --log-level ERROR
      ;;
    nginx) launch_nginx ;;
  esac
}

ftp_url() {
  case $1 in
    ftp_login) echo "ftp://vlake:$password@localhost:$(port_for "$1")/" ;;
    *) echo "$1://anonymous:$password@localhost:$(port_for "$1")$folder/" ;;
  esac
}

server_ready() {
  local each
  for each in "${parts[@]}"; do
    ! stopped "$each" || continue
    case $each in
      ftp | ftp_login | ftps) fetch "$(ftp_url "$each")" --cacert "$tls/ca.pem" --head ;;
      sftp | sftp_login) listening "$host" "$(port_for "$each")" ;;
      nginx) fetch "http://$host:$(port_for http)/" --head ;;
    esac || return
  done
}

server_url() { echo "file://$folder"; }

server_env() {
  cat <<END
VLAKE_LAB_SHARES_FTP=$(ftp_url ftp)
VLAKE_LAB_SHARES_FTP_LOGIN=$(ftp_url ftp_login)
VLAKE_LAB_SHARES_FTPS=$(ftp_url ftps)
VLAKE_LAB_SHARES_SFTP=sftp://vlake@localhost:$(port_for sftp)$folder/
VLAKE_LAB_SHARES_SFTP_KEY=$state/client_key
VLAKE_LAB_SHARES_SFTP_HOST_KEY=$("$prefix/bin/ssh-keygen" -l -f host_key.pub | cut -d ' ' -f 2)
VLAKE_LAB_SHARES_SFTP_LOGIN=sftp://vlake:$password@localhost:$(port_for sftp_login)/
VLAKE_LAB_SHARES_HTTP=http://localhost:$(port_for http)/
VLAKE_LAB_SHARES_HTTPS=https://vlake:$password@localhost:$(port_for https)/
VLAKE_LAB_SHARES_HTTP_WHOLE=http://localhost:$(port_for http_whole)/
END
}
