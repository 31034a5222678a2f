//! Which lists an API has, and how each is paged.

use url::Url;
use vlake_connector::OptionKind::{Choice, Count, Text};
use vlake_connector::{Error, OptionSpec, Result, SourceConfig, declared};
use vlake_metamodel::{EntityName, Variable};

pub const SCHEMA: &str = "public";

pub const OPTIONS: &[OptionSpec] = &[
    OptionSpec::new("path", Text, "As NAME.path, a table: its path below the URL, with any parameters")
        .by_table(),
    OptionSpec::new("records", Text, "Where a page has its records, such as data.items (its one array)")
        .by_table(),
    OptionSpec::new(
        "paging",
        Choice(&["link", "cursor", "offset", "page", "none"]),
        "How pages follow (link)",
    )
    .by_table(),
    OptionSpec::new("next", Text, "Where a page has the next one's link or cursor (the Link header)")
        .by_table(),
    OptionSpec::new("page_param", Text, "The parameter for the cursor, offset or page (named as the paging)")
        .by_table(),
    OptionSpec::new("first_page", Count(0, 1), "The number of the first page (1) or offset (0)").by_table(),
    OptionSpec::new("more", Text, "Where a page says whether more follow, such as has_more").by_table(),
    OptionSpec::new("total", Text, "Where a page has the count of all records, which a read must then reach")
        .by_table(),
    OptionSpec::new(
        "columns",
        Text,
        "The columns, such as `id bigint, name text` (found from the first pages)",
    )
    .by_table(),
];

pub enum Paging {
    /// The place of the link in a page, if it is not in a header.
    Link(Option<String>),
    Cursor {
        place: String,
        parameter: String,
    },
    Offset {
        parameter: String,
        first: u64,
    },
    Page {
        parameter: String,
        first: u64,
    },
    None,
}

/// One table.
pub struct Listing {
    pub name: EntityName,
    pub url: Url,
    pub records: Option<String>,
    pub paging: Paging,
    pub says_first_page: bool,
    pub more: Option<String>,
    pub total: Option<String>,
    pub columns: Option<Vec<Variable>>,
}

/// With no `NAME.path`, the URL itself is the one table.
pub fn listings(config: &SourceConfig, base: &Url) -> Result<Vec<Listing>> {
    let named = config.table_options().filter(|(_, key, _)| *key == "path");
    let mut tables = Vec::from_iter(named.map(|(name, _, path)| (name.to_owned(), path.as_str())));
    if tables.is_empty() || config.text("path").is_some() {
        let path = config.text("path").unwrap_or_default();
        let whole = format!("{}/{}", config.path(), path.split('?').next().unwrap_or_default());
        let last = whole.rsplit('/').find(|name| !name.is_empty()).unwrap_or("records");
        tables.push((last.trim_end_matches(".json").into(), path));
    }
    let listing = |(name, path): &(String, &str)| {
        let name = EntityName::new(SCHEMA, name);
        let about = |error: Error| Error::config(format!("table {}: {error}", name.name));
        Listing::new(&config.for_table(std::slice::from_ref(&name)), base, name.clone(), path).map_err(about)
    };
    let listings = tables.iter().map(listing).collect::<Result<Vec<_>>>()?;
    let is_idle = |pattern: &str| !listings.iter().any(|own| SourceConfig::matches(pattern, &own.name));
    match config.table_options().find(|(pattern, ..)| is_idle(pattern)) {
        Some((name, key, _)) => {
            Err(Error::config(format!("option {name}.{key} is for no table; give {name}.path")))
        }
        None => Ok(listings),
    }
}

impl Listing {
    fn new(config: &SourceConfig, base: &Url, name: EntityName, path: &str) -> Result<Self> {
        let mut url = base.clone();
        if !path.is_empty() && !path.starts_with('?') && !url.path().ends_with('/') {
            url.set_path(&format!("{}/", base.path()));
        }
        let url = url.join(path.trim_start_matches('/')).ok().filter(|own| own.origin() == base.origin());
        let text = |key: &str| config.text(key).map(str::to_owned);
        let kind = config.text("paging").unwrap_or("link");
        let parameter = config.text("page_param").unwrap_or(kind).to_owned();
        let first = |usual: usize| config.count("first_page").unwrap_or(usual) as u64;
        let paging = match (kind, text("next")) {
            ("cursor", Some(place)) => Paging::Cursor { place, parameter },
            ("cursor", None) => {
                return Err(Error::config("paging by cursor needs next, the cursor's place in a page"));
            }
            ("offset", _) => Paging::Offset { parameter, first: first(0) },
            ("page", _) => Paging::Page { parameter, first: first(1) },
            ("none", _) => Paging::None,
            (_, place) => Paging::Link(place),
        };
        Ok(Self {
            name,
            url: url.ok_or_else(|| Error::config("its path must lie below the source's URL"))?,
            records: text("records"),
            paging,
            says_first_page: config.text("first_page").is_some(),
            more: text("more"),
            total: text("total"),
            columns: config.text("columns").map(declared::text_columns).transpose()?,
        })
    }
}
