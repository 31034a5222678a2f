//! Search: words, ranking, facets, and that none of it tells of what is hidden.

use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::{Value, json};
use vlake_tests::{Client, Gateway, seeded};

use super::{allow, day, found, lake, ran, url};

#[test]
fn words_match_in_any_spelling_and_rank_by_where_they_are() {
    let gateway = Gateway::start();
    gateway.sqlite_source(
        "db",
        "CREATE TABLE InvoiceLine (n INT); CREATE TABLE customers (invoice_id INT); CREATE TABLE ledger (n INT); CREATE TABLE notes (n INT);
         CREATE TABLE invoicing2024 (n INT); CREATE TABLE \"Straßenzähler\" (n INT); CREATE TABLE orderline (n INT); CREATE TABLE \"顧客台帳\" (n INT)",
    );
    gateway.curate("db.ledger", json!({"keywords": ["invoices"]}));
    gateway.curate("db.notes", json!({"description": "Remarks on each invoice"}));
    let cases = [
        ("invoice", "InvoiceLine ledger notes customers"),
        ("invoic", "InvoiceLine invoicing2024 ledger notes customers"),
        ("invoiceline", "InvoiceLine"),
        ("invoice_line", "InvoiceLine"),
        ("OrderLine", "orderline"),
        ("db.customer", "customers"),
        ("2024", "invoicing2024"),
        ("strassenzahler", "Straßenzähler"),
        ("台帳", "顧客台帳"),
        ("all the remarks on an invoice", "notes"),
        ("invioce remraks", "notes"),
        ("custmer", "customers"),
        ("2025", ""),
        ("%22%29%3A*", ""),
    ];
    for (words, tables) in cases {
        assert_eq!(
            found(&gateway, &format!("q={words}")).join(" ").replace("db.main.", ""),
            tables,
            "{words}"
        );
    }
    assert_eq!(
        [gateway.get("/v1/datasets?q=custmer"), gateway.get("/v1/datasets?q=customer")]
            .map(|page| page["corrected"].clone()),
        [json!(true), Value::Null]
    );
    gateway
        .refused(&format!("GET /v1/datasets?q={}", "a+".repeat(30)), Value::Null)
        .is("too_large", &["24 words"]);
}

/// Each facet's counts, as `facet=value`.
fn facets(client: &Client, parameters: &str) -> BTreeMap<String, u64> {
    let page = client.get(&format!("/v1/datasets?facets=true&limit=1&{parameters}"));
    let of_facet = |(facet, values): (&String, &Value)| {
        Vec::from_iter(values.as_array().unwrap().iter().map(|own| {
            (format!("{facet}={}", own["value"].as_str().unwrap()), own["count"].as_u64().unwrap())
        }))
    };
    page["facets"]
        .as_object()
        .unwrap()
        .iter()
        .flat_map(of_facet)
        .chain([("total".into(), page["total"].as_u64().unwrap())])
        .collect()
}

#[test]
fn hits_pages_and_facets_are_those_of_the_datasets_that_each_user_may_open() {
    let gateway = lake(&[]);
    gateway.call("POST /v1/stores", json!({"name": "other"}));
    gateway.write("deep/keep.txt", "");
    gateway.call("POST /v1/sources", json!({"name": "g", "store": "other", "url": url(&gateway, "deep")}));
    gateway.tag("red", json!({}));
    gateway.tag("crimson", json!({"broader": "red"}));
    gateway.tag("blue", json!({}));
    gateway.call("PUT /v1/signals/hue", json!({"concept": "blue"}));
    for part in 0..3 {
        let file = |at: usize| {
            let (folder, end) = (["", "deep/"][at % 2], ["png", "pdf", "bin"][at % 3]);
            let (tags, signals) = (
                [&[][..], &["red"], &["crimson", "blue"], &["blue"]][at % 4],
                [&[][..], &["hue", "x"]][at / 3 % 2],
            );
            json!({
                "location": url(&gateway, &format!("{folder}{} {at}.{end}", ["moon", "moonlight", "sun"][at / 2 % 3])), "tags": tags, "signals": signals,
                "owner": format!("o{}", at % 5), "recorded_from": format!("2023-{:02}-15", at % 7 + 1),
            })
        };
        ran(
            &gateway,
            "j",
            part + 1,
            json!([]),
            (part as usize * 12..part as usize * 12 + 14).map(file).collect(),
        );
        // Each search makes a segment of its own.
        found(&gateway, "");
    }
    let (user, all) = (gateway.user("u"), gateway.get("/v1/datasets")["items"].as_array().unwrap().clone());
    let targets = [
        json!({"store": "other"}),
        json!({"source": "f"}),
        json!({"tag": "red"}),
        json!({"tag": "blue", "source": "g"}),
        json!({"content_type": "image/*"}),
        json!({"dataset": all[3]["id"]}),
        json!({"dataset": all[20]["id"]}),
        json!({"tag": "crimson"}),
    ];
    type Filter = (&'static str, fn(&Value) -> bool);
    let filters: [Filter; 7] = [
        ("", |_| true),
        ("q=moon", |own| own["name"].as_str().unwrap().contains("moon")),
        ("tag=red", |own| {
            ["red", "crimson"].iter().any(|tag| own["tags"].as_array().unwrap().contains(&json!(tag)))
        }),
        ("owner=o1", |own| own["owner"] == "o1"),
        ("content_type=application/pdf", |own| own["media_type"] == "application/pdf"),
        ("signal=blue", |own| own["signals"].is_array()),
        ("recorded_from=2023-03-15&recorded_until=2023-05-15", |own| {
            own["recorded_from"].as_str().is_some_and(|at| ("2023-03".."2023-06").contains(&at))
        }),
    ];
    let policies = proptest::collection::vec((proptest::bool::weighted(0.7), 0..targets.len()), 4);
    let check = |(policies, filter, limit): (Vec<(bool, usize)>, usize, usize)| {
        for (at, (allows, target)) in policies.into_iter().enumerate() {
            gateway.policy(
                &format!("p{at}"),
                json!({"effect": if allows { "allow" } else { "deny" }, "to": ["u"], "on": targets[target]}),
            );
        }
        // Each is asked for by itself, which no index answers.
        let (parameters, takes) = filters[filter];
        let open = all.iter().filter_map(|own| {
            user.try_call(&format!("GET /v1/datasets/{}", own["id"].as_str().unwrap()), Value::Null).ok()
        });
        let (open, mut counts) = (Vec::from_iter(open.filter(takes)), BTreeMap::<_, u64>::new());
        counts.insert("total".to_owned(), open.len() as u64);
        for own in &open {
            let single = [
                ("type", "type"),
                ("content_type", "media_type"),
                ("owner", "owner"),
                ("store", "store"),
                ("source", "source"),
            ];
            let mut values: Vec<_> = single
                .iter()
                .filter_map(|(facet, member)| Some(format!("{facet}={}", own[member].as_str()?)))
                .collect();
            values.extend(
                own["tags"].as_array().unwrap()[1..]
                    .iter()
                    .map(|tag| format!("tag={}", tag.as_str().unwrap())),
            );
            values.extend(own["recorded_from"].as_str().map(|at| format!("recorded={}", &at[..7])));
            values.extend(own["signals"].is_array().then(|| "signal=blue".into()));
            values.into_iter().for_each(|value| *counts.entry(value).or_default() += 1);
        }
        prop_assert_eq!(facets(&user, parameters), counts);

        let (mut paged, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(own) = cursor {
            let page = user.get(&format!("/v1/datasets?{parameters}&limit={limit}&cursor={own}"));
            paged.extend(
                page["items"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|item| item["name"].as_str().unwrap().to_owned()),
            );
            cursor = page["next"].as_str().map(Into::into);
        }
        let mut names: Vec<_> = open.iter().map(|own| own["name"].as_str().unwrap()).collect();
        names.sort_by_key(|name| (parameters == "q=moon" && name.contains("moonlight"), *name));
        prop_assert_eq!(paged, names);
        Ok(())
    };
    seeded(30).run(&(policies, 0..filters.len(), 1..9_usize), check).unwrap();
}

#[test]
fn a_hidden_column_matches_nothing_and_a_change_holds_from_the_next_search() {
    let gateway = Gateway::start();
    gateway.sqlite_source(
        "db",
        "CREATE TABLE staff (surname TEXT, salary INT, diagnosis TEXT); CREATE TABLE plain (surname TEXT)",
    );
    gateway.tag("medical", json!({}));
    gateway.call("PUT /v1/signals/diagnosis", json!({"concept": "medical"}));
    let user = gateway.user("u");
    allow(&gateway, "u", &["read"], json!({"source": "db"}));
    gateway.policy("no-medical", json!({"effect": "deny", "to": ["u"], "on": {"tag": "medical"}}));
    assert_eq!(found(&user, "q=diagnosis salary"), ["db.main.staff"]);

    gateway.curate("db.staff", json!({"column_tags": {"diagnosis": ["medical"]}}));
    gateway.policy(
        "no-salary",
        json!({"effect": "deny", "to": ["u"], "on": {"dataset": "db.staff"}, "columns": ["salary"]}),
    );
    for parameters in
        ["q=salary", "q=salry", "q=diagnosis", "q=medical", "tag=medical", "signal=medical", "signal=salary"]
    {
        assert_eq!(found(&gateway, parameters), ["db.main.staff"], "{parameters}");
        assert_eq!(
            user.get(&format!("/v1/datasets?{parameters}")),
            json!({"items": [], "next": null, "total": 0}),
            "{parameters}"
        );
    }
    assert_eq!(found(&user, "q=surname"), ["db.main.plain", "db.main.staff"]);
    assert_eq!(
        Vec::from_iter(facets(&user, "").into_keys()),
        ["source=db", "store=default", "total", "type=table"]
    );
    assert_eq!(user.each("/v1/signals?state=linked", "name"), json!([]));
    ran(&gateway, "j", 1, json!([]), json!([{"location": "db.plain", "recorded_from": day(1)}]));
    gateway.curate("db.plain", json!({"tags": ["medical"]}));
    assert_eq!(facets(&user, "recorded_from=2024-01-01")["total"], 0);
}

#[test]
fn a_table_is_found_as_people_write_it_and_first_by_its_own_name() {
    let gateway = Gateway::start();
    for name in ["back_orders", "order_items", "orders"] {
        gateway.write(&format!("{name}.csv"), "n\n1\n");
    }
    gateway.file_source(json!({}));
    for (words, first) in
        [("orders", "orders"), ("orderitems", "order_items"), ("order_items.csv", "order_items")]
    {
        assert_eq!(found(&gateway, &format!("q={words}"))[0], format!("f.public.{first}"), "{words}");
    }
}
