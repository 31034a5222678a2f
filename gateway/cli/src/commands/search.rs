use anyhow::Result;
use reqwest::Method;
use serde_json::Value;

use crate::client::Client;
use crate::output::{self, counted, plain, say};

/// How many of a facet's values are printed.
const FACET_VALUES: usize = 8;

#[derive(clap::Args)]
pub struct Filters {
    /// Words that must each be in a name, a text, a column or a signal, or mean one of the dataset's concepts
    words: Vec<String>,
    #[arg(long)]
    source: Option<String>,
    #[arg(long)]
    store: Option<String>,
    /// Such as table, view, tabular_file or raw_file
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// A media type, or a family such as image/*
    #[arg(long, value_name = "TYPE")]
    content_type: Option<String>,
    /// It or one beneath it, on the dataset or on a column; repeat it for several
    #[arg(long)]
    tag: Vec<String>,
    /// A signal's name, or a concept; repeat it for concepts that one signal must be beneath all at once
    #[arg(long)]
    signal: Vec<String>,
    #[arg(long, value_name = "CLASS")]
    security_class: Option<String>,
    #[arg(long)]
    owner: Option<String>,
    /// The time of recording must overlap this and --recorded-until
    #[arg(long, value_name = "DATE")]
    recorded_from: Option<String>,
    #[arg(long, value_name = "DATE")]
    recorded_until: Option<String>,
}

#[derive(clap::Args)]
pub struct Search {
    #[command(flatten)]
    filters: Filters,
    /// Count the matches by type, content type, tag, signal, month of recording, owner, store and source
    #[arg(long)]
    facets: bool,
    #[arg(long, default_value_t = 20)]
    limit: usize,
}

impl Filters {
    pub fn parameters(self) -> [(&'static str, Option<String>); 11] {
        [
            ("q", Some(self.words.join(" "))),
            ("source", self.source),
            ("store", self.store),
            ("type", self.kind),
            ("content_type", self.content_type),
            ("tag", Some(self.tag.join(","))),
            ("signal", Some(self.signal.join(","))),
            ("security_class", self.security_class),
            ("owner", self.owner),
            ("recorded_from", self.recorded_from),
            ("recorded_until", self.recorded_until),
        ]
    }
}

impl Search {
    pub async fn run(self, client: &Client) -> Result<()> {
        let request = client.request(Method::GET, &["v1", "datasets"]).query(&self.filters.parameters());
        let page =
            client.ask(request.query(&[("facets", self.facets)]).query(&[("limit", self.limit)])).await?;
        client.print(&page, || {
            let (items, total) = (output::list(&page["items"]), page["total"].as_u64().unwrap_or(0) as usize);
            output::items(items, &["name", "type", "owner", "recorded_from", "description"])?;
            let shown = if items.len() < total { format!("{} of ", items.len()) } else { String::new() };
            let corrected = if page["corrected"] == true { ", with words like these" } else { "" };
            say(format!("({shown}{}{corrected})", counted(total, "dataset")))?;
            for (facet, values) in page["facets"].as_object().into_iter().flatten() {
                let value = |own: &Value| format!("{} ({})", plain(&own["value"]), own["count"]);
                let values: Vec<_> = output::list(values).iter().take(FACET_VALUES).map(value).collect();
                say(format!("{:16}{}", format!("{facet}:"), values.join(", ")))?;
            }
            Ok(())
        })
    }
}
