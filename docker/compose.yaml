# The gateway, with the lab's sample company in PostgreSQL, MySQL, Cassandra, HDFS and MinIO, and Kafka for reports.
# See docs/lab.md. `restart: "no"` marks the services that run once and exit.
name: vlake

x-password: &password ${VLAKE_LAB_PASSWORD:?choose a password of at least 8 characters for the sample servers}
x-token: &token ${VLAKE_ADMIN_TOKEN:?choose a token for the administrator}
x-vlake: &vlake { context: .., dockerfile: docker/Dockerfile }
x-minio: &minio { context: ., dockerfile: minio.Dockerfile }
x-cassandra: &cassandra cassandra:5.0.9
x-kafka: &kafka apache/kafka:4.4.0

# The image's entrypoint turns these variables into Hadoop's files, opens /data to its user, and splits the
# command at every space.
x-hadoop-settings: &hadoop-settings
  CORE-SITE.XML_fs.defaultFS: hdfs://namenode:8020
  HDFS-SITE.XML_dfs.replication: "1"
  HDFS-SITE.XML_dfs.namenode.name.dir: file:///data/name
  HDFS-SITE.XML_dfs.datanode.data.dir: file:///data/blocks
  HDFS-SITE.XML_dfs.namenode.safemode.min.datanodes: "1"
  HDFS-SITE.XML_dfs.namenode.safemode.extension: "0"
  HDFS-SITE.XML_dfs.namenode.datanode.registration.ip-hostname-check: "false"
  HADOOP_HEAPSIZE_MAX: 384m
x-hadoop: &hadoop
  image: apache/hadoop:3.4.1
  platform: linux/amd64
  environment: *hadoop-settings
  # Its Java 8 allocates a table as large as this limit, which some engines set to a billion.
  ulimits: { nofile: 65536 }

services:
  gateway:
    build: *vlake
    environment:
      VLAKE_ADMIN_TOKEN: *token
      VLAKE_KAFKA_BROKERS: kafka:9092
    ports: ["127.0.0.1:8082:8082"]
    volumes: ["gateway:/data"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8082/readyz"]
      interval: 2s
      retries: 60
    depends_on:
      kafka-seed: { condition: service_completed_successfully }

  apply:
    build: *vlake
    restart: "no"
    command: [apply, -f, /lake.yaml]
    environment:
      VLAKE_URL: http://gateway:8082
      VLAKE_TOKEN: *token
      VLAKE_LAB_PASSWORD: *password
    volumes: ["./lake.yaml:/lake.yaml:ro"]
    healthcheck: { disable: true }
    depends_on:
      gateway: { condition: service_healthy }
      postgres: { condition: service_healthy }
      mysql: { condition: service_healthy }
      cassandra-seed: { condition: service_completed_successfully }
      hdfs-seed: { condition: service_completed_successfully }
      minio-seed: { condition: service_completed_successfully }

  # Both databases listen on TCP only once they are seeded, so their health checks use TCP.
  postgres:
    image: postgres:18.6
    environment:
      POSTGRES_USER: vlake
      POSTGRES_PASSWORD: *password
      POSTGRES_DB: shop
    ports: ["127.0.0.1:15400:5432"]
    volumes:
      - postgres:/var/lib/postgresql
      - ./seed/postgres:/docker-entrypoint-initdb.d:ro
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=vlake, --dbname=shop]
      interval: 2s
      retries: 60

  mysql:
    image: mysql:9.7.0
    command: [--local-infile=1, --skip-log-bin, --mysqlx=OFF]
    environment:
      MYSQL_ROOT_PASSWORD: *password
      MYSQL_DATABASE: crm
    ports: ["127.0.0.1:15401:3306"]
    volumes:
      - mysql:/var/lib/mysql
      - ./seed/mysql:/docker-entrypoint-initdb.d:ro
    healthcheck:
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --user=reader, --password=reader]
      interval: 2s
      retries: 60

  cassandra:
    image: *cassandra
    # The image has no variable for authentication.
    command:
      - bash
      - -ec
      - |
        sed -i 's/AllowAllAuthenticator/PasswordAuthenticator/; s/AllowAllAuthorizer/CassandraAuthorizer/' \
          /etc/cassandra/cassandra.yaml
        exec docker-entrypoint.sh cassandra -f
    environment:
      CASSANDRA_ENDPOINT_SNITCH: GossipingPropertyFileSnitch
      CASSANDRA_DC: dc1
      MAX_HEAP_SIZE: 768M
      HEAP_NEWSIZE: 192M
    ports: ["127.0.0.1:15406:9042"]
    volumes: ["cassandra:/var/lib/cassandra"]
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/9042"]
      interval: 5s
      retries: 60

  cassandra-seed:
    image: *cassandra
    restart: "no"
    entrypoint: [bash, /seed-cassandra, /seed]
    environment:
      CQLSH_HOST: cassandra
      PASSWORD: *password
    volumes:
      - ./compose/seed-cassandra:/seed-cassandra:ro
      - ./seed/cassandra:/seed:ro
    depends_on:
      cassandra: { condition: service_healthy }

  namenode:
    <<: *hadoop
    hostname: namenode
    command: [hdfs, namenode]
    environment:
      <<: *hadoop-settings
      ENSURE_NAMENODE_DIR: /data/name
    ports: ["127.0.0.1:15407:8020"]
    volumes: ["namenode:/data"]
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/namenode/8020"]
      interval: 5s
      retries: 60

  datanode:
    <<: *hadoop
    hostname: datanode
    command: [hdfs, datanode]
    volumes: ["datanode:/data"]
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/9867"]
      interval: 5s
      retries: 60
    depends_on:
      namenode: { condition: service_healthy }

  hdfs-seed:
    <<: *hadoop
    restart: "no"
    command: [bash, /seed-hdfs, /seed]
    volumes:
      - ./compose/seed-hdfs:/seed-hdfs:ro
      - ./seed/hdfs:/seed:ro
    depends_on:
      datanode: { condition: service_healthy }

  minio:
    build: *minio
    environment:
      MINIO_ROOT_USER: vlake
      MINIO_ROOT_PASSWORD: *password
      MINIO_UPDATE: "off"
      MINIO_CALLHOME_ENABLE: "off"
      MINIO_BROWSER: "off"
    ports: ["127.0.0.1:15404:9000"]
    volumes: ["minio:/data"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:9000/minio/health/cluster"]
      interval: 2s
      retries: 60

  minio-seed:
    build: *minio
    restart: "no"
    entrypoint: [bash, -ec]
    command:
      - |
        s3() {
          curl --fail --silent --show-error --noproxy '*' --aws-sigv4 aws:amz:us-east-1:s3 \
            --user "vlake:$$PASSWORD" --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$$@"
        }
        s3 --head http://minio:9000/lake >/dev/null 2>&1 || s3 --request PUT http://minio:9000/lake
        find /seed -type f -printf '%P\n' | while read -r key; do
          s3 --upload-file "/seed/$$key" "http://minio:9000/lake/$${key//=/%3D}"
        done
    environment:
      PASSWORD: *password
    volumes: ["./seed/files:/seed:ro"]
    depends_on:
      minio: { condition: service_healthy }

  # A broker tells each client where to connect next, so the containers and the host have a listener each.
  kafka:
    image: *kafka
    environment:
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_NODE_ID: "1"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: CONTAINERS://:9092,HOST://:15413,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:9092,HOST://127.0.0.1:15413
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "true"
      KAFKA_NUM_PARTITIONS: "3"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS: "1000"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "1"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_LOG_CLEANER_DEDUPE_BUFFER_SIZE: "4194304"
      KAFKA_HEAP_OPTS: -Xms64M -Xmx256M
    ports: ["127.0.0.1:15413:15413"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/9092"]
      interval: 2s
      retries: 60

  kafka-seed:
    image: *kafka
    restart: "no"
    entrypoint: [/opt/kafka/bin/kafka-topics.sh]
    command: [--bootstrap-server, "kafka:9092", --create, --if-not-exists, --topic, vlake.reports]
    depends_on:
      kafka: { condition: service_healthy }

volumes:
  gateway:
  postgres:
  mysql:
  cassandra:
  namenode:
  datanode:
  minio:
  kafka:
