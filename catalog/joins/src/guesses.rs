//! Which columns may refer to which keys.
//!
//! Any two columns of small numbers overlap, so a number refers only to a table that its name is about. Text may also
//! match by a shared name or tag.

use std::collections::{BTreeMap, BTreeSet};

use arrow::datatypes::DataType;
use vlake_metamodel::Entity;

use crate::names::{self, Mark, Name, stem};

/// The most keys that one column is tried against in a tier.
const RIVALS: usize = 4;
/// The fewest letters that stand for a longer word, as `cust` does.
const ABBREVIATION: usize = 4;
/// Text that identifies a thing wherever it is kept.
const NATURAL_KEYS: [&str; 10] =
    ["email", "emailaddress", "sku", "isbn", "ean", "gtin", "iban", "vin", "username", "slug"];

pub struct Table<'a> {
    /// The same for the tables of one source.
    pub source: usize,
    pub entity: &'a Entity,
    /// Of each column.
    pub tags: &'a BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Side {
    /// Its place among the tables.
    pub table: usize,
    pub columns: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Guess {
    pub from: Side,
    pub to: Side,
    pub reason: &'static str,
}

/// The guesses about one column, the likeliest first. Once one holds, later tiers need not be tried.
pub type Tiers = Vec<Vec<Guess>>;

/// How well a name fits, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Whole,
    Ending,
    Loose,
    SameName,
    SameTag,
}

impl Fit {
    fn reason(self) -> &'static str {
        match self {
            Self::Whole | Self::Ending => "the column is named after the table",
            Self::Loose => "the column's name resembles the table's",
            Self::SameName => "the columns have the same name",
            Self::SameTag => "the columns have the same tags",
        }
    }
}

struct Column<'a> {
    table: usize,
    spelling: &'a String,
    name: Name,
    is_text: bool,
    is_primary: bool,
    /// As its own table's identifier: what others would call it, and how surely.
    identifies: Option<(String, Fit)>,
    /// What other text must share with it.
    kinships: Vec<(Fit, String)>,
}

/// `None` for what is never a key. A warehouse often keeps whole numbers as decimals.
fn is_text(data_type: &DataType) -> Option<bool> {
    match data_type {
        DataType::Decimal128(_, 0) | DataType::Decimal256(_, 0) => Some(false),
        own => (own.is_integer() || own.is_string()).then(|| own.is_string()),
    }
}

fn columns_of<'a>(place: usize, Table { entity, tags, .. }: &Table<'a>, words: &[String]) -> Vec<Column<'a>> {
    let whole = words.concat();
    let column = |(variable, name): (&'a vlake_metamodel::Variable, Name)| {
        let (is_text, subject) = (is_text(&variable.data_type)?, name.subject.concat());
        let is_primary = entity.primary_key == [variable.name.as_str()];
        let is_within =
            words.contains(&subject) || (subject.len() >= ABBREVIATION && whole.starts_with(&subject));
        let identifies = match name.mark {
            Some(_) if subject.is_empty() || subject == whole => Some((whole.clone(), Fit::Whole)),
            Some(_) if is_within => Some((subject.clone(), Fit::Loose)),
            _ => is_primary.then(|| (whole.clone(), Fit::Whole)),
        };
        let is_key_like = match name.mark {
            Some(_) => !subject.is_empty(),
            None => NATURAL_KEYS.iter().any(|own| stem(own) == subject),
        };
        let by_name = is_key_like.then(|| (Fit::SameName, format!("{subject} {:?}", name.mark)));
        let by_tags = tags
            .get(&variable.name)
            .filter(|own| !own.is_empty())
            .map(|own| (Fit::SameTag, format!("{own:?}")));
        let kinships = by_name.into_iter().chain(by_tags).filter(|_| is_text).collect();
        Some(Column {
            table: place,
            spelling: &variable.name,
            name,
            is_text,
            is_primary,
            identifies,
            kinships,
        })
    };
    let mut all = Vec::from_iter(entity.variables.iter().zip(names::of_columns(entity)).filter_map(column));
    // Beside `invoice_line_id`, `invoice_id` is another table's.
    if all.iter().any(Column::is_own_key) {
        all.iter_mut()
            .for_each(|own| own.identifies = own.identifies.take().filter(|(_, fit)| *fit == Fit::Whole));
    }
    all
}

impl Column<'_> {
    fn is_own_key(&self) -> bool {
        matches!(self.identifies, Some((_, Fit::Whole)))
    }

    /// `customer_no` is not `customers.id`, even if both count from 1.
    fn suits(&self, key: &Column<'_>) -> bool {
        let marks = (self.name.mark, key.name.mark);
        let is_of_its_kind = match marks {
            (None, _) => self.is_text || key.is_primary || marks.1 == Some(Mark::Id),
            (_, None) => key.is_primary,
            _ => marks.0 == marks.1,
        };
        self.is_text == key.is_text
            && is_of_its_kind
            && (self.table, self.spelling) != (key.table, key.spelling)
    }

    /// A column named `orders` counts them, and one named `order` refers to one.
    fn may_refer(&self) -> bool {
        let is_plural = self.spelling.ends_with(['s', 'S']) && !self.is_text;
        !self.is_own_key() && (self.name.mark.is_some() || !is_plural)
    }
}

#[derive(Default)]
struct Keys<'c, 'a> {
    by_subject: BTreeMap<&'c str, Vec<(&'c Column<'a>, Fit)>>,
    by_kinship: BTreeMap<&'c (Fit, String), Vec<&'c Column<'a>>>,
}

impl<'c, 'a> Keys<'c, 'a> {
    fn new(tables: &'c [Vec<Column<'a>>]) -> Self {
        let mut keys = Self::default();
        for column in tables.iter().flatten() {
            if let Some((subject, fit)) = &column.identifies {
                keys.by_subject.entry(subject).or_default().push((column, *fit));
            }
            // A short table may happen to have each country's code once.
            if column.name.mark != Some(Mark::Code) || column.is_primary {
                column.kinships.iter().for_each(|own| keys.by_kinship.entry(own).or_default().push(column));
            }
        }
        keys.by_kinship.values_mut().for_each(|own| own.sort_by_key(|column| !column.is_primary));
        keys
    }

    /// The keys of the tables that a column's name is about.
    fn named(&self, column: &Column<'_>, own_table: &'c [Column<'a>]) -> Vec<(&'c Column<'a>, Fit)> {
        let (words, is_marked) = (&column.name.subject, column.name.mark.is_some());
        let mut found = Vec::new();
        if is_marked && *words == ["parent"] {
            found.extend(own_table.iter().filter(|own| own.is_own_key()).map(|own| (own, Fit::Whole)));
        }
        for skipped in (0..words.len()).take(if is_marked { usize::MAX } else { 1 }) {
            let subject = words[skipped..].concat();
            let may_be_short = is_marked && subject.len() >= ABBREVIATION;
            let is_near = |own: &str| own == subject || (may_be_short && own.starts_with(&subject));
            for (name, keys) in
                self.by_subject.range(subject.as_str()..).take_while(|(own, _)| is_near(own)).take(RIVALS)
            {
                let least = match (*name == subject, skipped) {
                    (true, 0) => Fit::Whole,
                    (true, _) => Fit::Ending,
                    (false, _) => Fit::Loose,
                };
                found.extend(keys.iter().map(|(key, fit)| (*key, least.max(*fit))));
            }
        }
        // What may be its own table's identifier, or is not marked as any, needs the surest of names.
        let needs_more = column.identifies.is_some() || !is_marked;
        found.retain(|(key, fit)| {
            column.may_refer() && column.suits(key) && !(needs_more && *fit == Fit::Loose)
        });
        found
    }

    fn kindred(&self, column: &Column<'_>) -> Vec<(&'c Column<'a>, Fit)> {
        let others = |kinship: &(Fit, String)| {
            let all =
                self.by_kinship.get(kinship).into_iter().flatten().filter(|key| key.table != column.table);
            Vec::from_iter(all.take(RIVALS).map(|key| (*key, kinship.0)))
        };
        column.kinships.iter().flat_map(others).collect()
    }
}

fn side(columns: &[&Column<'_>]) -> Side {
    Side { table: columns[0].table, columns: columns.iter().map(|own| own.spelling.clone()).collect() }
}

/// Each table's words, without a first one that groups tables, as the `blog` of `blog_post` and `blog_comment`. The
/// `order` of `order_items` and `order_notes` stays, since it names a table.
fn subjects(tables: &[Table<'_>]) -> Vec<Vec<String>> {
    let all = Vec::from_iter(tables.iter().map(|table| names::of_table(table.entity)));
    let (whole, mut uses): (BTreeSet<_>, _) =
        (all.iter().map(|words| words.concat()).collect(), BTreeMap::<_, usize>::new());
    let prefixes = all.iter().zip(tables).map(|(words, table)| {
        words.first().filter(|own| words.len() > 1 && !whole.contains(*own)).map(|own| (table.source, own))
    });
    prefixes.clone().flatten().for_each(|prefix| *uses.entry(prefix).or_default() += 1);
    let is_shared = prefixes.map(|prefix| prefix.is_some_and(|own| uses[&own] > 1));
    all.iter().zip(is_shared).map(|(words, is_shared)| words[is_shared.into()..].to_vec()).collect()
}

/// Everything that is worth trying. What a source declares is left out.
pub fn guesses(tables: &[Table<'_>]) -> Vec<Tiers> {
    let subjects = subjects(tables);
    let columns = Vec::from_iter(
        tables.iter().enumerate().map(|(place, table)| columns_of(place, table, &subjects[place])),
    );
    let (keys, mut all, mut referring) = (Keys::new(&columns), Vec::new(), vec![Vec::new(); tables.len()]);
    for column in columns.iter().flatten() {
        let named = keys.named(column, &columns[column.table]);
        referring[column.table].extend((!named.is_empty()).then_some(column));
        // Of tables that fit equally, the one in the column's own source is the likeliest.
        let (mut tiers, mut seen) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for (key, fit) in named.into_iter().chain(keys.kindred(column)) {
            let is_elsewhere = tables[key.table].source != tables[column.table].source;
            let tier = tiers.entry((fit.max(Fit::Ending), is_elsewhere, fit)).or_default();
            if tier.len() < RIVALS && seen.insert((key.table, key.spelling)) {
                tier.push(Guess { from: side(&[column]), to: side(&[key]), reason: fit.reason() });
            }
        }
        all.push(tiers.into_values().filter(|tier| !tier.is_empty()).collect());
    }
    all.extend(pairs(&columns, &referring));
    let is_declared = |Guess { from, .. }: &Guess| {
        let mut keys = tables[from.table].entity.foreign_keys.iter();
        keys.any(|key| from.columns.iter().all(|column| key.pairs.iter().any(|(own, _)| own == column)))
    };
    all.retain(|tiers: &Tiers| tiers.first().is_some_and(|tier| !is_declared(&tier[0])));
    all
}

/// A table with two references and no identifier is identified by the pair, so another with the same two may refer to it.
fn pairs(columns: &[Vec<Column<'_>>], referring: &[Vec<&Column<'_>>]) -> Vec<Tiers> {
    let mut links = BTreeMap::<_, Vec<_>>::new();
    for (own, references) in columns.iter().zip(referring) {
        if let [first, second] = references[..]
            && !own.iter().any(Column::is_own_key)
        {
            links.entry(&first.name.subject).or_default().push([first, second]);
        }
    }
    let alike = |a: &Column<'_>, b: &Column<'_>| (&a.name.subject, a.is_text) == (&b.name.subject, b.is_text);
    let guess = |references: &[&Column<'_>], first: &Column<'_>, key: &[&Column<'_>; 2]| {
        let second = references.iter().find(|own| alike(own, key[1]) && own.spelling != first.spelling)?;
        let reason = "the table is identified by the same two references";
        (key[0].table != first.table && alike(first, key[0])).then(|| Guess {
            from: side(&[first, second]),
            to: side(key),
            reason,
        })
    };
    let of_table = |references: &Vec<&Column<'_>>| {
        let of_column = |first: &&Column<'_>| {
            let keys = links.get(&first.name.subject).into_iter().flatten();
            let tier = Vec::from_iter(keys.filter_map(|key| guess(references, first, key)).take(RIVALS));
            (!tier.is_empty()).then(|| vec![tier])
        };
        Vec::from_iter(references.iter().filter_map(of_column))
    };
    referring.iter().flat_map(of_table).collect()
}
