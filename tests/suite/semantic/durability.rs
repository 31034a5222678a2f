//! The journal and the index: whatever was acknowledged is there after a crash, and is found.

use std::fs;
use std::io::Write;
use std::sync::Mutex;

use serde_json::json;
use vlake_tests::{Client, eventually, output_of};

use super::{day, found, lake, ran, select, send, url};

#[test]
fn the_index_agrees_with_the_graph_after_kills_in_the_midst_of_writes() {
    let (mut gateway, acknowledged) = (lake(&[]), Mutex::new(Vec::new()));
    let root = url(&gateway, "");
    for round in 0..if cfg!(feature = "full") { 12 } else { 3 } {
        let (client, before) = (Client::clone(&gateway), acknowledged.lock().unwrap().len());
        std::thread::scope(|threads| {
            threads.spawn(|| {
                for name in (0..).map(|at| format!("{round}x{at}.bin")) {
                    let report = json!({"time": day(1), "outputs": [format!("{root}{name}")]});
                    let steps = [
                        client.request("POST /v1/events").json(&report),
                        client
                            .request(&format!("PATCH /v1/datasets/f.{name}"))
                            .json(&json!({"owner": "ada"})),
                    ];
                    if !steps
                        .into_iter()
                        .all(|step| step.send().is_ok_and(|answer| answer.status().is_success()))
                    {
                        return;
                    }
                    acknowledged.lock().unwrap().push(format!("f.public.{name}"));
                }
            });
            eventually("some are written", || acknowledged.lock().unwrap().len() > before + 10 + round);
            gateway.kill();
        });
        gateway.restart();
        let owned = found(&gateway, "owner=ada");
        assert!(acknowledged.lock().unwrap().iter().all(|name| owned.contains(name)));
        assert_eq!(
            owned,
            select(&gateway, "SELECT ?title { [] dct:title ?title ; prov:wasAttributedTo [] }")
        );
        assert_eq!(
            found(&gateway, ""),
            select(&gateway, "SELECT ?title { [] a dcat:Dataset ; dct:title ?title }")
        );
    }
}

#[test]
fn the_journal_restores_what_a_power_cut_takes_from_the_graph_and_the_index() {
    let mut gateway = lake(&[]);
    let data = gateway.home.path().join("data");
    ran(&gateway, "j", 1, json!([]), json!([url(&gateway, "a.bin"), url(&gateway, "b.bin")]));
    assert_eq!(found(&gateway, "").len(), 2);
    gateway.kill();
    let copy = |from: &str, to: &str| {
        output_of(std::process::Command::new("cp").arg("-a").arg(data.join(from)).arg(data.join(to)))
    };
    ["graph", "index"].iter().for_each(|folder| drop(copy(folder, &format!("{folder}.then"))));

    gateway.restart();
    gateway.curate("f.a.bin", json!({"keywords": ["first"]}));
    gateway.curate("f.a.bin", json!({"keywords": ["zweite \"größe\"\n"]}));
    gateway.call("DELETE /v1/datasets/f.b.bin", json!(null));
    let whole = select(&gateway, "SELECT * { ?s ?p ?o FILTER (?p != dcat:downloadURL) }");
    gateway.kill();
    // Only the journal was synced, and a last entry is torn.
    for folder in ["graph", "index"] {
        fs::remove_dir_all(data.join(folder)).unwrap();
        fs::rename(data.join(format!("{folder}.then")), data.join(folder)).unwrap();
    }
    fs::OpenOptions::new()
        .append(true)
        .open(data.join("journal"))
        .unwrap()
        .write_all(b"{\"removed\":[[\"urn:")
        .unwrap();
    gateway.restart();
    assert_eq!(select(&gateway, "SELECT * { ?s ?p ?o FILTER (?p != dcat:downloadURL) }"), whole);
    assert_eq!(
        (found(&gateway, "q=grosse"), found(&gateway, "q=first").len(), found(&gateway, "").len()),
        (vec!["f.public.a.bin".into()], 0, 1)
    );

    // An index that is damaged, or gone, is built anew.
    gateway.kill();
    fs::write(data.join("index/meta.json"), "{").unwrap();
    gateway.restart();
    assert_eq!(found(&gateway, "q=zweite"), ["f.public.a.bin"]);
    gateway.kill();
    fs::remove_dir_all(data.join("index")).unwrap();
    gateway.restart();
    assert_eq!(found(&gateway, ""), ["f.public.a.bin"]);
}

#[test]
fn a_manifest_that_is_loaded_in_bulk_survives_a_kill() {
    let mut gateway = lake(&[]);
    let rows: String = (0..7000)
        .map(|at| {
            format!("{},{at},ada,2024-01-01\n", url(&gateway, &format!("d{}/{}.bin", at / 100, at % 100)))
        })
        .collect();
    send(&gateway, "/v1/manifest", "text/csv", format!("location,bytes,owner,recorded_from\n{rows}"))
        .unwrap();
    gateway.curate("f.d3.7.bin", json!({"owner": "bob"}));
    gateway.restart();
    assert_eq!(gateway.get("/v1/datasets?owner=ada&limit=1")["total"], 6999);
    assert_eq!(select(&gateway, "SELECT ?count { [] dcpac:datasetCount ?count }"), ["7000"]);
    assert_eq!(gateway.get("/v1/datasets/f.d69.99.bin")["bytes"], 6999);
}
