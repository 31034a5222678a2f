//! `vlake inspect`: how a local file or folder would be read, with no gateway.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use futures::TryStreamExt;
use vlake_connector::{LocalFiles, Registry, Request, Source};
use vlake_files::FilesConnector;
use vlake_metamodel::{Entity, type_name};

use crate::output::{self, plain, say};

#[derive(clap::Args)]
pub struct Inspect {
    /// A file or a folder on this machine
    path: PathBuf,
    /// An option of a source of files, such as delimiter=tab; repeat it for several
    #[arg(long = "option", short, value_name = "KEY=VALUE")]
    options: Vec<String>,
    /// How many rows of each table to show
    #[arg(long, default_value_t = 10)]
    rows: usize,
}

impl Inspect {
    pub async fn run(self) -> Result<()> {
        let path =
            self.path.canonicalize().with_context(|| format!("cannot read {}", self.path.display()))?;
        let url = url::Url::from_file_path(&path).map_err(|()| anyhow!("{} has no URL", path.display()))?;
        let registry = Registry::default().with(FilesConnector(LocalFiles::new(&[path], &[])?));
        let options = crate::commands::pairs("option", &self.options)?
            .into_iter()
            .map(|(key, value)| (key, Some(plain(&value))));
        let source = registry.open(&registry.configure(
            None,
            Some(&url.as_str().replace('@', "%40")),
            None,
            None,
            options,
        )?)?;
        let found = source.to_metadata(source.extract_schema().await?)?;
        found.warnings.iter().for_each(|warning| {
            output::mention(format!("warning: {}", output::harmless(&warning.to_string())))
        });
        let tables = Vec::from_iter(found.entities.into_iter().filter(|entity| entity.kind.has_rows()));
        if tables.is_empty() {
            bail!(
                "{} has no table that can be read; a file's extension must say what its format is",
                self.path.display()
            );
        }
        for (at, table) in tables.into_iter().enumerate() {
            say(format!("{}{:19} {}", if at > 0 { "\n" } else { "" }, "table:", table.name))?;
            let dialect =
                serde_json::to_value(table.place.as_ref().and_then(|place| place.dialect.as_ref()))?;
            dialect
                .as_object()
                .into_iter()
                .flatten()
                .try_for_each(|(key, value)| say(format!("{:19} {value}", format!("{key}:"))))?;
            let headings = Vec::from_iter(table.variables.iter().map(|own| {
                (format!("{}\n{}", own.name, type_name(&own.data_type)), own.data_type.is_numeric())
            }));
            let rows = first_rows(&*source, table, self.rows).await?;
            say("")?;
            output::table(
                &Vec::from_iter(headings.iter().map(|(text, is_number)| (text.as_str(), *is_number))),
                rows,
            )?;
        }
        Ok(())
    }
}

async fn first_rows(source: &dyn Source, table: Entity, most: usize) -> Result<Vec<Vec<String>>> {
    let (request, mut rows, format) =
        (Request::Table(Arc::new(table)), Vec::new(), FormatOptions::new().with_null("NULL"));
    for split in source.splits(&request, 1).await? {
        let mut batches = source.read(&request, split);
        while rows.len() < most
            && let Some(batch) = batches.try_next().await?
        {
            let columns = batch
                .columns()
                .iter()
                .map(|own| ArrayFormatter::try_new(own, &format))
                .collect::<Result<Vec<_>, _>>()?;
            let more = (0..batch.num_rows()).take(most - rows.len());
            rows.extend(more.map(|row| columns.iter().map(|own| own.value(row).to_string()).collect()));
        }
    }
    Ok(rows)
}
