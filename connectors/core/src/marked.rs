use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Condition;

/// Whose words a condition, or a piece of a source's query, is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Caller,
    Policy,
    /// Join keys drawn from another table's rows.
    Keys {
        count: usize,
    },
}

/// A query for a source in which every fragment is marked with its origin, so that it can be shown without
/// giving away a policy or another table's values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MarkedText {
    fragments: Vec<Fragment>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Fragment {
    origin: Origin,
    text: String,
    /// For keys, the columns that they are for.
    columns: BTreeSet<String>,
}

impl MarkedText {
    /// Appends text that the caller may see.
    pub fn push(&mut self, text: impl Into<String>) {
        self.push_from(Origin::Caller, text);
    }

    pub fn push_from(&mut self, origin: Origin, text: impl Into<String>) {
        self.fragments.push(Fragment { origin, text: text.into(), columns: BTreeSet::new() });
    }

    /// Appends the text that a condition is written as.
    pub fn push_condition(&mut self, condition: &Condition, text: impl Into<String>) {
        let mut columns = BTreeSet::new();
        if let Origin::Keys { .. } = condition.origin {
            condition.predicate.for_each_column(&mut |column| columns.extend([column.to_owned()]));
        }
        self.fragments.push(Fragment { origin: condition.origin, text: text.into(), columns });
    }

    /// The whole text, for the source alone.
    pub fn for_source(&self) -> String {
        self.fragments.iter().map(|fragment| fragment.text.as_str()).collect()
    }

    /// The text for a plan or a receipt. Keys are a count for everybody.
    pub fn shown(&self, to_administrator: bool) -> String {
        let show = |Fragment { origin, text, columns }: &Fragment| match origin {
            Origin::Policy if !to_administrator => "<policy>".into(),
            Origin::Keys { count } => {
                let columns = Vec::from_iter(columns.iter().map(String::as_str)).join(", ");
                let (plural, joiner) =
                    (if *count == 1 { "" } else { "s" }, if columns.is_empty() { "" } else { " for " });
                format!("<{count} key{plural}{joiner}{columns}>")
            }
            Origin::Caller | Origin::Policy => text.clone(),
        };
        self.fragments.iter().map(show).collect()
    }
}
