//! An answer's rows as batches.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use futures::StreamExt;
use oxrdf::Term;
use sparesults::QuerySolution;
use vlake_connector::batch::BatchBuilder;
use vlake_connector::blocking::{self, Outlet};
use vlake_connector::{BatchStream, Error, Request, Result, Select};
use vlake_metamodel::EntityKind;
use vlake_triples::{Spelling, Statements};

use crate::endpoint::Endpoint;

static ANSWERS: AtomicU64 = AtomicU64::new(0);

pub async fn read(endpoint: &Endpoint, query: &str, request: Request) -> Result<BatchStream<'static>> {
    let (solutions, tether) = endpoint.solutions(query).await?.with_tether();
    // An endpoint labels its blank nodes anew in each answer, so no two answers may seem to share one.
    let spelling = Spelling::new((SystemTime::now(), ANSWERS.fetch_add(1, Ordering::Relaxed)));
    let batches = blocking::stream(move |outlet| {
        let select = request.select()?;
        match select.entity.kind {
            EntityKind::Graph => statements(solutions.read()?, &select, spelling, outlet),
            _ => table(solutions.read()?, &select, spelling, outlet),
        }
    });
    Ok(batches.inspect(move |_| _ = &tether).boxed())
}

fn statements(
    rows: impl Iterator<Item = Result<QuerySolution>>,
    select: &Select<'_>,
    spelling: Spelling,
    outlet: &Outlet,
) -> Result<()> {
    let mut batch = Statements::new(select, spelling)?;
    for row in rows {
        let row = row?;
        let [Some(subject), Some(predicate), Some(object), graph] =
            ["subject", "predicate", "object", "graph"].map(|name| row.get(name).map(Term::as_ref))
        else {
            return Err(Error::failed("the endpoint gave a statement that lacks a part"));
        };
        batch.push([subject, predicate, object], graph)?.map_or(Ok(()), |full| outlet.send(full))?;
    }
    outlet.send(batch.finish()?)
}

fn table(
    rows: impl Iterator<Item = Result<QuerySolution>>,
    select: &Select<'_>,
    mut spelling: Spelling,
    outlet: &Outlet,
) -> Result<()> {
    let mut batch = BatchBuilder::new(select.schema())?;
    for row in rows {
        let (row, mut bytes) = (row?, 0);
        for (at, column) in select.columns.iter().enumerate() {
            let text = row.get(column.reading.as_str()).map(|term| spelling.of(term.as_ref()));
            bytes += text.as_deref().map_or(0, str::len);
            batch.append_text(at, text.as_deref().map(str::as_bytes))?;
        }
        if batch.end_row(bytes) {
            outlet.send(batch.finish()?)?;
        }
    }
    outlet.send(batch.finish()?)
}
