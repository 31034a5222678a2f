# shellcheck shell=bash disable=SC2034,SC2154 # docker/lab reads and sets the variables.
# The part 'metastore' serves Thrift. The part 'driver' runs the client's HiveQL, and listens on port + 1.
offset=60
parts=(metastore driver)
by_default=no
keeps_data=no
stop_signal=KILL
patience=300

# shellcheck source=docker/lib/log4j.sh
. "$here/lib/log4j.sh"

server_install() {
  local version=4.0.1 maven=$cache/mvn/bin/mvn home
  from_maven "org.apache.hive:hive-"{exec,metastore,standalone-metastore-server}":$version" \
    org.apache.hadoop:hadoop-{common,hdfs,hdfs-client,mapreduce-client-core,mapreduce-client-common}:3.3.6 \
    org.apache.tez:tez-{dag,mapreduce}:0.10.4
  # These hold other versions of classes that the rest has too.
  rm "$prefix"/jars/{hadoop-client-api,slf4j-reload4j,reload4j,avro}-[0-9]*.jar

  # Only the metastore's archive has the scripts that create its database.
  [ -x "$maven" ] || maven=mvn
  home=$(java_home)
  JAVA_HOME=$home "$maven" --batch-mode --quiet --file "$prefix/pom.xml" -Dmaven.repo.local="$cache/maven" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy -DoutputDirectory="$prefix" \
    -Dartifact="org.apache.hive:hive-standalone-metastore-server:$version:tar.gz:bin" ||
    die "could not fetch the metastore's archive with Maven"
  tar --extract --no-same-owner --file "$prefix"/*.tar.gz --directory "$prefix" --strip-components 1 \
    --wildcards '*/scripts/metastore/upgrade/derby'
  rm "$prefix"/*.tar.gz
}

server_configure() {
  mkdir -p conf
  as_server mkdir -p tmp warehouse/managed
  (umask 077 && echo "Authorization: Bearer $password" >authorization)
  hand_over authorization
  log4j2_settings "\${sys:lab.part}" logger.mapping.{name=DataNucleus.MetaData,level=ERROR} >conf/log4j2.properties
  sed -E -e '1i<configuration>' -e '$a</configuration>' -e '/^#/d' \
    -e 's,^([^=]+)=(.*),  <property><name>\1</name><value>\2</value></property>,' >conf/hive-site.xml <<END
hive.metastore.uris=thrift://$host:$port
hive.metastore.thrift.bind.host=$host
hive.metastore.port=$port
hive.metastore.warehouse.dir=file://$state/warehouse/managed
hive.metastore.warehouse.external.dir=file://$state/warehouse
hive.metastore.server.min.threads=4
hive.metastore.event.db.notification.api.auth=false
# With this, the metastore acts as vlake on HDFS whoever calls it.
hive.metastore.execute.setugi=false
javax.jdo.option.ConnectionURL=jdbc:derby:$state/derby;create=true
hadoop.tmp.dir=$state/tmp
hadoop.security.group.mapping=org.apache.hadoop.security.NullGroupsMapping
ipc.client.connect.max.retries=2
ipc.client.connect.retry.interval=200
dfs.replication=1
hive.exec.scratchdir=$state/tmp/scratch
hive.scratch.dir.permission=700
hive.support.concurrency=true
hive.txn.manager=org.apache.hadoop.hive.ql.lockmgr.DbTxnManager
hive.exec.dynamic.partition.mode=nonstrict
hive.stats.column.autogather=false
hive.query.results.cache.enabled=false
hive.compute.query.using.stats=false
hive.materializedview.rewriting=false
hive.server2.materializedviews.registry.impl=DUMMY
hive.notification.event.poll.interval=0s
# Jobs run as MapReduce inside the driver's process.
hive.execution.engine=mr
hive.auto.convert.join=false
hive.exec.submit.local.task.via.child=false
hive.exec.counters.pull.interval=50
mapreduce.framework.name=local
mapreduce.jobtracker.staging.root.dir=$state/tmp/staging
mapreduce.task.io.sort.mb=16
END
}

# hive RUNNER HEAP CLASS [ARGS]: runs a class as the HDFS user vlake. RUNNER is launch or prepare.
hive() {
  local home package options=()
  home=$(java_home javac)
  for package in java.{io,lang,lang.reflect,net,nio,util,util.concurrent{,.atomic},util.regex} sun.nio.ch; do
    options+=("--add-opens=java.base/$package=ALL-UNNAMED")
  done
  "$1" HADOOP_USER_NAME=vlake METASTORE_HOME="$prefix" "$home/bin/java" "${quick_java[@]}" -XX:+UseSerialGC \
    -Xms64M "-Xmx$2" -XX:+ExitOnOutOfMemoryError "${options[@]}" -Djava.net.preferIPv4Stack=true \
    -Djava.io.tmpdir="$state/tmp" -Duser.home="$state" -Dderby.system.durability=test -Dlab.part="${part:-setup}" \
    -Dlog4j.configurationFile="$state/conf/log4j2.properties" \
    -classpath "$state/conf:$(echo "$prefix"/jars/hive-exec-*.jar):$prefix/jars/*" "${@:3}"
}
prepare() { as_server env -i PATH=/usr/bin:/bin LANG=C.UTF-8 TZ=UTC "$@"; }

server_init() {
  hive prepare 256M org.apache.hadoop.hive.metastore.tools.schematool.MetastoreSchemaTool -initSchema -dbType derby
}

server_start() {
  if [ "$part" = metastore ]; then
    hive launch 384M org.apache.hadoop.hive.metastore.HiveMetaStore
  else
    # The servers' user may be unable to read the repository.
    install --mode 644 "$here/lib/hive/Statements.java" .
    hive launch 768M Statements.java "$host" $((port + 1)) authorization
  fi
}

server_ready() {
  ! part_alive metastore || listening "$host" "$port" || return
  ! part_alive driver || listening "$host" $((port + 1))
}

server_seed() { run_script <"$here/lib/hive/sales.sql"; }
server_url() { echo "hive://$host:$port"; }
server_env() { echo "VLAKE_LAB_HIVE_WAREHOUSE=$state/warehouse"; }

server_client() {
  [ $# = 0 ] || die "the client takes its statements on standard input: docker/lab client $name <FILE"
  run_script
}

# Sends the HiveQL on standard input to the driver.
run_script() {
  local answer status
  answer=$(mktemp)
  status=$(curl --disable --silent --show-error --noproxy '*' --header "@$state/authorization" --data-binary @- \
    --output "$answer" --write-out '%{http_code}' "http://$host:$((port + 1))/") || status=failed
  if [ "$status" = 200 ]; then cat "$answer"; else cat "$answer" >&2; fi
  rm "$answer"
  [ "$status" = 200 ]
}
