# shellcheck shell=bash disable=SC2034,SC2154 # docker/lab reads and sets the variables.
# The part 'rest' is the REST gateway. The part 'store' is ZooKeeper, the master and a region server, on the
# next three ports.
offset=53
parts=(store rest)
by_default=no
keeps_data=no
stop_signal=KILL
patience=300

# shellcheck source=docker/lib/log4j.sh
. "$here/lib/log4j.sh"

server_install() { from_maven org.apache.hbase:hbase-{server,rest}:2.6.1; }

server_configure() {
  mkdir -p conf
  as_server mkdir -p tmp
  log4j_settings >conf/log4j.properties
  echo log4j.logger.org.apache.hadoop.hbase.client.ZKConnectionRegistry=ERROR >>conf/log4j.properties
  sed -E -e '1i<configuration>' -e '$a</configuration>' -e '/^#/d' \
    -e 's,^([^=]+)=(.*),  <property><name>\1</name><value>\2</value></property>,' >conf/hbase-site.xml <<END
hbase.rootdir=file://$state/data
hbase.tmp.dir=$state/tmp
hadoop.tmp.dir=$state/tmp
hbase.unsafe.stream.capability.enforce=false
hbase.wal.provider=filesystem
# The file system with checksums holds back the end of the log, which a killed store would lose.
fs.file.impl=org.apache.hadoop.fs.RawLocalFileSystem
hbase.rest.host=$host
hbase.rest.port=$port
hbase.zookeeper.quorum=$host
hbase.zookeeper.property.clientPort=$((port + 1))
hbase.master.hostname=localhost
hbase.master.ipc.address=$host
hbase.master.port=$((port + 2))
hbase.unsafe.regionserver.hostname=localhost
hbase.regionserver.ipc.address=$host
hbase.regionserver.port=$((port + 3))
hbase.localcluster.assign.random.ports=false
hbase.master.info.port=-1
hbase.regionserver.info.port=-1
hbase.rest.info.port=-1
hbase.regionserver.handler.count=8
# A region that has been split can split again only once its compacted files are gone.
hbase.hfile.compaction.discharger.interval=1000
hbase.master.wait.on.regionservers.maxtostart=1
hbase.master.start.timeout.localHBaseCluster=${patience}000
hbase.master.init.timeout.localHBaseCluster=${patience}000
# So that a scan gives up on a store that is down within seconds.
hbase.client.retries.number=7
zookeeper.recovery.retry=1
END
}

# hbase RUNNER HEAP CLASS [ARGS]: RUNNER is launch or directly.
hbase() {
  local home package options=()
  home=$(java_home javac)
  for package in java.{io,lang,lang.reflect,nio,util,util.concurrent} jdk.internal.{misc,ref} sun.nio.ch; do
    options+=("--add-opens=java.base/$package=ALL-UNNAMED")
  done
  "$1" "$home/bin/java" "${quick_java[@]}" -XX:+UseSerialGC -Xms64M "-Xmx$2" -XX:+ExitOnOutOfMemoryError \
    "${options[@]}" -Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true \
    -Djava.net.preferIPv4Stack=true -Djava.io.tmpdir="$state/tmp" -Dlab.part="${part:-client}" \
    -classpath "$state/conf:$(echo "$prefix"/jars/javax.servlet-api-*.jar):$prefix/jars/*" "${@:3}"
}
directly() { env -i PATH=/usr/bin:/bin LANG=C.UTF-8 TZ=UTC "$@"; }

server_start() {
  if [ "$part" = store ]; then
    hbase launch 768M org.apache.hadoop.hbase.master.HMaster start
  else
    hbase launch 384M org.apache.hadoop.hbase.rest.RESTServer start
  fi
}

# rest PATH [curl ARGS]
rest() {
  curl --disable --silent --show-error --fail --noproxy '*' --max-time 60 --header 'Accept: application/json' \
    --header 'Content-Type: application/json' "${@:2}" "http://$host:$port/$1"
}

server_ready() {
  if ! part_alive store; then
    rest version/rest
  elif ! part_alive rest; then
    listening "$host" $((port + 3))
  else
    listening "$host" $((port + 3)) && rest namespaces && rest hbase:namespace/default
  fi
}

# put TABLE ROW COLUMN=VALUE...
put() {
  local cell cells=''
  for cell in "${@:3}"; do
    cells+=",{\"column\":\"$(encoded "${cell%%=*}")\",\"\$\":\"$(encoded "${cell#*=}")\"}"
  done
  rest "$1/$2" --request PUT --data "{\"Row\":[{\"key\":\"$(encoded "$2")\",\"Cell\":[${cells#,}]}]}"
}
encoded() { printf %s "$1" | base64 --wrap 0; }

server_seed() {
  rest roasts/schema --request PUT --data '{"ColumnSchema":[{"name":"batch"},{"name":"cupping"}]}'
  put roasts r001 batch:product_id=1 batch:kg=60 batch:origin=Ethiopia cupping:score=87.5 cupping:notes=jasmine
  put roasts r002 batch:product_id=2 batch:kg=120 batch:origin=Colombia cupping:score=84
  put roasts r003 batch:product_id=1 batch:kg=45 'batch:origin=São Tomé'
  put roasts r004 cupping:score=79.25 cupping:notes=
}

server_url() { echo "hbase://$host:$port"; }

server_client() {
  case ${1:-}:$# in
    scan:2 | flush:2 | disable:2 | enable:2) ;;
    split:[3-9] | split:[1-9][0-9]*) ;;
    *) die "name a command: docker/lab client $name scan|flush|disable|enable TABLE, or split TABLE KEY..." ;;
  esac
  hbase directly 384M "$here/lib/hbase/Client.java" "$@"
}
