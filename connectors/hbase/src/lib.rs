//! HBase 2 and later as a source, through its REST gateway. A table is offered once its columns are declared.

mod discover;
mod mapping;
mod ranges;
mod rest;
mod scan;

use std::sync::Arc;

use async_trait::async_trait;
use vlake_connector::OptionKind::Text;
use vlake_connector::{
    BatchStream, Capabilities, Connector, Fit, MarkedText, NativeSchema, OptionSpec, Request, Result, Source,
    SourceConfig, Split, declared,
};
use vlake_net::http;

use crate::rest::Rest;

const OPTIONS: &[OptionSpec] = &[
    OptionSpec::new(
        "columns",
        Text,
        "As TABLE.columns, such as `id text from :key, age bigint from info:age#b`",
    )
    .by_table(),
    OptionSpec::new(
        "namespace",
        Text,
        "The one namespace to harvest (all, with `default` as the default schema)",
    ),
];

pub struct HBaseConnector;

impl Connector for HBaseConnector {
    fn schemes(&self) -> &'static [&'static str] {
        &["hbase", "hbase+https"]
    }

    fn options(&self, _scheme: &str) -> Vec<OptionSpec> {
        [OPTIONS, &http::options()].concat()
    }

    fn capabilities(&self, _scheme: &str) -> Capabilities {
        Capabilities {
            name: "HBase",
            remote: true,
            key_filters: Fit::Superset,
            splits: Some("Regions"),
            types: declared::types(),
            ..Capabilities::default()
        }
    }

    fn open(&self, config: &SourceConfig) -> Result<Arc<dyn Source>> {
        let declarations =
            config.table_options().map(|(_, _, text)| text.as_str()).chain(config.text("columns"));
        declarations.into_iter().try_for_each(|text| mapping::columns(text).map(drop))?;
        Ok(Arc::new(HBase { rest: Rest::new(config)?, config: config.clone() }))
    }
}

struct HBase {
    rest: Rest,
    config: SourceConfig,
}

#[async_trait]
impl Source for HBase {
    async fn connect(&self) -> Result<()> {
        self.rest.namespaces().await.map(drop)
    }

    async fn extract_schema(&self) -> Result<NativeSchema> {
        discover::harvest(&self.rest, &self.config).await.map(NativeSchema::new)
    }

    fn accept(&self, request: &Request) -> Fit {
        match (request, request.select()) {
            (Request::Table(_) | Request::Project { .. }, _) => Fit::Exact,
            (Request::Filter { condition, .. }, Ok(select))
                if ranges::of(select.entity, &condition.predicate).is_some() =>
            {
                Fit::Superset
            }
            _ => Fit::No,
        }
    }

    fn describe(&self, request: &Request) -> Result<MarkedText> {
        Ok(scan::describe(&request.select()?))
    }

    async fn splits(&self, request: &Request, _lanes: usize) -> Result<Vec<Split>> {
        scan::splits(&self.rest, &request.select()?).await
    }

    fn read<'a>(&'a self, request: &'a Request, split: Split) -> BatchStream<'a> {
        scan::read(&self.rest, request, split)
    }
}
