//! Past data from CSV manifests, as people really save them.

use serde_json::{Value, json};
use vlake_tests::assert_has;

use super::{found, lake, select, send, url};

#[test]
fn a_manifest_reads_the_same_however_it_was_saved() {
    let gateway = lake(&[]);
    let clean = "location,bytes,description,recorded_from,signals,job,run\nROOT/a.mf4,1234,\"Köln, \"\"wet\"\"\nroads\",2024-01-02 08:00,x|y,old,1\nROOT/b.mp4,,,,,,\n";
    let semicolons = "Location;Bytes;Description;Recorded from;Signals;Job;Run;;\nROOT/a.mf4;1.234;\"Köln, \"\"wet\"\"\nroads\";2024-01-02T08:00:00Z; x | y ;old;1;;\n;;;\nROOT/b.mp4";
    let wide =
        |text: String| [vec![0xff, 0xfe], text.encode_utf16().flat_map(u16::to_le_bytes).collect()].concat();
    let western = |text: String| text.chars().map(|c| c as u8).collect();
    type Encoder<'a> = &'a dyn Fn(String) -> Vec<u8>;
    let savings: [(String, Encoder<'_>); 7] = [
        (clean.into(), &String::into_bytes),
        (format!("\u{feff}{}\r\n\r\n", clean.replace('\n', "\r\n")), &String::into_bytes),
        (clean.replace('\n', "\r"), &String::into_bytes),
        (format!("sep=;\n{semicolons}"), &western),
        (format!("Files of 2024\n\n{semicolons}"), &String::into_bytes),
        (semicolons.replace(';', "\t").replace('\n', "\r\n"), &wide),
        (clean.replace("1234", "\"1,234\""), &western),
    ];
    for (at, (text, encode)) in savings.iter().enumerate() {
        let answer = send(
            &gateway,
            "/v1/manifest",
            "text/csv",
            encode(text.replace("ROOT", &url(&gateway, &format!("m{at}")))),
        )
        .unwrap();
        assert_eq!(answer, json!({"rows": 2, "refused": 0, "faults": []}), "{text}");
        let file = gateway.get(&format!("/v1/datasets/f.m{at}.a.mf4"));
        let said = Value::from_iter(
            [&file["bytes"], &file["description"], &file["recorded_from"], &file["signals"][1]["name"]]
                .map(Clone::clone),
        );
        assert_eq!(said, json!([1234, "Köln, \"wet\"\nroads", "2024-01-02T08:00:00Z", "y"]), "{text}");
    }
    assert_eq!(found(&gateway, "content_type=video/*").len(), savings.len());
}

#[test]
fn a_bad_row_is_named_by_its_line_and_a_mended_file_changes_only_that() {
    let gateway = lake(&[]);
    let root = url(&gateway, "");
    let manifest = format!(
        "location,bytes,time\r\n{root}a.bin,1,\r\n\r\n{root}b.bin,1.2E+11,\r\n{root}c.bin,3,02/01/2024\r\n,4,\r\n{root}d.bin,5,,6"
    );
    gateway.write("../m.csv", &manifest);
    let complaint = gateway.cli(&["backfill", "m.csv", "--dry-run"], "").unwrap_err();
    assert_has(
        &complaint,
        &[
            "line 4: \"bytes\" is \"1.2E+11\"",
            "line 5: \"time\"",
            "line 6: the row has no location",
            "line 7: the row has more cells",
            "4 of 5 rows",
        ],
    );
    assert_eq!(found(&gateway, ""), [""; 0]);
    gateway.cli(&["backfill", "-"], &manifest).unwrap_err();
    let first = select(&gateway, "SELECT * { ?s ?p ?o }");
    gateway.cli(&["backfill", "m.csv"], "").unwrap_err();
    assert_eq!(select(&gateway, "SELECT * { ?s ?p ?o }"), first);
    assert_eq!(
        gateway.cli(&["backfill", "-"], &format!("location,bytes\n{root}a.bin,0\n{root}b.bin,2")).unwrap(),
        "stored 2 rows\n"
    );
    assert_eq!(gateway.each("/v1/datasets", "bytes"), json!([0, 2]));

    for (text, words) in [
        ("path,bytes\n/a,1".into(), "the column \"location\""),
        ("location,size\n/a,1".into(), "\"size\" is none of"),
        ("location,Bytes,bytes\n".into(), "twice"),
        (String::new(), "heading"),
        (format!("location\n\"{}", "x\n".repeat(3_000_000)), "quote that is not closed"),
    ] {
        send(&gateway, "/v1/manifest", "text/csv", text).unwrap_err().is("invalid_request", &[words]);
    }
}

#[test]
fn a_stray_quote_is_told_and_a_corrected_date_is_taken() {
    let gateway = lake(&[]);
    let take = |rows: &str| {
        let text = format!("location,recorded_from,signals,description,# Checked by\n{rows}")
            .replace("ROOT/", &url(&gateway, ""));
        send(&gateway, "/v1/manifest", "text/csv", text).unwrap()
    };
    for last in ["wide", "\"7 inch"] {
        let faults =
            &take(&format!("ROOT/a.bin,,,fine\nROOT/b.bin,,,\"5 inch\nROOT/c.bin,,,{last}\n"))["faults"];
        assert_eq!(faults[0]["line"], 3, "{faults}");
        assert_has(&faults.to_string(), &["not closed"]);
    }
    take("ROOT/a.bin,2024/03/15,\"x, y\",,ada\n");
    take("ROOT/a.bin,2024-03-05\n");
    let file = gateway.get("/v1/datasets/f.a.bin");
    assert_eq!(
        [&file["recorded_from"], &file["modified_at"], &file["signals"][1]["name"]],
        ["2024-03-05T00:00:00Z", "2024-03-05T00:00:00Z", "y"]
    );
}
