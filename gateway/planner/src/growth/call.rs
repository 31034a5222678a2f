//! Calling a function on as many rows at a time as cannot pass the limit.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, UInt64Array};
use datafusion::arrow::compute::kernels::concat_elements::concat_elements_dyn;
use datafusion::arrow::compute::{concat, take};
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::{Result, exec_err};
use datafusion::logical_expr::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use super::worst::{Worst, bytes_in};
use super::{Ceiling, MOST_BYTES, PAST_CALL_LIMIT};
use crate::Error;

pub const JOINED: &str = "joined";

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Bounded {
    pub inner: Arc<ScalarUDF>,
    pub worst: Worst,
    pub ceiling: Ceiling,
}

impl Bounded {
    fn too_large(&self) -> datafusion::common::DataFusionError {
        let name = if self.name() == JOINED { "||" } else { self.name() };
        Error::TooLarge(format!("{name} {PAST_CALL_LIMIT} {} MiB at once", MOST_BYTES >> 20)).into()
    }

    /// The operands' rows are copied, since a slice of a list still counts all of its items.
    fn on_rows(&self, call: &ScalarFunctionArgs, rows: std::ops::Range<usize>) -> Result<ArrayRef> {
        let places = UInt64Array::from_iter_values(rows.clone().map(|own| own as u64));
        let part = |operand: &ColumnarValue| match operand {
            ColumnarValue::Array(own) => Ok(ColumnarValue::Array(take(own, &places, None)?)),
            constant => Ok(constant.clone()),
        };
        let call = ScalarFunctionArgs {
            args: call.args.iter().map(part).collect::<Result<_>>()?,
            arg_fields: call.arg_fields.clone(),
            number_rows: rows.len(),
            return_field: call.return_field.clone(),
            config_options: call.config_options.clone(),
        };
        self.invoke_with_args(call)?.into_array(rows.len())
    }
}

impl ScalarUDFImpl for Bounded {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn signature(&self) -> &Signature {
        self.inner.signature()
    }

    fn coerce_types(&self, operands: &[DataType]) -> Result<Vec<DataType>> {
        self.inner.coerce_types(operands)
    }

    fn return_type(&self, operands: &[DataType]) -> Result<DataType> {
        self.inner.return_type(operands)
    }

    fn return_field_from_args(&self, operands: ReturnFieldArgs) -> Result<FieldRef> {
        self.inner.return_field_from_args(operands)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let (rows, worst) = (call.number_rows, self.worst.bytes(&call.args, call.number_rows)?);
        if worst <= MOST_BYTES as f64 {
            self.ceiling.admit(worst)?;
            return self.inner.invoke_with_args(call);
        }
        if rows < 2 {
            return Err(self.too_large());
        }
        let halves = [self.on_rows(&call, 0..rows / 2)?, self.on_rows(&call, rows / 2..rows)?];
        if halves.iter().map(bytes_in).sum::<usize>() > MOST_BYTES {
            return Err(self.too_large());
        }
        Ok(ColumnarValue::Array(concat(&halves.each_ref().map(AsRef::as_ref))?))
    }
}

/// `||` on operands of one type.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Joined(Signature);

impl Default for Joined {
    fn default() -> Self {
        Self(Signature::variadic_any(Volatility::Immutable))
    }
}

impl ScalarUDFImpl for Joined {
    fn name(&self) -> &str {
        JOINED
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, operands: &[DataType]) -> Result<DataType> {
        Ok(operands.first().cloned().unwrap_or(DataType::Null))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let mut parts = call.args.iter().map(|own| own.to_array(call.number_rows));
        let Some(first) = parts.next() else { return exec_err!("|| needs operands") };
        parts.try_fold(first?, |all, own| Ok(concat_elements_dyn(&all, &own?)?)).map(ColumnarValue::Array)
    }
}
