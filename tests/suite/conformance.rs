//! The conformance suite of `connectors/core`, for each connector on its real server.

use std::sync::Arc;

use arrow::datatypes::DataType;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};
use tempfile::TempDir;
use vlake_connector::conformance::{self, Fixture, Table};
use vlake_connector::{Connector, LocalFiles, Registry};
use vlake_files::FilesConnector;
use vlake_tests::{Database, Folder, Keyspace, Relay, Server, option_of};

#[track_caller]
pub fn holds(connector: impl Connector + 'static, fixture: &dyn Fixture) {
    if let Err(failures) = conformance::run(&Registry::default().with(connector), fixture) {
        panic!("{failures}");
    }
}

pub fn quoted(text: &str, mark: &str) -> String {
    format!("{mark}{}{mark}", text.replace(mark, &mark.repeat(2)))
}

fn create_table(table: &Table, mark: &str) -> String {
    let fields = table.rows.schema_ref().fields().iter().zip(&table.native_types);
    let columns: Vec<_> =
        fields.map(|(field, native)| format!("{} {native}", quoted(field.name(), mark))).collect();
    let key = quoted(table.rows.schema_ref().field(0).name(), mark);
    format!("CREATE TABLE {} ({}, PRIMARY KEY ({key}))", quoted(&table.name, mark), columns.join(", "))
}

/// The statements that make and fill a table.
fn script(table: &Table, mark: &str, literal: impl Fn(&DataType, &Value) -> String) -> String {
    let row = |row: &Vec<Value>| {
        let cells = table.rows.schema_ref().fields().iter().zip(row).map(|(field, value)| match value {
            Value::Null => "NULL".into(),
            value => literal(field.data_type(), value),
        });
        format!("({})", cells.collect::<Vec<_>>().join(", "))
    };
    table.values.chunks(2000).fold(create_table(table, mark) + ";\n", |script, rows| {
        let rows: Vec<_> = rows.iter().map(row).collect();
        script + &format!("INSERT INTO {} VALUES {};\n", quoted(&table.name, mark), rows.join(", "))
    })
}

/// As standard SQL writes it.
pub fn literal(data_type: &DataType, value: &Value) -> String {
    match (data_type, value) {
        (DataType::Binary, Value::String(digits)) => format!("X'{digits}'"),
        (_, Value::String(text)) => quoted(text, "'"),
        _ => value.to_string(),
    }
}

/// For the types that are text to vlake, and hold only some.
fn special_text(native: &str) -> Option<Vec<Value>> {
    let values = match native {
        "uuid" => json!(["00000000-0000-4000-8000-00000000000a", "ffffffff-0000-4000-8000-000000000001"]),
        "timeuuid" => json!(["eeeeeeee-0000-1000-8000-000000000001", "11111111-0001-1000-8000-000000000001"]),
        "inet" => json!(["192.0.2.9", "192.0.2.10", "2001:db8::1"]),
        "json" | "jsonb" => json!(["{\"a\": 1}", "[1, 2]"]),
        "enum('a','b')" => json!(["b", "a"]),
        "set('a','b')" => json!(["", "a,b", "b"]),
        "ascii" => json!(["", "A", "a", "it's"]),
        _ => return None,
    };
    and_null(values)
}

pub fn and_null(values: Value) -> Option<Vec<Value>> {
    Some([values.as_array()?, &[Value::Null][..]].concat())
}

pub fn set_reachable(relay: &Relay, reachable: bool) {
    if reachable { relay.mend() } else { relay.cut_after(0) }
}

struct Sql(Database, Relay);

impl Sql {
    fn on(server: Server) -> Self {
        let database = server.database("");
        let relay = Relay::new(&database.url);
        Self(database, relay)
    }
}

impl Fixture for Sql {
    fn url(&self) -> String {
        self.1.url.clone()
    }

    fn create(&self, table: &Table) {
        if self.0.server == Server::Postgres {
            let script = script(table, "\"", |data_type, value| match (data_type, value) {
                (DataType::Binary, Value::String(digits)) => format!("'\\x{digits}'"),
                (DataType::List(_), items) => format!("ARRAY{items}"),
                _ => literal(data_type, value),
            });
            self.0.run(&format!("{script} ANALYZE {}", quoted(&table.name, "\"")));
            return;
        }
        let script = script(table, "`", |data_type, value| match data_type {
            DataType::Duration(_) => format!("SEC_TO_TIME({value} * 0.000001)"),
            DataType::Timestamp(..) => literal(data_type, value).replace('Z', ""),
            _ => literal(data_type, value).replace('\\', "\\\\"),
        });
        self.0.run(&format!("SET time_zone = '+00:00'; {script} ANALYZE TABLE {}", quoted(&table.name, "`")));
    }

    fn examples(&self, native: &str) -> Option<Vec<Value>> {
        let values = match native {
            "oid" => json!([0, u32::MAX]),
            "money" => json!(["-1234.56", "0.00", "92233720368547758.07"]),
            "year" => json!([0, 1901, 2155]),
            "mediumint" => json!([-8_388_608, 0, 8_388_607]),
            _ => return special_text(native),
        };
        and_null(values)
    }

    fn is_reading(&self) -> bool {
        !self.0.running("large").is_empty()
    }

    fn set_reachable(&self, reachable: bool) {
        set_reachable(&self.1, reachable);
    }
}

#[test]
fn postgresql() {
    holds(vlake_postgres::PostgresConnector, &Sql::on(Server::Postgres));
}

#[test]
fn mysql() {
    holds(vlake_mysql::MySqlConnector, &Sql::on(Server::MySql));
}

#[cfg(feature = "full")]
#[test]
fn mariadb() {
    holds(vlake_mysql::MySqlConnector, &Sql::on(Server::MariaDb));
}

struct Local(TempDir);

impl Local {
    fn allowed(&self) -> LocalFiles {
        LocalFiles::new(&[self.0.path().into()], &[]).unwrap()
    }
}

struct Sqlite(Local);

impl Fixture for Sqlite {
    fn url(&self) -> String {
        format!("sqlite://{}/t.db", self.0.0.path().display())
    }

    fn create(&self, table: &Table) {
        let database = rusqlite::Connection::open(self.0.0.path().join("t.db")).unwrap();
        database.execute_batch(&format!("BEGIN; {} COMMIT", script(table, "\"", literal))).unwrap();
    }

    /// SQLite keeps such a number as a float or an integer.
    fn examples(&self, native: &str) -> Option<Vec<Value>> {
        and_null(json!(["-1234.5", "0", "9007199254740993"])).filter(|_| native == "NUMERIC")
    }
}

#[test]
fn sqlite() {
    let fixture = Sqlite(Local(TempDir::new().unwrap()));
    holds(vlake_sqlite::SqliteConnector(fixture.0.allowed()), &fixture);
}

struct Cassandra(Keyspace, Relay);

impl Fixture for Cassandra {
    fn url(&self) -> String {
        self.1.url.clone()
    }

    fn create(&self, table: &Table) {
        self.0.run(&create_table(table, "\""));
        if table.native_types[1] == "counter" {
            for row in &table.values {
                self.0.run(&format!("UPDATE {} SET v = v + {} WHERE id = {}", table.name, row[1], row[0]));
            }
            return;
        }
        let fields = table.rows.schema_ref().fields();
        let object = |row: &Vec<Value>| {
            let members =
                fields.iter().zip(&table.native_types).zip(row).filter(|(_, value)| !value.is_null());
            let members = members
                .map(|((field, native), value)| (format!("\"{}\"", field.name()), as_cql(native, value)));
            Value::Object(members.collect())
        };
        self.0.insert(&quoted(&table.name, "\""), table.values.iter().map(object));
    }

    fn examples(&self, native: &str) -> Option<Vec<Value>> {
        match native {
            "counter" => Some(vec![json!(-5), json!(0), json!(i64::MAX)]),
            "set<text>" => and_null(json!([[""], ["A", "a", "é"]])),
            "vector<float, 3>" => and_null(json!([[-1.5, 0.1, 3e38]])),
            _ => special_text(native),
        }
    }

    /// The server takes only letters, digits and `_`.
    fn odd_table_name(&self) -> &str {
        "9_Select"
    }

    /// No more than a page is ever under way.
    fn large_rows(&self) -> usize {
        12_000
    }

    fn is_reading(&self) -> bool {
        let running = self.0.texts("SELECT task FROM system_views.queries");
        running.iter().any(|task| task.contains(&self.0.name))
    }

    fn set_reachable(&self, reachable: bool) {
        set_reachable(&self.1, reachable);
    }
}

/// As `INSERT JSON` takes it.
fn as_cql(native: &str, value: &Value) -> Value {
    let text = value.as_str().unwrap_or_default();
    match native {
        "blob" => json!(format!("0x{text}")),
        "tuple<int, text>" => json!([value["c0"], value["c1"]]),
        "duration" => {
            let counts: Vec<_> =
                text.split(' ').step_by(2).map(|count| count.trim_start_matches('-')).collect();
            let sign = if text.starts_with('-') { "-" } else { "" };
            json!(format!("{sign}{}mo{}d{}s", counts[0], counts[1], counts[2]))
        }
        _ => value.clone(),
    }
}

#[test]
fn cassandra() {
    let keyspace = Keyspace::new("CREATE TYPE point (x int, y int)");
    let relay = Relay::new(&keyspace.url);
    holds(vlake_cassandra::CassandraConnector, &Cassandra(keyspace, relay));
}

pub fn parquet(table: &Table) -> (String, Vec<u8>) {
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(10_000)).build();
    let schema = Arc::clone(table.rows.schema_ref());
    let mut writer = ArrowWriter::try_new(Vec::new(), schema, Some(properties)).unwrap();
    writer.write(&table.rows).unwrap();
    (format!("{}.parquet", table.name), writer.into_inner().unwrap())
}

impl Fixture for Local {
    fn url(&self) -> String {
        format!("file://{}", self.0.path().display())
    }

    fn create(&self, table: &Table) {
        let (name, bytes) = parquet(table);
        std::fs::write(self.0.path().join(name), bytes).unwrap();
    }
}

#[test]
fn local_files() {
    let fixture = Local(TempDir::new().unwrap());
    holds(FilesConnector(fixture.allowed()), &fixture);
}

/// The relay stands before an object store's endpoint, or before the NameNode.
struct Remote(Folder, Relay);

impl Fixture for Remote {
    fn url(&self) -> String {
        let mut url = self.0.url.clone();
        if url.scheme() == "hdfs" {
            return self.1.url.clone();
        }
        url.query_pairs_mut().clear().append_pair("endpoint", &self.1.url);
        url.into()
    }

    fn create(&self, table: &Table) {
        let (name, bytes) = parquet(table);
        self.0.put(&name, bytes);
    }

    fn set_reachable(&self, reachable: bool) {
        set_reachable(&self.1, reachable);
    }
}

fn remote_files(variable: &str) {
    let folder = Folder::new(variable, &[]);
    let relay = Relay::new(&option_of(&folder.url, "endpoint").unwrap_or(folder.url.to_string()));
    holds(FilesConnector(LocalFiles::new(&[], &[]).unwrap()), &Remote(folder, relay));
}

#[test]
fn s3() {
    remote_files("VLAKE_LAB_S3");
}

#[cfg(feature = "full")]
#[test]
fn azure() {
    remote_files("VLAKE_LAB_AZURE");
}

#[test]
fn hdfs() {
    remote_files("VLAKE_LAB_HDFS");
}
