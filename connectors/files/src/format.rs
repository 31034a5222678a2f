//! A file's format and compression, by its name.

use crate::layout;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    /// Objects, one on each line or all in an array.
    Json,
    Parquet,
    Avro,
    Orc,
    Arrow,
}

/// A file that may hold several tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Book {
    Workbook,
    Page,
    Document,
}

/// A kind of table in which a log says which files count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Log {
    Delta,
    Iceberg,
    Hudi,
    Streaming,
    Transactional,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

/// What the name of a file with rows says.
#[derive(Clone, Copy, Debug)]
pub struct Kind<'a> {
    pub stem: &'a str,
    pub format: Format,
    pub compression: Option<Compression>,
    /// A `.json` file, which is more often one document than lines.
    pub doubtful: bool,
}

fn split(name: &str) -> Option<(&str, String)> {
    name.rsplit_once('.').map(|(stem, extension)| (stem, extension.to_ascii_lowercase()))
}

/// A file's stem, its extension in lower case, and what a further extension says.
pub fn parts_of(path: &str) -> Option<(&str, String, Option<Compression>)> {
    let (stem, extension) = split(layout::file_name(path))?;
    let compression = compression_of(path);
    let (stem, extension) = if compression.is_some() { split(stem)? } else { (stem, extension) };
    Some((stem, extension, compression))
}

pub fn compression_of(path: &str) -> Option<Compression> {
    match split(layout::file_name(path))?.1.as_str() {
        "gz" | "gzip" => Some(Compression::Gzip),
        "zst" | "zstd" => Some(Compression::Zstd),
        "bz2" => Some(Compression::Bzip2),
        "xz" => Some(Compression::Xz),
        _ => None,
    }
}

impl<'a> Kind<'a> {
    pub fn of(path: &'a str) -> Option<Self> {
        let (stem, extension, compression) = parts_of(path)?;
        let (stem, format) = match extension.as_str() {
            "csv" | "tsv" | "psv" => (stem, Format::Csv),
            "jsonl" | "ndjson" | "json" => (stem, Format::Json),
            "avro" if compression.is_none() => (stem, Format::Avro),
            "arrow" | "arrows" | "feather" | "ipc" if compression.is_none() => (stem, Format::Arrow),
            "parquet" | "pq" | "orc" if compression.is_none() => {
                let inner = split(stem)
                    .filter(|(_, codec)| matches!(codec.as_str(), "snappy" | "zstd" | "gz" | "lz4" | "zlib"));
                (
                    inner.map_or(stem, |(stem, _)| stem),
                    if extension == "orc" { Format::Orc } else { Format::Parquet },
                )
            }
            _ => return None,
        };
        Some(Self { stem, format, compression, doubtful: extension == "json" })
    }
}

impl Format {
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv",
            Self::Json => "application/x-ndjson",
            Self::Parquet => "application/vnd.apache.parquet",
            Self::Avro => "application/avro",
            Self::Orc => "application/x-orc",
            Self::Arrow => "application/vnd.apache.arrow.file",
        }
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Csv | Self::Json)
    }
}

impl Book {
    /// With its stem.
    pub fn of(path: &str) -> Option<(Self, &str)> {
        if let Some(kind) = Kind::of(path) {
            return kind.doubtful.then_some((Self::Document, kind.stem));
        }
        let (stem, extension) = layout::file_name(path).rsplit_once('.')?;
        match extension.to_ascii_lowercase().as_str() {
            "xlsx" | "xlsm" | "xls" => Some((Self::Workbook, stem)),
            "html" | "htm" => Some((Self::Page, stem)),
            _ => None,
        }
    }
}

impl Log {
    /// For a path in such a log, the table's folder.
    pub fn of(path: &str) -> Option<(&str, Self)> {
        let mut start = 0;
        for name in path.split('/') {
            let log = match name {
                "_delta_log" => Some(Self::Delta),
                "metadata" if path.ends_with(".metadata.json") => Some(Self::Iceberg),
                ".hoodie" => Some(Self::Hudi),
                "_spark_metadata" => Some(Self::Streaming),
                "_orc_acid_version" => Some(Self::Transactional),
                _ => None,
            };
            if let Some(log) = log {
                return Some((&path[..start], log)).filter(|(folder, _)| !layout::is_hidden(folder));
            }
            start += name.len() + 1;
        }
        None
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Delta => "application/x-delta-lake",
            Self::Iceberg => "application/x-iceberg",
            Self::Hudi => "application/x-hudi",
            Self::Streaming | Self::Transactional => "application/octet-stream",
        }
    }

    pub fn refusal(self) -> String {
        let name = match self {
            Self::Delta => "a Delta Lake",
            Self::Iceberg => "an Iceberg",
            Self::Hudi => "a Hudi",
            Self::Streaming => "a Spark streaming",
            Self::Transactional => "a part of a transactional Hive",
        };
        format!("it is {name} table, whose log is not read; its files alone would give stale rows")
    }
}

pub fn raw_media_type(path: &str) -> &'static str {
    match path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase().as_str() {
        "txt" | "log" => "text/plain",
        "md" => "text/markdown",
        "json" => "application/json",
        "html" | "htm" => "text/html",
        "xlsx" => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        "xlsm" => "application/vnd.ms-excel.sheet.macroenabled.12",
        "xls" => "application/vnd.ms-excel",
        "xml" => "application/xml",
        "pdf" => "application/pdf",
        "zip" => "application/zip",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "mp4" => "video/mp4",
        _ => "application/octet-stream",
    }
}
