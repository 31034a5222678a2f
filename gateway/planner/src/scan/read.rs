//! One request to a source as the planner has it, with what the guard must still do to its rows.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::Session;
use datafusion::common::{Column, DFSchema, Result as EngineResult};
use datafusion::logical_expr::Expr;
use datafusion::physical_plan::ExecutionPlan;
use vlake_connector::{Condition, Request, Select};

use super::exec::{GuardedScanExec, Scan};
use super::{Opened, ScanReport, Sieve};
use crate::keys::{self, KeyUse};
use crate::spread::Crew;
use crate::{Error, Result};

const FEW_ROWS: u64 = 10_000;

/// A table, by its place among a read's, and one of its columns.
pub type Place = (usize, String);

#[derive(Clone)]
pub struct Read {
    pub request: Request,
    /// The request without the columns that only a policy reads, which would give the policy away.
    pub(super) shown: Option<Request>,
    /// In the order of the request's own, and all of one source.
    pub tables: Vec<TableRead>,
    /// The row filter's parts that are left to do, and then the output columns, over what the source gives.
    pub(super) filters: Vec<Expr>,
    pub outputs: Vec<Expr>,
    pub schema: SchemaRef,
    /// For each output, the column whose rows keys for it may narrow.
    pub origins: Vec<Option<Place>>,
}

#[derive(Clone)]
pub struct TableRead {
    pub table: Arc<Opened>,
    /// The columns that the caller's SQL reads or tests.
    pub columns: BTreeSet<String>,
    pub keys: Vec<KeyUse>,
}

impl Read {
    /// For a request that already holds the whole of its tables' policies.
    pub fn plain(
        request: Request,
        tables: Vec<TableRead>,
        origin: impl Fn(&str) -> Option<Place>,
    ) -> Result<Self> {
        let schema = request.select().map_err(|cause| Error::Internal(cause.to_string()))?.schema();
        let names = || schema.fields().iter().map(|field| field.name());
        let outputs = names().map(|name| Column::from_name(name).into()).collect();
        let origins = names().map(|name| origin(name)).collect();
        Ok(Self { request, shown: None, tables, filters: Vec::new(), outputs, origins, schema })
    }

    /// The source's rows are the caller's as they come.
    pub fn is_plain(&self) -> bool {
        self.shown.is_none()
    }

    /// It stands for the source.
    pub fn first(&self) -> &Opened {
        &self.tables[0].table
    }

    pub fn name(&self) -> String {
        Vec::from_iter(self.tables.iter().map(|own| own.table.name.to_string())).join(", ")
    }

    /// The error as this caller may see it.
    pub fn failure(&self, cause: vlake_connector::Error) -> Error {
        let tables = || self.tables.iter().map(|own| &own.table);
        let mut cause = if self.first().knows_source { cause } else { cause.discreet() };
        if let Some(computed) = self.request.select().ok().and_then(|select| select.computed) {
            cause = cause.traced(computed);
        }
        if tables().any(|table| table.restricted) {
            cause = cause.redacted(|column| !tables().any(|table| table.hides(column)));
        }
        Error::Source { name: self.first().name.source.clone(), table: self.name(), cause: cause.into() }
    }

    pub fn policy_failure(&self) -> Error {
        Error::Forbidden(format!(
            "a policy on {} failed on one of its rows; tell an administrator",
            self.name()
        ))
    }

    /// It looks up a few keys, or stops after a few rows.
    pub fn is_narrow(&self) -> bool {
        let is_narrow = |own: &Select<'_>| {
            let is_cut = own.limit.is_some_and(|rows| rows <= FEW_ROWS)
                && own.order.is_empty()
                && own.conditions.is_empty();
            is_cut || own.lookup().is_some_and(|(_, count)| count <= keys::FEW_KEYS)
        };
        self.request.select().and_then(|own| own.tables()).is_ok_and(|all| all.iter().all(is_narrow))
    }

    pub fn is_small(&self) -> bool {
        self.is_narrow() || self.tables.iter().all(|own| own.table.rows() <= FEW_ROWS as f64)
    }

    /// The request with more conditions for each table. Its text goes into the report.
    pub(super) fn narrowed(&self, conditions: &[Vec<Condition>], report: &mut ScanReport) -> Result<Request> {
        let narrow = |request: &Request| {
            let mut each = conditions.iter();
            request.map_tables(&mut |table| {
                each.next().into_iter().flatten().cloned().fold(table.clone(), Request::filter)
            })
        };
        let describe = |request: &Request| {
            self.first().link.source.describe(request).map_err(|cause| self.failure(cause))
        };
        let request = narrow(&self.request);
        let full = describe(&request)?;
        let shown = self.shown.as_ref().map(|shown| describe(&narrow(shown))).transpose()?;
        report.statement = shown.as_ref().unwrap_or(&full).shown(self.first().is_admin);
        report.full_statement = full.shown(true);
        Ok(request)
    }

    /// Fails if the request would scan a table that may only be read by key. Keys that are `awaited` count as sent.
    pub(super) fn check_keyed(&self, request: &Request, awaited: bool) -> Result<()> {
        if !self.tables.iter().any(|own| own.table.requires_key) {
            return Ok(());
        }
        let selects =
            request.select().and_then(|select| select.tables()).map_err(|cause| self.failure(cause))?;
        for (own, select) in self.tables.iter().zip(selects).filter(|(own, _)| own.table.requires_key) {
            let is_listed = |column: &String| {
                select.conditions.iter().any(|condition| condition.predicate.values_of(column).is_some())
                    || (awaited && own.keys.iter().any(|keys| keys.column == *column))
            };
            if !select.entity.lookup_keys().any(|key| key.iter().all(is_listed)) {
                return Err(own.table.needs_key(!awaited));
            }
        }
        Ok(())
    }

    /// `rows` is an estimate.
    pub fn exec(&self, state: &dyn Session, rows: Option<f64>) -> EngineResult<Arc<dyn ExecutionPlan>> {
        self.check_keyed(&self.request, true)?;
        let mut report = ScanReport {
            tables: self.tables.iter().map(|own| (own.table.name.clone(), own.columns.clone())).collect(),
            notes: self.tables.iter().flat_map(keys::promises).collect(),
            ..ScanReport::default()
        };
        self.narrowed(&[], &mut report)?;
        let given = DFSchema::try_from(self.request.select().map_err(|cause| self.failure(cause))?.schema())?;
        let physical = |expr: &Expr| match expr {
            Expr::Column(column) => {
                datafusion::physical_expr::expressions::col(&column.name, given.as_arrow())
            }
            _ => state.create_physical_expr(expr.clone(), &given).map_err(|_| {
                Error::Forbidden(format!("a policy on {} cannot be run, so it is closed", self.name())).into()
            }),
        };
        let sieve = Sieve {
            filters: self.filters.iter().map(physical).collect::<EngineResult<_>>()?,
            outputs: self.outputs.iter().map(physical).collect::<EngineResult<_>>()?,
            schema: self.schema.clone(),
        };
        let crew = state.config().get_extension::<Crew>().filter(|own| own.takes(self, rows.unwrap_or(0.0)));
        let scan = Scan { sieve, meter: self.first().scans.add(self.first(), report), read: self.clone() };
        Ok(Arc::new(GuardedScanExec::new(scan, rows, crew.map(|own| own.partitions))))
    }
}
