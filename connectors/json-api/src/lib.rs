//! A JSON API as a source. Each table is a list of records, read a page at a time with `GET`.

mod config;
mod discover;
mod document;
mod paging;

use std::sync::Arc;

use async_stream::try_stream;
use async_trait::async_trait;
use futures::StreamExt;
use vlake_connector::{
    BatchStream, Capabilities, Connector, Error, ErrorKind, MarkedText, NativeSchema, OptionSpec, Request,
    Result, Source, SourceConfig, Split, declared,
};
use vlake_files::objects::ObjectRows;
use vlake_net::http::{self, Http};

use crate::config::Listing;
use crate::paging::Pages;

pub struct JsonApiConnector;

impl Connector for JsonApiConnector {
    fn schemes(&self) -> &'static [&'static str] {
        &["api+http", "api+https"]
    }

    fn options(&self, _scheme: &str) -> Vec<OptionSpec> {
        [config::OPTIONS, &http::options()].concat()
    }

    fn capabilities(&self, _scheme: &str) -> Capabilities {
        Capabilities {
            name: "JSON API",
            remote: true,
            is_metered: true,
            types: declared::text_types(),
            ..Capabilities::default()
        }
    }

    fn open(&self, config: &SourceConfig) -> Result<Arc<dyn Source>> {
        let http = Http::new(config)?;
        Ok(Arc::new(Api { listings: config::listings(config, &http.base)?, http, config: config.clone() }))
    }
}

struct Api {
    http: Http,
    config: SourceConfig,
    listings: Vec<Listing>,
}

impl Api {
    fn listing(&self, request: &Request) -> Result<&Listing> {
        let name = &request.select()?.entity.name;
        self.listings.iter().find(|own| own.name == *name).ok_or_else(Error::table_gone)
    }
}

/// Pages that are read for a query must be of the table that was harvested.
fn ensure_known(request: &Request, page: &document::Page<'_>) -> Result<()> {
    let entity = request.select()?.entity;
    let is_known = |record: &vlake_files::objects::Object<'_>| {
        record.members().any(|(key, _)| entity.variable(key).is_some())
    };
    let why = "no record of a page has any of the table's columns; check them, or harvest the source again";
    (page.records.is_empty() || page.records.iter().any(is_known))
        .then_some(())
        .ok_or_else(|| Error::new(ErrorKind::SchemaChanged, why))
}

#[async_trait]
impl Source for Api {
    /// An API need have nothing at its base, so the first table's first page is asked for.
    async fn connect(&self) -> Result<()> {
        let Some(listing) = self.listings.first() else { return Ok(()) };
        Pages::new(&self.http, listing).next(|_| Ok(())).await.map(drop)
    }

    async fn extract_schema(&self) -> Result<NativeSchema> {
        discover::harvest(&self.http, &self.config, &self.listings).await.map(NativeSchema::new)
    }

    fn describe(&self, request: &Request) -> Result<MarkedText> {
        let mut text = MarkedText::default();
        text.push(format!("GET each page of {}", self.listing(request)?.name.name));
        Ok(text)
    }

    /// A page is asked for only when the one before has been taken, so a query that has enough asks no more.
    fn read<'a>(&'a self, request: &'a Request, _: Split) -> BatchStream<'a> {
        let batches = try_stream! {
            let mut rows = ObjectRows::new(&request.select()?.schema())?.advising("declare a wider one with the option columns");
            let mut pages = Pages::new(&self.http, self.listing(request)?);
            let mut decode = |page: &document::Page<'_>| {
                ensure_known(request, page)?;
                let mut batches = Vec::new();
                for record in &page.records {
                    batches.extend(rows.push(record, page.bytes / page.records.len())?);
                }
                batches.push(rows.finish()?);
                Ok(batches)
            };
            while let Some(batches) = pages.next(&mut decode).await? {
                for batch in batches {
                    yield batch;
                }
            }
        };
        batches.boxed()
    }
}
