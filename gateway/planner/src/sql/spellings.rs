//! What PostgreSQL's users and drivers write, in the forms that the engine takes.

use datafusion::sql::sqlparser::ast::{
    Array, ArrayElemTypeDef, BinaryOperator as Op, CastKind, DataType, ExactNumberInfo, Expr, Function,
    FunctionArg, FunctionArgExpr, FunctionArguments, Ident, SelectItem, TableAliasColumnDef, TableFactor,
    Value,
};
use vlake_connector::literals::array_items;

use super::{declared, literals, parse, typed};
use crate::exactness::uuids;
use crate::mistake::{Fault, Mistake};
use crate::{Error, Result};

const SERIES: &str = "generate_series";
/// These sort by bytes, as the engine does.
const COLLATIONS: [&str; 3] = ["c", "posix", "ucs_basic"];

pub fn respell(expr: &mut Expr) -> Result<()> {
    let other = match expr {
        Expr::Collate { expr, collation } => {
            let name =
                collation.0.last().and_then(|part| part.as_ident()).map(|own| own.value.to_lowercase());
            if !name.is_some_and(|name| COLLATIONS.contains(&name.as_str())) {
                return Err(Error::Invalid("not supported: a collation other than \"C\"".into()));
            }
            Some(taken(expr))
        }
        Expr::AnyOp { left, compare_op, right, .. } => quantified(left, *compare_op == Op::Eq, right, false)?,
        Expr::AllOp { left, compare_op, right } => quantified(left, *compare_op == Op::NotEq, right, true)?,
        Expr::Cast { expr, data_type: DataType::Uuid, kind, .. } => as_uuid(expr, kind)?,
        Expr::Cast { expr, data_type, .. } => converted(expr, data_type)?,
        Expr::Function(call) => called(call)?,
        _ => None,
    };
    other.into_iter().for_each(|other| *expr = other);
    Ok(())
}

/// In a select list a series gives a row for each number, where the engine would give one list.
pub fn spread_series(item: &mut SelectItem) -> Result<()> {
    let (SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }) = item else {
        return Ok(());
    };
    let mut expr = expr;
    while let Expr::Cast { expr: inner, .. } | Expr::Nested(inner) = expr {
        expr = inner;
    }
    if matches!(expr, Expr::Function(call) if call.name.to_string().eq_ignore_ascii_case(SERIES)) {
        *expr = super::call("unnest", [taken(expr)])?;
    }
    Ok(())
}

/// The alias of a series names its column too.
pub fn name_series(factor: &mut TableFactor) {
    if let TableFactor::Table { name, args: Some(_), alias: Some(alias), .. } = factor
        && name.to_string().eq_ignore_ascii_case(SERIES)
        && alias.columns.is_empty()
    {
        alias.columns.push(TableAliasColumnDef { name: alias.name.clone(), data_type: None });
    }
}

pub fn taken(expr: &mut Expr) -> Expr {
    std::mem::replace(expr, Expr::value(Value::Null))
}

fn text_of(expr: &Expr) -> Option<&String> {
    let Expr::Value(value) = expr else { return None };
    if let Value::SingleQuotedString(text) = &value.value { Some(text) } else { None }
}

fn cast(expr: Expr, data_type: DataType) -> Expr {
    Expr::Cast { kind: CastKind::Cast, expr: expr.into(), data_type, array: false, format: None }
}

fn unfit(text: &str, what: &str) -> Error {
    Mistake::of(Fault::Conversion, format!("'{text:.80}' is not {what}"))
}

/// From a constant such as `'{1,2}'`.
fn items(text: &str) -> Result<Vec<Expr>> {
    let items = array_items(text).ok_or_else(|| unfit(text, "an array of one dimension"))?;
    Ok(items.into_iter().map(|own| Expr::value(own.map_or(Value::Null, Value::SingleQuotedString))).collect())
}

/// A written list is an `IN` list, whose items each meet the value in its own type.
fn quantified(value: &mut Expr, is_search: bool, array: &mut Expr, negated: bool) -> Result<Option<Expr>> {
    // Under any other operator, the items would be ranked as text.
    if let Some(text) = text_of(array).filter(|_| is_search) {
        *array = Expr::Array(Array { elem: items(text)?, named: true });
    }
    let list = match array {
        Expr::Array(Array { elem, .. }) if is_search || elem.is_empty() => std::mem::take(elem),
        Expr::Cast { expr, .. } => match &**expr {
            Expr::Array(Array { elem, .. }) if elem.is_empty() => Vec::new(),
            Expr::Value(own) if own.value == Value::Null => vec![taken(expr)],
            _ => return Ok(None),
        },
        _ => return Ok(None),
    };
    let expr = Box::new(taken(value));
    if !list.is_empty() {
        return Ok(Some(Expr::InList { expr, list, negated }));
    }
    // The value has no bearing, but stays for its names and aggregates.
    let (op, right) = (if negated { Op::Or } else { Op::And }, Expr::value(Value::Boolean(negated)).into());
    Ok(Some(Expr::Nested(Expr::BinaryOp { left: Expr::IsNull(expr).into(), op, right }.into())))
}

fn as_uuid(operand: &mut Expr, kind: &CastKind) -> Result<Option<Expr>> {
    let may_fail = matches!(kind, CastKind::Cast | CastKind::DoubleColon);
    if let Some(own) = text_of(operand).filter(|_| may_fail) {
        return Ok(Some(literals::text(&uuids::canonical(own)?)));
    }
    // A placeholder takes its type from the cast.
    if matches!(operand, Expr::Value(own) if matches!(own.value, Value::Placeholder(_))) {
        return Ok(None);
    }
    let function = if may_fail { uuids::AS_UUID } else { uuids::TRY_UUID };
    super::call(function, [cast(taken(operand), DataType::Text)]).map(Some)
}

fn converted(operand: &mut Expr, to: &DataType) -> Result<Option<Expr>> {
    Ok(match (to, text_of(operand)) {
        (DataType::Array(ArrayElemTypeDef::SquareBracket(item, _)), Some(text)) if text.starts_with('{') => {
            let mut elem = Vec::from_iter(items(text)?.into_iter().map(|own| cast(own, (**item).clone())));
            elem.iter_mut().try_for_each(respell)?;
            let is_empty = elem.is_empty();
            let array = Expr::Array(Array { elem, named: true });
            Some(if is_empty { cast(array, to.clone()) } else { array })
        }
        // With no scale given, a constant keeps all its digits.
        (DataType::Numeric(ExactNumberInfo::None) | DataType::Decimal(ExactNumberInfo::None), _) => {
            match operand {
                Expr::Cast {
                    data_type: DataType::Decimal(ExactNumberInfo::PrecisionAndScale(_, 11..)),
                    ..
                } => Some(taken(operand)),
                Expr::Value(value) => match &value.value {
                    Value::Number(number, _) | Value::SingleQuotedString(number)
                        if typed::digits(number).1 > 10 =>
                    {
                        Some(typed::constant(&number.as_str().into(), &vlake_metamodel::OPEN_DECIMAL)?)
                    }
                    _ => None,
                },
                _ => None,
            }
        }
        _ => None,
    })
}

fn called(call: &mut Function) -> Result<Option<Expr>> {
    let part = |at: usize| call.name.0.get(at)?.as_ident().map(declared);
    let name = match (part(0), part(1), call.name.0.len()) {
        (Some(name), _, 1) => name,
        (Some(schema), Some(name), 2) if schema == "pg_catalog" => {
            call.name.0.remove(0);
            name
        }
        _ => return Ok(None),
    };
    let mut operands = match &mut call.args {
        FunctionArguments::List(list) => Vec::from_iter(list.args.iter_mut().filter_map(|own| match own {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
            _ => None,
        })),
        _ => Vec::new(),
    };
    let nested = |operand: &mut Expr| Box::new(Expr::Nested(taken(operand).into()));
    Ok(match (name.as_str(), &mut operands[..]) {
        ("date", [value]) => Some(cast(taken(value), DataType::Date)),
        ("mod", [a, b]) => {
            Some(Expr::Nested(Expr::BinaryOp { left: nested(a), op: Op::Modulo, right: nested(b) }.into()))
        }
        ("localtimestamp", []) => Some(parse::expression("CAST(now() AS TIMESTAMP)")?),
        ("sign" | "variance", [_]) => {
            call.name = Ident::new(if name == "sign" { "signum" } else { "var_samp" }).into();
            None
        }
        _ => None,
    })
}
