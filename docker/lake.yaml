# The sample company, for `vlake apply -f docker/lake.yaml`. The default addresses are the services of
# compose.yaml; lab-gateway sets the variables to the servers of docker/lab.
stores:
  - name: coffee

sources:
  - name: shop
    store: coffee
    url: postgres://${VLAKE_LAB_POSTGRES_ADDRESS:-postgres:5432}/shop
    user: reader
    password: reader

  - name: crm
    store: coffee
    url: mysql://${VLAKE_LAB_MYSQL_ADDRESS:-mysql:3306}/crm
    user: reader
    password: reader

  - name: telemetry
    store: coffee
    url: cassandra://${VLAKE_LAB_CASSANDRA_ADDRESS:-cassandra:9042}/telemetry
    user: reader
    password: reader

  - name: warehouse
    store: coffee
    url: hdfs://${VLAKE_LAB_HDFS_ADDRESS:-namenode:8020}/lake/warehouse
    user: reader

  - name: company
    store: coffee
    url: s3://lake/company
    user: vlake
    password: ${VLAKE_LAB_PASSWORD}
    options:
      endpoint: http://${VLAKE_LAB_S3_ADDRESS:-minio:9000}

users:
  - name: ana
    groups: [analysts]
  # The gateway applies the reports that it reads from Kafka with this user's rights.
  - name: ingest

policies:
  - name: analysts-read
    effect: allow
    to: [analysts]
    actions: [read]
    on: { store: coffee }

  - name: ingest-modify
    effect: allow
    to: [user/ingest]
    actions: [modify]
    on: { store: coffee }

  - name: mask-email
    effect: mask
    to: [analysts]
    on: { dataset: crm.customers }
    columns: [email]
    mask: last4
