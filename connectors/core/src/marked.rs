use serde::{Deserialize, Serialize};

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
    fragments: Vec<(Origin, String)>,
}

impl MarkedText {
    /// Appends text that the caller may see.
    pub fn push(&mut self, text: impl Into<String>) {
        self.push_from(Origin::Caller, text);
    }

    pub fn push_from(&mut self, origin: Origin, text: impl Into<String>) {
        self.fragments.push((origin, text.into()));
    }

    /// The whole text, for the source alone.
    pub fn for_source(&self) -> String {
        self.fragments.iter().map(|(_, text)| text.as_str()).collect()
    }

    /// The text for a plan or a receipt. Keys are a count for everybody.
    pub fn shown(&self, to_administrator: bool) -> String {
        self.fragments
            .iter()
            .map(|(origin, text)| match origin {
                Origin::Policy if !to_administrator => "<policy>".into(),
                Origin::Keys { count } => format!("<{count} keys>"),
                Origin::Caller | Origin::Policy => text.clone(),
            })
            .collect()
    }
}
