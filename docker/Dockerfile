# Build from the repository's root: docker build -f docker/Dockerfile -t vlake .
FROM node:22.14.0-bookworm-slim AS ui
WORKDIR /ui
COPY gateway/ui .
RUN npm ci --omit=dev && npm run build

FROM rust:1.95.0-bookworm AS build
# The image has the C and C++ compilers that aws-lc and RocksDB need. The bindings to RocksDB need libclang too,
# Kerberos sign-in needs GSSAPI, and librdkafka is compiled with make against OpenSSL and zlib.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libclang-dev libkrb5-dev libssl-dev make pkg-config zlib1g-dev
WORKDIR /src
COPY . .
COPY --from=ui /ui/dist /ui
ENV VLAKE_UI=/ui
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked -p vlake && cp target/release/vlake /vlake

FROM debian:12.13-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl libgssapi-krb5-2 libssl3 zlib1g \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data vlake \
    && install -d -o vlake -g vlake -m 700 /data
COPY --from=build /vlake /usr/local/bin/vlake
ENV VLAKE_DATA_DIR=/data VLAKE_LISTEN=0.0.0.0:8082 VLAKE_URL=http://127.0.0.1:8082
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8082
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8082/healthz"]
ENTRYPOINT ["vlake"]
CMD ["serve"]
