use serde::{Deserialize, Serialize};
use vlake_connector::{Condition, Error, Origin, Predicate, Request, Result};

/// One of `of` parts of the join keys for a column. Together they give each row of a plain select once.
#[derive(Clone, Serialize, Deserialize)]
pub struct KeyPart {
    pub column: String,
    pub at: usize,
    pub of: usize,
}

impl KeyPart {
    /// The first of the parts into which `parts` divides the count of keys that an index will be searched for,
    /// with its request. `None` if the request has no such keys.
    pub fn first(request: &Request, parts: impl Fn(usize) -> usize) -> Option<(Self, Request)> {
        let (key, count) = request.select().ok()?.lookup()?;
        let first = Self { column: key.first()?.clone(), at: 0, of: parts(count).max(1) };
        first.narrow(request).ok().map(|narrowed| (first, narrowed))
    }

    pub fn narrow(&self, request: &Request) -> Result<Request> {
        let none = || Error::failed("the request has no keys to divide");
        match request {
            Request::Filter {
                input,
                condition: Condition { predicate: Predicate::In { column, values }, origin },
            } if *column == self.column && matches!(origin, Origin::Keys { .. }) => {
                let own =
                    values.get(values.len() * self.at / self.of..values.len() * (self.at + 1) / self.of);
                let values = own.filter(|own| !own.is_empty()).ok_or_else(none)?.to_vec();
                let predicate = Predicate::In { column: column.clone(), values };
                Ok(Request::clone(input).filter(Condition { predicate, origin: *origin }))
            }
            Request::Filter { input, condition } => Ok(self.narrow(input)?.filter(condition.clone())),
            Request::Project { input, columns } => Ok(self.narrow(input)?.project(columns.clone())),
            _ => Err(none()),
        }
    }
}
