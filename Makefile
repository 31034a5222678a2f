# ARGS goes to the command that a target ends with: make test ARGS='-- --nocapture'
PATHS := . scripts/paths

.PHONY: help build demo install dist test-install test test-full lab bench lint
.NOTPARALLEL:

help:
	@echo 'make demo          build vlake and run its demo, which needs no server'
	@echo 'make build         make a debug build'
	@echo "make install       install a release build in cargo's bin folder"
	@echo 'make dist          make a release archive in target/dist'
	@echo 'make test          run the tests, starting the servers that they need'
	@echo 'make test-full     run them with the longer suites'
	@echo 'make test-install  check the release archive, and what cargo installs from the latest commit'
	@echo 'make lab           run a gateway over the sample company in PostgreSQL, MySQL, Cassandra, HDFS and S3, with Kafka'
	@echo 'make bench         measure a release build beside its baselines'
	@echo 'make lint          check the Rust, TypeScript, shell and Python code, and the dependencies'

build:
	@scripts/setup
	@scripts/cargo build

demo: build
	@$(PATHS) && "$$CARGO_TARGET_DIR/debug/vlake" demo $(ARGS)

# The bundled RocksDB keeps the installed binary from depending on a library in the cache. The folder of
# its own keeps this build from replacing the one that 'make bench' measures.
install:
	@VLAKE_ROCKSDB=bundled scripts/setup
	@$(PATHS) && cargo install --locked --path gateway/cli --target-dir "$$CARGO_TARGET_DIR/install" $(ARGS)

dist:
	@packaging/dist $(ARGS)

test-install:
	@archive=$$(packaging/dist) && packaging/check archive "$$archive"
	@packaging/check git

test:
	@scripts/test $(ARGS)

test-full:
	@scripts/test --features vlake-tests/full $(ARGS)

lab: build
	@$(PATHS) && VLAKE_BIN="$$CARGO_TARGET_DIR/debug/vlake" docker/lab-gateway $(ARGS)

bench:
	@scripts/setup
	@scripts/cargo build --release
	@$(PATHS) && VLAKE_BIN="$$CARGO_TARGET_DIR/release/vlake" tests/bench/run $(ARGS)

lint:
	@scripts/lint
