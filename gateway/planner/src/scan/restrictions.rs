//! A policy's row filters and masks as the engine's expressions over a table's raw columns.

use std::sync::Arc;

use datafusion::arrow::compute::can_cast_types;
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, DFSchemaRef};
use datafusion::execution::SessionState;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, ExprSchemable, try_cast};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::sql::sqlparser::ast::ExprWithAlias;
use vlake_metamodel::{Entity, Variable, type_name};

use crate::{Error, Identity, Result, exactness, sql};

pub struct Restrictions<'a> {
    state: &'a SessionState,
    identity: &'a Identity,
    schema: DFSchemaRef,
}

impl<'a> Restrictions<'a> {
    pub fn new(state: &'a SessionState, entity: &Entity, identity: &'a Identity) -> Result<Self> {
        let schema = DFSchema::try_from(Schema::new(
            entity.variables.iter().map(Variable::field).collect::<Vec<_>>(),
        ))?;
        Ok(Self { state, identity, schema: Arc::new(schema) })
    }

    pub fn filter(&self, condition: &str) -> Result<Expr> {
        let expr = self.compile(condition)?;
        match expr.get_type(&self.schema)? {
            DataType::Boolean => self.finish(expr),
            other => Err(Error::Invalid(format!(
                "a filter must be true or false, and this one is {}",
                type_name(&other)
            ))),
        }
    }

    /// The masked value in the column's own type, or `None` if the mask does not suit that.
    pub fn mask(&self, column: &str, mask: &str) -> Result<Option<Expr>> {
        let wanted = self.schema.field_with_unqualified_name(column)?.data_type();
        let name = format!("\"{}\"", column.replace('"', "\"\""));
        let expr = match mask {
            "last4" if *wanted != DataType::Utf8 => return Ok(None),
            "last4" => self.compile(&format!(
                "'****' || right({name}, CASE WHEN character_length({name}) > 4 THEN 4 ELSE 0 END)"
            ))?,
            "hash" => {
                return Err(Error::Invalid("there is no hash mask; use null, last4 or an expression".into()));
            }
            _ => self.compile(mask)?,
        };
        if !can_cast_types(&expr.get_type(&self.schema)?, wanted) {
            return Ok(None);
        }
        let is_null = |expr: &Expr| expr.as_literal().is_some_and(|constant| constant.is_null());
        let masked = self.finish(try_cast(expr.clone(), wanted.clone()))?;
        Ok((is_null(&expr) || !is_null(&masked)).then_some(masked))
    }

    fn compile(&self, sql: &str) -> Result<Expr> {
        let columns = self.schema.fields().iter().map(|field| field.name().clone()).collect();
        let expr = ExprWithAlias { expr: sql::prepare_expression(sql, columns, self.identity)?, alias: None };
        let expr = self.state.create_logical_expr_from_sql_expr(expr, &self.schema)?;
        if expr.exists(|part| {
            Ok(matches!(part, Expr::AggregateFunction(_) | Expr::WindowFunction(_) | Expr::Unnest(_)))
        })? {
            return Err(Error::Invalid("a policy's expression must be about one row at a time".into()));
        }
        Ok(exactness::rewrite_all(expr, &self.schema)?.data)
    }

    fn finish(&self, expr: Expr) -> Result<Expr> {
        let context = SimplifyContext::builder()
            .with_schema(self.schema.clone())
            .with_config_options(self.state.config_options().clone())
            .with_query_execution_start_time(
                self.state.execution_props().query_execution_start_time.or(Some(chrono::Utc::now())),
            );
        let simplifier = ExprSimplifier::new(context.build());
        Ok(simplifier.simplify(simplifier.coerce(expr, &self.schema)?)?)
    }
}
