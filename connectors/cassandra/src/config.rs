//! The options of a Cassandra source.

use std::time::Duration;

use scylla::statement::Consistency;
use vlake_connector::OptionKind::{Choice, Count, List, Text};
use vlake_connector::{Error, OptionSpec, Result, SourceConfig};
use vlake_net::{SERVER_OPTIONS, Server};

const OWN: &[OptionSpec] = &[
    OptionSpec::new("contact_points", List, "More nodes to try beside the URL's, each `host` or `host:port`"),
    OptionSpec::new("local_dc", Text, "The one data centre to connect to; needed if there are several")
        .or(&["localdatacenter", "local-datacenter", "datacenter"]),
    OptionSpec::new(
        "consistency",
        Choice(&["local-one", "local-quorum", "one", "two", "three", "quorum", "all"]),
        "How many replicas must answer a read (local-quorum)",
    ),
    OptionSpec::new("page_size", Count(1, 100_000), "The most rows in one answer of the server (5000)"),
    OptionSpec::new("request_timeout", Count(1, 3600), "Seconds to wait for one page (60)"),
];

pub fn options() -> Vec<OptionSpec> {
    [SERVER_OPTIONS, OWN].concat()
}

pub struct Settings {
    /// The contact points, of which there is at least one.
    pub servers: Vec<Server>,
    pub local_dc: Option<String>,
    pub consistency: Consistency,
    pub page_size: usize,
    pub request_timeout: Duration,
}

impl Settings {
    pub fn new(config: &SourceConfig) -> Result<Self> {
        let named = Server::perhaps_anonymous(config, 9042)?;
        let points =
            named.host.split(',').filter(|host| !host.is_empty()).chain(config.list("contact_points"));
        let servers: Vec<_> = points.map(|point| contact_point(point, &named)).collect::<Result<_>>()?;
        if servers.is_empty() {
            return Err(Error::config("the URL names no host; write it like cassandra://user@host/keyspace"));
        }
        Ok(Self {
            servers,
            local_dc: config.text("local_dc").map(Into::into),
            consistency: match config.text("consistency") {
                Some("local-one") => Consistency::LocalOne,
                Some("one") => Consistency::One,
                Some("two") => Consistency::Two,
                Some("three") => Consistency::Three,
                Some("quorum") => Consistency::Quorum,
                Some("all") => Consistency::All,
                _ => Consistency::LocalQuorum,
            },
            page_size: config.count("page_size").unwrap_or(5000),
            request_timeout: Duration::from_secs(config.count("request_timeout").unwrap_or(60) as u64),
        })
    }

    /// The first contact point, for what they all share.
    pub fn server(&self) -> &Server {
        &self.servers[0]
    }

    pub fn addresses(&self) -> Vec<String> {
        self.servers.iter().map(ToString::to_string).collect()
    }
}

/// A point without a port has the URL's.
fn contact_point(point: &str, named: &Server) -> Result<Server> {
    let is_bare_address = point.trim_matches(['[', ']']).parse::<std::net::Ipv6Addr>().is_ok();
    let (host, port) = match point.rsplit_once(':').filter(|_| !is_bare_address) {
        Some((host, port)) => (host, port.parse().ok()),
        None => (point, Some(named.port)),
    };
    let port = port.filter(|_| !host.contains(['/', '@', ' ']) && !host.is_empty());
    let port = port.ok_or_else(|| Error::config("write each of contact_points as host or host:port"))?;
    Ok(Server { host: host.trim_matches(['[', ']']).into(), port, ..named.clone() })
}
