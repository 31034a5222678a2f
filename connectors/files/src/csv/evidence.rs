//! What a column's values say of its type, and of how the file spells it. Each way of reading is kept until a value
//! rules it out.

use super::records::Field;
use crate::guess::{self, Guess};
use crate::options::TextOptions;
use crate::sample::Column;
use crate::spelling::{self, Class, DateOrder, Notation, Spelling};

/// How many values of a column of text are looked at, to see whether it was meant as something else.
const STRAYS_WEIGHED: u32 = 200;
const NUMBERS: &str =
    "a mark in its numbers may be decimal or part thousands; set decimal=point or decimal=comma";
const DATES: &str = "its day and month could be either way round; set date_order=dmy or date_order=mdy";
const YEARS: &str =
    "its years have two digits; set date_order to dmy, mdy or ymd to read them as 1969 to 2068";

#[derive(Clone)]
pub struct Evidence {
    /// Those that every value so far allows, each with the type that it gives.
    ways: Vec<(Spelling, Guess)>,
    /// Two of them have read a value differently.
    is_disputed: bool,
    nulls: u16,
    /// Whether it has had a false value, and a true one.
    flags: [bool; 2],
    /// The length of all its values, while they have one and could be telephone numbers or addresses.
    code_length: Option<usize>,
    /// All its values have three points, as a network's addresses do.
    is_dotted: bool,
    strays: Strays,
}

/// For a warning of a column that is read as text although it was likely meant as numbers or dates.
#[derive(Clone, Default)]
struct Strays {
    typed: u64,
    others: u32,
    short_years: u32,
    /// The line that ruled the last way out.
    line: Option<u64>,
    /// Some value has a leading zero or a plus, as codes do.
    is_code: bool,
    has_null: bool,
}

/// Whether the file has a decimal comma, as far as anything tells: for numbers such as `1.234`, and such as `1,234`.
#[derive(Clone, Copy)]
pub struct Habit([Option<bool>; 2]);

impl Habit {
    pub fn new(columns: &[Evidence], delimiter: u8, options: &TextOptions) -> Self {
        let shows = |own: Spelling, other| {
            columns.iter().any(|column| column.has_fraction(own) && column.way(other).is_none())
        };
        let (comma, point) =
            (shows(Spelling::Comma, Spelling::Point), shows(Spelling::Point, Spelling::Comma));
        Self(match (options.has_decimal_comma, delimiter) {
            (Some(stated), _) => [Some(stated); 2],
            // Where commas part the fields, a value such as "1,5" may be a list.
            (None, b',') => [Some(false).filter(|_| point || !comma); 2],
            _ if comma != point => [Some(comma); 2],
            (None, b';') => [None; 2],
            _ => [Some(false), None],
        })
    }
}

impl Evidence {
    pub fn new(options: &TextOptions) -> Self {
        let dates = match options.date_order {
            Some(order) => vec![Spelling::ShortDate(order)],
            None => vec![Spelling::Date(DateOrder::Dmy), Spelling::Date(DateOrder::Mdy)],
        };
        let ways =
            [Spelling::Plain, Spelling::Point, Spelling::Comma, Spelling::Words].into_iter().chain(dates);
        let ways = ways.filter(|way| *way != Spelling::Comma || options.has_decimal_comma != Some(false));
        let ways = ways.map(|way| (way, Guess::Nothing)).collect();
        Self {
            ways,
            is_disputed: false,
            nulls: 0,
            flags: [false; 2],
            code_length: Some(0),
            is_dotted: true,
            strays: Strays::default(),
        }
    }

    fn way(&self, spelling: Spelling) -> Option<&Guess> {
        self.ways.iter().find(|(own, _)| *own == spelling).map(|(_, guess)| guess)
    }

    fn has_fraction(&self, spelling: Spelling) -> bool {
        self.way(spelling).is_some_and(Guess::has_fraction)
    }

    pub fn see(&mut self, field: &Field<'_>, [first, buffer]: &mut [Vec<u8>; 2], line: impl FnOnce() -> u64) {
        let value = field.trimmed();
        if let Some(marker) = spelling::null_marker(value) {
            self.nulls |= marker;
            self.strays.has_null |= value == b"NULL" && !field.is_quoted;
            return;
        }
        if self.ways.is_empty() {
            return self.strays.see(value, buffer);
        }
        let (mut disputed, mut known) = (false, None::<Guess>);
        self.ways.retain_mut(|(spelling, guess)| {
            let Some(plain) = spelling.plain(value, buffer) else { return false };
            let own = known.clone().filter(|_| **first == *plain).unwrap_or_else(|| Guess::of(plain));
            guess.widen(&own);
            if *guess != Guess::Text {
                disputed |= known.is_some() && **first != *plain;
                known.get_or_insert_with(|| {
                    plain.clone_into(first);
                    own
                });
            }
            *guess != Guess::Text
        });
        self.is_disputed |= disputed;
        self.flags[usize::from(**first == *b"true")] |= known == Some(Guess::Boolean);
        self.is_dotted = self.is_dotted && value.iter().filter(|byte| **byte == b'.').count() == 3;
        let is_code = value.len() > 10 && !value.contains(&b',');
        self.code_length =
            self.code_length.filter(|own| is_code && [0, value.len()].contains(own)).map(|_| value.len());
        if self.ways.is_empty() {
            self.strays.line = Some(line());
            self.strays.see(value, buffer);
        } else {
            self.strays.typed += 1;
        }
    }

    /// The one way to read it, or those that are left with why none is sure.
    fn resolve(&self, Habit(habit): Habit) -> Result<Spelling, (Vec<Spelling>, Option<&'static str>)> {
        let has = |spelling| self.way(spelling).is_some();
        let point = [Spelling::Plain, Spelling::Point].into_iter().find(|own| has(*own));
        let is_code = (self.is_dotted || self.code_length.is_some_and(|length| length > 0))
            && !self.ways.iter().any(|(_, own)| own.has_fraction());
        match (self.ways.first().map(|(first, _)| *first), point) {
            (None, _) => Err((Vec::new(), None)),
            (_, Some(point)) if self.is_disputed && has(Spelling::Comma) => {
                match habit[usize::from(point == Spelling::Point)] {
                    Some(has_comma) => Ok(if has_comma { Spelling::Comma } else { point }),
                    None => Err((vec![point, Spelling::Comma], Some(NUMBERS))),
                }
            }
            (Some(Spelling::Point | Spelling::Comma), _) if is_code => Err((Vec::new(), None)),
            (Some(Spelling::Comma), _) if !self.has_fraction(Spelling::Comma) && habit[0] == Some(false) => {
                Err((vec![Spelling::Comma], None))
            }
            // NO is a country, and F a sex.
            (Some(Spelling::Words), _) if self.flags != [true; 2] => Err((vec![Spelling::Words], None)),
            (Some(Spelling::Date(_)), _) if self.ways.len() > 1 => match self.is_disputed {
                true => Err((self.ways.iter().map(|(own, _)| *own).collect(), Some(DATES))),
                false => Ok(Spelling::Date(DateOrder::Ymd)),
            },
            (Some(first), _) => Ok(first),
        }
    }

    fn allows(&self, spelling: Spelling) -> bool {
        match spelling {
            Spelling::Date(DateOrder::Ymd) => {
                !self.is_disputed
                    && self
                        .way(Spelling::Date(DateOrder::Dmy))
                        .and(self.way(Spelling::Date(DateOrder::Mdy)))
                        .is_some()
            }
            other => self.way(other).is_some(),
        }
    }

    /// Whether the table's spelling holds for this file. `is_usual` if it has the table's delimiter.
    pub fn agrees(&self, spelling: Spelling, is_usual: bool) -> bool {
        self.allows(spelling) && (is_usual || !self.is_disputed)
    }

    /// For a file that does not agree. If nothing suits it, reading it will name the value.
    pub fn choose(&self, usual: Spelling, habit: Habit) -> Result<Spelling, &'static str> {
        match self.resolve(habit) {
            Ok(own) => Ok(own),
            Err((_, Some(why))) if !self.allows(usual) => Err(why),
            Err((ways, None)) if ways.len() == 1 => Ok(ways[0]),
            Err(_) => Ok(if usual == Spelling::Mixed { Spelling::Plain } else { usual }),
        }
    }

    pub fn column(self, name: String, habit: Habit) -> Column {
        let guess = |spelling| {
            self.way(spelling).or(self.ways.first().map(|(_, own)| own)).cloned().unwrap_or(Guess::Text)
        };
        let (own, alternatives, why) = match self.resolve(habit) {
            Ok(spelling) => ((spelling, guess(spelling)), Vec::new(), self.strays.note()),
            Err((ways, why)) => {
                let alternatives = ways.into_iter().map(|own| (own, guess(own))).collect();
                (
                    (Spelling::Plain, Guess::Text),
                    alternatives,
                    why.map(Into::into).or_else(|| self.strays.note()),
                )
            }
        };
        Column {
            name,
            guess: own.1,
            notation: Notation { spelling: own.0, nulls: self.nulls },
            alternatives,
            why_text: why,
        }
    }
}

impl Strays {
    fn see(&mut self, value: &[u8], buffer: &mut Vec<u8>) {
        if self.others >= STRAYS_WEIGHED {
            return;
        }
        let is_date = |order| Spelling::Date(order).plain(value, &mut Vec::new()).is_some();
        let is_short = |order| Spelling::ShortDate(order).plain(value, buffer).is_some();
        match Class::of(value) {
            Class::Text | Class::Flag => self.others += 1,
            Class::Date
                if DateOrder::ALL.into_iter().any(is_short) && !DateOrder::ALL.into_iter().any(is_date) =>
            {
                self.short_years += 1
            }
            Class::Number if guess::is_padded(value) => (self.is_code, self.others) = (true, STRAYS_WEIGHED),
            _ => self.typed += 1,
        }
    }

    /// Why the column is text, if that is worth saying. It quotes no value, since warnings are stored.
    fn note(&self) -> Option<String> {
        let is_meant = self.typed + u64::from(self.short_years) > u64::from(self.others) && !self.is_code;
        match self.line {
            Some(_) if is_meant && self.short_years > 0 => Some(YEARS.into()),
            Some(line) if is_meant => {
                Some(format!("line {line} is unlike its other values; if that means NULL, set null_values"))
            }
            _ => {
                self.has_null.then(|| "it has the word NULL; if that means NULL, set null_values=NULL".into())
            }
        }
    }
}
