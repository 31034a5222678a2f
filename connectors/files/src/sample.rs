//! What a harvest learns of each file, and the columns that a table's files come to together.

use std::collections::HashMap;

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};
use vlake_connector::{Error, Result};
use vlake_metamodel::{Dialect, Variable, type_name};

use crate::guess::Guess;
use crate::layout::PARTITION;
use crate::spelling::{Notation, Spelling};

/// The note of a variable that some of its table's files lack, and that is written plainly.
pub const OPTIONAL: &str = "optional";

#[derive(Default)]
pub struct Sample {
    pub columns: Vec<Column>,
    /// The count of rows, if all were seen.
    pub rows: Option<u64>,
    /// Guesses that a person should know of. Each goes on from the file's path.
    pub notes: Vec<String>,
    pub dialect: Option<Dialect>,
}

#[derive(Default)]
pub struct Column {
    pub name: String,
    pub guess: Guess,
    pub notation: Notation,
    /// It is text, unless another file shows that one of these is right.
    pub alternatives: Vec<(Spelling, Guess)>,
    /// Why it is text, where it may not have been meant so.
    pub why_text: Option<String>,
}

/// A variable's `reading`.
#[derive(Default, Serialize, Deserialize)]
pub struct Reading {
    pub is_optional: bool,
    pub notation: Notation,
}

impl Reading {
    pub fn of(variable: &Variable) -> Self {
        match variable.reading.as_str() {
            OPTIONAL | PARTITION => Self { is_optional: true, ..Self::default() },
            own => serde_json::from_str(own).unwrap_or_default(),
        }
    }

    fn note(&self) -> String {
        match self.notation == Notation::default() {
            true => if self.is_optional { OPTIONAL } else { "" }.into(),
            false => serde_json::to_string(self).unwrap_or_default(),
        }
    }
}

impl Column {
    pub fn new(name: impl Into<String>, guess: Guess) -> Self {
        Self { name: name.into(), guess, ..Self::default() }
    }
}

/// The columns of all the samples, in the order that they first appear, each with why it is text if that is worth saying.
pub fn variables(samples: &[(&str, Sample)], complete: bool) -> Result<Vec<(Variable, Option<String>)>> {
    let (mut columns, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
    for (path, column) in
        samples.iter().flat_map(|(path, sample)| sample.columns.iter().map(move |own| (*path, own)))
    {
        let place = *places.entry(&column.name).or_insert(columns.len());
        columns.resize_with(columns.len().max(place + 1), Vec::new);
        columns[place].push((path, column));
    }
    columns.iter().map(|own| variable(own, own.len() < samples.len(), complete)).collect()
}

fn variable(
    files: &[(&str, &Column)],
    is_optional: bool,
    complete: bool,
) -> Result<(Variable, Option<String>)> {
    let name = &files[0].1.name;
    // Whole numbers and ISO dates read the same in every spelling.
    let telling =
        files.iter().filter(|(_, own)| own.notation.spelling != Spelling::Plain || own.guess.has_fraction());
    let spelling = telling.map(|(_, own)| own.notation.spelling).reduce(Spelling::merged);
    let (mut merged, mut why) = (Guess::Nothing, None);
    for (path, column) in files {
        let settled = column.alternatives.iter().find(|(own, _)| {
            spelling.is_some_and(|usual| own.merged(usual) == usual && usual != Spelling::Mixed)
        });
        let differs = || {
            Error::failed(format!("column \"{name}\" has different types in different files")).quoting(path)
        };
        let guess = settled.map_or(&column.guess, |(_, guess)| guess);
        let was_typed = merged != Guess::Text && *guess != Guess::Text;
        merged = merged.merged(guess).ok_or_else(differs)?;
        let cause = column.why_text.clone().filter(|_| settled.is_none());
        let cause = cause
            .or((was_typed && merged == Guess::Text)
                .then(|| "its type differs from that in other files".into()));
        why = why.or(cause.map(|cause| format!("column \"{name}\" of {path} is read as text: {cause}")));
    }
    let data_type = merged.data_type(complete);
    let notation = match data_type {
        DataType::Utf8 => Notation::default(),
        _ => Notation {
            spelling: spelling.unwrap_or_default(),
            nulls: files.iter().fold(0, |all, (_, own)| all | own.notation.nulls),
        },
    };
    let why = why.filter(|_| data_type == DataType::Utf8);
    let reading = Reading { is_optional, notation }.note();
    Ok((Variable { reading, ..Variable::new(name, data_type.clone(), type_name(&data_type)) }, why))
}
