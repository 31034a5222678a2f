# shellcheck shell=bash disable=SC2154 # docker/lab sets the variables.
# Makes the lab's private CA and its certificates.

# certificate FILE COMMON_NAME [openssl req ARGS]
certificate() {
  local output
  output=$(openssl req -config openssl.cnf -x509 -newkey rsa:2048 -nodes -days 3650 \
    -keyout "$1.key" -out "$1.pem" -subj "/CN=$2" "${@:3}" 2>&1) ||
    die "could not make $1.pem (OpenSSL 3 is needed): $output"
}

ensure_certificates() (
  [ ! -d "$tls" ] || exit 0
  rm -rf "$tls.new"
  mkdir "$tls.new"
  cd "$tls.new" || exit
  cat >openssl.cnf <<END
[req]
distinguished_name = name
[name]
[authority]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign, cRLSign
[server]
basicConstraints = critical, CA:FALSE
keyUsage = critical, digitalSignature, keyEncipherment
extendedKeyUsage = serverAuth
subjectAltName = DNS:localhost
[client]
basicConstraints = critical, CA:FALSE
keyUsage = critical, digitalSignature
extendedKeyUsage = clientAuth
END
  certificate ca "vlake lab CA" -extensions authority
  certificate other-ca "unrelated CA" -extensions authority
  certificate server localhost -extensions server -CA ca.pem -CAkey ca.key
  certificate client vlake_cert -extensions client -CA ca.pem -CAkey ca.key
  rm openssl.cnf ca.key other-ca.key
  chmod 600 server.key client.key
  hand_over server.key
  mv "$tls.new" "$tls"
)
