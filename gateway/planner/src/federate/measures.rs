//! The engine's aggregates in terms of those that a source gives exactly.

use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema};
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, Operator, cast};
use vlake_connector::{Measure, Term, Value};

use crate::scan::predicate;

/// For a server to add a row to a group, to update a measure, and to do one operation on decimals, in the units of
/// an estimate.
const ROW: f64 = 40.0;
const MEASURE: f64 = 50.0;
const OPERATION: f64 = 120.0;

/// The measures of one grouping, whose columns follow its keys.
pub struct Measures<'a> {
    keys: usize,
    input: &'a Schema,
    list: Vec<Measure>,
}

fn column(at: usize) -> Expr {
    Column::from_name(format!("c{at}")).into()
}

impl<'a> Measures<'a> {
    pub fn new(keys: &[String], input: &'a Schema) -> Self {
        Self { keys: keys.len(), input, list: Vec::new() }
    }

    pub fn key(&self, at: usize, data_type: &DataType) -> Expr {
        cast(column(at), data_type.clone())
    }

    /// The value of an aggregate over the grouping's columns, if its measures can be had exactly.
    pub fn add(&mut self, call: &Expr, data_type: &DataType) -> Option<Expr> {
        let Expr::AggregateFunction(call) = call else { return None };
        let (name, is_distinct) = (call.func.name(), call.params.distinct);
        let [operand] = &call.params.args[..] else { return None };
        if call.params.filter.is_some() || !call.params.order_by.is_empty() {
            return None;
        }
        let plain = |expr| predicate::operand(expr, self.input).map(|(column, _)| column);
        let value = match (name, is_distinct, operand) {
            ("count", false, Expr::Literal(constant, _)) if !constant.is_null() => {
                self.measure(Measure::Rows)
            }
            ("count", false, _) => self.measure(Measure::Count(plain(operand)?)),
            ("count", true, _) => self.measure(Measure::CountDistinct(plain(operand)?)),
            ("min", ..) => self.measure(Measure::Min(plain(operand)?)),
            ("max", ..) => self.measure(Measure::Max(plain(operand)?)),
            ("sum", false, _) => self.measure(self.sum(operand)?),
            // Sums of such small integers are exact in doubles too.
            ("avg", false, Expr::Cast(widened)) if *data_type == DataType::Float64 => {
                let (own, own_type) = predicate::operand(&widened.expr, self.input)?;
                own_type.primitive_width().filter(|bytes| own_type.is_integer() && *bytes <= 4)?;
                let [sum, count] =
                    [self.sum(&widened.expr)?, Measure::Count(own)].map(|own| self.measure(own));
                cast(sum, DataType::Float64) / cast(count, DataType::Float64)
            }
            // The engine's quotient has four more places than the dividend and is cut off, as its average is.
            ("avg", false, _) if matches!(data_type, DataType::Decimal128(_, ..=30)) => {
                let [sum, count] =
                    [self.sum(operand)?, Measure::Count(plain(operand)?)].map(|own| self.measure(own));
                sum / cast(count, DataType::Decimal128(20, 0))
            }
            _ => return None,
        };
        Some(cast(value, data_type.clone()))
    }

    fn measure(&mut self, measure: Measure) -> Expr {
        let at = self.list.iter().position(|known| *known == measure).unwrap_or_else(|| {
            self.list.push(measure);
            self.list.len() - 1
        });
        column(self.keys + at)
    }

    fn sum(&self, operand: &Expr) -> Option<Measure> {
        let schema = DFSchema::try_from(self.input.clone()).ok()?;
        let scale = match operand.get_type(&schema).ok()? {
            DataType::Decimal128(_, scale @ 0..) | DataType::Decimal256(_, scale @ 0..) => scale,
            other => other.is_integer().then_some(0)?,
        };
        Some(Measure::Sum { term: term(operand, &schema)?, scale })
    }

    /// Of each row, to the source.
    pub fn cost(&self) -> f64 {
        let each = |measure: &Measure| match measure {
            Measure::Sum { term, .. } => MEASURE + OPERATION * operations(term),
            Measure::CountDistinct(_) => 10.0 * MEASURE,
            _ => MEASURE,
        };
        ROW + self.list.iter().map(each).sum::<f64>()
    }

    pub fn into_list(self) -> Vec<Measure> {
        self.list
    }
}

fn term(expr: &Expr, schema: &DFSchema) -> Option<Term> {
    let data_type = expr.get_type(schema).ok().filter(|own| own.is_integer() || own.is_decimal())?;
    Some(match expr {
        // A sum of these might not fit the measure.
        Expr::Column(_) if matches!(data_type, DataType::Decimal256(..)) => return None,
        Expr::Column(column) => Term::Column(column.name.clone()),
        Expr::Cast(own) if predicate::is_lossless(&own.expr.get_type(schema).ok()?, &data_type) => {
            term(&own.expr, schema)?
        }
        Expr::Literal(constant, _) => match predicate::value(constant, &data_type)? {
            Value::Number(number) => Term::Number(number),
            _ => return None,
        },
        // Arithmetic on integers must fail where it overflows, which a source's on decimals would not.
        Expr::BinaryExpr(BinaryExpr { left, op, right }) if data_type.is_decimal() => {
            let (left, right) = (term(left, schema)?.into(), term(right, schema)?.into());
            match op {
                Operator::Plus => Term::Add(left, right),
                Operator::Minus => Term::Subtract(left, right),
                Operator::Multiply => Term::Multiply(left, right),
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn operations(term: &Term) -> f64 {
    match term {
        Term::Column(_) | Term::Number(_) => 0.0,
        Term::Add(left, right) | Term::Subtract(left, right) | Term::Multiply(left, right) => {
            1.0 + operations(left) + operations(right)
        }
    }
}

/// A sum is narrowed to the engine's type for it, which keeps its value or fails. For sorting and testing, the
/// sum itself will do.
pub fn without_sum_casts(expr: Expr, schema: &Schema) -> Expr {
    let bare = expr.clone().transform_up(|part| {
        let Expr::Cast(own) = &part else { return Ok(Transformed::no(part)) };
        let from = own.expr.try_as_col().and_then(|column| schema.field_with_name(&column.name).ok());
        Ok(match (from.map(|field| field.data_type()), own.field.data_type()) {
            (
                Some(DataType::Decimal128(38, from)),
                DataType::Decimal128(_, to) | DataType::Decimal256(_, to),
            ) if from == to => Transformed::yes(*own.expr.clone()),
            (Some(DataType::Decimal128(38, 0)), DataType::Int64 | DataType::UInt64) => {
                Transformed::yes(*own.expr.clone())
            }
            _ => Transformed::no(part),
        })
    });
    bare.map_or(expr, |bare| bare.data)
}
