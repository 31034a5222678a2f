//! What a path says: which table a file belongs to, and its partition values.

use percent_encoding::percent_decode_str;

use crate::format::Kind;

/// The note of a variable whose values are in the names of folders.
pub const PARTITION: &str = "partition";

pub fn is_folder(path: &str) -> bool {
    path.is_empty() || path.ends_with('/')
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// Dot files, the marks and scratch folders of jobs, Hadoop's unfinished copies, and office programs' lock files.
pub fn is_hidden(path: &str) -> bool {
    path.split('/').any(|name| {
        name.starts_with('.')
            || name.starts_with("~$")
            || name.ends_with("$folder$")
            || name.ends_with("._COPYING_")
            || (name.starts_with('_') && !name.contains('='))
    })
}

/// Whether Hadoop or Hive has named a file as a part of a table, as in `part-00002` and `000000_0`.
pub fn is_part(path: &str) -> bool {
    let is_hives = |(task, rest): (&str, &str)| {
        task.len() == 6
            && task.bytes().all(|byte| byte.is_ascii_digit())
            && rest.starts_with(|c: char| c.is_ascii_digit())
    };
    let name = file_name(path);
    name.starts_with("part-") || name.split_once('_').is_some_and(is_hives)
}

/// The folder whose table the file would be part of. It ends before the first `key=value` folder, or before a
/// numbered one like `2024/01`. A file at the top stands alone, unless a job has named it as a part.
pub fn table_folder(path: &str) -> Option<&str> {
    let Some((folders, _)) = path.rsplit_once('/') else { return path.starts_with("part-").then_some("") };
    let numbered = |name: &str| name.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    let named = folders
        .split('/')
        .enumerate()
        .take_while(|(depth, name)| !name.contains('=') && (*depth == 0 || !numbered(name)));
    Some(&path[..named.map(|(_, name)| name.len() + 1).sum()])
}

/// Each `key=value` folder on the way to a file. Hive writes NULL as a special name.
pub fn partitions(path: &str) -> impl Iterator<Item = (String, Option<String>)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    parent(path).split('/').filter_map(|folder| folder.split_once('=')).map(move |(key, value)| {
        (
            decode(key),
            Some(decode(value)).filter(|value| !matches!(value.as_str(), "" | "__HIVE_DEFAULT_PARTITION__")),
        )
    })
}

/// Whether files are named as one series, like `sales-2024.csv` and `sales-2025.csv`.
pub fn same_series(a: &str, b: &str) -> bool {
    let words = |path| {
        let stem = Kind::of(path).map_or(path, |kind| kind.stem);
        stem.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default()
    };
    words(a) == words(b) || [a, b].iter().all(|path| partitions(path).next().is_some())
}
