//! The calls that every metastore from Hive 2.3 on has. The numbers are those of fields in `hive_metastore.thrift`.

use std::collections::BTreeMap;
use std::net::Shutdown;
use std::time::Duration;

use vlake_connector::{Error, Result, blocking};
use vlake_metamodel::EntityName;
use vlake_net::Server;

use crate::wire::{Value, Wire};

/// As Hive's own client asks for them.
const AT_ONCE: usize = 300;
const SILENCE: Duration = Duration::from_secs(300);
/// Without it, one such table fails the call for all that are asked for with it.
const INSERT_ONLY_TABLES: i32 = 2;

pub type Properties = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub native_type: String,
    pub comment: String,
}

/// How the files of a table or a partition are kept.
#[derive(Clone)]
pub struct Descriptor {
    pub columns: Vec<Column>,
    pub location: String,
    pub input_format: String,
    pub serde: String,
    pub serde_properties: Properties,
}

pub struct Table {
    pub name: EntityName,
    pub kind: String,
    pub stored: Descriptor,
    pub partition_keys: Vec<Column>,
    pub properties: Properties,
}

pub struct Partition {
    pub values: Vec<String>,
    pub stored: Descriptor,
}

fn texts(list: &Value) -> Vec<String> {
    list.items().iter().map(|own| own.text().into()).collect()
}

fn properties(map: &Value) -> Properties {
    map.items().as_chunks().0.iter().map(|[key, value]| (key.text().into(), value.text().into())).collect()
}

fn columns(list: &Value) -> Vec<Column> {
    let column = |own: &Value| {
        let [name, native_type, comment] = [1, 2, 3].map(|id| own.field(id).text().into());
        Column { name, native_type, comment }
    };
    list.items().iter().map(column).collect()
}

fn descriptor(own: &Value) -> Descriptor {
    Descriptor {
        columns: columns(own.field(1)),
        location: own.field(2).text().into(),
        input_format: own.field(3).text().into(),
        serde: own.field(7).field(2).text().into(),
        serde_properties: properties(own.field(7).field(3)),
    }
}

pub struct Metastore(Wire);

/// Ends the connection, and with that a call that a thread is waiting in.
struct HangUp(std::net::TcpStream);

impl Drop for HangUp {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

impl Metastore {
    /// Makes calls on one connection, off the async threads.
    pub async fn with<T: Send + 'static>(
        server: &Server,
        calls: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let socket = server.login(server.socket()).await?.into_std().and_then(|socket| {
            socket.set_nonblocking(false)?;
            socket.set_read_timeout(Some(SILENCE))?;
            Ok((HangUp(socket.try_clone()?), socket))
        });
        let (_hang_up, socket) = socket.map_err(|cause| Error::unreachable(format!("{server}: {cause}")))?;
        blocking::run(move || calls(&Self(Wire(socket)))).await
    }

    pub fn databases(&self) -> Result<Vec<String>> {
        Ok(texts(&self.0.call("get_all_databases", [])?))
    }

    pub fn table_names(&self, database: &str) -> Result<Vec<String>> {
        Ok(texts(&self.0.call("get_all_tables", [Value::Text(database.into())])?))
    }

    /// Without those that have gone.
    pub fn tables(&self, database: &str, names: &[String]) -> Result<Vec<Table>> {
        let mut tables = Vec::new();
        for names in names.chunks(AT_ONCE) {
            let abilities = Value::of_fields([Value::List(vec![Value::Integer(INSERT_ONLY_TABLES)])]);
            let request = Value::of_fields([Value::Text(database.into()), Value::texts(names), abilities]);
            let answer = self.0.call("get_table_objects_by_name_req", [request])?;
            tables.extend(answer.field(1).items().iter().map(|own| Table {
                name: EntityName::new(database, own.field(1).text()),
                stored: descriptor(own.field(7)),
                partition_keys: columns(own.field(8)),
                properties: properties(own.field(9)),
                kind: own.field(12).text().into(),
            }));
        }
        Ok(tables)
    }

    /// The partitions whose names, such as `year=2024/region=north`, are wanted. One that goes meanwhile is left out.
    pub fn partitions(&self, table: &EntityName, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Partition>> {
        let of_table = |last| [Value::Text(table.schema.clone()), Value::Text(table.name.clone()), last];
        let mut names = texts(&self.0.call("get_partition_names", of_table(Value::Short(-1)))?);
        names.retain(|name| is_wanted(name));
        let mut partitions = Vec::new();
        for names in names.chunks(AT_ONCE) {
            let answer = self.0.call("get_partitions_by_names", of_table(Value::texts(names)))?;
            let partition =
                |own: &Value| Partition { values: texts(own.field(1)), stored: descriptor(own.field(6)) };
            partitions.extend(answer.items().iter().map(partition));
        }
        Ok(partitions)
    }
}
