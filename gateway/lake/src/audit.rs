//! Reading receipts. Their SQL may hold values, so only their own user and administrators may.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::ControlFlow;

use chrono::{DateTime, Utc};
use uuid::Uuid;
use vlake_graph::Dataset;
use vlake_receipts::{DatasetUse, Receipt, State};

use crate::policies::spelled;
use crate::{Code, Error, Result, Session};

#[derive(Clone, Default)]
pub struct ReceiptFilter {
    pub user: Option<String>,
    pub state: Option<State>,
    /// The last of the page before. It passes whatever its state has become, so that the next page can begin.
    pub cursor: Option<Uuid>,
    pub dataset: Option<String>,
    /// Of the dataset.
    pub column: Option<String>,
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
}

pub struct Reader {
    pub user: String,
    pub queries: u64,
    /// Those in which they read it with no mask.
    pub unmasked: u64,
    pub first_read_at: DateTime<Utc>,
    pub last_read_at: DateTime<Utc>,
    /// The datasets that they read it by: its own, or views that show it.
    pub through: BTreeSet<String>,
}

/// Each dataset that shows some data, with its columns that do. `None` is any of them, and its rows too.
struct Showing(HashMap<Uuid, Option<BTreeSet<String>>>);

impl Showing {
    /// `None` if the use read none of the data, and otherwise whether it read any with no mask.
    fn read_by(&self, used: &DatasetUse) -> Option<bool> {
        let (Some(wanted), Some(read)) = (self.0.get(&used.id)?, &used.columns) else {
            let is_all_masked =
                used.columns.as_ref().is_some_and(|read| !read.is_empty() && *read == used.masked);
            return Some(!is_all_masked);
        };
        let both = wanted & read;
        (!both.is_empty()).then(|| !both.is_subset(&used.masked))
    }
}

impl Session {
    /// Visits the receipts that the caller may see, newest first: their own, or all for an administrator.
    pub fn receipts(
        &self,
        filter: &ReceiptFilter,
        mut visit: impl FnMut(Receipt) -> ControlFlow<()>,
    ) -> Result<()> {
        let showing = match (&filter.dataset, &filter.column) {
            (Some(key), _) => Some(self.showing(key, filter.column.as_deref())?),
            (None, Some(_)) => return Err(Error::invalid("column needs a dataset")),
            (None, None) => None,
        };
        let marks = match &showing {
            _ if !self.is_admin() => vec![self.user.id],
            Some(showing) => showing.marks(),
            None => Vec::new(),
        };
        self.visit_receipts(filter, &marks, |receipt| {
            let reads =
                |showing: &Showing| receipt.datasets.iter().any(|used| showing.read_by(used).is_some());
            match (self.is_admin() || receipt.user_id == self.user.id) && showing.as_ref().is_none_or(reads) {
                true => visit(self.redacted_receipt(receipt)),
                false => ControlFlow::Continue(()),
            }
        })
    }

    pub fn receipt(&self, id: &str) -> Result<Receipt> {
        let found = id.parse().map_or(Ok(None), |id| self.lake.receipts.get(id)).map_err(Error::internal)?;
        let found = found.filter(|receipt| self.is_admin() || receipt.user_id == self.user.id);
        found.map(|receipt| self.redacted_receipt(receipt)).ok_or_else(|| Error::missing("query", id))
    }

    /// Who has read a dataset or a column of it. It shows no SQL, so the dataset's stewards may ask too.
    pub fn readers(&self, key: &str, filter: &ReceiptFilter) -> Result<Vec<Reader>> {
        let (source, dataset) = self.whole_dataset(key)?;
        if !self.governs_dataset(&source, &dataset.head) {
            return Err(Error::new(
                Code::Forbidden,
                "only an administrator or the dataset's steward may ask who read it",
            ));
        }
        let (showing, mut readers) = (self.showing(key, filter.column.as_deref())?, BTreeMap::new());
        self.visit_receipts(
            filter,
            &showing.marks(),
            |Receipt { user, started_at, datasets, scans, sql, error, .. }| {
                // A query that was refused, or only explained, sent its sources nothing.
                let has_read = !scans.is_empty()
                    || (sql.starts_with(crate::datasets::DOWNLOAD)
                        && error.is_none_or(|error| error.code != "forbidden"));
                let uses: Vec<_> =
                    datasets.iter().filter_map(|used| Some((&used.name, showing.read_by(used)?))).collect();
                if has_read && !uses.is_empty() {
                    let (first_read_at, last_read_at, through) = (started_at, started_at, BTreeSet::new());
                    let new = Reader {
                        user: user.clone(),
                        queries: 0,
                        unmasked: 0,
                        first_read_at,
                        last_read_at,
                        through,
                    };
                    let reader = readers.entry(user).or_insert(new);
                    reader.queries += 1;
                    reader.unmasked += u64::from(uses.iter().any(|(_, is_clear)| *is_clear));
                    reader.first_read_at = started_at;
                    reader.through.extend(uses.into_iter().map(|(name, _)| name.clone()));
                }
                ControlFlow::Continue(())
            },
        )?;
        Ok(readers.into_values().collect())
    }

    fn visit_receipts(
        &self,
        filter: &ReceiptFilter,
        marks: &[Uuid],
        mut visit: impl FnMut(Receipt) -> ControlFlow<()>,
    ) -> Result<()> {
        let is_wanted = |receipt: &Receipt| {
            filter.user.as_ref().is_none_or(|user| *user == receipt.user)
                && filter
                    .state
                    .is_none_or(|state| state == receipt.state || filter.cursor == Some(receipt.id))
                && filter.since.is_none_or(|since| since <= receipt.started_at)
                && filter.until.is_none_or(|until| receipt.started_at < until)
        };
        let each = |receipt| if is_wanted(&receipt) { visit(receipt) } else { ControlFlow::Continue(()) };
        self.lake.receipts.visit(marks, filter.since, each).map_err(Error::internal)
    }

    /// The dataset itself, and for its stewards the source's views and partitions that show it now.
    fn showing(&self, key: &str, column: Option<&str>) -> Result<Showing> {
        let (source, dataset) = self.whole_dataset(key)?;
        let (rights, column) =
            (self.rights(&source, &dataset.head)?, column.map(|name| spelled(&dataset.entity, name)));
        let governs = self.governs_dataset(&source, &dataset.head);
        if let Some(name) = column
            .as_ref()
            .filter(|name| dataset.entity.variable(name).is_none() || !(governs || rights.sees_column(name)))
        {
            return Err(Error::invalid(format!("the dataset has no column \"{name}\"")));
        }
        let mut showing = HashMap::from([(dataset.head.id, column.clone().map(|name| [name].into()))]);
        if governs {
            showing.extend(self.derived(&dataset, column.as_ref())?);
        }
        Ok(Showing(showing))
    }

    fn derived(
        &self,
        base: &Dataset,
        column: Option<&String>,
    ) -> Result<Vec<(Uuid, Option<BTreeSet<String>>)>> {
        let (name, mut found) = (&base.head.name, Vec::new());
        for head in self.lake.catalog.overlapping(&self.snapshot, &base.head)? {
            let Some(view) = self.lake.catalog.dataset(&self.snapshot, head.id)? else { continue };
            let ways: Vec<_> =
                view.entity.derivations.iter().filter(|way| way.bases.contains(name)).collect();
            let traced = column
                .filter(|column| !ways.is_empty() && ways.iter().all(|way| !way.decisive.contains(*column)));
            let columns = traced.map(|column| {
                let own = view.entity.variables.iter().map(|variable| &variable.name);
                own.filter(|own| ways.iter().any(|way| way.inputs(own).any(|input| input == column)))
                    .cloned()
                    .collect()
            });
            found.push((head.id, columns));
        }
        Ok(found)
    }

    /// Leaves in both of a scan's statements the one that the caller may see. A policy's very name may tell too much.
    fn redacted_receipt(&self, mut receipt: Receipt) -> Receipt {
        for scan in receipt.scans.iter_mut().chain(&mut receipt.planned_scans) {
            match self.is_admin() {
                true => scan.statement.clone_from(&scan.full_statement),
                false => scan.full_statement.clone_from(&scan.statement),
            }
        }
        if !self.is_admin() {
            receipt.policies.clear();
            // What a refused query had opened would tell of a view that is hidden.
            if !receipt.views.is_empty()
                && receipt.error.as_ref().is_some_and(|error| error.code == Code::NotFound.name())
            {
                (receipt.datasets, receipt.views) = Default::default();
            }
        }
        receipt
    }
}

impl Showing {
    fn marks(&self) -> Vec<Uuid> {
        self.0.keys().copied().collect()
    }
}
