//! The harvest: each table's columns are declared, or found from its first pages.

use arrow::datatypes::DataType;
use vlake_connector::{Error, ErrorKind, Result, SourceConfig};
use vlake_files::objects::Sampler;
use vlake_metamodel::{Entity, EntityKind, Metadata, Statistics, Warning};
use vlake_net::http::Http;

use crate::config::{Listing, SCHEMA};
use crate::document::Page;
use crate::paging::Pages;

/// A harvest reads until it has this many pages or records.
const SAMPLED_PAGES: usize = 5;
const SAMPLED_RECORDS: usize = 10_000;

/// A table that cannot be read is a warning, unless it is the only one or the API has gone away.
pub async fn harvest(http: &Http, config: &SourceConfig, listings: &[Listing]) -> Result<Metadata> {
    let mut metadata = Metadata { default_schema: Some(SCHEMA.into()), ..Metadata::default() };
    let selection = config.selection();
    for listing in listings.iter().filter(|own| selection.wants(&own.name)) {
        match table(http, listing).await {
            Ok(mut entity) => {
                let as_text = entity
                    .variables
                    .iter_mut()
                    .filter(|own| selection.reads_as_text(&listing.name, &own.name));
                as_text.for_each(|own| own.data_type = DataType::Utf8);
                metadata.entities.push(entity);
            }
            Err(fault) if fault.kind() == ErrorKind::Unreachable || listings.len() == 1 => return Err(fault),
            Err(fault) => {
                metadata
                    .warnings
                    .push(Warning { entity: listing.name.clone(), message: format!("left out: {fault}") });
            }
        }
    }
    Ok(metadata)
}

async fn table(http: &Http, listing: &Listing) -> Result<Entity> {
    if !listing.says_first_page {
        Pages::ensure_none_before(http, listing).await?;
    }
    let (mut pages, mut sampler, mut records) = (Pages::new(http, listing), Sampler::default(), 0);
    let mut rows = None;
    // A second page shows that the paging works.
    for _ in 0..if listing.columns.is_some() { 2 } else { SAMPLED_PAGES } {
        let add = |page: &Page<'_>| {
            page.records.iter().try_for_each(|own| sampler.add(own)).map(|()| page.records.len())
        };
        match pages.next(add).await? {
            Some(count) => records += count,
            None => rows = Some(records as u64),
        }
        if records >= SAMPLED_RECORDS {
            break;
        }
    }
    let variables = listing.columns.clone().map_or_else(|| sampler.variables(), Ok)?;
    if variables.is_empty() {
        return Err(Error::config(
            "it has no records to find its columns from; declare them with the option columns",
        ));
    }
    let statistics = Statistics { rows, ..Statistics::default() };
    Ok(Entity { variables, statistics, ..Entity::new(listing.name.clone(), EntityKind::Table) })
}
