//! Whether a table's files can be read exactly, and how.

use serde::{Deserialize, Serialize};

use crate::metastore::{Descriptor, Table};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Layout {
    /// With whether its columns go by their positions.
    Parquet(bool),
    Orc,
    Avro,
    Delimited(Delimiters),
}

/// The settings of Hive's `LazySimpleSerDe`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Delimiters {
    /// That of fields, and then one for each level within them.
    pub separators: Vec<u8>,
    pub escape: Option<u8>,
    pub null: String,
    pub header_lines: usize,
}

/// Why no file of it may be read, whatever its format. The reason follows "it".
pub fn refusal(table: &Table) -> Option<String> {
    let property = |key: &str| {
        let found = table.properties.iter().find(|(own, _)| own.eq_ignore_ascii_case(key));
        found.map(|(_, value)| value.to_ascii_lowercase()).unwrap_or_default()
    };
    let (handler, provider) = (property("storage_handler"), property("spark.sql.sources.provider"));
    let marks =
        [&handler, &provider, &property("table_type"), &table.stored.input_format.to_ascii_lowercase()];
    let known = ["Kudu", "Iceberg", "Delta", "Hudi", "HBase"].into_iter();
    Some(match known.into_iter().find(|name| marks.iter().any(|own| own.contains(&name.to_lowercase()))) {
        _ if table.kind == "VIRTUAL_VIEW" => {
            "is a Hive view, whose HiveQL is not run; write it as a vlake view".into()
        }
        _ if property("transactional") == "true" => {
            "is a transactional table, whose files alone would give rows that were deleted or never committed"
                .into()
        }
        Some(name) => format!("is a {name} table, whose rows are not simply those of its files"),
        None if !handler.is_empty() => "is kept by a storage handler, and not in files".into(),
        // Spark then keeps its columns and its place where only Spark looks.
        None if !provider.is_empty() && table.stored.input_format.contains("SequenceFile") => {
            format!("is Spark's own kind of table, in {provider}")
        }
        None => return None,
    })
}

/// For the table itself, or for one of its partitions.
pub fn layout(table: &Table, stored: &Descriptor) -> Result<Layout, String> {
    let property =
        |key: &str| table.properties.get(key).or(stored.serde_properties.get(key)).map(String::as_str);
    let class = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
    match (class(&stored.input_format).as_str(), class(&stored.serde).as_str()) {
        ("MapredParquetInputFormat", "ParquetHiveSerDe") => {
            Ok(Layout::Parquet(property("parquet.column.index.access").is_some_and(is_true)))
        }
        ("OrcInputFormat", "OrcSerde") => Ok(Layout::Orc),
        ("AvroContainerInputFormat", "AvroSerDe") => Ok(Layout::Avro),
        ("TextInputFormat", "LazySimpleSerDe") => delimiters(&property).map(Layout::Delimited),
        (format, serde) => Err(format!("is stored by {format} and {serde}, which are not read")),
    }
}

fn is_true(text: &str) -> bool {
    text.eq_ignore_ascii_case("true")
}

fn delimiters<'p>(property: &dyn Fn(&str) -> Option<&'p str>) -> Result<Delimiters, String> {
    let usual = [
        ("serialization.last.column.takes.rest", "false"),
        ("serialization.encoding", "utf-8"),
        ("serialization.escape.crlf", "false"),
        ("skip.footer.line.count", "0"),
        ("timestamp.formats", ""),
        ("textinputformat.record.delimiter", "\n"),
    ];
    let differs =
        |(key, value): &(&str, &str)| property(key).is_some_and(|own| !own.eq_ignore_ascii_case(value));
    if let Some((key, _)) = usual.into_iter().find(differs) {
        return Err(format!("sets {key}, which is not followed"));
    }
    // Hive takes a number for the code of a byte, and otherwise the first character.
    let byte = |keys: &[&str]| {
        let text = keys.iter().find_map(|key| property(key))?;
        text.parse::<i8>().map(i8::cast_unsigned).ok().or(text.chars().next().map(|own| own as u8))
    };
    // Before Hive 3, the second was misspelled.
    let keys: [&[&str]; 3] = [
        &["field.delim", "serialization.format"],
        &["collection.delim", "colelction.delim"],
        &["mapkey.delim"],
    ];
    let header_lines = property("skip.header.line.count").map_or(Ok(0), |own| own.trim().parse());
    Ok(Delimiters {
        separators: keys
            .into_iter()
            .zip(1..)
            .map(|(keys, usual)| byte(keys).unwrap_or(usual))
            .chain(4..=8)
            .collect(),
        escape: property("escape.delim").map(|_| byte(&["escape.delim"]).unwrap_or(b'\\')),
        null: property("serialization.null.format").unwrap_or("\\N").into(),
        header_lines: header_lines.map_err(|_| "has a skip.header.line.count that is no number")?,
    })
}
