//! Files that another connector's catalog describes, and that need no extension.

use std::collections::HashMap;
use std::io::Read;
use std::ops::Range;

use arrow::datatypes::SchemaRef;
use vlake_connector::{BatchStream, Error, LocalFiles, Result, Select, SourceConfig, blocking};

use crate::binary::Binary;
pub use crate::format::Format;
use crate::parquet::Parquet;
pub use crate::scan::byte_ranges;
pub use crate::store::File;
use crate::store::{Descent, Store};
pub use crate::text::{ROW_BYTES, row_too_long, unreadable};
use crate::{declared, format, text};

/// The files below one URL.
#[derive(Clone)]
pub struct Storage(Store);

/// A file that declares its columns.
pub struct Columns {
    pub schema: SchemaRef,
    /// What its writer says of it. For Parquet that includes `created_by`, and `int96` if it has such timestamps.
    pub notes: HashMap<String, String>,
    reader: Reader,
}

enum Reader {
    Parquet(Box<Parquet>),
    Other(Box<Binary>, Format),
}

impl Storage {
    pub async fn open(config: &SourceConfig, files: &LocalFiles) -> Result<Self> {
        Store::open(config, None, files).await.map(Self)
    }

    pub async fn probe(&self) -> Result<()> {
        self.0.probe().await
    }

    /// Those that are not hidden or empty, at any depth. A folder that is not there has none.
    pub async fn files(&self, folder: &str) -> Result<Vec<File>> {
        let mut listing = match self.0.list(folder, &|_| Descent::Whole).await {
            Err(fault) if self.0.is_absent(folder, &fault) => return Ok(Vec::new()),
            other => other?,
        };
        if let Some(log) = listing.logged.values().next() {
            return Err(Error::failed(log.refusal()));
        }
        listing.files.retain(|file| file.size > 0);
        listing.faults.pop().map_or(Ok(listing.files), |(path, fault)| Err(fault.quoting(path)))
    }

    pub async fn columns(&self, file: &File, format: Format) -> Result<Columns> {
        if format == Format::Parquet {
            let parquet = Parquet::open(&self.0, file).await?;
            let (schema, notes) = (parquet.schema().clone().into(), parquet.notes());
            return Ok(Columns { schema, notes, reader: Reader::Parquet(parquet.into()) });
        }
        let binary = Binary { store: self.0.clone(), file: file.clone() };
        let reader = Reader::Other(binary.clone().into(), format);
        let schema = blocking::run(move || Ok(binary.open(format, None)?.schema)).await?;
        Ok(Columns { notes: schema.metadata().clone(), schema, reader })
    }

    /// Its bytes, decompressed as its extension says. Call the outcome off the async threads, since it blocks.
    pub async fn plain(&self, file: &File) -> Result<impl FnOnce() -> Result<Box<dyn Read>> + Send + use<>> {
        let (bytes, compression) = (self.0.bytes(&file.path).await?, format::compression_of(&file.path));
        Ok(move || text::decompressed(bytes, compression))
    }
}

impl Columns {
    /// The columns of `schema` by their names, in its types. The select's conditions may skip rows that fail them.
    pub fn read(
        self,
        select: &Select<'_>,
        schema: SchemaRef,
        bytes: &Range<u64>,
    ) -> Result<BatchStream<'static>> {
        match self.reader {
            Reader::Parquet(parquet) => parquet.read(select, schema, bytes),
            Reader::Other(binary, format) => Ok(blocking::stream(move |outlet| {
                let mut batches = binary.open(format, Some(&schema))?.batches;
                batches.try_for_each(|batch| outlet.send(declared::conform(&batch?, &schema)?))
            })),
        }
    }
}
