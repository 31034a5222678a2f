//! Linking a name to one of a vocabulary's concepts: by dictionary, and then by Levenshtein distance. A wrong link
//! misleads every search, so whatever is doubtful is only a suggestion.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::spelling::{expanded, is_contrast, readings, words};

/// How many labels have their distance measured, of those that share the most pairs of letters with a name.
const CANDIDATES: usize = 24;
const LEAST_LIKENESS: f64 = 0.72;
const MOST_SUGGESTIONS: usize = 3;
/// A longer name is only looked up.
const LONGEST_MEASURED: usize = 200;

/// Concepts are given by their places in what the matcher was made from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Match {
    /// It is a label, but for its spelling.
    Dictionary(usize),
    /// It is a label with a slip of the hand.
    Distance(usize),
    Close(Vec<usize>),
    None,
}

struct Label {
    concept: usize,
    words: Vec<String>,
    joined: String,
    sorted: String,
    pairs: u128,
}

#[derive(Default)]
pub struct Matcher {
    labels: Vec<Label>,
    /// Whole labels, the ends of dotted ones, and the words of either in any order.
    dictionaries: [HashMap<String, BTreeSet<usize>>; 3],
    known_words: HashSet<String>,
}

fn sorted(words: &[String]) -> String {
    let mut own = words.to_vec();
    own.sort();
    own.join(" ")
}

/// A bit for each pair of neighbouring letters.
fn pairs(words: &[String]) -> u128 {
    let all = words.iter().flat_map(|word| word.as_bytes().windows(2));
    all.fold(0, |bits, pair| bits | 1 << ((u32::from(pair[0]) * 31 + u32::from(pair[1]) * 7) % 127))
}

fn single(concepts: &BTreeSet<usize>) -> Option<usize> {
    concepts.first().copied().filter(|_| concepts.len() == 1)
}

impl Matcher {
    /// From the labels of each concept.
    pub fn new<'l, L: IntoIterator<Item = &'l str>>(concepts: impl IntoIterator<Item = L>) -> Self {
        let mut matcher = Self::default();
        for (concept, labels) in concepts.into_iter().enumerate() {
            for label in labels {
                matcher.add(concept, words(label), 0);
                let ends = label.match_indices('.').map(|(at, _)| words(&label[at..]));
                ends.filter(|end| end.len() > 1).for_each(|end| matcher.add(concept, end, 1));
            }
        }
        matcher
    }

    fn add(&mut self, concept: usize, words: Vec<String>, dictionary: usize) {
        if words.is_empty() {
            return;
        }
        let usual = expanded(&words);
        for (at, key) in [(dictionary, words.concat()), (dictionary, usual.concat()), (2, sorted(&usual))] {
            self.dictionaries[at].entry(key).or_default().insert(concept);
        }
        self.known_words.extend(words.into_iter().chain(usual.iter().cloned()));
        self.labels.push(Label {
            concept,
            joined: usual.concat(),
            sorted: sorted(&usual),
            pairs: pairs(&usual),
            words: usual,
        });
    }

    pub fn link(&self, name: &str) -> Match {
        let written = readings(name);
        let usual: Vec<_> = written.iter().map(|words| expanded(words)).collect();
        for (at, dictionary) in self.dictionaries.iter().enumerate() {
            let keys = written.iter().zip(&usual).flat_map(|(own, usual)| match at {
                2 => [sorted(usual), sorted(usual)],
                _ => [own.concat(), usual.concat()],
            });
            if let Some(found) = keys.into_iter().find_map(|key| dictionary.get(&key)) {
                return single(found).map_or_else(
                    || Match::Close(found.iter().copied().take(MOST_SUGGESTIONS).collect()),
                    Match::Dictionary,
                );
            }
        }
        let (mut slips, mut alike) = (Vec::new(), Vec::new());
        for words in usual.iter().filter(|words| words.concat().len() <= LONGEST_MEASURED) {
            let (joined, in_order) = (words.concat(), sorted(words));
            for label in self.candidates(words) {
                slips.extend(self.slips(words, label).map(|count| (count, label.concept)));
                let likeness = strsim::normalized_levenshtein(&joined, &label.joined)
                    .max(strsim::normalized_levenshtein(&in_order, &label.sorted))
                    .max(containment(words, &label.words));
                alike.extend((likeness >= LEAST_LIKENESS).then_some((likeness, label.concept)));
            }
        }
        let fewest = slips.iter().map(|(count, _)| *count).min();
        let nearest =
            slips.iter().filter(|(count, _)| Some(*count) == fewest).map(|(_, concept)| *concept).collect();
        if let Some(concept) = single(&nearest) {
            return Match::Distance(concept);
        }
        alike.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let mut seen = HashSet::new();
        let close: Vec<_> =
            alike.iter().map(|own| own.1).filter(|own| seen.insert(*own)).take(MOST_SUGGESTIONS).collect();
        if close.is_empty() { Match::None } else { Match::Close(close) }
    }

    fn candidates(&self, words: &[String]) -> impl Iterator<Item = &Label> {
        let own = pairs(words);
        let unshared =
            |label: &Label| 1000 * (own ^ label.pairs).count_ones() / (own | label.pairs).count_ones().max(1);
        let near = self.labels.iter().enumerate().map(|(at, label)| (unshared(label), at));
        let mut near: Vec<_> = near.filter(|(share, _)| *share < 700).collect();
        near.sort_unstable();
        near.into_iter().take(CANDIDATES).map(|(_, at)| &self.labels[at])
    }

    /// How many slips would make the label these words, if they can only be slips. A word that the vocabulary has
    /// is meant as it is, and so is a number, a side, or a word with something before it such as `un`.
    fn slips(&self, words: &[String], label: &Label) -> Option<usize> {
        if let [run] = words
            && label.words.len() > 1
        {
            let digits = |text: &str| String::from_iter(text.chars().filter(|c| c.is_numeric()));
            let keeps = |word: &String| word.len() > 3 && !is_contrast(word) || run.contains(word.as_str());
            let is_slip =
                run.len() >= 10 && digits(run) == digits(&label.joined) && label.words.iter().all(keeps);
            return (is_slip && strsim::osa_distance(run, &label.joined) == 1).then_some(1);
        }
        let slips = |(own, theirs): (&String, &String)| {
            let allowed = match own.len().max(theirs.len()) {
                _ if self.known_words.contains(own) || is_contrast(own) || is_contrast(theirs) => 0,
                _ if own.len().abs_diff(theirs.len()) > 1
                    && (own.ends_with(theirs) || theirs.ends_with(own)) =>
                {
                    0
                }
                _ if own.chars().next() != theirs.chars().next() => 0,
                ..4 => 0,
                // Short words alone differ by a letter all the time.
                4..8 => usize::from(words.len() > 1),
                _ => 2,
            };
            Some(strsim::osa_distance(own, theirs)).filter(|count| *count <= allowed)
        };
        let total = words.iter().zip(&label.words).map(slips).sum::<Option<usize>>();
        total.filter(|total| words.len() == label.words.len() && *total <= 2)
    }
}

/// High if one has all the other's words, and few more.
fn containment(a: &[String], b: &[String]) -> f64 {
    let (few, many) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let is_within = few.len() > 1 && few.iter().all(|word| many.contains(word));
    if is_within { 0.9 - 0.05 * (many.len() - few.len()) as f64 } else { 0.0 }
}
