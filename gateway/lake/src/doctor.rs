//! Checking a source: whether it answers, what it is, what its account may do, and whether the catalog is up to date.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use vlake_connector::{ErrorKind, Finding, Verdict};
use vlake_graph::Source;
use vlake_metamodel::{Entity, EntityKind, Metadata};
use vlake_planner::Link;

use crate::links::first_rows;
use crate::{Result, Session};

const PATIENCE: Duration = Duration::from_secs(60);
/// Of tables that are read, and of names that are listed.
const MOST_TABLES: usize = 10;

fn failed(check: &'static str, cause: &vlake_connector::Error) -> Finding {
    let cure = match cause.kind() {
        ErrorKind::Unreachable => "; check that it runs, and that the gateway can reach its host and port",
        ErrorKind::Refused => {
            "; check the account's password and grants, and set them with `vlake source update`"
        }
        ErrorKind::Config => "; check its URL and options, and set them with `vlake source update`",
        _ => "",
    };
    Finding::new(check, Verdict::Failed, format!("{cause}{cure}"))
}

impl Session {
    pub async fn examine(&self, name: &str) -> Result<Vec<Finding>> {
        let name = name.to_owned();
        let source =
            self.clone().blocking(move |session| session.governed_source(&name, "examine it")).await?;
        if source.is_external() {
            return Ok(vec![Finding::new(
                "reach",
                Verdict::Ok,
                "it only describes datasets that are kept elsewhere",
            )]);
        }
        let mut findings = Vec::new();
        if let Ok(outcome) = tokio::time::timeout(PATIENCE, self.check_source(&source, &mut findings)).await {
            return outcome.map(|()| findings);
        }
        let why = format!(
            "the checks took more than {} s; the source is slow, or all its connections are busy",
            PATIENCE.as_secs()
        );
        findings.push(Finding::new("reach", Verdict::Failed, why));
        Ok(findings)
    }

    async fn check_source(&self, source: &Arc<Source>, findings: &mut Vec<Finding>) -> Result<()> {
        let config = crate::links::config(source).map_err(crate::sources::of_setup)?;
        let link = self.link(source)?;
        let (_connection, began) = (link.gate.enter().await?, Instant::now());
        // A connection from before would hide a password that has changed.
        link.source.close_idle().await;
        if let Err(cause) = link.source.connect().await {
            findings.push(failed("reach", &cause));
            return Ok(());
        }
        let reach =
            format!("{} answered, and took the login, in {} ms", config.url, began.elapsed().as_millis());
        findings.push(Finding::new("reach", Verdict::Ok, reach));
        findings.extend(
            link.source
                .examine(source.is_output)
                .await
                .unwrap_or_else(|cause| vec![failed("version", &cause)]),
        );
        let read = async {
            let (schema, own) = (link.source.extract_schema().await?, link.source.clone());
            vlake_connector::blocking::run(move || own.to_metadata(schema)).await
        };
        match read.await {
            Ok(found) => {
                findings.extend(reads(&link, &found).await);
                let source = source.clone();
                findings.push(self.clone().blocking(move |session| session.drift(&source, &found)).await?);
            }
            Err(cause) => findings.push(failed("rights", &cause)),
        }
        Ok(())
    }

    fn drift(&self, source: &Source, found: &Metadata) -> Result<Finding> {
        let heads = self.lake.catalog.heads(&self.snapshot, source.id)?;
        let heads = heads.iter().filter(|own| own.removed_at.is_none() && own.kind.has_rows());
        let heads = Vec::from_iter(heads);
        let known: HashSet<_> = heads.iter().map(|own| &own.name).collect();
        let present: HashSet<_> =
            found.entities.iter().filter(|own| own.kind.has_rows()).map(|own| &own.name).collect();
        let gone =
            heads.iter().filter(|own| !present.contains(&own.name) && own.facts.read_from.is_none()).count();
        Ok(match (present.difference(&known).count(), gone) {
            (0, 0) => Finding::new(
                "catalog",
                Verdict::Ok,
                format!("it has the same tables as the catalog, {} in all", present.len()),
            ),
            (new, gone) => {
                let why = format!(
                    "its tables have changed since its last harvest ({new} new, {gone} gone); run `vlake source harvest {}`",
                    source.name
                );
                Finding::new("catalog", Verdict::Warning, why)
            }
        })
    }
}

/// No view is read, which may cost as much for one row as for all, and no table that may only be read by key.
async fn reads(link: &Link, found: &Metadata) -> Vec<Finding> {
    let warning = |own: &vlake_metamodel::Warning| {
        Finding::new("rights", Verdict::Warning, format!("{}: {}", own.entity, own.message))
    };
    let mut findings = Vec::from_iter(found.warnings.iter().take(MOST_TABLES).map(warning));
    let is_cheap = |own: &&Entity| {
        own.kind.has_rows() && own.kind != EntityKind::View && !link.protection.requires_key(own)
    };
    let mut read = 0;
    for entity in found.entities.iter().filter(is_cheap).take(MOST_TABLES) {
        match first_rows(link, &Arc::new(entity.clone())).await {
            Ok(()) => read += 1,
            Err(cause) => {
                let own = failed("rights", &cause.redacted(|_| true));
                findings.push(Finding { detail: format!("{}: {}", entity.name, own.detail), ..own });
            }
        }
    }
    findings.extend((read > 0).then(|| {
        Finding::new("rights", Verdict::Ok, format!("the first rows of {read} of its tables were read"))
    }));
    findings
}
