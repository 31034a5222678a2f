//! Files on a web server. A folder is a page of links, as servers make for one.

use std::collections::BTreeSet;
use std::ops::Range;

use async_stream::try_stream;
use async_trait::async_trait;
use futures::{FutureExt, StreamExt, TryStreamExt};
use html5gum::{Token, Tokenizer};
use percent_encoding::percent_decode_str;
use reqwest::header::{CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, ETAG, LAST_MODIFIED, RANGE};
use reqwest::{Method, StatusCode};
use url::Url;
use vlake_connector::{ByteStream, Error, ErrorKind, Result, SourceConfig};
use vlake_net::http::{Http, Reply, Retry};

use super::{Node, Share, Stat, replaced};

const PAGE_BYTES: usize = 64 << 20;
/// The largest file of which a part is found by reading all that comes before it.
const SKIPPED_BYTES: u64 = 32 << 20;
const ASKED_AT_ONCE: usize = 8;
/// Pages that link to ever deeper folders end here.
const MOST_DEPTH: usize = 32;

pub struct Web {
    http: Http,
    root: Url,
}

/// The length of the whole file, if the server says it.
fn size_of(reply: &Reply) -> Option<u64> {
    match reply.status() {
        StatusCode::PARTIAL_CONTENT => reply.header(CONTENT_RANGE)?.rsplit_once('/')?.1.parse().ok(),
        _ => reply.header(CONTENT_LENGTH)?.parse().ok(),
    }
}

fn version_of(reply: &Reply) -> String {
    reply.header(ETAG).or(reply.header(LAST_MODIFIED)).unwrap_or_default().into()
}

fn is_page(reply: &Reply) -> bool {
    reply.header(CONTENT_TYPE).is_some_and(|own| own.starts_with("text/html"))
}

/// The names that a folder's page links to directly below itself. A folder's ends in `/`.
fn links(page: &[u8], folder: &Url) -> BTreeSet<String> {
    let link = |token| {
        let Token::StartTag(tag) = token else { return None };
        let target = tag.attributes.get(&b"href"[..]).filter(|_| tag.name == b"a")?;
        let target = folder.join(std::str::from_utf8(target).ok()?).ok()?;
        let is_plain = target.origin() == folder.origin() && target.query().is_none();
        let name = target.path().strip_prefix(folder.path()).filter(|_| is_plain)?;
        let name = percent_decode_str(name).decode_utf8().ok()?;
        (!name.is_empty() && !name.trim_end_matches('/').contains('/')).then(|| name.into_owned())
    };
    Tokenizer::new(page).flatten().filter_map(link).collect()
}

impl Web {
    pub fn new(config: &SourceConfig) -> Result<Self> {
        let http = Http::new(config)?;
        let mut root = http.base.clone();
        root.set_path("/");
        Ok(Self { http, root })
    }

    async fn ask(&self, method: Method, path: &str, range: Option<&Range<u64>>) -> Result<Reply> {
        let mut request = self.http.request(method, Http::below(&self.root, path.split('/')));
        if let Some(range) = range {
            request = request.header(RANGE, format!("bytes={}-{}", range.start, range.end.saturating_sub(1)));
        }
        self.http.send(request, Retry::Safe).await
    }

    async fn listed(&self, folder: &str, name: String) -> Result<(String, Node)> {
        if let Some(own) = name.strip_suffix('/') {
            return Ok((own.into(), Node::Folder));
        }
        match self.stat(format!("{folder}/{name}").trim_start_matches('/')).await {
            // A file that is listed and cannot be read must fail its table, not be missing from it.
            Err(fault) if fault.kind() != ErrorKind::Unreachable => {
                Ok((name, Node::File(Stat::new(1, "unread"))))
            }
            other => Ok((name, other?)),
        }
    }
}

#[async_trait]
impl Share for Web {
    fn keeps_time(&self) -> bool {
        true
    }

    async fn stat(&self, path: &str) -> Result<Node> {
        let is_named =
            path == self.http.base.path().trim_matches('/') && self.http.base.path().ends_with('/');
        if is_named {
            return Ok(Node::Folder);
        }
        let mut reply = self.ask(Method::HEAD, path, None).await?;
        // A signed URL may serve GET alone, and a file that is made on request has no length beforehand.
        if !reply.status().is_success() || (size_of(&reply).is_none() && !reply.url.path().ends_with('/')) {
            drop(reply);
            reply = self.ask(Method::GET, path, None).await?.ok().await?;
        }
        if reply.url.path().ends_with('/') && is_page(&reply) {
            return Ok(Node::Folder);
        }
        let version = version_of(&reply);
        let size = match size_of(&reply) {
            Some(size) => size,
            None => reply.stream().try_fold(0, async |all, chunk| Ok(all + chunk.len() as u64)).await?,
        };
        Ok(Node::File(Stat { size, version }))
    }

    async fn entries(&self, folder: &str) -> Result<Vec<(String, Node)>> {
        if folder.split('/').count() > MOST_DEPTH {
            return Err(Error::failed(format!("it lies more than the limit of {MOST_DEPTH} folders deep")));
        }
        let path = format!("{folder}/");
        let reply = self.ask(Method::GET, path.trim_start_matches('/'), None).await?.ok().await?;
        if !is_page(&reply) || !reply.url.path().ends_with('/') {
            return Err(Error::config(
                "the server has no page of links for the folder; give the URL of one file",
            ));
        }
        let url = reply.url.clone();
        let names = links(&reply.whole(PAGE_BYTES).await?, &url);
        let asks = Vec::from_iter(names.into_iter().map(|name| self.listed(folder, name).boxed()));
        futures::stream::iter(asks).buffered(ASKED_AT_ONCE).try_collect().await
    }

    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<(Stat, ByteStream)> {
        let mut reply = self.ask(Method::GET, path, range.as_ref()).await?.ok().await?;
        // A login page would otherwise be read as rows.
        if is_page(&reply) && crate::format::Kind::of(path).is_some() {
            return Err(Error::failed(
                "the server answered with a web page, not the file; check the credentials",
            ));
        }
        let stat = Stat { size: size_of(&reply).unwrap_or_default(), version: version_of(&reply) };
        let Some(range) = range else { return Ok((stat, reply.stream())) };
        let mut at =
            match reply.header(CONTENT_RANGE).filter(|_| reply.status() == StatusCode::PARTIAL_CONTENT) {
                Some(own) if own.starts_with(&format!("bytes {}-", range.start)) => range.start,
                Some(_) => {
                    return Err(Error::failed("the server gave another part of the file than was asked for"));
                }
                None if stat.size.max(range.end) > SKIPPED_BYTES => {
                    return Err(Error::failed(format!(
                        "the server gives no parts of files, which this format needs past {} MiB",
                        SKIPPED_BYTES >> 20
                    )));
                }
                None => 0,
            };
        let pieces = try_stream! {
            while let Some(chunk) = reply.chunk().await? {
                let (start, length) = (at, chunk.len() as u64);
                let within = |place: u64| place.saturating_sub(start).min(length) as usize;
                at += length;
                yield chunk.slice(within(range.start)..within(range.end));
                if at > range.end {
                    break;
                }
            }
            (at >= range.end).then_some(()).ok_or_else(replaced)?;
        };
        Ok((stat, pieces.boxed()))
    }
}
