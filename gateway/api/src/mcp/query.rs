//! The tool that runs SQL, within bounds of rows, bytes and time.

use std::time::Duration;

use futures::TryStreamExt;
use rmcp::model::Tool;
use serde::Deserialize;
use serde_json::{Value, json};
use vlake_cells::Cells;
use vlake_lake::{Error, Question, Result, Rows, Session};
use vlake_metamodel::type_name;

pub const QUERY: &str = "query";
const USUAL_ROWS: usize = 100;
const MOST_ROWS: usize = 1000;
const MOST_BYTES: usize = 1 << 20;
const MOST_TIME: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    sql: String,
    params: Option<Vec<Value>>,
    source: Option<String>,
    max_rows: Option<usize>,
}

pub fn tool() -> Tool {
    let description = "Run one read-only SELECT, in SQL that is close to PostgreSQL's. Name tables as source.schema.table; \
        one query may join several sources. It stops after 60 seconds, and gives at most max_rows rows and 1 MiB. \
        If truncated is true there were more, so aggregate or filter rather than count the rows yourself.";
    let properties = json!({
        "sql": {"type": "string"},
        "params": {"type": "array", "items": {"type": ["string", "number", "boolean", "null"]}, "description": "The values of $1, $2…"},
        "source": {"type": "string", "description": "The source of tables that are named without one"},
        "max_rows": {"type": "integer", "minimum": 1, "maximum": MOST_ROWS, "default": USUAL_ROWS},
    });
    super::tool(QUERY, description, &["sql"], properties)
}

pub async fn run(session: &Session, Arguments { sql, params, source, max_rows }: Arguments) -> Result<Value> {
    let most = Some(max_rows.unwrap_or(USUAL_ROWS)).filter(|most| (1..=MOST_ROWS).contains(most));
    let most = most.ok_or_else(|| Error::invalid(format!("max_rows must be from 1 to {MOST_ROWS}")))?;
    // One row more tells whether there are more.
    let bounded = Question { most_rows: Some(most + 1), timeout: Some(MOST_TIME), ..Question::default() };
    let Rows { schema, mut answer } =
        session.query(Question { sql, params: params.unwrap_or_default(), source, ..bounded }).await?;
    let (mut rows, mut bytes, mut truncated) = (Vec::new(), 0, false);
    while let Some(batch) = answer.items.try_next().await? {
        let columns =
            batch.columns().iter().map(Cells::new).collect::<Result<Vec<_>, _>>().map_err(Error::internal)?;
        for row in 0..batch.num_rows() {
            let mut json = String::new();
            Cells::json_row(&columns, row, &mut json).map_err(Error::internal)?;
            bytes += json.len();
            truncated |= rows.len() == most || bytes > MOST_BYTES;
            if truncated {
                break;
            }
            rows.push(serde_json::from_str::<Value>(&json).map_err(Error::internal)?);
        }
    }
    let columns = schema
        .fields()
        .iter()
        .map(|field| json!({"name": field.name(), "type": type_name(field.data_type())}));
    Ok(
        json!({"query_id": answer.id, "columns": Value::from_iter(columns), "rows": rows, "truncated": truncated}),
    )
}
