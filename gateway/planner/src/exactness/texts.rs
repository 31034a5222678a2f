//! Constants in quotes that meet another type, and values that become text, as PostgreSQL reads and writes them.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, StringArray};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::{
    BinaryExpr, Cast, ColumnarValue, Expr, ExprSchemable, Operator, ScalarUDF, Volatility, cast, create_udf,
};
use vlake_connector::{literals, parse};
use vlake_metamodel::OPEN_DECIMAL;

pub fn rewrite(expr: &mut Expr, schema: &DFSchema) {
    let joined: Vec<&mut Expr> = match expr {
        Expr::Cast(Cast { expr: value, field }) if field.data_type().is_string() => {
            return written(value, schema).into_iter().for_each(|text| *expr = text);
        }
        Expr::Cast(Cast { expr: value, field }) => return read_as(value, field.data_type()),
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::StringConcat, right }) => vec![left, right],
        Expr::ScalarFunction(call) if matches!(call.name(), "concat" | "concat_ws") => {
            call.args.iter_mut().collect()
        }
        _ => return,
    };
    if !joined.iter().any(|part| part.get_type(schema).is_ok_and(|own| own.is_nested())) {
        for part in joined {
            written(part, schema).into_iter().for_each(|text| *part = text);
        }
    }
}

/// If it is a constant in quotes, which the engine would read otherwise or not at all.
pub fn read_as(expr: &mut Expr, data_type: &DataType) {
    let Expr::Literal(constant, _) = expr else { return };
    let ScalarValue::Utf8(Some(text)) = constant else { return };
    let other = match data_type {
        DataType::Boolean => literals::truth(text).map(ScalarValue::from),
        DataType::Binary => text
            .strip_prefix("\\x")
            .and_then(|digits| hex::decode(digits).ok())
            .map(|own| ScalarValue::Binary(Some(own))),
        DataType::Date32 | DataType::Timestamp(_, None) => {
            parse::timestamp(text.as_bytes()).map(|_| literals::without_offset(text).into())
        }
        _ => None,
    };
    other.into_iter().for_each(|other| *constant = other);
}

/// The value's text, if the engine's own would differ.
fn written(value: &Expr, schema: &DFSchema) -> Option<Expr> {
    let [of_timestamp, of_decimal] = functions();
    let function = match value.get_type(schema).ok()? {
        DataType::Timestamp(..) => of_timestamp,
        own if own == OPEN_DECIMAL => of_decimal,
        _ => return None,
    };
    Some(function.call(vec![cast(value.clone(), DataType::Utf8)]))
}

pub fn functions() -> [ScalarUDF; 2] {
    let function = |name, tidy: fn(&str) -> String| {
        let convert = move |operands: &[ColumnarValue]| -> Result<ColumnarValue> {
            let texts = ColumnarValue::values_to_arrays(operands)?;
            let tidied: StringArray = texts[0].as_string::<i32>().iter().map(|text| text.map(tidy)).collect();
            Ok(ColumnarValue::Array(Arc::new(tidied)))
        };
        create_udf(name, vec![DataType::Utf8], DataType::Utf8, Volatility::Immutable, Arc::new(convert))
    };
    [function("timestamp_text", timestamp), function("decimal_text", |text| trimmed(text).into())]
}

/// Without the zeros that end its fraction.
pub fn trimmed(text: &str) -> &str {
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
}

/// From ISO 8601. Its own outcome goes through unchanged.
fn timestamp(text: &str) -> String {
    let Some((day, time)) = text.split_once('T') else { return text.into() };
    let (clock, offset) = time.split_at(time.find(['+', '-', 'Z']).unwrap_or(time.len()));
    let offset = if offset == "Z" { "+00" } else { offset.strip_suffix(":00").unwrap_or(offset) };
    format!("{day} {}{offset}", trimmed(clock))
}
