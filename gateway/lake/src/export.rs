//! The catalog as RDF, as far as the caller may see it.

use std::io::Write;
use std::ops::ControlFlow;

use vlake_graph::{Export, ExportFormat, QueryActivity};

use crate::{Code, DatasetFilter, Error, Result, Session};

fn unwritten(cause: std::io::Error) -> Error {
    Error::new(Code::Internal, format!("the export failed: {cause}"))
}

impl Session {
    /// `base` is the gateway's URL. `with_queries` adds the receipts, in PROV-O.
    pub fn export(
        &self,
        format: ExportFormat,
        base: &str,
        with_queries: bool,
        writer: impl Write,
    ) -> Result<()> {
        let mut export = Export::new(format, base, writer).map_err(unwritten)?;
        export.preamble().map_err(unwritten)?;
        if self.is_admin() {
            export.everything(&self.lake.catalog).map_err(unwritten)?;
        } else {
            self.stores()?.iter().try_for_each(|store| export.store(store)).map_err(unwritten)?;
            self.sources()?.iter().try_for_each(|source| export.source_outline(source)).map_err(unwritten)?;
            for (source, head) in self.datasets(&DatasetFilter::default(), None, usize::MAX)? {
                export.dataset(&self.dataset(&head.id.to_string())?.dataset, &source).map_err(unwritten)?;
            }
        }
        if with_queries {
            let mut written = Ok(());
            self.receipts(|receipt| {
                let datasets: Vec<_> = receipt.datasets.iter().map(|dataset| dataset.id).collect();
                let (id, started_at, ended_at) = (receipt.id, receipt.started_at, receipt.ended_at);
                written = export.query(&QueryActivity {
                    id,
                    user: &receipt.user,
                    sql: &receipt.sql,
                    started_at,
                    ended_at,
                    datasets: &datasets,
                });
                if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            written.map_err(unwritten)?;
        }
        export.finish().and_then(|mut writer| writer.flush()).map_err(unwritten)
    }
}
