# shellcheck shell=bash disable=SC2034,SC2154 # docker/lab reads and sets the variables.
# One node is both broker and controller. It serves SASL over TLS on port + 10, and its controller on port + 20.
offset=13
parts=(broker)
stop_signal=KILL
patience=300

# shellcheck source=docker/lib/log4j.sh
. "$here/lib/log4j.sh"

server_install() {
  from_maven org.apache.kafka:kafka{_2.13,-tools}:4.4.0 org.apache.logging.log4j:log4j-slf4j-impl:2.25.5
}

server_configure() {
  local login=org.apache.kafka.common.security.plain.PlainLoginModule
  as_server mkdir -p tmp
  log4j2_settings '' >log4j2.properties
  umask 077
  cat "$tls/server.key" "$tls/server.pem" >identity.pem
  cat >server.properties <<END
process.roles=broker,controller
node.id=1
log.dirs=$state/data
listeners=OPEN://$host:$port,SECURE://$host:$((port + 10)),CONTROLLER://$host:$((port + 20))
advertised.listeners=OPEN://$host:$port,SECURE://localhost:$((port + 10))
listener.security.protocol.map=OPEN:PLAINTEXT,SECURE:SASL_SSL,CONTROLLER:PLAINTEXT
inter.broker.listener.name=OPEN
controller.listener.names=CONTROLLER
controller.quorum.voters=1@$host:$((port + 20))
sasl.enabled.mechanisms=PLAIN
listener.name.secure.plain.sasl.jaas.config=$login required user_vlake="$password";
ssl.keystore.type=PEM
ssl.keystore.location=$state/identity.pem
auto.create.topics.enable=true
num.partitions=3
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.num.partitions=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
num.network.threads=1
num.io.threads=2
log.index.size.max.bytes=1048576
# The default would take half of the heap.
log.cleaner.dedupe.buffer.size=4194304
END
  hand_over identity.pem server.properties
}

# kafka RUNNER CLASS [ARGS]: RUNNER is launch, prepare or directly.
kafka() {
  local home
  home=$(java_home)
  "$1" "$home/bin/java" "${quick_java[@]}" -XX:+UseSerialGC -Xms64M -Xmx256M -XX:+ExitOnOutOfMemoryError \
    -Djava.net.preferIPv4Stack=true -Djava.io.tmpdir="$state/tmp" -Dlog4j2.configurationFile="$state/log4j2.properties" \
    -classpath "$prefix/jars/*" "${@:2}"
}
directly() { env -i LANG=C.UTF-8 TZ=UTC "$@"; }
prepare() { as_server env -i LANG=C.UTF-8 "$@"; }

server_init() {
  # A cluster's id is 16 bytes in URL-safe Base64, which 22 hexadecimal digits also are.
  kafka prepare kafka.tools.StorageTool format --config server.properties --cluster-id "$(openssl rand -hex 11)"
}

server_start() { kafka launch kafka.Kafka server.properties; }

# The broker opens its ports only once the controller has admitted it.
server_ready() { listening "$host" "$port" && listening "$host" $((port + 10)); }

# Subscribing does not create a topic, so a gateway would otherwise find none until the first report.
server_seed() { server_client topics --create --topic vlake.reports; }

server_url() { echo "kafka://$host:$port"; }
server_env() { echo "VLAKE_LAB_KAFKA_SECURE=kafka://vlake:$password@localhost:$((port + 10))"; }

server_client() {
  local class
  case ${1:-} in
    topics) class=TopicCommand ;;
    produce) class=ConsoleProducer ;;
    consume) class=consumer.ConsoleConsumer ;;
    groups) class=consumer.group.ConsumerGroupCommand ;;
    *) die "name a command: docker/lab client $name topics|produce|consume|groups [ARGS]" ;;
  esac
  kafka directly "org.apache.kafka.tools.$class" --bootstrap-server "$host:$port" "${@:2}"
}
