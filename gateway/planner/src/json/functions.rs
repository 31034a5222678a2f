//! The functions behind the JSON operators.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, ListBuilder, StringArray, StringBuilder,
};
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use vlake_metamodel::{list_type, type_name};

use super::value::{Json, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Of a document and the steps of a path.
    Get,
    GetText,
    Contains,
    Elements,
    ElementsText,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Function(Kind, Signature);

impl Kind {
    pub fn function(self) -> ScalarUDF {
        Function(self, Signature::user_defined(Volatility::Immutable)).into()
    }

    /// The operands, if the expression is a call of this function.
    pub fn operands(self, expr: &Expr) -> Option<&[Expr]> {
        let Expr::ScalarFunction(call) = expr else { return None };
        call.func.inner().downcast_ref::<Function>().filter(|own| own.0 == self).map(|_| &call.args[..])
    }
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        match self.0 {
            Kind::Get => "json_get",
            Kind::GetText => "json_get_text",
            Kind::Contains => "json_contains",
            Kind::Elements => "json_to_list",
            Kind::ElementsText => "json_to_text_list",
        }
    }

    fn signature(&self) -> &Signature {
        &self.1
    }

    fn coerce_types(&self, operands: &[DataType]) -> Result<Vec<DataType>> {
        let is_path = matches!(self.0, Kind::Get | Kind::GetText);
        let count = if self.0 == Kind::Contains { 2 } else { 1 };
        if operands.len() < count || (operands.len() > count && !is_path) {
            return plan_err!("{} is given the wrong number of operands", self.name());
        }
        let coerced = |(at, own): (usize, &DataType)| match own {
            _ if own.is_string() || own.is_null() => Ok(DataType::Utf8),
            _ if own.is_integer() && is_path && at > 0 => Ok(DataType::Int64),
            _ => plan_err!(
                "JSON is text, and a step into it is text or an integer, but this is {}",
                type_name(own)
            ),
        };
        operands.iter().enumerate().map(coerced).collect()
    }

    fn return_type(&self, _operands: &[DataType]) -> Result<DataType> {
        Ok(match self.0 {
            Kind::Get | Kind::GetText => DataType::Utf8,
            Kind::Contains => DataType::Boolean,
            Kind::Elements | Kind::ElementsText => list_type(DataType::Utf8),
        })
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let operands = ColumnarValue::values_to_arrays(&call.args)?;
        let (texts, rest) = (operands[0].as_string::<i32>(), &operands[1..]);
        let documents = (0..texts.len()).map(|row| -> Result<Option<(usize, Json<'_>)>> {
            let is_known = operands.iter().all(|operand| operand.is_valid(row));
            is_known.then(|| Ok((row, Json::parse(texts.value(row))?))).transpose()
        });
        let shown = |part: Json<'_>| match self.0 {
            Kind::GetText | Kind::ElementsText => part.text(),
            _ => Ok(Some(part.raw().to_owned())),
        };
        let values: ArrayRef = match self.0 {
            Kind::Get | Kind::GetText => {
                let part = |(row, document)| follow(document, rest, row)?.map_or(Ok(None), shown);
                Arc::new(documents.map(|own| own?.map_or(Ok(None), part)).collect::<Result<StringArray>>()?)
            }
            Kind::Contains => {
                let wanted = rest[0].as_string::<i32>();
                let tests = documents.map(|own| {
                    own?.map(|(row, own)| own.contains(Json::parse(wanted.value(row))?)).transpose()
                });
                Arc::new(tests.collect::<Result<BooleanArray>>()?)
            }
            Kind::Elements | Kind::ElementsText => {
                let mut lists = ListBuilder::new(StringBuilder::new());
                for document in documents {
                    let items =
                        document?.map(|(_, own)| own.elements()?.map(shown).collect::<Result<Vec<_>>>());
                    lists.append_option(items.transpose()?);
                }
                Arc::new(lists.finish())
            }
        };
        Ok(ColumnarValue::Array(values))
    }
}

fn follow<'a>(document: Json<'a>, path: &[ArrayRef], row: usize) -> Result<Option<Json<'a>>> {
    path.iter().try_fold(Some(document), |part, steps| {
        let step = match steps.as_string_opt::<i32>() {
            Some(keys) => Step::Key(keys.value(row)),
            None => Step::Index(steps.as_primitive::<Int64Type>().value(row)),
        };
        part.map_or(Ok(None), |part| part.get(&step))
    })
}
