//! CSV in the dialects and spellings that people save it in.

use proptest::prelude::*;
use serde_json::{Value, json};
use vlake_tests::{Gateway, assert_has, seeded};

use super::over;

fn names(gateway: &Gateway, table: &str) -> String {
    let variables = gateway.get(&format!("/v1/datasets/f.{table}"))["variables"].as_array().unwrap().clone();
    Vec::from_iter(variables.iter().map(|own| own["name"].as_str().unwrap())).join("|")
}

#[test]
fn each_file_is_read_as_its_author_meant() {
    // The text, its columns' names, its rows, and what the harvest is to warn of.
    let cases = [
        ("a,b\n\"say \\\"hi\\\", \\\\\",1\n", "a|b", json!([["say \"hi\", \\", 1]]), ""),
        ("a,b\n\"C:\\dir\\\",1\n", "a|b", json!([["C:\\dir\\", 1]]), ""),
        ("'a','b'\n'it''s, so',1\n", "a|b", json!([["it's, so", 1]]), ""),
        ("a,b\n'tis,1\nthe dogs',2\n", "a|b", json!([["'tis", 1], ["the dogs'", 2]]), ""),
        ("a\tb\n\"5 inch\t1\nnail\t2\n", "a|b", json!([["\"5 inch", 1], ["nail", 2]]), ""),
        ("a, b\n1, \"x, y\"\n", "a|b", json!([[1, "x, y"]]), ""),
        (
            "ip,n\n10.100.200.123,1\n192.168.100.201,2\n",
            "ip|n",
            json!([["10.100.200.123", 1], ["192.168.100.201", 2]]),
            "",
        ),
        (
            "1,Ash,0000-00-00\n2,Elm,2024-01-01\n",
            "column_1|column_2|column_3",
            json!([[1, "Ash", "0000-00-00"], [2, "Elm", "2024-01-01"]]),
            "",
        ),
        (
            "Ash,,\nElm,40,Oslo\nOak,50,Rome\n",
            "column_1|column_2|column_3",
            json!([["Ash", null, null], ["Elm", 40, "Oslo"], ["Oak", 50, "Rome"]]),
            "",
        ),
        ("3,Ash\n", "column_1|column_2", json!([[3, "Ash"]]), ""),
        ("x\n1\n\"\"\n3\n", "x", json!([[1], [null], [3]]), ""),
        (",0,1\n0,5,6\n1,8,9\n", "column_1|0|1", json!([[0, 5, 6], [1, 8, 9]]), ""),
        ("id,name\n--,----\n1,Ash\n", "id|name", json!([[1, "Ash"]]), "header_rows=2"),
        ("Report,,\nMade,today,\n,,\na,b,c\nx,y,z\n", "a|b|c", json!([["x", "y", "z"]]), "skip_rows=3"),
        ("Ash,,\na,b,c\nx,y,z\n", "a|b|c", json!([["x", "y", "z"]]), "skip_rows=1"),
        ("a;b;\n1;2;\n", "a|b", json!([[1, 2]]), ""),
        ("1,5;2,5\n3,5;4,5\n", "column_1|column_2", json!([["1.5", "2.5"], ["3.5", "4.5"]]), ""),
        ("price\n1,5\n2\n", "price", json!([["1.5"], ["2.0"]]), ""),
        ("a;b\n1.234,50;1.000\n-2,25;2.000\n", "a|b", json!([["1234.50", 1000], ["-2.25", 2000]]), ""),
        ("a,b\n\"1,234\",1.234\n", "a|b", json!([[1234, "1.234"]]), ""),
        ("a;b\n1'234.50;12 345\n", "a|b", json!([["1234.50", 12345]]), ""),
        ("a;b\n1.234;x\n", "a|b", json!([["1.234", "x"]]), "decimal=point"),
        ("n;ip\n1,5;192.168.100.200\n", "n|ip", json!([["1.5", "192.168.100.200"]]), ""),
        (
            "a,b\n31/12/2024,12/31/2024 1:05 PM\n01/02/2025,1/2/2025 12:00 AM\n",
            "a|b",
            json!([["2024-12-31", "2024-12-31T13:05:00"], ["2025-02-01", "2025-01-02T00:00:00"]]),
            "",
        ),
        (
            "a,b,c\n5-Jan-2024,\"March 1, 2024\",2024/03/05\n",
            "a|b|c",
            json!([["2024-01-05", "2024-03-01", "2024-03-05"]]),
            "",
        ),
        ("a,n\n01/02/2025,1\n", "a|n", json!([["01/02/2025", 1]]), "date_order=dmy"),
        ("a,n\n31/12/24,1\n", "a|n", json!([["31/12/24", 1]]), "two digits"),
        (
            "paid,land,kg\nYes,NO,N/A\nno,NA,4\n",
            "paid|land|kg",
            json!([[true, "NO", null], [false, "NA", 4]]),
            "",
        ),
        ("town,n\nNULL,1\n\\N,NULL\n", "town|n", json!([["NULL", 1], [null, null]]), "null_values=NULL"),
        ("land,2023,2024\nNO,1,2\n", "land|2023|2024", json!([["NO", 1, 2]]), ""),
        ("ash,1999\nelm,2001\n", "column_1|column_2", json!([["ash", 1999], ["elm", 2001]]), ""),
        (
            "ash,a@x.org\nelm,e@x.org\n",
            "column_1|column_2",
            json!([["ash", "a@x.org"], ["elm", "e@x.org"]]),
            "",
        ),
        (
            "id,kg\nx,unknown\ny,1\nz,2\n",
            "id|kg",
            json!([["x", "unknown"], ["y", "1"], ["z", "2"]]),
            "line 2",
        ),
        ("Made:,today,by hand\na,b\n1,2\n3,4\n", "a|b", json!([[1, 2], [3, 4]]), "skip_rows=1"),
        ("in,,out,\nx,y,x,y\n1,2,3,4\n", "in x|in y|out x|out y", json!([[1, 2, 3, 4]]), "header_rows=2"),
        ("\"a\",\"b\"\n\"r1\",1,2\n\"r2\",3,4\n", "column_1|a|b", json!([["r1", 1, 2], ["r2", 3, 4]]), ""),
        (
            "a,b\nx,1\ny,2\nTotal,3\n\nSource: a survey,\n",
            "a|b",
            json!([["x", 1], ["y", 2]]),
            "footer_rows=2",
        ),
        ("a|b\n1|2\n(1 row)\n", "a|b", json!([[1, 2]]), "footer_rows=1"),
        ("firm,n\nShell,1\nEni,2\nTotal,7\n", "firm|n", json!([["Shell", 1], ["Eni", 2], ["Total", 7]]), ""),
        ("name,n\nAsh,1\nElm Birch,\n", "name|n", json!([["Ash", 1], ["Elm Birch", null]]), ""),
    ];
    let gateway = Gateway::start();
    cases.iter().enumerate().for_each(|(at, (text, ..))| gateway.write(&format!("t{at}.csv"), text));
    let warnings = gateway.file_source(json!({}))["warnings"].clone();
    let read = cases.iter().enumerate().filter_map(|(at, (text, columns, rows, warning))| {
        let own = warnings.as_array().unwrap().iter().map(|own| own.as_str().unwrap());
        let said = String::from_iter(own.filter(|own| own.starts_with(&format!("public.t{at}:"))));
        let found = gateway
            .try_rows(&format!("SELECT * FROM f.t{at}"))
            .map(|rows| (names(&gateway, &format!("t{at}")), rows));
        let is_right = found.as_ref().is_ok_and(|own| (own.0.as_str(), &own.1) == (columns, rows));
        (!is_right || !said.contains(warning) || said.is_empty() != warning.is_empty())
            .then(|| format!("{text:?}: {found:?} {said}\n"))
    });
    assert_eq!(String::from_iter(read), "");
}

#[derive(Clone, Debug)]
struct Saving {
    delimiter: char,
    quote: char,
    escape: char,
    line_end: &'static str,
    encoding: u8,
    is_german: bool,
    quotes_all: bool,
    /// A `sep=` line, a title, a footer and trailing separators, by bits.
    dress: u8,
}

impl Saving {
    fn text(&self, text: &str) -> String {
        let Self { quote, escape, .. } = *self;
        let inner = if escape == '\\' { text.replace('\\', "\\\\") } else { text.into() };
        match self.quotes_all || text.contains([self.delimiter, quote, '"', '\n']) {
            true => format!("{quote}{}{quote}", inner.replace(quote, &format!("{escape}{quote}"))),
            false => text.into(),
        }
    }

    fn bytes(&self, rows: &[(u32, String, i64, u32)]) -> Vec<u8> {
        let line = |cells: &[String]| {
            let end = if self.dress & 8 > 0 { self.delimiter.to_string() } else { String::new() };
            Vec::from_iter(cells.iter().map(|cell| self.text(cell))).join(&self.delimiter.to_string()) + &end
        };
        let mut lines = Vec::from_iter((self.dress & 1 > 0).then(|| format!("sep={}", self.delimiter)));
        lines.extend(
            (self.dress & 2 > 0).then(|| ["Sales of the year".into(), String::new()]).into_iter().flatten(),
        );
        lines.push(line(&["id", "Größe", "amount", "day"].map(String::from)));
        for (id, text, cents, day) in rows {
            let (whole, marks) =
                ((cents.abs() / 100).to_string(), if self.is_german { [".", ","] } else { [",", "."] });
            let groups =
                Vec::from_iter(whole.as_bytes().rchunks(3).rev().map(|own| str::from_utf8(own).unwrap()))
                    .join(marks[0]);
            let amount =
                format!("{}{groups}{}{:02}", if *cents < 0 { "-" } else { "" }, marks[1], cents.abs() % 100);
            let day = if self.is_german { format!("{day}.03.2024") } else { format!("3/{day}/2024") };
            lines.push(line(&[id.to_string(), text.clone(), amount, day]));
        }
        lines.extend((self.dress & 4 > 0).then(|| "Source: the books".into()));
        let text = lines.join(self.line_end) + self.line_end;
        match self.encoding {
            0 => text.into(),
            1 => format!("\u{feff}{text}").into(),
            2 => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => text.chars().map(|own| own as u8).collect(),
        }
    }
}

fn savings() -> impl Strategy<Value = Saving> {
    let one_of = |all: &'static [char]| proptest::sample::select(all);
    let parts = (
        one_of(&[',', ';', '\t', '|']),
        any::<[bool; 4]>(),
        proptest::sample::select(&["\n", "\r\n", "\r"][..]),
        0..4_u8,
        0..16_u8,
    );
    parts.prop_map(
        |(delimiter, [is_single, has_backslash, is_german, quotes_all], line_end, encoding, dress)| {
            let quote = if is_single { '\'' } else { '"' };
            Saving {
                delimiter,
                quote,
                escape: if has_backslash { '\\' } else { quote },
                line_end,
                encoding,
                is_german,
                // A few single quotes may be apostrophes.
                quotes_all: quotes_all || is_single,
                dress,
            }
        },
    )
}

#[test]
fn a_table_in_any_dialect_reads_back() {
    let gateway = Gateway::start();
    gateway.file_source(json!({}));
    let pieces = proptest::sample::select(&["ash", "é", " ", ",", ";", "|", "\t", "\"", "'", "\n", "1"][..]);
    let text = proptest::collection::vec(pieces, 0..5).prop_map(|pieces| format!("w{}z", pieces.concat()));
    let rows =
        proptest::collection::vec((0..1000_u32, text, -999_999_999..999_999_999_i64, 13..29_u32), 3..12);
    let check = |(saving, rows): (Saving, Vec<(u32, String, i64, u32)>)| {
        gateway.write("t.csv", saving.bytes(&rows));
        let warnings = gateway.harvest("f")["warnings"].clone();
        let expected: Value = rows
            .iter()
            .map(|(id, text, cents, day)| json!([id, text, cents, format!("2024-03-{day}")]))
            .collect();
        let found = gateway
            .try_rows("SELECT id, \"Größe\", CAST(amount * 100 AS bigint), day FROM f.t")
            .map_err(|own| own.detail);
        prop_assert_eq!(
            found,
            Ok(expected),
            "{} {:?}",
            warnings,
            String::from_utf8_lossy(&saving.bytes(&rows))
        );
        Ok(())
    };
    let cases = std::env::var("VLAKE_CASES").map_or(150, |own| own.parse().unwrap());
    seeded(cases).run(&(savings(), rows), check).unwrap();
}

/// Each is either left out with a reason, or gives the rows that the harvest counted.
#[test]
fn no_jumble_of_marks_breaks_the_reader() {
    let gateway = Gateway::start();
    gateway.file_source(json!({}));
    let pieces = [
        ",",
        ",",
        ";",
        "\t",
        "|",
        "\n",
        "\n",
        "\r",
        "\r\n",
        "\"",
        "\"",
        "'",
        "\\",
        " ",
        "1",
        "12",
        "2024",
        "1.5",
        "/",
        "-",
        ".",
        "a",
        "é",
        "NA",
        "yes",
        "Total",
        "sep=",
        "Jan",
        " PM",
        ":",
        "(",
        "<table>",
        "<tr>",
        "<td colspan=9 rowspan=3>",
        "</table>",
    ];
    let text = proptest::collection::vec(proptest::sample::select(pieces.to_vec()), 0..40)
        .prop_map(|own| own.concat());
    let check = |texts: Vec<String>| {
        for (at, text) in texts.iter().enumerate() {
            gateway.write(&format!("t{at}.{}", if at % 5 == 0 { "html" } else { "csv" }), text);
        }
        let warnings = gateway.harvest("f")["warnings"].to_string();
        prop_assert!(!warnings.contains("stopped") && !warnings.contains("is damaged"), "{}", warnings);
        for table in gateway.get("/v1/datasets?type=tabular_file")["items"].as_array().unwrap() {
            let rows = gateway
                .try_rows(&format!("SELECT * FROM {}", table["name"].as_str().unwrap()))
                .map_err(|own| own.detail);
            prop_assert_eq!(rows.map(|own| json!(own.as_array().unwrap().len())), Ok(table["rows"].clone()));
        }
        Ok(())
    };
    let cases = std::env::var("VLAKE_CASES").map_or(8, |own| own.parse().unwrap());
    seeded(cases).run(&proptest::collection::vec(text, 40), check).unwrap();
}

#[test]
fn a_large_file_is_cut_only_between_rows_and_a_late_value_widens_its_type() {
    const ROWS: usize = 160_000;
    let note = format!("\"{}\"", "1,\"\"2\"\",3\n".repeat(7));
    let body = String::from_iter((0..ROWS).map(|n| format!("{n},{note},x\n")));
    let (mut gateway, _) = over(
        &[("t.csv", &[format!("n,note,town\n{body}").as_bytes(), b"1.5,,M\xe1laga\n"].concat())],
        json!({}),
    );
    assert_eq!(
        gateway.rows("SELECT count(*), count(DISTINCT note), min(length(note)), min(town) FROM f.t"),
        json!([[ROWS + 1, 1, 56, "Málaga"]])
    );
    gateway
        .fails("SELECT sum(n) FROM f.t")
        .is("inexact_value", &["\"n\"", &format!("t.csv: line {}:", ROWS * 8 + 2), "harvest"]);
    assert_eq!(gateway.harvest("f")["changed"], json!(["f.public.t"]));
    gateway.restart();
    assert_eq!(gateway.harvest("f")["changed"], json!([]));
    assert_eq!(gateway.column("SELECT sum(n) FROM f.t"), json!([format!("{}.5", ROWS * (ROWS - 1) / 2 + 1)]));
}

#[test]
fn the_files_of_a_table_each_keep_their_own_spelling() {
    let files: [(&str, &[u8]); 4] = [
        ("days/1.csv", b"day;n\n31/01/2024;1,5\n"),
        ("days/2.csv", b"day;n\n01/02/2024;1.000\n"),
        ("mixed/1.csv", b"day;n\n31/01/2024;1,5\n"),
        ("mixed/2.csv", b"n,day\n1.000,02/28/2024\n"),
    ];
    let (gateway, warnings) = over(&files, json!({}));
    assert_eq!(warnings, json!([]));
    gateway.write("days/3.csv", "day,n\n03/13/2024,2.000\n");
    let sums = |table: &str| {
        gateway.rows(&format!("SELECT CAST(sum(n) AS double), min(day), max(day) FROM f.{table}"))
    };
    assert_eq!(
        [sums("days"), sums("mixed")],
        [json!([[1003.5, "2024-01-31", "2024-03-13"]]), json!([[2.5, "2024-01-31", "2024-02-28"]])]
    );
    gateway.write("mixed/3.csv", "n,day\n1,03/04/2024\n");
    gateway.fails("SELECT day FROM f.mixed").is("source_failed", &["3.csv", "date_order"]);
}

#[test]
fn a_guess_is_shown_and_can_be_overridden_for_one_table() {
    let text = b"Prices\r\nday;kg\r\n01/02/2025;1.234\r\n\xa3 at the close\r\n";
    let (mut gateway, warnings) = over(
        &[("one.csv", text), ("two.csv", text)],
        json!({"date_order": "mdy", "on*.date_order": "dmy", "one.decimal": "comma", "three.header": "no"}),
    );
    assert_has(&warnings.to_string(), &["three: no file or table", "kg\\\" of two.csv is read as text"]);
    gateway.restart();
    gateway.harvest("f");
    assert_eq!(
        gateway.rows("SELECT * FROM f.one, f.two"),
        json!([["2025-02-01", 1234, "2025-01-02", "1.234"]])
    );
    let dialect = json!({
        "delimiter": ";", "quote": "\"", "double_quote": true, "encoding": "windows-1252", "line_terminator": "\r\n",
        "skip_rows": 1, "header_rows": 1, "skip_initial_space": false,
    });
    assert_eq!(gateway.get("/v1/datasets/f.one")["dialect"], dialect);
    assert_has(&gateway.text("/v1/catalog", "text/turtle"), &["csvw:Dialect", "csvw:delimiter \";\""]);
    for (options, words) in [
        (json!({"one.include": "x"}), "whole source"),
        (json!({"one.delimter": ";"}), "did you mean"),
        (json!({"one.delimiter": "ab"}), "one ASCII"),
    ] {
        gateway.refused("PATCH /v1/sources/f", json!({"options": options})).is("invalid_request", &[words]);
    }
    gateway.kill();
    assert_has(
        &gateway.cli(&["inspect", "files/one.csv", "-o", "date_order=dmy"], "").unwrap(),
        &["windows-1252", "date", "2025-02-01", "1.234"],
    );
}

#[test]
fn a_partition_that_is_ruled_out_is_not_listed() {
    let (gateway, _) = over(&[("t/y=1/m=1/a.csv", b"n\n1\n"), ("t/y=2/m=1/a.csv", b"n\n2\n")], json!({}));
    std::os::unix::fs::symlink(gateway.home.path().join("data"), gateway.file("t/y=2/m=2")).unwrap();
    gateway.fails("SELECT n FROM f.t");
    for (condition, rows) in [("y = 1", json!([1])), ("y = 2 AND m < 2", json!([2])), ("y = 3", json!([]))] {
        assert_eq!(gateway.column(&format!("SELECT n FROM f.t WHERE {condition}")), rows);
    }
}
