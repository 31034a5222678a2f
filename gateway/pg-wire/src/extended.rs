//! The extended protocol: statements are prepared, bound into portals, described and run. Nothing of a plan is kept,
//! so each run is authorized anew.

use std::sync::Arc;

use parking_lot::Mutex;
use pgwire::messages::data::{NoData, ParameterDescription};
use pgwire::messages::extendedquery::{
    Bind, BindComplete, Close, CloseComplete, Describe, Execute, Parse, ParseComplete, PortalSuspended,
};
use postgres_types::Type;
use vlake_pg_catalog::Column;

use crate::command::{self, Command};
use crate::connection::Connection;
use crate::cursor::{Cursor, Delivery, description};
use crate::failure::{Failure, Result};
use crate::params;
use crate::queries::Params;
use crate::wire::Frame;

const MOST_PREPARED: usize = 10_000;
const MOST_PREPARED_BYTES: usize = 32 << 20;
/// Of portals, and of declared cursors.
pub const MOST_OPEN: usize = 64;

pub struct Prepared {
    command: Command,
    bytes: usize,
    known: Mutex<Known>,
}

#[derive(Clone)]
struct Known {
    params: Vec<Option<Type>>,
    /// The columns that the client was last told of, and will read the rows by.
    columns: Option<Vec<Column>>,
}

pub struct Portal {
    statement: Arc<Prepared>,
    params: Params,
    formats: Vec<i16>,
    cursor: Option<Cursor>,
}

/// Whether each of `count` values is binary. One code is for them all.
fn spread(codes: &[i16], count: usize) -> Result<Vec<bool>> {
    match codes {
        [] | [0] => Ok(vec![false; count]),
        [1] => Ok(vec![true; count]),
        _ if codes.len() == count && codes.iter().all(|code| matches!(code, 0 | 1)) => {
            Ok(codes.iter().map(|code| *code == 1).collect())
        }
        _ => Err(Failure::new("08P01", format!("there are {} format codes for {count} values", codes.len()))),
    }
}

/// Drivers know this error by its routine, and prepare the statement again.
fn stale() -> Failure {
    Failure::new("0A000", "cached plan must not change result type").raised_in("RevalidateCachedQuery")
}

impl Connection {
    pub async fn extended(&mut self, tag: u8, frame: Frame) -> Result {
        match tag {
            b'P' => frame.require_utf8(2).and_then(|()| self.parse(frame.decode()?)),
            b'B' => self.bind(frame.decode()?).await,
            b'D' => match frame.decode()? {
                Describe { target_type: b'S', name, .. } => {
                    self.describe_statement(&name.unwrap_or_default()).await
                }
                Describe { name, .. } => self.describe_portal(name.unwrap_or_default()).await,
            },
            b'E' => self.execute(frame.decode()?).await,
            _ => {
                let Close { target_type, name, .. } = frame.decode()?;
                let name = name.unwrap_or_default();
                if target_type == b'S' {
                    drop(self.prepared.remove(&name))
                } else {
                    drop((self.portals.remove(&name), self.cursors.remove(&name)))
                }
                self.wire.send(CloseComplete::new())
            }
        }
    }

    fn parse(&mut self, Parse { name, query, type_oids, .. }: Parse) -> Result {
        let name = name.unwrap_or_default();
        if !name.is_empty() && self.prepared.contains_key(&name) {
            return Err(Failure::new("42P05", format!("prepared statement \"{name}\" already exists")));
        }
        self.prepared.remove(&name);
        let bytes = name.len() + query.len() + type_oids.len() * size_of::<Type>();
        if self.prepared.len() >= MOST_PREPARED
            || self.prepared.values().map(|own| own.bytes).sum::<usize>() + bytes > MOST_PREPARED_BYTES
        {
            return Err(Failure::new(
                "54000",
                format!("a connection has at most {MOST_PREPARED} prepared statements, of 32 MiB in all"),
            ));
        }
        let mut commands = command::parse(&query);
        if commands.len() > 1 {
            return Err(Failure::new("42601", "cannot insert multiple commands into a prepared statement"));
        }
        let declared = |oid| {
            Some(Type::from_oid(oid).unwrap_or(Type::TEXT)).filter(|own| oid != 0 && *own != Type::UNKNOWN)
        };
        let known = Known { params: type_oids.into_iter().map(declared).collect(), columns: None };
        let command = commands.pop().unwrap_or(Ok(Command::Empty))?;
        self.prepared.insert(name, Prepared { command, bytes, known: known.into() }.into());
        self.wire.send(ParseComplete::new())
    }

    fn statement(&self, name: &str) -> Result<Arc<Prepared>> {
        let missing = || Failure::new("26000", format!("prepared statement \"{name}\" does not exist"));
        self.prepared.get(name).cloned().ok_or_else(missing)
    }

    async fn bind(&mut self, bind: Bind) -> Result {
        let (statement, name) =
            (self.statement(&bind.statement_name.unwrap_or_default())?, bind.portal_name.unwrap_or_default());
        if self.portals.len() >= MOST_OPEN {
            return Err(Failure::new("54000", format!("a connection has at most {MOST_OPEN} open portals")));
        }
        let mut declared = statement.known.lock().params.clone();
        declared.resize(declared.len().max(bind.parameters.len()), None);
        let types = self.parameter_types(&statement.command, &declared).await?;
        if types.len() != bind.parameters.len() {
            return Err(Failure::new(
                "08P01",
                format!(
                    "{} parameters were given, and the statement has {}",
                    bind.parameters.len(),
                    types.len()
                ),
            ));
        }
        statement.known.lock().params = types.iter().cloned().map(Some).collect();
        let binary = spread(&bind.parameter_format_codes, types.len())?;
        let values = bind
            .parameters
            .iter()
            .enumerate()
            .map(|(at, bytes)| params::decode(bytes.as_deref(), &types[at], binary[at], at + 1));
        let params = Params { values: values.collect::<Result<_>>()?, types };
        self.portals.insert(
            name,
            Portal { statement, params, formats: bind.result_column_format_codes, cursor: None },
        );
        self.wire.send(BindComplete::new())
    }

    async fn describe_statement(&mut self, name: &str) -> Result {
        let statement = self.statement(name)?;
        let declared = statement.known.lock().params.clone();
        let (params, columns) = self.describe(&statement.command, &declared).await?;
        self.wire.send(ParameterDescription::new(params.iter().map(Type::oid).collect()))?;
        *statement.known.lock() =
            Known { params: params.into_iter().map(Some).collect(), columns: columns.clone() };
        self.tell(columns.as_deref(), &[])
    }

    fn tell(&mut self, columns: Option<&[Column]>, formats: &[i16]) -> Result {
        match columns {
            Some(columns) => self.wire.send(description(columns, &spread(formats, columns.len())?)?),
            None => self.wire.send(NoData::new()),
        }
    }

    /// Takes it out, with its query started if it has one, since only a plan knows its very columns.
    async fn opened(&mut self, name: &str) -> Result<Portal> {
        let mut portal = self
            .portals
            .remove(name)
            .ok_or_else(|| Failure::new("34000", format!("portal \"{name}\" does not exist")))?;
        if portal.cursor.is_none() {
            portal.cursor = self.open(&portal.statement.command, &portal.params).await?;
        }
        Ok(portal)
    }

    async fn describe_portal(&mut self, name: String) -> Result {
        if let Some(declared) = self.cursors.get(&name) {
            return self.tell(Some(&declared.cursor.columns.clone()), &[]);
        }
        let portal = self.opened(&name).await?;
        let columns = match (&portal.cursor, &portal.statement.command) {
            (Some(cursor), _) => Some(cursor.columns.clone()),
            (None, fetch @ Command::Fetch { .. }) => self.describe(fetch, &[]).await?.1,
            (None, _) => None,
        };
        self.tell(columns.as_deref(), &portal.formats)?;
        portal.statement.known.lock().columns = columns;
        self.portals.insert(name, portal);
        Ok(())
    }

    async fn execute(&mut self, Execute { name, max_rows, .. }: Execute) -> Result {
        let name = name.unwrap_or_default();
        self.session().await?;
        self.start_clock();
        let mut portal = self.opened(&name).await?;
        let Some(cursor) = &mut portal.cursor else {
            let formats = |count| spread(&portal.formats, count);
            return self.perform(&portal.statement.command, &portal.params, Some(&formats)).await;
        };
        self.transaction.require_sound()?;
        let is_alike = |told: &Vec<Column>| {
            told.iter()
                .map(|own| (&own.name, &own.r#type))
                .eq(cursor.columns.iter().map(|own| (&own.name, &own.r#type)))
        };
        if !portal.statement.known.lock().columns.as_ref().is_none_or(is_alike) {
            return Err(stale());
        }
        let (most, binary) = (
            u64::try_from(max_rows).ok().filter(|most| *most > 0),
            spread(&portal.formats, cursor.columns.len())?,
        );
        match self.deliver(cursor, most, Delivery::Rows(&binary)).await? {
            sent if Some(sent) == most => self.wire.send(PortalSuspended::new())?,
            sent => self.complete_rows(&portal.statement.command, sent)?,
        }
        self.portals.insert(name, portal);
        Ok(())
    }
}
