//! A cast to `uuid` gives the one spelling in which sources' UUIDs are read, so that the two compare.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, StringArray};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::logical_expr::{ColumnarValue, ScalarUDF, Volatility, create_udf};

use crate::mistake::{Fault, Mistake};

pub const AS_UUID: &str = "as_uuid";
pub const TRY_UUID: &str = "try_uuid";

pub fn canonical(text: &str) -> crate::Result<String> {
    let unfit = |_| Mistake::of(Fault::Conversion, format!("'{text:.80}' is not a UUID"));
    Ok(uuid::Uuid::try_parse(text).map_err(unfit)?.to_string())
}

pub fn functions() -> [Arc<ScalarUDF>; 2] {
    [AS_UUID, TRY_UUID].map(|name| {
        let convert = move |operands: &[ColumnarValue]| -> Result<ColumnarValue> {
            let each = |text: Option<&str>| {
                text.map(canonical).filter(|own| name == AS_UUID || own.is_ok()).transpose()
            };
            let texts = ColumnarValue::values_to_arrays(operands)?;
            let uuids: crate::Result<StringArray> = texts[0].as_string::<i32>().iter().map(each).collect();
            Ok(ColumnarValue::Array(Arc::new(uuids?)))
        };
        create_udf(name, vec![DataType::Utf8], DataType::Utf8, Volatility::Immutable, Arc::new(convert))
            .into()
    })
}
