//! Messages of the PostgreSQL protocol that no driver would send.

use std::io::{Read, Write};
use std::net::TcpStream;

use proptest::prelude::*;
use vlake_tests::{Gateway, assert_has, assert_lacks, seeded};

use super::address;

fn message(tag: &[u8], body: &[u8]) -> Vec<u8> {
    [tag, &(body.len() as u32 + 4).to_be_bytes(), body].concat()
}

/// Sends it all, says goodbye, and gives the tags of the replies and their text.
fn exchange(gateway: &Gateway, bytes: &[u8]) -> (String, String) {
    let mut socket = TcpStream::connect(address(gateway, "the PostgreSQL protocol")).unwrap();
    socket.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    socket.write_all(&[bytes, &message(b"X", b"")].concat()).unwrap();
    let (mut replies, mut tags) = (Vec::new(), String::new());
    if let Err(cause) = socket.read_to_end(&mut replies) {
        assert_eq!(cause.kind(), std::io::ErrorKind::ConnectionReset);
    }
    let mut rest = &replies[..];
    while let [tag, a, b, c, d, ..] = *rest {
        tags.extend((tag != b'S').then_some(char::from(tag)));
        rest = &rest[1 + u32::from_be_bytes([a, b, c, d]) as usize..];
    }
    (tags, String::from_utf8_lossy(&replies).into())
}

fn hello(gateway: &Gateway, minor: u8, more: &[u8]) -> Vec<u8> {
    let startup = message(b"", &[&[0, 3, 0, minor], &b"user\0me\0"[..], more, b"\0"].concat());
    [startup, message(b"p", format!("{}\0", gateway.token).as_bytes())].concat()
}

#[test]
fn each_breach_is_named() {
    let gateway = Gateway::with(&["--pg-listen", "127.0.0.1:0"]);
    let (signed_in, query) = (hello(&gateway, 0, b""), message(b"Q", b"SELECT 1\0"));
    let after = |bytes: &[u8]| [&signed_in, bytes, &query].concat();
    let unbound = [
        message(b"P", b"\0SELECT $1\0\0\0"),
        message(b"B", &[0; 8]),
        message(b"E", &[0; 5]),
        message(b"S", b""),
    ]
    .concat();
    let cases = [
        ([hello(&gateway, 2, b"_pq_.later\0on\0"), query.clone()].concat(), "vRRKZTDCZ", "_pq_.later"),
        (hello(&gateway, 0, b"client_encoding\0LATIN1\0"), "RE", "UTF8"),
        (hello(&gateway, 0, b"database\0nothing\0"), "RE", "3D000"),
        (message(b"", b"\0\x02\0\0me\0"), "E", "version"),
        ([&signed_in[..17], &query].concat(), "RE", "password was due"),
        (after(b"Q\x7f\xff\xff\xff"), "RRKZE", "limit"),
        (after(&message(b"?", b"")), "RRKZE", "08P01"),
        (after(&message(b"Q", b"SELECT '\xe9'\0")), "RRKZEZTDCZ", "22021"),
        (after(&message(b"Q", b"SET ROLE admin\0")), "RRKZEZTDCZ", "0A000"),
        (after(&unbound), "RRKZ12EZTDCZ", "$1"),
    ];
    for (bytes, expected, words) in cases {
        let (tags, text) = exchange(&gateway, &bytes);
        assert_eq!(tags, expected, "{text}");
        assert_has(&text, &[words]);
    }
}

#[test]
fn no_jumble_of_messages_or_words_makes_the_gateway_panic() {
    let gateway = Gateway::with(&["--pg-listen", "127.0.0.1:0"]);
    let words = "SET LOCAL TIME ZONE search_path TO = ( ) , ; 'a' -1 $1 COPY STDOUT DECLARE c CURSOR FOR FETCH SELECT set_config \
                 pg_class FROM oid ::regclass [ ] é BEGIN ROLLBACK SHOW WITH unnest * . ANY";
    let sql = prop::collection::vec(prop::sample::select(Vec::from_iter(words.split_whitespace())), 0..7);
    let starts = prop::sample::select(vec![
        "",
        "SET",
        "COPY",
        "COPY (",
        "SELECT pg_catalog.",
        "SELECT 1 FROM pg_class WHERE",
        "DECLARE c",
    ]);
    let query = (starts, sql)
        .prop_map(|(start, sql)| message(b"Q", format!("{start} {}\0", sql.join(" ")).as_bytes()));
    let bytes =
        || prop::collection::vec(prop::sample::select(vec![0, 0, 0, 1, 2, b'S', b'P', 0x7f, 0xff]), 0..24);
    let odd =
        (prop::sample::select(b"PBDECS".to_vec()), bytes()).prop_map(|(tag, body)| message(&[tag], &body));
    let types = prop::sample::select(vec![16_u32, 23, 701, 1007, 1082, 1083, 1184, 1186, 1231, 1700]);
    let bound = (types, bytes(), 0..2_u8).prop_map(|(oid, value, format)| {
        let bind = [&[0, 0, 0, 1, 0, format, 0, 1][..], &(value.len() as u32).to_be_bytes(), &value, &[0, 0]]
            .concat();
        let parse = [&b"\0SELECT $1\0\0\x01"[..], &oid.to_be_bytes()].concat();
        [message(b"P", &parse), message(b"B", &bind), message(b"E", &[0; 5]), message(b"S", b"")].concat()
    });
    let conversation = prop::collection::vec(prop_oneof![4 => query, 3 => bound, 1 => odd], 1..12);
    let check = |messages: Vec<Vec<u8>>| {
        prop_assert!(
            exchange(&gateway, &[hello(&gateway, 0, b""), messages.concat()].concat()).0.starts_with("RRKZ")
        );
        Ok(())
    };
    seeded(std::env::var("VLAKE_CASES").map_or(150, |count| count.parse().unwrap()))
        .run(&conversation, check)
        .unwrap();
    assert_lacks(&gateway.log(), &["panicked"]);
}
