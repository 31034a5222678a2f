//! Sampling one file, whatever its format.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use vlake_connector::{Error, Result, SourceConfig, blocking};

use crate::binary::Binary;
use crate::csv::Csv;
use crate::format::{Format, Kind};
use crate::options::TextOptions;
use crate::parquet::Parquet;
use crate::sample::Sample;
use crate::store::{File, Store};
use crate::text::Text;
use crate::{declared, json};

pub fn sample_text(format: Format, text: Text, options: TextOptions, most_bytes: u64) -> Result<Sample> {
    if format == Format::Csv {
        Csv::open(text, options)?.sample(most_bytes)
    } else {
        json::sample(text, most_bytes)
    }
}

pub async fn sample(store: &Store, config: &SourceConfig, file: &File, most_bytes: u64) -> Result<Sample> {
    let read = async {
        let Some(Kind { format, compression, doubtful, .. }) = Kind::of(&file.path) else {
            return Ok(Sample::default());
        };
        if format == Format::Parquet {
            return Parquet::open(store, file).await?.sample();
        }
        if !format.is_text() {
            let binary = Binary { store: store.clone(), file: file.clone() };
            return blocking::run(move || {
                binary.open(format, None).and_then(|own| declared::sample(&own.schema, own.rows))
            })
            .await;
        }
        let (bytes, options) = (store.bytes(&file.path).await?, TextOptions::of(config, &file.path, None)?);
        blocking::run(move || {
            let text = Text::open(bytes, compression, &options)?;
            if doubtful && !json::begins_with_rows(&text.head) {
                return Err(Error::failed(json::NO_ROWS));
            }
            sample_text(format, text, options, most_bytes)
        })
        .await
    };
    let sample = AssertUnwindSafe(read)
        .catch_unwind()
        .await
        .unwrap_or_else(|_| Err(Error::failed("the file is damaged")));
    sample.map_err(|fault| fault.quoting(&file.path))
}
