//! Scoring a query: on a whole segment by its postings, and in the same way on one entry.

use tantivy::postings::TermInfo;
use tantivy::query::FuzzyTermQuery;
use tantivy::schema::IndexRecordOption;
use tantivy::{InvertedIndexReader, SegmentReader};

use crate::entry::Part;
use crate::index::{SIGNAL_SET, VARIABLES};
use crate::segment::Segment;
use crate::words::{slips, takes_prefix};
use crate::{Class, Entry, Index, Query, Result, Want, grade};

/// Raises the score of each document that has a term.
fn raise(terms: &InvertedIndexReader, term: &TermInfo, score: u8, best: &mut [u8]) -> Result<()> {
    let mut postings = terms.read_block_postings_from_terminfo(term, IndexRecordOption::Basic)?;
    while !postings.docs().is_empty() {
        for document in postings.docs() {
            best[*document as usize] = best[*document as usize].max(score);
        }
        postings.advance();
    }
    Ok(())
}

fn of_tags(wanted: &std::collections::HashMap<String, u8>, class: &Class) -> u8 {
    class.tags.iter().chain([&class.kind]).filter_map(|tag| wanted.get(tag)).max().copied().unwrap_or(0)
}

impl Index {
    /// For each document one more than its score, or 0 if it misses a clause.
    pub(crate) fn scores(
        &self,
        query: &Query,
        reader: &SegmentReader,
        segment: &Segment,
    ) -> Result<Vec<u16>> {
        let mut scores = vec![1_u16; segment.class.len()];
        for clause in &query.clauses {
            let mut best = vec![0; scores.len()];
            for want in &clause.0 {
                self.meet(want, query, reader, segment, &mut best)?;
            }
            for (score, best) in scores.iter_mut().zip(best) {
                *score = if *score == 0 || best == 0 { 0 } else { *score + u16::from(best) };
            }
            if scores.iter().all(|score| *score == 0) {
                break;
            }
        }
        Ok(scores)
    }

    fn meet(
        &self,
        want: &Want,
        query: &Query,
        reader: &SegmentReader,
        segment: &Segment,
        best: &mut [u8],
    ) -> Result<()> {
        let terms = |field| Ok::<_, crate::Error>(reader.inverted_index(self.schema.get_field(field)?)?);
        let exactly = |terms: &InvertedIndexReader, text: &str, score, best: &mut [u8]| {
            terms.terms().get(text)?.map_or(Ok(()), |term| raise(terms, &term, score, best))
        };
        match want {
            Want::Word(word) => {
                let slips = slips(word, query.leniency);
                let near = FuzzyTermQuery::new(self.term(Part::Name.field(), word)?, slips, true);
                let near = (slips > 0).then(|| near.automaton()).transpose()?;
                // No text has this byte, and one with a zero after it is the first that is longer.
                let end = [word.as_bytes(), if takes_prefix(word) { &[0xff] } else { &[0] }].concat();
                for part in Part::ALL {
                    let terms = terms(part.field())?;
                    let mut take = |own: &[u8], term: &TermInfo| {
                        let grade = grade(word, &String::from_utf8_lossy(own), query.leniency);
                        raise(&terms, term, grade * part.weight(), best)
                    };
                    let mut stream = terms.terms().range().ge(word).lt(&end).into_stream()?;
                    while let Some((own, term)) = stream.next() {
                        take(own, term)?;
                    }
                    let mut stream =
                        near.as_ref().map(|near| terms.terms().search(near).into_stream()).transpose()?;
                    while let Some((own, term)) = stream.as_mut().and_then(|stream| stream.next()) {
                        take(own, term)?;
                    }
                }
            }
            Want::Tags(wanted) => {
                let score = |class: &Class| if class.is_abridged() { 1 } else { of_tags(wanted, class) };
                let scores: Vec<_> = segment.classes.iter().map(|class| score(class)).collect();
                if scores.iter().any(|score| *score > 0) {
                    best.iter_mut()
                        .zip(&segment.class)
                        .for_each(|(best, class)| *best = scores[*class as usize].max(*best));
                }
            }
            Want::Variables(wanted, sources) => {
                let (terms, mut own) = (terms(VARIABLES)?, vec![0; best.len()]);
                wanted.iter().try_for_each(|(name, score)| exactly(&terms, name, *score, &mut own))?;
                let counts = |class: &Class| sources.as_ref().is_none_or(|all| all.contains(&class.source));
                let counts: Vec<_> = segment.classes.iter().map(|class| u8::from(counts(class))).collect();
                for ((best, own), class) in best.iter_mut().zip(own).zip(&segment.class) {
                    *best = (own * counts[*class as usize]).max(*best);
                }
            }
            Want::Anything => best.iter_mut().for_each(|best| *best = 1.max(*best)),
            Want::SignalSet(id) => exactly(&*terms(SIGNAL_SET)?, &id.simple().to_string(), 1, best)?,
        }
        Ok(())
    }
}

impl Query {
    /// As [`Index::scores`] would give it.
    pub(crate) fn score(&self, entry: &Entry) -> u16 {
        let words = std::cell::LazyCell::new(|| Part::ALL.map(|part| (part, entry.words(part))));
        let meet = |want: &Want| match want {
            Want::Word(word) => {
                let grades = words.iter().flat_map(|(part, all)| {
                    all.iter().map(|own| grade(word, own, self.leniency) * part.weight())
                });
                grades.max().unwrap_or(0)
            }
            Want::Tags(wanted) => of_tags(wanted, &entry.class),
            Want::Variables(_, Some(sources)) if !sources.contains(&entry.class.source) => 0,
            Want::Variables(wanted, _) => entry
                .variables
                .iter()
                .filter_map(|name| wanted.get(name.as_str()))
                .max()
                .copied()
                .unwrap_or(0),
            Want::Anything => 1,
            Want::SignalSet(id) => u8::from(entry.signal_set == Some(*id)),
        };
        let mut bests =
            self.clauses.iter().map(|clause| clause.0.iter().map(meet).max().filter(|best| *best > 0));
        bests.try_fold(1, |sum, best| Some(sum + u16::from(best?))).unwrap_or(0)
    }
}
