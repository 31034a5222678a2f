//! On which line of a YAML file a key or an item is.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

/// Each key or index, with its line and what is within it.
#[derive(Default)]
struct Outline(Vec<(String, u64, Outline)>);

/// By a path such as `policies[0].effect`: the line of as much of it as the file has.
pub fn line_of(yaml: &str, path: &str) -> Option<u64> {
    let (outline, mut line) = (serde_saphyr::from_str::<Outline>(yaml).ok()?, None);
    let mut within = &outline;
    for step in path.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
        let Some((_, own, inner)) = within.0.iter().find(|(key, ..)| key == step) else { break };
        (line, within) = (Some(*own), inner);
    }
    line
}

impl<'a> Deserialize<'a> for Outline {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

/// A scalar has nothing within it.
macro_rules! scalars {
    ($($method:ident($($value:ty)?)),+) => {
        $(fn $method<E>(self $(, _: $value)?) -> Result<Self, E> { Ok(self) })+
    };
}

impl<'a> Visitor<'a> for Outline {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("YAML")
    }

    scalars!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            self.0.push((self.0.len().to_string(), item.referenced.line(), item.value));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((key, inner)) = members.next_entry::<Spanned<String>, Self>()? {
            self.0.push((key.value, key.referenced.line(), inner));
        }
        Ok(self)
    }
}
