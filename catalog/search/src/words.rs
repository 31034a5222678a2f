//! Words, as they are indexed and as they are asked for.

use tantivy::tokenizer::{AsciiFoldingFilter, RawTokenizer, TextAnalyzer};

const LONGEST_WORD: usize = 64;
/// A shorter word must match whole.
const SHORTEST_PREFIX: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Leniency {
    /// A word, or its beginning.
    #[default]
    Strict,
    /// Also with a slip in four to seven letters, or two in more.
    Typos,
}

/// In lower case, with no accents and no plural s.
fn folded(word: &str) -> String {
    let mut word = word.to_lowercase();
    if !word.is_ascii() {
        let mut analyzer = TextAnalyzer::builder(RawTokenizer::default()).filter(AsciiFoldingFilter).build();
        let plain = analyzer.token_stream(&word).next().map(|token| token.text.to_lowercase());
        word = plain.unwrap_or(word);
    }
    if word.len() > 3 && word.ends_with('s') && !word.ends_with("ss") {
        word.pop();
    }
    word.truncate(word.floor_char_boundary(LONGEST_WORD));
    word
}

/// Chinese and Japanese have no spaces, so each character is a word.
fn stands_alone(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// The words of a text, of `snake_case` and of `camelCase`. With `wholes`, a run such as `OrderLine` is given whole
/// too, since people write it so.
pub fn words(text: &str, wholes: bool) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let (chars, before, mut start) = (Vec::from_iter(run.char_indices()), words.len(), 0);
        for (place, pair) in chars.windows(2).enumerate() {
            let ((_, last), (at, next)) = (pair[0], pair[1]);
            let opens_word = chars.get(place + 2).is_some_and(|(_, after)| after.is_lowercase());
            let is_break = (next.is_uppercase() && (last.is_lowercase() || opens_word))
                || last.is_numeric() != next.is_numeric()
                || stands_alone(last)
                || stands_alone(next);
            if is_break {
                words.push(folded(&run[start..at]));
                start = at;
            }
        }
        words.push(folded(&run[start..]));
        if wholes && words.len() > before + 1 {
            words.push(folded(run));
        }
    }
    words
}

/// A word that only a name of just these words has.
pub fn whole_name(words: &[String]) -> String {
    folded(&format!("={}", words.concat()))
}

pub(crate) fn takes_prefix(word: &str) -> bool {
    word.chars().count() >= SHORTEST_PREFIX && !word.starts_with('=')
}

pub(crate) fn slips(word: &str, leniency: Leniency) -> u8 {
    match word.chars().count() {
        _ if leniency == Leniency::Strict || !word.chars().all(char::is_alphabetic) => 0,
        ..4 => 0,
        4..8 => 1,
        _ => 2,
    }
}

/// How well an indexed word answers one that was asked for: 3 if it is the same, 2 if it begins so, 1 with typos.
pub fn grade(asked: &str, own: &str, leniency: Leniency) -> u8 {
    let slips = usize::from(slips(asked, leniency));
    if own == asked {
        3
    } else if own.starts_with(asked) && takes_prefix(asked) {
        2
    } else {
        let is_near = || asked.chars().count().abs_diff(own.chars().count()) <= slips;
        u8::from(slips > 0 && is_near() && strsim::osa_distance(asked, own) <= slips)
    }
}
