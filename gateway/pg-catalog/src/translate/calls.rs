//! Functions: scalar ones, aggregates, and those that give sets.

use serde_json::Value;
use sqlparser::ast::{
    DuplicateTreatment, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentClause,
    FunctionArguments, WindowType,
};

use super::terms::{Term, literal};
use super::{Translator, dotted};
use crate::kind::Kind;
use crate::{Error, Result, SERVER_VERSION};

/// Names, the kinds of the operands and of the outcome, and the SQL, in which `#0` is the first operand. One that is left
/// out is NULL. A `=` is any kind, and as the outcome the first operand's.
const SCALARS: &[(&str, &str, &str)] = &[
    ("lower", "t>t", "lower(#0)"),
    ("upper", "t>t", "upper(#0)"),
    ("length char_length", "t>i", "length(#0)"),
    ("replace", "t t t>t", "replace(#0, #1, #2)"),
    ("btrim", "t t>t", "trim(#0, coalesce(#1, ' '))"),
    ("ltrim", "t t>t", "ltrim(#0, coalesce(#1, ' '))"),
    ("rtrim", "t t>t", "rtrim(#0, coalesce(#1, ' '))"),
    ("left", "t i>t", "substr(#0, 1, #1)"),
    ("substr substring", "t i i>t", "substr(#0, #1, coalesce(#2, 1000000))"),
    ("strpos", "t t>i", "instr(#0, #1)"),
    ("starts_with", "t t>b", "(instr(#0, #1) = 1)"),
    ("split_part", "t t i>t", "coalesce(split_text(#0, #1) ->> (#2 - 1), '')"),
    ("string_to_array", "t t>t[]", "split_text(#0, #1)"),
    ("quote_ident", "t>t", "quote_ident(#0)"),
    ("parse_ident", "t>t[]", "name_parts(#0)"),
    ("pg_advisory_unlock_all", ">t", "''"),
    ("quote_literal", "t>t", "quote(#0)"),
    ("abs", "=>=", "abs(#0)"),
    ("array_length", "= i>i", "nullif(json_array_length(#0), 0)"),
    ("cardinality", "=>i", "json_array_length(#0)"),
    (
        "array_to_string",
        "= t>t",
        "CASE WHEN #0 NOTNULL THEN (SELECT coalesce(group_concat(value, #1), '') FROM json_each(#0)) END",
    ),
    (
        "array_remove",
        "= =>=",
        "CASE WHEN #0 NOTNULL THEN (SELECT json_group_array(value) FROM json_each(#0) WHERE value IS NOT #1) END",
    ),
    ("array_lower", "= i>i", "CASE WHEN json_array_length(#0) THEN #first END"),
    ("array_upper", "= i>i", "(nullif(json_array_length(#0), 0) - 1 + #first)"),
    ("array_position", "= =>i", "(SELECT min(key) + #first FROM json_each(#0) WHERE value IS #1)"),
    ("format_type", "o i>t", "type_title(#0, coalesce(#1, -1))"),
    ("to_regclass", "t>C", "reg_oid('class', #0, 0)"),
    ("to_regtype", "t>T", "reg_oid('type', #0, 0)"),
    ("to_regnamespace", "t>N", "reg_oid('namespace', #0, 0)"),
    ("pg_table_is_visible", "C>b", "is_visible(#0)"),
    ("pg_get_constraintdef", "o b>t", "constraint_text(#0)"),
    ("pg_get_indexdef", "C i b>t", "index_text(#0, coalesce(#1, 0), coalesce(#2, 0))"),
    ("pg_get_viewdef", "C =>t", "view_text(#0)"),
    (
        "obj_description",
        "C t>t",
        "(SELECT description FROM pg_description WHERE objoid = #0 AND objsubid = 0)",
    ),
    (
        "col_description",
        "C i>t",
        "(SELECT description FROM pg_description WHERE objoid = #0 AND objsubid = #1)",
    ),
    ("pg_table_size pg_relation_size pg_total_relation_size", "C t>l", "table_bytes(#0)"),
    ("pg_size_pretty", "l>t", "size_text(#0)"),
    ("pg_database_size pg_indexes_size pg_tablespace_size pg_stat_get_numscans", "=>l", "NULL"),
    ("pg_encoding_to_char getdatabaseencoding pg_client_encoding", "i>n", "'UTF8'"),
    ("pg_my_temp_schema", ">o", "(0)"),
    ("pg_is_in_recovery pg_is_other_temp_schema pg_relation_is_publishable pg_has_role", "= = =>b", "(0)"),
    (
        "pg_type_is_visible pg_function_is_visible pg_collation_is_visible pg_operator_is_visible pg_opclass_is_visible",
        "o>b",
        "(1)",
    ),
    ("pg_get_expr", "t o b>t", "#0"),
    (
        "shobj_description pg_get_serial_sequence pg_get_triggerdef pg_get_ruledef pg_get_partkeydef pg_tablespace_location",
        "= =>t",
        "NULL",
    ),
    (
        "pg_get_function_result pg_get_function_arguments pg_get_function_identity_arguments pg_get_functiondef",
        "o>t",
        "NULL",
    ),
    ("pg_get_statisticsobjdef pg_get_statisticsobjdef_columns", "o>t", "NULL"),
];

pub fn operands(args: &[FunctionArg]) -> Result<Vec<&Expr>> {
    let operand = |arg| match arg {
        &FunctionArg::Unnamed(FunctionArgExpr::Expr(ref expr)) => Some(Ok(expr)),
        FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => None,
        other => Some(Err(Error::unsupported(other))),
    };
    args.iter().filter_map(operand).collect()
}

/// An operand's own text is never searched for marks.
fn filled(template: &str, operands: &[Term]) -> String {
    let first = if operands.first().is_some_and(|own| own.kind == Kind::Vector) { "0" } else { "1" };
    let template = template.replace("#first", first);
    let mut pieces = template.split('#');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |sql, piece| {
        let operand = piece[..1].parse().ok().and_then(|at: usize| operands.get(at));
        sql + operand.map_or("NULL", |own| &own.sql) + &piece[1..]
    })
}

impl Translator<'_> {
    pub(super) fn call(&mut self, call: &Function) -> Result<Term> {
        let name = dotted(&call.name);
        let list = match &call.args {
            FunctionArguments::None => return self.scalar(&name, Vec::new()),
            FunctionArguments::Subquery(query) if name == "array" => {
                let rows = self.subquery(query)?;
                return Ok(Term::new(
                    format!("(SELECT json_group_array(c0) FROM {})", rows.sql),
                    Kind::Array(rows.kind.into()),
                ));
            }
            FunctionArguments::Subquery(_) => return Err(Error::unsupported(call)),
            FunctionArguments::List(list) => list,
        };
        let args = self.each(operands(&list.args)?)?;
        let is_expanded = name == "information_schema._pg_expandarray";
        if let Some((array, kind)) = self.set(if is_expanded { "unnest" } else { &name }, &args)? {
            let spare = self.alias();
            let scope = self.scopes.last_mut().ok_or_else(|| Error::unsupported(call))?;
            let (own, _) = scope.set.get_or_insert((spare, array.clone()));
            let item = format!("({array} ->> {own}.key)");
            return Ok(match is_expanded {
                true => Term::new(format!("json_object('x', {item}, 'n', {own}.key + 1)"), Kind::Pair),
                false => Term::new(item, kind),
            });
        }
        let first = args.first().map_or(Kind::TEXT, |own| own.kind.clone());
        let (function, kind) = match name.as_str() {
            "count" | "row_number" | "rank" | "dense_rank" => (name.as_str(), Kind::LONG),
            "min" | "max" => (name.as_str(), first),
            "sum" => ("sum", if first == Kind::Float { first } else { Kind::LONG }),
            "bool_and" | "every" => ("min", Kind::Bool),
            "bool_or" => ("max", Kind::Bool),
            "string_agg" => ("group_concat", Kind::TEXT),
            "array_agg" => ("json_group_array", Kind::Array(first.into())),
            _ => return self.scalar(&name, args),
        };
        let distinct =
            if list.duplicate_treatment == Some(DuplicateTreatment::Distinct) { "DISTINCT " } else { "" };
        let mut sql = format!(
            "{function}({distinct}{}",
            Vec::from_iter(args.into_iter().map(|own| own.sql)).join(", ")
        );
        if let [FunctionArgumentClause::OrderBy(keys)] = &list.clauses[..] {
            sql += &self.order::<()>(keys, &[])?;
        }
        sql.push(')');
        if let Some(condition) = &call.filter {
            sql += &format!(" FILTER (WHERE {})", self.of_kind(condition, &Kind::Bool)?);
        }
        match &call.over {
            Some(WindowType::WindowSpec(window)) if window.window_frame.is_none() => {
                let keys = String::from_iter(
                    self.each(&window.partition_by)?.iter().map(|own| format!(", {}", own.sql)),
                );
                sql +=
                    &format!(" OVER (PARTITION BY NULL{keys}{})", self.order::<()>(&window.order_by, &[])?);
            }
            Some(other) => return Err(Error::unsupported(other)),
            None => {}
        }
        Ok(Term::new(if name == "array_agg" { format!("nullif({sql}, '[]')") } else { sql }, kind))
    }

    /// For a function that gives a set: the set as an array, and the kind of its items.
    pub(super) fn set(&mut self, name: &str, args: &[Term]) -> Result<Option<(String, Kind)>> {
        Ok(Some(match (name, args) {
            ("unnest", [array]) => {
                let array = self.coerce(array.clone(), &Kind::of_letter("t[]"))?;
                (array.sql, array.kind.item().unwrap_or(Kind::TEXT))
            }
            ("generate_subscripts", [_, _]) => {
                (filled("series(#first, json_array_length(#0) - 1 + #first)", args), Kind::INT)
            }
            ("generate_series", [first, last]) => {
                let ends = [self.coerce(first.clone(), &Kind::INT)?, self.coerce(last.clone(), &Kind::INT)?];
                (filled("series(#0, #1)", &ends), Kind::INT)
            }
            ("pg_partition_ancestors", [_]) => ("'[]'".into(), Kind::Reg("class")),
            _ => return Ok(None),
        }))
    }

    pub(super) fn scalar(&mut self, name: &str, mut args: Vec<Term>) -> Result<Term> {
        let own = self.surroundings;
        let named = |text: &str| Term::new(literal(text), Kind::NAME);
        Ok(match name {
            "version" => Term::new(
                literal(&format!("PostgreSQL {SERVER_VERSION} (vlake {})", env!("CARGO_PKG_VERSION"))),
                Kind::TEXT,
            ),
            "current_user" | "session_user" | "current_role" | "user" | "pg_get_userbyid" => named(&own.user),
            "current_database" | "current_catalog" => named(&own.database),
            "current_schema" => {
                own.schemas.first().map_or(Term::new("NULL", Kind::NAME), |schema| named(schema))
            }
            "current_schemas" => {
                let all = Value::from_iter(
                    ["pg_catalog"].into_iter().chain(own.schemas.iter().map(String::as_str)),
                );
                let wants_all = args
                    .pop()
                    .map(|own| self.coerce(own, &Kind::Bool))
                    .transpose()?
                    .map_or("0".into(), |own| own.sql);
                let sql =
                    format!("iif({wants_all}, {0}, json_remove({0}, '$[0]'))", literal(&all.to_string()));
                Term::new(sql, Kind::of_letter("n[]"))
            }
            "pg_backend_pid" => Term::new(format!("({})", own.process), Kind::INT),
            "current_setting" => {
                let all = Value::from_iter(
                    own.settings.iter().map(|(name, value)| (name.to_lowercase(), value.as_str())),
                );
                let found = filled("WHERE key = lower(#0)", &args);
                Term::new(
                    format!("(SELECT value FROM json_each({}) {found})", literal(&all.to_string())),
                    Kind::TEXT,
                )
            }
            "set_config" if args.len() == 3 => {
                let old = self.scalar("current_setting", args[..1].into())?;
                Term::new(format!("unchanged({}, {})", old.sql, args[1].sql), Kind::TEXT)
            }
            "format" if !args.is_empty() => {
                let texts = args.into_iter().map(|own| Ok(self.cast(own, &Kind::TEXT)?.sql));
                let texts = texts.collect::<Result<Vec<_>>>()?;
                Term::new(
                    format!("formatted({}, json_array({}))", texts[0], texts[1..].join(", ")),
                    Kind::TEXT,
                )
            }
            "coalesce" | "nullif" | "greatest" | "least" => {
                let (args, kind) = self.unify(args)?;
                let function =
                    [("greatest", "max"), ("least", "min")].into_iter().find(|(own, _)| *own == name);
                let spare = if name == "coalesce" { ", NULL" } else { "" };
                Term::new(
                    format!("{}({}{spare})", function.map_or(name, |(_, own)| own), args.join(", ")),
                    kind,
                )
            }
            "concat" | "json_build_object" | "jsonb_build_object" => {
                let (function, kind) = if name == "concat" { (name, "t") } else { ("json_object", "j") };
                Term::new(
                    format!("{function}({})", Vec::from_iter(args.into_iter().map(|own| own.sql)).join(", ")),
                    Kind::of_letter(kind),
                )
            }
            // Whatever is shown may be asked for, and nothing may be changed.
            _ if name.starts_with("has_") && name.ends_with("_privilege") => {
                let wanted = filled(
                    "fits_regex(#0, 'select|usage|connect', 1)",
                    args.split_last().map_or(&[], |(last, _)| std::slice::from_ref(last)),
                );
                Term::new(wanted, Kind::Bool)
            }
            _ => return self.listed(name, args),
        })
    }

    fn listed(&mut self, name: &str, args: Vec<Term>) -> Result<Term> {
        let found = SCALARS.iter().find(|(names, ..)| names.split(' ').any(|own| own == name));
        let found = found.and_then(|(_, kinds, template)| Some((kinds.rsplit_once('>')?, template)));
        let ((wanted, outcome), template) =
            found.ok_or_else(|| Error::new("42883", format!("function {name} does not exist")))?;
        self.is_detailed |= ["pg_get_constraintdef", "pg_get_indexdef", "col_description"].contains(&name);
        let convert = |(term, letter): (Term, &str)| match Kind::of_letter(letter) {
            _ if letter == "=" => Ok(term),
            kind @ (Kind::Text(_) | Kind::Reg(_)) => self.cast(term, &kind),
            kind => self.coerce(term, &kind),
        };
        let args = args.into_iter().zip(wanted.split(' ')).map(convert).collect::<Result<Vec<_>>>()?;
        let kind =
            args.first().filter(|_| outcome == "=").map_or(Kind::of_letter(outcome), |own| own.kind.clone());
        Ok(Term::new(filled(template, &args), kind))
    }
}
