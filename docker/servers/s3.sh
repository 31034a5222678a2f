# shellcheck shell=bash disable=SC2034,SC2154 # docker/lab reads and sets the variables.
offset=4

server_install() { from_conda minio-server; }

server_start() {
  launch MINIO_ROOT_USER=vlake MINIO_ROOT_PASSWORD="$password" \
    MINIO_UPDATE=off MINIO_CALLHOME_ENABLE=off MINIO_BROWSER=off \
    "$prefix/bin/minio" server --address "127.0.0.1:$port" "$state/data"
}

# request PATH [curl ARGS]
request() {
  curl --disable --silent --show-error --fail --noproxy '*' --max-time 30 \
    --aws-sigv4 aws:amz:us-east-1:s3 --user "vlake:$password" --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' \
    "${@:2}" "http://127.0.0.1:$port/${1//=/%3D}"
}

server_ready() { request ''; }

server_seed() {
  request lake --request PUT
  find "$seeds/files" -type f -printf '%P\n' | while read -r key; do
    request "lake/$key" --upload-file "$seeds/files/$key"
  done
}

server_url() { echo "s3://vlake:$password@lake?endpoint=http://127.0.0.1:$port"; }
