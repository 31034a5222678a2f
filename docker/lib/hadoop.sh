# shellcheck shell=bash disable=SC2034,SC2154 # docker/lab reads and sets the variables.
# What the HDFS servers share. A NameNode serves HTTP 10 above its RPC port, and the DataNode uses the ports
# 20, 30 and 40 above the server's.
prefix=$cache/hadoop
stop_signal=KILL
patience=300
# The environment that makes a Hadoop program act as vlake, and more options for its Java.
sign_in=(HADOOP_USER_NAME=vlake)
java_options=()

# shellcheck source=docker/lib/log4j.sh
. "$here/lib/log4j.sh"

server_install() {
  from_maven org.apache.hadoop:hadoop-{hdfs,hdfs-client,common}:3.5.0
}

# Turns lines of NAME=VALUE into a Hadoop configuration file.
as_xml() {
  echo '<?xml version="1.0"?>'
  echo '<configuration>'
  sed -E 's,^([^=]+)=(.*),  <property><name>\1</name><value>\2</value></property>,'
  echo '</configuration>'
}

# configure_hadoop FILE_SYSTEM [CORE_SETTINGS]: writes the folder conf. Standard input holds more settings of
# HDFS. Settings are lines of NAME=VALUE.
configure_hadoop() {
  mkdir -p conf/webapps/{hdfs,datanode,static} # The jars have no web pages, but the servers look for the folders.
  as_server mkdir -p tmp
  log4j_settings >conf/log4j.properties
  as_xml >conf/core-site.xml <<END
fs.defaultFS=$1
hadoop.tmp.dir=$state/\${lab.part}
hadoop.security.group.mapping=org.apache.hadoop.security.NullGroupsMapping
hadoop.user.group.static.mapping.overrides=vlake=supergroup;reader=reader
ipc.client.connect.max.retries=2
ipc.client.connect.retry.interval=200
${2:-}
END
  cat - /dev/fd/3 3<&0 <<END | as_xml >conf/hdfs-site.xml
dfs.replication=1
dfs.permissions.enabled=true
dfs.heartbeat.interval=1
dfs.namenode.fs-limits.min-block-size=1024
dfs.namenode.safemode.extension=0
dfs.namenode.safemode.min.datanodes=1
dfs.namenode.safemode.recheck.interval=200
dfs.namenode.edits.noeditlogchannelflush=true
dfs.namenode.datanode.registration.ip-hostname-check=false
dfs.datanode.hostname=127.0.0.1
dfs.datanode.address=127.0.0.1:$((port + 20))
dfs.datanode.http.address=127.0.0.1:$((port + 30))
dfs.datanode.ipc.address=127.0.0.1:$((port + 40))
END
}

# hadoop RUNNER CLASS [ARGS]: runs a class as vlake, which makes that user the superuser. RUNNER is launch,
# prepare or directly.
hadoop() {
  local home
  home=$(java_home)
  "$1" "${sign_in[@]}" "$home/bin/java" "${quick_java[@]}" -XX:+UseSerialGC -Xms32M -Xmx384M "${java_options[@]}" \
    -XX:+ExitOnOutOfMemoryError --add-opens=java.base/java.lang=ALL-UNNAMED -Djava.net.preferIPv4Stack=true \
    -Djava.io.tmpdir="$state/tmp" -Dlab.part="${part:-client}" -classpath "$state/conf:$prefix/jars/*" \
    "org.apache.hadoop.$2" "${@:3}"
}
directly() { env -i PATH=/usr/bin:/bin LANG=C.UTF-8 TZ=UTC "$@"; }
prepare() { as_server env -i PATH=/usr/bin:/bin LANG=C.UTF-8 "$@"; }

server_start() {
  if [ "$part" = datanode ]; then
    hadoop launch hdfs.server.datanode.DataNode
  else
    hadoop launch hdfs.server.namenode.NameNode
  fi
}

# web RPC_PORT PATH [curl ARGS]: calls a NameNode over HTTP, which is much quicker than starting a Java client.
web() {
  curl --disable --silent --show-error --fail --noproxy '*' --max-time 30 "${@:3}" "http://127.0.0.1:$(($1 + 10))/$2"
}

# namenode_says RPC_PORT ATTRIBUTE VALUE
namenode_says() {
  [[ $(web "$1" "jmx?get=Hadoop:service=NameNode,name=${2/./::}") == *"\"${2#*.}\" : \"$3\""* ]]
}
left_safe_mode() { namenode_says "$1" NameNodeInfo.Safemode ''; }

# upload RPC_PORT FILE PATH
upload() { web "$1" "webhdfs/v1/$3?user.name=vlake&op=CREATE&overwrite=true" --location --upload-file "$2"; }

writes_a_block() {
  upload "$1" "$state/port" .probe && web "$1" 'webhdfs/v1/.probe?user.name=vlake&op=DELETE' --request DELETE
}

# seed_through RPC_PORT
seed_through() {
  local file
  find "$seeds/hdfs" -type f -printf '%P\n' | while read -r file; do
    upload "$1" "$seeds/hdfs/$file" "lake/$file"
  done
}

server_client() {
  case ${1:-} in
    dfs) hadoop directly fs.FsShell "${@:2}" ;;
    dfsadmin) hadoop directly hdfs.tools.DFSAdmin "${@:2}" ;;
    haadmin) hadoop directly hdfs.tools.DFSHAAdmin "${@:2}" ;;
    fsck) hadoop directly hdfs.tools.DFSck "${@:2}" ;;
    *) die "name a command: docker/lab client $name dfs|dfsadmin|haadmin|fsck [ARGS]" ;;
  esac
}
