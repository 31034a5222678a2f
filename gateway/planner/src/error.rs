use datafusion::arrow::error::ArrowError;
use datafusion::common::{DataFusionError, SchemaError};

use crate::mistake::{Fault, Mistake, nearest};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The SQL does not parse, or does not fit its tables.
    #[error("{0}")]
    Invalid(String),
    #[error("{}", .0.detail)]
    Mistake(Mistake),
    #[error("{0}")]
    ReadOnly(String),
    /// A table does not exist, or the caller may not know that it does.
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Forbidden(String),
    /// The SQL is past a limit of size or nesting.
    #[error("{0}")]
    TooLarge(String),
    /// An expression failed on the data, as a division by zero does.
    #[error("{0}")]
    Execution(String),
    #[error("{0}")]
    OutOfMemory(String),
    /// A source's own settings do not allow what the query asks of it.
    #[error("{0}")]
    Protected(String),
    #[error("reading {table}: {cause}")]
    Source { name: String, table: String, cause: Box<vlake_connector::Error> },
    #[error("{0}")]
    WorkerLost(String),
    #[error("{0}")]
    Internal(String),
}

impl Error {
    /// Says where in the SQL's views it arose.
    pub(crate) fn within(self, place: &str) -> Self {
        let placed =
            |text: String| if text.starts_with("in the view") { text } else { format!("{place}: {text}") };
        match self {
            Self::Invalid(text) => Self::Invalid(placed(text)),
            Self::NotFound(text) => Self::NotFound(placed(text)),
            Self::Mistake(own) => Self::Mistake(Mistake { detail: placed(own.detail), name: None, ..own }),
            other => other,
        }
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        let mut chain = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        if let Some(own) = chain.find_map(|cause| cause.downcast_ref::<Self>()) {
            return own.clone();
        }
        match error.find_root() {
            DataFusionError::SchemaError(cause, _) => of_schema(cause),
            DataFusionError::NotImplemented(what) if what.starts_with("Physical plan does not support logical expression") => {
                Self::Invalid("not supported: a subquery in this place or with this correlation; write it as a join".into())
            }
            DataFusionError::NotImplemented(what) => Self::Invalid(format!("not supported: {}", what.chars().take(300).collect::<String>())),
            DataFusionError::Plan(why) if why.starts_with("Invalid function '") => {
                of_function(why)
            }
            root @ (DataFusionError::SQL(..) | DataFusionError::Plan(_)) => Self::Invalid(root.message().replace("While expanding wildcard, ", "")),
            DataFusionError::ResourcesExhausted(why) if why.contains(crate::memory::PAST_OWN_LIMIT) => Self::OutOfMemory(
                "the query needs more memory than one query may have; narrow it, or raise --query-memory-limit and --memory-limit".into(),
            ),
            DataFusionError::ResourcesExhausted(_) => Self::OutOfMemory(
                "the query needs more memory or spill space than the gateway has free; narrow it, or raise --memory-limit".into(),
            ),
            root @ DataFusionError::ArrowError(cause, _) => match **cause {
                ArrowError::DivideByZero => Mistake::of(Fault::DivisionByZero, "division by zero".into()),
                ArrowError::CastError(_) | ArrowError::ParseError(_) => Mistake::of(Fault::Conversion, root.message().into()),
                ArrowError::ArithmeticOverflow(_) => Mistake::of(Fault::Overflow, root.message().into()),
                _ => Self::Execution(root.message().into()),
            },
            root @ (DataFusionError::IoError(_) | DataFusionError::ExecutionJoin(_)) => Self::Internal(root.message().into()),
            root => match root.message().into_owned() {
                why if why.contains(crate::growth::PAST_CALL_LIMIT) => Self::TooLarge(why),
                why if why.contains(crate::growth::PAST_CEILING) => Self::OutOfMemory(why),
                why => Self::Execution(why),
            },
        }
    }
}

/// The engine suggests a function however unlike it is.
fn of_function(why: &str) -> Error {
    let mut names = why.split('\'').skip(1).step_by(2);
    let (name, others) = (names.next().unwrap_or_default(), Vec::from_iter(names));
    let guess = nearest(name, &others, |own| own).map(|own| format!("; did you mean {own}?"));
    let detail = format!("function {name} does not exist{}", guess.unwrap_or_default());
    Mistake::about(Fault::Function, name.split('.').map(Into::into), detail)
}

/// The engine knows only the columns that the caller may see, so it can suggest no other.
fn of_schema(error: &SchemaError) -> Error {
    let SchemaError::FieldNotFound { field, valid_fields } = error else {
        return Error::Invalid(error.to_string());
    };
    let mut names: Vec<_> = valid_fields
        .iter()
        .filter(|column| !column.name.starts_with('#'))
        .map(|column| crate::quoted(&column.name))
        .collect();
    names.sort();
    names.dedup();
    let known = match names.len() {
        0 => "text goes in single quotes".into(),
        1 => format!("there is only {}", names[0]),
        2..=40 => format!("there are {}", names.join(", ")),
        _ => "DESCRIBE lists a table's columns".into(),
    };
    let guess = nearest(&field.name, &names, |name| name.trim_matches('"'))
        .map(|name| format!("; did you mean {name}?"));
    let detail =
        format!("column {} does not exist; {known}{}", field.quoted_flat_name(), guess.unwrap_or_default());
    let table = field.relation.as_ref().map(|table| table.table().to_owned());
    Mistake::about(Fault::Column, table.into_iter().chain([field.name.clone()]), detail)
}
