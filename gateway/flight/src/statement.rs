//! A statement with its parameters, as its handle and its tickets hold it.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, IntervalUnit, Schema, TimeUnit};
use arrow::error::ArrowError;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;
use vlake_cells::Cells;
use vlake_lake::Question;
use vlake_metamodel::list_type;

use crate::calls::{Result, internal, invalid};

#[derive(Default, Serialize, Deserialize)]
pub struct Statement {
    sql: String,
    source: Option<String>,
    params: Vec<Value>,
    types: Vec<Option<DataType>>,
    /// What a ticket's run is cancelled by.
    pub run: Uuid,
}

impl Statement {
    pub fn new(sql: String, source: Option<&str>) -> Self {
        Self { sql, source: source.map(Into::into), ..Self::default() }
    }

    pub fn read(handle: &[u8]) -> Result<Self> {
        serde_json::from_slice(handle)
            .map_err(|_| invalid("this is no handle or ticket that the gateway gave"))
    }

    pub fn handle(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(self).map_err(internal)
    }

    pub fn question(&self) -> Question {
        let Self { sql, source, params, types, .. } = self;
        Question {
            sql: sql.clone(),
            source: source.clone(),
            params: params.clone(),
            types: types.clone(),
            ..Question::default()
        }
    }

    /// Takes the batch's one row.
    pub fn bind(&mut self, row: &RecordBatch) -> Result<()> {
        (self.params, self.types) =
            row.columns().iter().map(param).collect::<std::result::Result<_, _>>().map_err(invalid)?;
        Ok(())
    }
}

fn param(array: &ArrayRef) -> std::result::Result<(Value, Option<DataType>), ArrowError> {
    let interval = DataType::Interval(IntervalUnit::MonthDayNano);
    let (shown, data_type) = match array.data_type() {
        DataType::Null => return Ok((Value::Null, None)),
        DataType::Dictionary(_, values) => return param(&cast(array, values)?),
        DataType::Date64 => return param(&cast(array, &DataType::Date32)?),
        DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            (array.clone(), list_type(item.data_type().clone()))
        }
        DataType::Interval(_) | DataType::Duration(_) => {
            (cast(&cast(array, &interval)?, &DataType::Utf8)?, interval)
        }
        other => (array.clone(), other.clone()),
    };
    let mut json = String::new();
    Cells::new(&shown)?.json(0, &mut json)?;
    Ok((
        serde_json::from_str(&json).map_err(|cause| ArrowError::JsonError(cause.to_string()))?,
        Some(data_type),
    ))
}

/// The JDBC driver writes milliseconds into a time of any unit. Other clients send types of their own choosing.
pub fn parameter_schema(types: Vec<DataType>) -> Schema {
    let field = |(own, number): (DataType, u32)| {
        let own = match own {
            DataType::Timestamp(_, zone) => DataType::Timestamp(TimeUnit::Millisecond, zone),
            DataType::Time32(_) | DataType::Time64(_) => DataType::Time32(TimeUnit::Millisecond),
            DataType::Utf8View => DataType::Utf8,
            other => other,
        };
        Field::new(format!("${number}"), own, true)
    };
    Schema::new(Vec::from_iter(types.into_iter().zip(1..).map(field)))
}
