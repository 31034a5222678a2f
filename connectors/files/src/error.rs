//! An object store's errors, as a connector's.

use vlake_connector::{Error, ErrorKind};

/// A path may hold a partition's value, so the store's own words go in the quote.
pub fn failure(error: object_store::Error) -> Error {
    use object_store::Error as E;
    if let E::Generic { source, .. } = &error
        && let Some(own) = source.downcast_ref::<Error>()
    {
        return own.clone();
    }
    let mut words = error.to_string();
    if let Some(root) =
        std::iter::successors(std::error::Error::source(&error), |cause| cause.source()).last()
        && !words.contains(&root.to_string())
    {
        words = format!("{words}: {root}");
    }
    let has = |marks: &[&str]| marks.iter().any(|mark| words.contains(mark));
    let (kind, message) = match error {
        _ if has(&["NoSuchBucket", "ContainerNotFound"]) => {
            (ErrorKind::Config, "the bucket or container does not exist")
        }
        E::NotFound { .. } => (ErrorKind::SchemaChanged, "a file has gone; harvest the source again"),
        E::Precondition { .. } => {
            (ErrorKind::Unreachable, "a file was replaced while it was read; run the query again")
        }
        _ if matches!(error, E::PermissionDenied { .. } | E::Unauthenticated { .. })
            || has(&["403 Forbidden", "401 Unauthorized"]) =>
        {
            (ErrorKind::Refused, "the store refused the request; check the keys and what they may read")
        }
        _ => (
            ErrorKind::Unreachable,
            "the store could not be read; check that it is up, and the endpoint and region",
        ),
    };
    Error::new(kind, message).quoting(summary(&words))
}

/// Without the queries of URLs and the bodies of answers, where signatures and tokens may stand.
fn summary(words: &str) -> String {
    let (words, body) = words.split_once('<').unwrap_or((words, ""));
    let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map(|(code, _)| code);
    words
        .split_whitespace()
        .filter_map(|word| word.split('?').next())
        .chain(code)
        .collect::<Vec<_>>()
        .join(" ")
}
