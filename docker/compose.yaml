# The gateway, with the lab's sample company in PostgreSQL, MySQL and MinIO. See docs/lab.md.
name: vlake

x-password: &password ${VLAKE_LAB_PASSWORD:?choose a password of at least 8 characters for the sample servers}
x-minio: &minio { context: ., dockerfile: minio.Dockerfile }

services:
  gateway:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      VLAKE_ADMIN_TOKEN: ${VLAKE_ADMIN_TOKEN:?choose a token for the administrator}
    ports: ["127.0.0.1:8082:8082"]
    volumes: ["gateway:/data"]
    depends_on:
      postgres: { condition: service_healthy }
      mysql: { condition: service_healthy }
      minio-seed: { condition: service_completed_successfully }

  # Both databases listen on TCP only once they are seeded, so their health checks use TCP.
  postgres:
    image: postgres:18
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
    image: mysql:9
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

volumes:
  gateway:
  postgres:
  mysql:
  minio:
