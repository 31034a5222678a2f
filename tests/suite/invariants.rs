//! What each crate must not know, as `docs/architecture.md` states it.

use std::collections::BTreeSet;

use vlake_tests::checkout;

/// Each crate's folder, with its dependencies.
fn crates() -> Vec<(String, BTreeSet<String>)> {
    let folders = ["connectors", "catalog", "gateway"].into_iter().flat_map(|layer| {
        checkout(layer)
            .read_dir()
            .unwrap()
            .map(move |entry| format!("{layer}/{}", entry.unwrap().file_name().to_str().unwrap()))
    });
    let dependencies = |folder: String| {
        let manifest: toml::Table =
            std::fs::read_to_string(checkout(&folder).join("Cargo.toml")).unwrap().parse().unwrap();
        (folder, manifest["dependencies"].as_table().unwrap().keys().cloned().collect())
    };
    folders.map(dependencies).collect()
}

#[test]
fn only_these_crates_depend_on_each_library() {
    let allowed: [(&[&str], &[&str]); 16] = [
        (&["pgwire"], &["gateway/pg-wire"]),
        (&["arrow-flight", "tonic"], &["gateway/flight", "gateway/workers"]),
        (&["vlake-planner"], &["gateway/lake", "gateway/workers", "gateway/cli"]),
        (&["oxigraph", "vlake-ontology"], &["catalog/graph", "catalog/ontology", "catalog/shapes"]),
        (&["oxrdf"], &["catalog/", "connectors/triples", "connectors/sparql", "connectors/files"]),
        (&["vlake-files"], &["gateway/cli", "connectors/hive", "connectors/json-api"]),
        (&["vlake-net", "russh", "suppaftp", "thrift"], &["connectors/"]),
        (&["tantivy"], &["catalog/search"]),
        (&["rdkafka"], &["catalog/ingest"]),
        (&["vlake-graph", "vlake-policy"], &["catalog/", "gateway/lake", "gateway/api", "gateway/cli"]),
        (&["datafusion", "datafusion-distributed"], &["gateway/planner", "gateway/workers"]),
        (&["prometheus-client", "opentelemetry-proto"], &["gateway/telemetry"]),
        (&["axum", "utoipa", "rmcp"], &["gateway/api", "gateway/cli"]),
        (&["tokio-postgres", "mysql_common", "scylla", "object_store", "hdfs-native"], &["connectors/"]),
        (&["vlake-connector", "vlake-sql"], &["connectors/", "gateway/"]),
        (
            &[
                "vlake-postgres",
                "vlake-mysql",
                "vlake-sqlite",
                "vlake-cassandra",
                "vlake-hbase",
                "vlake-hive",
                "vlake-json-api",
                "vlake-sparql",
                "vlake-scheduler",
            ],
            &["gateway/cli"],
        ),
    ];
    let crates = crates();
    for (library, folders) in allowed
        .iter()
        .flat_map(|(libraries, folders)| libraries.iter().map(move |library| (*library, folders)))
    {
        let users: Vec<_> = crates
            .iter()
            .filter(|(_, dependencies)| dependencies.contains(library))
            .map(|(folder, _)| folder)
            .collect();
        assert!(
            !users.is_empty()
                && users.iter().all(|user| folders.iter().any(|folder| user.starts_with(folder))),
            "{library}: {users:?}"
        );
    }
}
