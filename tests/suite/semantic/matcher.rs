//! Linking names to concepts, measured on names that the matcher was not tuned on.

use std::collections::BTreeMap;

use vlake_ingest::{Match, Matcher};
use vlake_tests::checkout;

use super::{select_in, vsso};

#[test]
fn a_close_call_is_only_a_suggestion() {
    let labels = [
        "WindowPositionLeft",
        "SeatHeatingRow1",
        "DoorLocked",
        "InletTemperature",
        "MaxCurrent",
        "Speed",
        "TirePressure",
    ];
    let matcher = Matcher::new(labels.map(|label| [label]));
    let cases = [
        ("window_position_left", Match::Dictionary(0)),
        ("LeftWindowPosition", Match::Dictionary(0)),
        ("CAN1.Tyre_Press_kPa", Match::Dictionary(6)),
        ("WindowPositonLeft", Match::Distance(0)),
        ("tirepresure", Match::Distance(6)),
        ("WindowPositionRight", Match::Close(vec![0])),
        ("WindowPositionLift", Match::Close(vec![0])),
        ("SeatHeatingRow2", Match::Close(vec![1])),
        ("seatheatingrow2", Match::Close(vec![1])),
        ("DoorUnlocked", Match::Close(vec![2])),
        ("OutletTemperature", Match::Close(vec![3])),
        ("MinCurrent", Match::Close(vec![4])),
        ("Spend", Match::Close(vec![5])),
        ("TirePressure[FL]", Match::Close(vec![6])),
        ("TirePressure(2)", Match::Close(vec![6])),
        ("invoice_number", Match::None),
        ("…", Match::None),
    ];
    for (name, expected) in cases {
        assert_eq!(matcher.link(name), expected, "{name}");
    }
    assert_eq!(
        Matcher::new([["A.Left.Light"], ["B.Left.Light"]]).link("left light"),
        Match::Close(vec![0, 1])
    );
}

/// `make test ARGS='-- precision --nocapture'` prints the figures.
#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
fn precision_and_recall_on_held_out_names() {
    let mut labels = BTreeMap::<_, Vec<_>>::new();
    for row in
        select_in(&vsso(), "SELECT ?class ?label { ?class a owl:Class ; rdfs:label|skos:altLabel ?label }")
    {
        let (class, label) = row.split_once(' ').unwrap();
        labels.entry(class.rsplit('#').next().unwrap().to_owned()).or_default().push(label.to_owned());
    }
    let (names, matcher) = (
        Vec::from_iter(labels.keys()),
        Matcher::new(labels.values().map(|own| own.iter().map(String::as_str))),
    );
    for set in ["tuning", "held-out"] {
        let cases =
            std::fs::read_to_string(checkout(&format!("tests/cases/signal-names-{set}.tsv"))).unwrap();
        // For each style and for all: those with a concept, those linked, those linked rightly, those suggested rightly.
        let mut counts = BTreeMap::<_, [u32; 4]>::new();
        for [name, concept, style] in
            cases.lines().skip(1).map(|line| <[_; 3]>::try_from(Vec::from_iter(line.split('\t'))).unwrap())
        {
            let (linked, suggested) = match matcher.link(name) {
                Match::Dictionary(own) | Match::Distance(own) => (Some(names[own]), false),
                Match::Close(all) => (None, all.iter().any(|own| names[*own] == concept)),
                Match::None => (None, false),
            };
            let outcome =
                [!concept.is_empty(), linked.is_some(), linked.is_some_and(|own| own == concept), suggested];
            for key in [style, "ALL"] {
                counts
                    .entry(key)
                    .or_default()
                    .iter_mut()
                    .zip(outcome)
                    .for_each(|(count, is)| *count += u32::from(is));
            }
        }
        println!("{set}, as [with a concept, linked, rightly, rightly suggested]: {counts:?}");
        let [known, linked, right, _] = counts["ALL"].map(f64::from);
        assert!(right / linked >= 0.97 && right / known >= 0.6, "{set}: {counts:?}");
    }
}
