//! The catalog, the policies and the records as RDF, as far as the caller may see them; and policies from ODRL.

use std::collections::BTreeSet;
use std::io::Write;
use std::ops::ControlFlow;

use vlake_graph::{ChangeActivity, Export, ExportFormat, Imported, Mapping, QueryActivity};
use vlake_receipts::Receipt;

use crate::{ChangeRecord, Code, Error, PolicyRequest, ReceiptFilter, Result, SavedPolicy, Session};

/// What to write.
pub enum Part {
    /// With the receipts too, or without.
    Catalog {
        with_queries: bool,
    },
    Policies,
    Receipts(Vec<Receipt>),
    Changes(Vec<ChangeRecord>),
}

fn unwritten(cause: std::io::Error) -> Error {
    Error::new(Code::Internal, format!("the export failed: {cause}"))
}

fn query(export: &mut Export<impl Write>, receipt: &Receipt) -> std::io::Result<()> {
    let none = BTreeSet::new();
    export.query(&QueryActivity {
        id: receipt.id,
        user: &receipt.user,
        as_user: receipt.as_user.as_deref(),
        sql: &receipt.sql,
        state: &format!("{:?}", receipt.state).to_lowercase(),
        started_at: receipt.started_at,
        ended_at: receipt.ended_at,
        rows: receipt.rows,
        bytes: receipt.bytes,
        datasets: receipt
            .datasets
            .iter()
            .map(|used| (used.id, used.columns.as_ref().unwrap_or(&none)))
            .collect(),
        policies: receipt
            .policies
            .iter()
            .map(|policy| (policy.name.as_str(), policy.version.as_str()))
            .collect(),
        statements: receipt.scans.iter().map(|scan| &scan.statement).collect(),
    })
}

fn change(export: &mut Export<impl Write>, record: &ChangeRecord) -> std::io::Result<()> {
    let [before, after] =
        [&record.before, &record.after].map(|state| serde_json::to_string(state.as_ref()?).ok());
    let ChangeRecord { id, user, at, kind, name, .. } = record;
    export.change(&ChangeActivity { id: *id, user, at: *at, kind, name, before, after })
}

impl Session {
    /// `base` is the gateway's URL.
    pub fn export(&self, part: Part, format: ExportFormat, base: &str, writer: impl Write) -> Result<()> {
        let mut export = Export::new(format, writer).map_err(unwritten)?;
        match part {
            Part::Catalog { with_queries } => self.export_catalog(&mut export, base, with_queries)?,
            Part::Policies => {
                for SavedPolicy { policy, on, .. } in self.policies(None, usize::MAX)? {
                    export
                        .policy(&policy, [&on.store, &on.source, &on.dataset].map(Option::as_deref))
                        .map_err(unwritten)?;
                }
            }
            Part::Receipts(all) => {
                all.iter().try_for_each(|receipt| query(&mut export, receipt)).map_err(unwritten)?
            }
            Part::Changes(all) => {
                all.iter().try_for_each(|record| change(&mut export, record)).map_err(unwritten)?
            }
        }
        export.finish().and_then(|mut writer| writer.flush()).map_err(unwritten)
    }

    fn export_catalog(&self, export: &mut Export<impl Write>, base: &str, with_queries: bool) -> Result<()> {
        export.catalog(&self.window(base)?, self.lake.settings.publisher.as_ref()).map_err(unwritten)?;
        let mut written = Ok(());
        if with_queries {
            self.receipts(&ReceiptFilter::default(), |receipt| {
                written = query(export, &receipt);
                if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
        }
        written.map_err(unwritten)
    }

    /// All of a document's rules or none. They replace those that an earlier import of the same policy gave.
    pub fn import_odrl(
        &self,
        text: &[u8],
        format: ExportFormat,
        mapping: &Mapping,
        dry_run: bool,
    ) -> Result<Vec<SavedPolicy>> {
        self.require_steward("import policies")?;
        let imported = vlake_graph::import_odrl(text, format, mapping)?;
        let names: BTreeSet<_> = imported.iter().map(|each| each.policy.name.clone()).collect();
        let make = |session: &Self, change: &mut vlake_graph::Change<'_>| {
            let stems: BTreeSet<_> =
                names.iter().filter_map(|name| vlake_graph::imported_stem(name)).collect();
            let is_outdated = |name: &&String| {
                !names.contains(*name)
                    && vlake_graph::imported_stem(name).is_some_and(|stem| stems.contains(stem))
            };
            session
                .snapshot
                .policies
                .keys()
                .filter(is_outdated)
                .try_for_each(|name| session.drop_policy(change, name))?;
            let save = |Imported { policy, on }| {
                session.named(&session.save_policy(change, PolicyRequest { policy, on })?)
            };
            imported.into_iter().map(save).collect()
        };
        self.commit_unless(dry_run, make)
    }
}
