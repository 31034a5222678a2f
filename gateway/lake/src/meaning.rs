//! What the words and the tags of a search mean: the concepts beneath them, and the names that are linked to those.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use vlake_metamodel::EntityKind;
use vlake_policy::Tags;
use vlake_search::{Clause, Leniency, Want, grade, whole_name, words};

use crate::Session;

/// Words of a question that need match nothing.
const FILLERS: &str = "a all an and any are at by data dataset file find for from has have in is me of on or show signal \
    that the to which with";

/// Tags, each with how many steps it is from what was asked for.
type Reach<'a> = HashMap<&'a str, u8>;

/// Something made from a shared value, and made again only when that has been replaced.
pub struct Memo<K, V>(Mutex<Option<(Arc<K>, Arc<V>)>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<K, V> Memo<K, V> {
    pub fn of(&self, key: &Arc<K>, make: impl FnOnce() -> V) -> Arc<V> {
        let mut last = self.0.lock();
        let kept = last.take().filter(|(own, _)| Arc::ptr_eq(own, key));
        last.insert(kept.unwrap_or_else(|| (key.clone(), make().into()))).1.clone()
    }
}

#[derive(Default)]
pub struct Lexicon {
    /// The tags that have each word in a label.
    words: BTreeMap<String, Vec<String>>,
    /// The narrower tags of each, its members, and the concepts that an ontology relates to it.
    beneath: HashMap<String, Vec<String>>,
    collections: HashMap<String, Vec<String>>,
}

fn spread<'a>(reach: &mut Reach<'a>, links: &'a HashMap<String, Vec<String>>) {
    let mut pending: Vec<_> = reach.iter().map(|(tag, steps)| (*tag, *steps)).collect();
    pending.sort_by_key(|(_, steps)| *steps);
    let mut pending = VecDeque::from(pending);
    while let Some((tag, steps)) = pending.pop_front() {
        for next in links.get(tag).into_iter().flatten() {
            if reach.get(next.as_str()).is_none_or(|known| steps.saturating_add(1) < *known) {
                reach.insert(next, steps.saturating_add(1));
                pending.push_back((next, steps.saturating_add(1)));
            }
        }
    }
}

/// The tags that all of them have.
fn common<'a, 'r>(mut all: impl Iterator<Item = &'r Reach<'a>>) -> Reach<'a>
where
    'a: 'r,
{
    let first = all.next().cloned().unwrap_or_default();
    all.fold(first, |mut both, next| {
        both.retain(|tag, _| next.contains_key(tag));
        both
    })
}

impl Lexicon {
    pub fn new(tags: &Tags) -> Self {
        let mut lexicon = Self::default();
        for kind in EntityKind::ALL.map(EntityKind::as_str) {
            lexicon.add(kind, [kind], tags.upwards(kind).nth(1));
        }
        for tag in tags.values() {
            let labels = tag.label.iter().chain(&tag.aliases).chain([&tag.name]);
            lexicon.add(&tag.name, labels.map(String::as_str), tag.broader.as_deref());
        }
        for concept in tags.concepts.values() {
            let (labels, above) = (
                concept.aliases.iter().chain([&concept.label]),
                concept.broader.iter().chain(&concept.related),
            );
            lexicon.add(&concept.iri, labels.map(String::as_str), above.map(String::as_str));
            for member in concept.members.iter().flatten() {
                lexicon.beneath.entry(concept.iri.clone()).or_default().push(member.clone());
                lexicon.collections.entry(member.clone()).or_default().push(concept.iri.clone());
            }
        }
        lexicon
    }

    fn add<'l>(
        &mut self,
        tag: &str,
        labels: impl IntoIterator<Item = &'l str>,
        above: impl IntoIterator<Item = &'l str>,
    ) {
        for word in labels.into_iter().flat_map(|label| words(label, true)).collect::<HashSet<_>>() {
            self.words.entry(word).or_default().push(tag.into());
        }
        above.into_iter().for_each(|other| self.beneath.entry(other.into()).or_default().push(tag.into()));
    }

    fn under<'a>(&'a self, tag: &'a str) -> Reach<'a> {
        let mut reach = Reach::from([(tag, 0)]);
        spread(&mut reach, &self.beneath);
        reach
    }

    /// A word that is only the beginning of a label's, or a slip, counts as steps away.
    fn of_word(&self, word: &str, leniency: Leniency) -> Reach<'_> {
        let mut reach = Reach::new();
        for (own, tags) in &self.words {
            let Some(steps) =
                Some(grade(word, own, leniency)).filter(|grade| *grade > 0).map(|grade| 2 * (3 - grade))
            else {
                continue;
            };
            for tag in tags {
                reach.entry(tag).and_modify(|known| *known = steps.min(*known)).or_insert(steps);
            }
        }
        spread(&mut reach, &self.beneath);
        reach
    }

    /// A reach for each word. Where some concepts answer to all the words that any does, as with "observable
    /// window", the words are read as one description of those.
    fn of_words(&self, words: &[&String], leniency: Leniency) -> Vec<Reach<'_>> {
        let mut reaches: Vec<_> = words.iter().map(|word| self.of_word(word, leniency)).collect();
        let joint = common(reaches.iter().filter(|reach| !reach.is_empty()));
        if !joint.is_empty() {
            reaches.iter_mut().for_each(|reach| reach.retain(|tag, _| joint.contains_key(tag)));
        }
        reaches
    }

    /// With the collections that have any of them.
    fn tags(&self, reach: &Reach<'_>) -> Want {
        let mut reach = reach.clone();
        spread(&mut reach, &self.collections);
        Want::Tags(reach.into_iter().map(|(tag, steps)| (tag.into(), score(steps))).collect())
    }
}

/// A tag's own label counts nearly as a dataset's name does.
fn score(steps: u8) -> u8 {
    24_u8.saturating_sub(steps.saturating_mul(2)).max(4)
}

fn is_filler(word: &str) -> bool {
    FILLERS.split(' ').any(|own| own == word)
}

impl Session {
    fn lexicon(&self) -> Arc<Lexicon> {
        self.lake.lexicon.of(&self.snapshot.tags, || Lexicon::new(&self.snapshot.tags))
    }

    /// The names that are linked to these concepts, each in the sources whose stores have its vocabulary.
    fn variables(&self, reach: &Reach<'_>) -> Vec<Want> {
        let (snapshot, mut groups) = (&*self.snapshot, HashMap::<_, (&str, HashMap<_, u8>)>::new());
        for name in snapshot.names.values().take_while(|_| !reach.is_empty()) {
            for (concept, steps) in
                name.concepts.iter().filter_map(|own| Some((own, reach.get(own.as_str())?)))
            {
                let vocabulary = snapshot.tags.concepts.get(concept).map(|own| &own.vocabulary);
                let (_, names) = groups.entry(vocabulary).or_insert_with(|| (concept, HashMap::new()));
                names.insert(name.name.clone(), score(*steps) - 2);
            }
        }
        let want = |(concept, names): (&str, _)| {
            let sources =
                snapshot.sources.values().filter(|source| snapshot.is_enabled(concept, source.store));
            Want::Variables(names, Some(sources.map(|source| source.id).collect()))
        };
        groups.into_values().map(want).collect()
    }

    pub(crate) fn word_clauses(&self, words: &[String], leniency: Leniency) -> Vec<Clause> {
        let (mut fillers, mut meant): (Vec<_>, Vec<_>) = words.iter().partition(|word| is_filler(word));
        if meant.is_empty() {
            std::mem::swap(&mut fillers, &mut meant);
        }
        let lexicon = self.lexicon();
        let clause = |(word, reach): (&&String, Reach<'_>)| {
            Clause(
                [vec![Want::Word(String::clone(word)), lexicon.tags(&reach)], self.variables(&reach)]
                    .concat(),
            )
        };
        let ranking = fillers.into_iter().cloned().chain((!words.is_empty()).then(|| whole_name(words)));
        let ranking = ranking.map(|word| Clause(vec![Want::Word(word), Want::Anything]));
        meant.iter().zip(lexicon.of_words(&meant, leniency)).map(clause).chain(ranking).collect()
    }

    /// By its name, an alias, or an imported concept's label.
    fn tags_named(&self, name: &str) -> Vec<&str> {
        let tags = &self.snapshot.tags;
        let labelled = tags.concepts.values().filter(|concept| {
            concept.aliases.iter().chain([&concept.label]).any(|label| label.eq_ignore_ascii_case(name))
        });
        tags.resolve(name)
            .map_or_else(|| labelled.map(|concept| concept.iri.as_str()).collect(), |own| vec![own])
    }

    fn reach<'a>(&'a self, lexicon: &'a Lexicon, name: &str) -> Reach<'a> {
        // A filter does not rank.
        self.tags_named(name)
            .into_iter()
            .flat_map(|tag| lexicon.under(tag))
            .map(|(tag, _)| (tag, 0))
            .collect()
    }

    /// The dataset or a column has the tag, or one beneath it. An unknown tag matches nothing.
    pub(crate) fn tag_clause(&self, name: &str) -> Clause {
        let lexicon = self.lexicon();
        let Want::Tags(tags) = lexicon.tags(&self.reach(&lexicon, name)) else { return Clause::default() };
        Clause(vec![Want::Tags(tags.into_keys().map(|tag| (tag, 1)).collect())])
    }

    /// One signal or column lies beneath all of these concepts, or has this very name.
    pub(crate) fn signal_clause(&self, names: &[String]) -> Clause {
        let lexicon = self.lexicon();
        let reaches: Vec<_> = names.iter().map(|name| self.reach(&lexicon, name)).collect();
        let spelled = Want::Variables([(names.join(",").into(), score(0) - 2)].into(), None);
        Clause([self.variables(&common(reaches.iter())), vec![spelled]].concat())
    }

    /// The imported concepts that answer to some words, nearest first.
    pub fn concepts(&self, text: &str, vocabulary: Option<&str>) -> Vec<Arc<vlake_policy::Concept>> {
        let (lexicon, asked, all) = (self.lexicon(), words(text, false), &self.snapshot.tags.concepts);
        let asked: Vec<_> =
            asked.iter().filter(|word| !is_filler(word)).take(crate::search::MOST_WORDS).collect();
        let readings = [Leniency::Strict, Leniency::Typos]
            .into_iter()
            .map(|leniency| lexicon.of_words(&asked, leniency));
        let reaches =
            readings.into_iter().find(|reaches| !common(reaches.iter()).is_empty()).unwrap_or_default();
        let steps = |iri: &str| {
            reaches.iter().map(|reach| reach.get(iri).map(|own| u32::from(*own))).sum::<Option<u32>>()
        };
        let own = all.values().filter(|concept| vocabulary.is_none_or(|name| name == concept.vocabulary));
        let own = own.filter(|_| asked.is_empty() || !reaches.is_empty());
        let mut found: Vec<_> =
            own.filter_map(|concept| Some((steps(&concept.iri)?, &concept.short, concept))).collect();
        found.sort_by_key(|(steps, short, _)| (*steps, *short));
        found.into_iter().map(|(.., concept)| concept.clone()).collect()
    }
}
