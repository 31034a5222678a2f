//! One page after another. A read ends well only if nothing says that records were left behind.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use reqwest::Method;
use reqwest::header::{ACCEPT, HeaderMap, LINK};
use url::Url;
use vlake_connector::{Error, ErrorKind, Result};
use vlake_net::http::{Http, Reply, Retry};

use crate::config::{Listing, Paging};
use crate::document::Page;

const PAGE_BYTES: usize = 64 << 20;
/// An API may give empty pages while it searches, but not for ever.
const MOST_EMPTY_PAGES: u32 = 1000;

pub struct Pages<'a> {
    http: &'a Http,
    listing: &'a Listing,
    next: Option<Url>,
    /// Where the first page had its records, so that no later one's are sought elsewhere.
    records_at: Option<String>,
    pages: u64,
    records: u64,
    empty_pages: u32,
    /// The records so far are as many as the API's total.
    has_total: bool,
    /// For the last answer.
    is_server_at_fault: bool,
    /// The hashes of the URLs and of the records so far.
    seen: HashSet<u64>,
}

fn with(url: &Url, parameter: &str, value: impl ToString) -> Url {
    let mut changed = url.clone();
    let others = url.query_pairs().filter(|(key, _)| key != parameter);
    changed.query_pairs_mut().clear().extend_pairs(others).append_pair(parameter, &value.to_string());
    changed
}

/// The target of `rel="next"`, as RFC 8288 writes it.
fn next_link(reply: &Reply) -> Option<String> {
    let headers =
        reply.headers().get_all(LINK).iter().filter_map(|own| std::str::from_utf8(own.as_bytes()).ok());
    let mut links = headers.flat_map(|own| own.split('<').skip(1)).filter_map(|own| own.split_once('>'));
    let is_next = |parameter: &str| {
        parameter.split_once('=').is_some_and(|(key, value)| {
            key.trim().eq_ignore_ascii_case("rel")
                && value.split([' ', '"', ',']).any(|own| own.eq_ignore_ascii_case("next"))
        })
    };
    links.find(|(_, parameters)| parameters.split(';').any(is_next)).map(|(target, _)| target.into())
}

/// A member or a header by which a page seems to say that there are more than these records.
fn sign_of_more(page: &Page<'_>, headers: &HeaderMap, records: u64) -> Option<String> {
    let is_sign = |(place, value): &(String, &str)| {
        let words = place.to_ascii_lowercase().replace(['_', '-'], "");
        let word = words.rsplit('.').next().unwrap_or_default();
        let word = match word {
            "href" | "url" | "value" => words.rsplit('.').nth(1).unwrap_or_default(),
            word => word,
        };
        match word {
            "totalpages" | "lastpage" | "pagecount" | "pages" => {
                value.parse::<u64>().is_ok_and(|pages| pages > 1)
            }
            "islast" | "islastpage" => *value == "false",
            "total" | "totalcount" | "totalsize" | "totalresults" | "totalelements" | "count" => {
                value.parse::<u64>().is_ok_and(|total| total > records)
            }
            "hasmore" | "more" | "truncated" | "hasnext" | "hasnextpage" => *value == "true",
            _ => {
                (word.starts_with("next") || word.starts_with("continuation"))
                    && !matches!(*value, "null" | "false" | "\"\"" | "0")
            }
        }
    };
    let headers = headers.iter().filter_map(|(name, value)| {
        Some((
            name.as_str().strip_prefix("x-")?.to_owned(),
            value.to_str().ok().filter(|own| !own.is_empty())?,
        ))
    });
    let header = || headers.into_iter().find(is_sign).map(|(name, _)| format!("header x-{name}"));
    page.leaves().into_iter().find(is_sign).map(|(place, _)| format!("member {place}")).or_else(header)
}

impl<'a> Pages<'a> {
    pub fn new(http: &'a Http, listing: &'a Listing) -> Self {
        let next = match &listing.paging {
            Paging::Offset { parameter, first } | Paging::Page { parameter, first } => {
                with(&listing.url, parameter, first)
            }
            _ => listing.url.clone(),
        };
        let records_at = listing.records.clone();
        Self {
            http,
            listing,
            next: Some(next),
            records_at,
            pages: 0,
            records: 0,
            empty_pages: 0,
            has_total: false,
            is_server_at_fault: false,
            seen: HashSet::new(),
        }
    }

    /// What `take` makes of the next page, if there is one.
    pub async fn next<T>(&mut self, take: impl FnOnce(&Page<'_>) -> Result<T>) -> Result<Option<T>> {
        let Some(url) = self.next.take() else { return Ok(None) };
        self.pages += 1;
        let number = self.pages;
        self.fetch(url, take).await.map(Some).map_err(|error| error.quoting(format!("page {number}")))
    }

    async fn fetch<T>(&mut self, url: Url, take: impl FnOnce(&Page<'_>) -> Result<T>) -> Result<T> {
        self.ensure_new(url.as_str())?;
        let request = self.http.request(Method::GET, url).header(ACCEPT, "application/json");
        let reply = self.http.send(request, Retry::Safe).await?;
        self.is_server_at_fault =
            reply.status().is_server_error() || reply.status() == reqwest::StatusCode::TOO_MANY_REQUESTS;
        let is_counted = matches!(self.listing.paging, Paging::Offset { .. } | Paging::Page { .. });
        // Some APIs have nothing past their last page, but only the total tells that from a fault.
        if reply.status() == reqwest::StatusCode::NOT_FOUND && is_counted && self.pages > 1 {
            let why = "the server answered 404; if that is how its list ends, set total or more";
            return if self.has_total { take(&Page::parse(b"[]", None)?) } else { Err(Error::failed(why)) };
        }
        let reply = reply.ok().await?;
        let (link, url, headers) = (next_link(&reply), reply.url.clone(), reply.headers().clone());
        let scrubbed = reply.scrubber();
        let body = match reply.status() {
            reqwest::StatusCode::NO_CONTENT => None,
            _ => Some(reply.whole(PAGE_BYTES).await?),
        };
        let page = match &body {
            Some(body) => Page::parse(body, self.records_at.as_deref())?,
            None => Page::parse(b"[]", None)?,
        };
        self.records += page.records.len() as u64;
        self.empty_pages = if page.records.is_empty() { self.empty_pages + 1 } else { 0 };
        if !page.records.is_empty() {
            self.ensure_new(page.written)?;
            self.records_at = self.records_at.take().or_else(|| page.key_of_records());
        } else if let Some(errors) = page.value("errors").filter(|own| own.contains('"')) {
            return Err(Error::failed("a page has errors and no records")
                .quoting(format!("{:.200}", scrubbed(errors))));
        } else if self.empty_pages > MOST_EMPTY_PAGES {
            return Err(Error::failed(format!(
                "more than the limit of {MOST_EMPTY_PAGES} pages in a row are empty"
            )));
        }
        let total = self.listing.total.as_ref().and_then(|place| page.value(place));
        self.has_total = total.is_some_and(|own| own.trim_matches('"').parse() == Ok(self.records));
        self.next = self.after(&page, &url, &headers, link)?;
        take(&page)
    }

    /// Fails if there is a page 0 with records of its own, which reading from page 1 would lose.
    pub async fn ensure_none_before(http: &'a Http, listing: &'a Listing) -> Result<()> {
        let Paging::Page { parameter, first: 1 } = &listing.paging else { return Ok(()) };
        let records = async |number: u64| {
            let mut pages =
                Self { next: Some(with(&listing.url, parameter, number)), ..Self::new(http, listing) };
            let own = |page: &Page<'_>| Ok((!page.records.is_empty()).then(|| page.written.to_owned()));
            (pages.next(own).await.map(Option::flatten), pages.is_server_at_fault)
        };
        let unclear =
            |why| Err(Error::config(format!("{why}; set first_page to 0, or to 1 if that is the first")));
        match records(0).await {
            (Ok(Some(own)), _) if records(1).await.0.ok().flatten().as_ref() != Some(&own) => {
                unclear("page 0 has other records than page 1")
            }
            (Err(fault), _) if fault.kind() == ErrorKind::Unreachable => Err(fault),
            (Err(_), true) => unclear("the server failed when asked whether there is a page 0"),
            _ => Ok(()),
        }
    }

    fn ensure_new(&mut self, text: &str) -> Result<()> {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        let why = "the API gave the same page twice; check paging, next and page_param";
        self.seen.insert(hasher.finish()).then_some(()).ok_or_else(|| Error::failed(why))
    }

    fn after(
        &self,
        page: &Page<'_>,
        url: &Url,
        headers: &HeaderMap,
        link: Option<String>,
    ) -> Result<Option<Url>> {
        let Listing { paging, more, total, .. } = self.listing;
        let lacks = |place: &str| Error::failed(format!("a page has nothing that fits at {place}"));
        let flag =
            |place: &String| page.text(place)?.and_then(|own| own.parse().ok()).ok_or_else(|| lacks(place));
        let has_more: Option<bool> = more.as_ref().map(flag).transpose()?;
        let follow =
            |target: String| url.join(&target).map_err(|_| Error::failed("the next page's link is no URL"));
        let (start, is_filled) = (&self.listing.url, !page.records.is_empty());
        let next = match paging {
            _ if has_more == Some(false) => None,
            Paging::Link(None) => link.map(follow).transpose()?,
            Paging::Link(Some(place)) if page.value(place).is_some_and(|own| own.starts_with('{')) => {
                return Err(Error::config(format!(
                    "{place} is an object; give the link's own place, such as {place}.href"
                )));
            }
            Paging::Link(Some(place)) => page.text(place)?.map(follow).transpose()?,
            Paging::Cursor { place, parameter } => page.text(place)?.map(|own| with(start, parameter, own)),
            // A short page is not the last, since a server may give fewer than it is asked for.
            Paging::Offset { parameter, first } => {
                is_filled.then(|| with(start, parameter, first + self.records))
            }
            Paging::Page { parameter, first } => {
                is_filled.then(|| with(start, parameter, first + self.pages))
            }
            Paging::None => None,
        };
        if next.is_some() {
            return Ok(next);
        }
        if has_more == Some(true) {
            return Err(Error::failed("a page says that more follow, but not where; check paging and next"));
        }
        if let Some(place) = total {
            let count: u64 =
                page.text(place)?.and_then(|own| own.parse().ok()).ok_or_else(|| lacks(place))?;
            if count != self.records {
                return Err(Error::failed("the pages have another count of records than the API's total")
                    .quoting(format!("{} for {count}", self.records)));
            }
        }
        // A wrong place for the link looks like the end of a list of one page.
        let is_doubted = self.pages == 1 && has_more.is_none() && total.is_none();
        match sign_of_more(page, headers, self.records)
            .filter(|_| is_doubted && !matches!(paging, Paging::None))
        {
            Some(place) => Err(Error::config(format!(
                "by its {place}, the answer seems to have more pages; set paging and next, or paging=none"
            ))),
            None => Ok(None),
        }
    }
}
