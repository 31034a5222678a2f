//! A file's format and compression, by its name.

use crate::layout;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    JsonLines,
    Parquet,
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

impl<'a> Kind<'a> {
    pub fn of(path: &'a str) -> Option<Self> {
        let split = |name: &'a str| {
            name.rsplit_once('.').map(|(stem, extension)| (stem, extension.to_ascii_lowercase()))
        };
        let (stem, extension) = split(layout::file_name(path))?;
        let compression = match extension.as_str() {
            "gz" | "gzip" => Some(Compression::Gzip),
            "zst" | "zstd" => Some(Compression::Zstd),
            "bz2" => Some(Compression::Bzip2),
            "xz" => Some(Compression::Xz),
            _ => None,
        };
        let (stem, extension) = if compression.is_some() { split(stem)? } else { (stem, extension) };
        let (stem, format) = match extension.as_str() {
            "csv" | "tsv" => (stem, Format::Csv),
            "jsonl" | "ndjson" | "json" => (stem, Format::JsonLines),
            "parquet" | "pq" if compression.is_none() => {
                let inner = split(stem)
                    .filter(|(_, codec)| matches!(codec.as_str(), "snappy" | "zstd" | "gz" | "lz4"));
                (inner.map_or(stem, |(stem, _)| stem), Format::Parquet)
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
            Self::JsonLines => "application/x-ndjson",
            Self::Parquet => "application/vnd.apache.parquet",
        }
    }
}

pub fn raw_media_type(path: &str) -> &'static str {
    match path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase().as_str() {
        "txt" | "log" => "text/plain",
        "md" => "text/markdown",
        "json" => "application/json",
        "xml" => "application/xml",
        "pdf" => "application/pdf",
        "zip" => "application/zip",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "mp4" => "video/mp4",
        _ => "application/octet-stream",
    }
}
