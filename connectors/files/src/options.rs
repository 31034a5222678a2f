//! What a source says of how its text is written. Each option can be given for some tables alone.

use encoding_rs::Encoding;
use vlake_connector::OptionKind::{Choice, Count, Flag, List, Text};
use vlake_connector::{Error, OptionSpec, Result, SourceConfig};

use crate::names::names_of;
use crate::spelling::DateOrder;

pub const TEXT: &[OptionSpec] = &[
    OptionSpec::new("delimiter", Text, "The CSV separator: one character, or `tab` (detected)").by_table(),
    OptionSpec::new("quote", Choice(&["double", "single", "none"]), "The quote around CSV values (detected)")
        .by_table(),
    OptionSpec::new(
        "escape",
        Choice(&["double", "backslash"]),
        "How a quote is written within quotes (detected)",
    )
    .by_table(),
    OptionSpec::new("encoding", Text, "The encoding of text files that have no byte order mark (detected)")
        .by_table(),
    OptionSpec::new("header", Flag, "Whether the first row names the columns (detected)").by_table(),
    OptionSpec::new("header_rows", Count(0, 20), "How many rows name the columns (detected)").by_table(),
    OptionSpec::new("skip_rows", Count(0, 10_000), "How many rows are above the header (detected)")
        .by_table(),
    OptionSpec::new(
        "footer_rows",
        Count(0, 100),
        "How many rows that are not blank are below the data (detected)",
    )
    .by_table(),
    OptionSpec::new(
        "decimal",
        Choice(&["point", "comma"]),
        "The decimal mark, where numbers such as 1.234 leave it open",
    )
    .by_table(),
    OptionSpec::new(
        "date_order",
        Choice(&["dmy", "mdy", "ymd"]),
        "The order of day, month and year (detected where it is sure)",
    )
    .by_table(),
    OptionSpec::new("null_values", List, "Values that mean NULL in any column, beside the empty one")
        .by_table(),
];

/// What is `None` is detected.
#[derive(Clone, Default)]
pub struct TextOptions {
    pub delimiter: Option<u8>,
    pub quote: Option<Option<u8>>,
    pub has_backslash: Option<bool>,
    pub encoding: Option<&'static Encoding>,
    pub header_rows: Option<usize>,
    pub skip_rows: Option<usize>,
    pub footer_rows: Option<usize>,
    pub has_decimal_comma: Option<bool>,
    pub date_order: Option<DateOrder>,
    null_values: Vec<String>,
    is_output: bool,
    /// Each line is a row, and quotes tell empty text from NULL.
    pub is_as_written: bool,
}

impl TextOptions {
    /// Those of a file, or of one of its tables.
    pub fn of(config: &SourceConfig, path: &str, sheet: Option<&str>) -> Result<Self> {
        Self::new(&config.for_table(&names_of(path, sheet)))
    }

    pub fn check(config: &SourceConfig) -> Result<()> {
        for (_, key, value) in config.table_options() {
            Self::new(&SourceConfig { options: [(key.into(), value.clone())].into(), ..config.clone() })?;
        }
        Self::new(config).map(drop)
    }

    fn new(config: &SourceConfig) -> Result<Self> {
        let delimiter = config.text("delimiter").map(|text| match text.as_bytes() {
            b"tab" | b"\\t" => Ok(b'\t'),
            [one] if !b"\"'\\\r\n".contains(one) => Ok(*one),
            _ => Err(Error::config(format!(
                "option delimiter must be one ASCII character or tab, not \"{text}\""
            ))),
        });
        let encoding = config.text("encoding").map(|label| {
            let unknown = || {
                Error::config(format!(
                    "option encoding must be one like utf-8 or windows-1250, not \"{label}\""
                ))
            };
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown)
        });
        Ok(Self {
            delimiter: delimiter.transpose()?,
            quote: config
                .text("quote")
                .map(|own| (own != "none").then_some(if own == "single" { b'\'' } else { b'"' })),
            has_backslash: config.text("escape").map(|own| own == "backslash"),
            encoding: encoding.transpose()?,
            header_rows: config.count("header_rows").or(config.flag("header").map(usize::from)),
            skip_rows: config.count("skip_rows"),
            footer_rows: config.count("footer_rows"),
            has_decimal_comma: config.text("decimal").map(|own| own == "comma"),
            date_order: config.text("date_order").and_then(|own| serde_json::from_value(own.into()).ok()),
            null_values: config.list("null_values").map(Into::into).collect(),
            is_output: config.is_output,
            is_as_written: false,
        })
    }

    /// In an output source, nothing is guessed of a CSV file that begins as the gateway writes one.
    pub fn for_csv(mut self, start: &[u8]) -> Self {
        let header = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
        let is_quoted = header.starts_with(b"\"") && header.ends_with(b"\"");
        let has_other_mark =
            [b"\";\"", b"\"\t\"", b"\"|\""].iter().any(|own| memchr::memmem::find(header, *own).is_some());
        if self.is_output && is_quoted && !has_other_mark {
            self.delimiter.get_or_insert(b',');
            self.quote.get_or_insert(Some(b'"'));
            self.has_backslash.get_or_insert(false);
            self.header_rows.get_or_insert(1);
            self.is_as_written = *self.footer_rows.get_or_insert(0) == 0;
        }
        self
    }

    #[inline]
    pub fn is_null(&self, field: &[u8]) -> bool {
        field.is_empty() || self.null_values.iter().any(|marker| marker.as_bytes() == field)
    }
}
