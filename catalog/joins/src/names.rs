//! What a table's name and a column's name say that they are about.

use vlake_metamodel::Entity;
use vlake_search::words;

/// The kind of identifier that a name says it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Id,
    Number,
    Code,
}

const MARKS: [(Mark, &[&str]); 3] = [
    (Mark::Id, &["id", "key", "fk", "pk", "sk", "ref", "uuid", "guid"]),
    (Mark::Number, &["no", "nr", "num", "number"]),
    (Mark::Code, &["code", "cd"]),
];
/// These also end a word, as in `custkey`.
const ENDINGS: [(&str, Mark); 4] =
    [("no", Mark::Number), ("key", Mark::Id), ("id", Mark::Id), ("code", Mark::Code)];
/// Words before a table's name that say nothing of what it holds.
const ORNAMENTS: [&str; 6] = ["dim", "fact", "fct", "tbl", "stg", "t"];

const IRREGULAR: [(&str, &str); 2] = [("people", "person"), ("children", "child")];

pub struct Name {
    /// Without the mark: `billing`, `customer` for `BillingCustomerId`.
    pub subject: Vec<String>,
    pub mark: Option<Mark>,
}

/// The same for a word and its plural, as `category` and `categories`.
pub fn stem(word: &str) -> String {
    let word = IRREGULAR.iter().find(|(plural, _)| *plural == word).map_or(word, |(_, one)| one);
    let short = Some(word.trim_end_matches(['e', 's'])).filter(|own| own.len() > 1).unwrap_or(word);
    short.strip_suffix('y').map_or_else(|| short.into(), |rest| format!("{rest}i"))
}

pub fn of_table(entity: &Entity) -> Vec<String> {
    let all = words(&entity.name.name, false);
    let is_adorned = all.len() > 1 && ORNAMENTS.contains(&all[0].as_str());
    all.iter().skip(is_adorned.into()).map(|word| stem(word)).collect()
}

/// Without a short beginning that they all share, as the `l` of `l_orderkey`.
pub fn of_columns(entity: &Entity) -> Vec<Name> {
    let all = Vec::from_iter(entity.variables.iter().map(|own| words(&own.name, false)));
    let first = all.first().and_then(|own| own.first()).filter(|own| own.len() <= 3 && mark(own).is_none());
    let is_prefixed = all.len() > 1 && all.iter().all(|own| own.len() > 1 && own.first() == first);
    all.iter().map(|own| of_column(&own[is_prefixed.into()..])).collect()
}

fn mark(word: &str) -> Option<Mark> {
    MARKS.iter().find(|(_, spellings)| spellings.contains(&word)).map(|(mark, _)| *mark)
}

fn of_column(words: &[String]) -> Name {
    let words = Vec::from_iter(words.iter().map(String::as_str));
    let ending = |word| {
        ENDINGS
            .iter()
            .find_map(|(end, mark)| Some((str::strip_suffix(word, end).filter(|own| own.len() > 2)?, *mark)))
    };
    let (subject, mark) = match words[..] {
        [ref rest @ .., last] if mark(last).is_some() => (rest.to_vec(), mark(last)),
        ["id" | "fk", ref rest @ ..] => (rest.to_vec(), Some(Mark::Id)),
        [ref rest @ .., last] => match ending(last) {
            Some((beginning, mark)) => ([rest, &[beginning]].concat(), Some(mark)),
            None => (words.clone(), None),
        },
        [] => (Vec::new(), None),
    };
    Name { subject: subject.into_iter().map(stem).collect(), mark }
}
