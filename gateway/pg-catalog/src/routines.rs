//! The functions that translated queries call, and that SQLite lacks. Each gives NULL for a NULL.

use std::sync::Arc;

use postgres_types::Type;
use regex::RegexBuilder;
use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags, SqlFnOutput};
use rusqlite::types::ValueRef;
use serde_json::Value;
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::parser::Parser;
use vlake_metamodel::EntityName;

use crate::model::{Model, quote_ident};
use crate::translate::{folded, literal};
use crate::{quote_item, type_title, types};

const LONGEST_SERIES: i64 = 100_000;

type Outcome<T> = rusqlite::Result<T>;

fn failure(state: &str, message: String) -> rusqlite::Error {
    rusqlite::Error::UserFunctionError(format!("{state} {message}").into())
}

fn define<T: SqlFnOutput + rusqlite::ToSql>(
    (db, model): (&Connection, &Arc<Model>),
    name: &str,
    run: impl Fn(&Model, &Context<'_>) -> Outcome<Option<T>> + Send + 'static,
) -> Outcome<()> {
    let (model, flags) = (model.clone(), FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC);
    db.create_scalar_function(name, -1, flags, move |call| {
        if (0..call.len()).any(|at| call.get_raw(at) == ValueRef::Null) {
            Ok(None)
        } else {
            run(&model, call)
        }
    })
}

pub fn register(db: &Connection, model: &Arc<Model>) -> Outcome<()> {
    let to = (db, model);
    define(to, "reg_name", |model, call| {
        let oid = call.get(1)?;
        let unnamed = || if oid == 0 { "-".into() } else { format!("{oid}") };
        Ok(Some(reg_name(model, &call.get::<String>(0)?, oid).unwrap_or_else(unnamed)))
    })?;
    define(to, "reg_oid", |model, call| {
        if let ValueRef::Integer(_) = call.get_raw(1) {
            return call.get(1);
        }
        let (kind, name, is_needed): (String, String, bool) = (call.get(0)?, call.get(1)?, call.get(2)?);
        match name.parse().ok().or_else(|| reg_oid(model, &kind, &name)) {
            None if is_needed && kind == "class" => {
                Err(failure("42P01", format!("relation \"{name}\" does not exist")))
            }
            None if is_needed => Err(failure("42704", format!("{kind} \"{name}\" does not exist"))),
            found => Ok(found),
        }
    })?;
    define(to, "is_visible", |model, call| Ok(model.is_visible(call.get(0)?)))?;
    define(to, "type_title", |_, call| {
        let (own, modifier) = (call.get(0)?, call.get(1)?);
        Ok(Some(
            Type::from_oid(own)
                .map_or(if own == 0 { "-" } else { "???" }.into(), |own| type_title(&own, modifier)),
        ))
    })?;
    define(to, "constraint_text", |model, call| Ok(constraint_text(model, call.get(0)?)))?;
    define(to, "index_text", |model, call| Ok(index_text(model, call.get(0)?, call.get(1)?, call.get(2)?)))?;
    let table = |model: &Model, call: &Context<'_>| Ok(model.places.get(&call.get(0)?).copied());
    define(to, "view_text", move |model, call| {
        let view = table(model, call)?.map(|at| &model.tables[at].1).filter(|own| !own.definition.is_empty());
        Ok(view.map(|own| {
            format!("{};", own.definition.trim_end_matches(|c: char| c == ';' || c.is_whitespace()))
        }))
    })?;
    define(to, "table_bytes", move |model, call| {
        let table: Outcome<Option<usize>> = table(model, call);
        Ok(table?.and_then(|at| model.tables[at].1.statistics.bytes).map(|bytes| bytes as i64))
    })?;
    define(to, "quote_ident", |_, call| Ok(Some(quote_ident(&call.get::<String>(0)?))))?;
    define(to, "name_parts", |_, call| {
        Ok(name_parts(&call.get::<String>(0)?).map(|parts| Value::from(parts).to_string()))
    })?;
    define(to, "formatted", |_, call| {
        let (template, values) = (call.get::<String>(0)?, serde_json::from_str(&call.get::<String>(1)?));
        let unfit = || failure("0A000", "format takes %s, %I, %L and %%, with a value for each".into());
        values.ok().and_then(|values| formatted(&template, values)).ok_or_else(unfit).map(Some)
    })?;
    define(to, "unchanged", |_, call| {
        let (old, new): (String, String) = (call.get(0)?, call.get(1)?);
        let why = "set_config changes a setting only alone in a SELECT";
        if old == new { Ok(Some(new)) } else { Err(failure("0A000", why.into())) }
    })?;
    define(to, "size_text", |_, call| {
        let bytes: f64 = call.get(0)?;
        let mut scaled = ["bytes", "kB", "MB", "GB", "TB"]
            .into_iter()
            .zip(0..)
            .map(|(unit, n)| (unit, bytes / 1024_f64.powi(n)));
        Ok(scaled
            .find(|(unit, count)| *count < 10_240.0 || *unit == "TB")
            .map(|(unit, count)| format!("{count:.0} {unit}")))
    })?;
    define(to, "series", |_, call| {
        let (first, last): (i64, i64) = (call.get(0)?, call.get(1)?);
        match last.saturating_sub(first) < LONGEST_SERIES {
            true => Ok(Some(format!("{:?}", Vec::from_iter(first..=last)))),
            false => Err(failure("54000", format!("a series here has at most {LONGEST_SERIES} numbers"))),
        }
    })?;
    define(to, "array_text", |_, call| Ok(array_text(&call.get::<String>(0)?)))?;
    define(to, "split_text", |_, call| {
        let (text, separator): (String, String) = (call.get(0)?, call.get(1)?);
        Ok(Some(Value::from_iter(text.split(&separator).filter(|_| !text.is_empty())).to_string()))
    })?;
    define(to, "with_backslashes", |_, call| {
        let (pattern, escape) = (call.get::<String>(0)?, call.get::<String>(1)?.chars().next());
        let mut is_escaped = false;
        let each = pattern.chars().flat_map(|next| {
            let was_escaped = is_escaped;
            is_escaped = !was_escaped && Some(next) == escape;
            [(is_escaped || (next == '\\' && !was_escaped)).then_some('\\'), (!is_escaped).then_some(next)]
        });
        Ok(Some(String::from_iter(each.flatten())))
    })?;
    for (name, as_regex) in
        [("fits_regex", str::to_owned as fn(&str) -> String), ("fits_like", like_as_regex)]
    {
        define(to, name, move |_, call| {
            let ignores_case = call.get(2)?;
            let compile = |pattern: ValueRef<'_>| {
                RegexBuilder::new(&as_regex(pattern.as_str().unwrap_or_default()))
                    .case_insensitive(ignores_case)
                    .dot_matches_new_line(true)
                    .build()
                    .map_err(|cause| format!("2201B invalid regular expression: {cause}"))
            };
            Ok(Some(call.get_or_create_aux(1, compile)?.is_match(&call.get::<String>(0)?)))
        })?;
    }
    Ok(())
}

fn like_as_regex(pattern: &str) -> String {
    let (mut regex, mut chars) = (String::from("^"), pattern.chars());
    while let Some(next) = chars.next() {
        match next {
            '%' => regex.push_str(".*"),
            '_' => regex.push('.'),
            '\\' => regex += &regex::escape(&chars.next().unwrap_or(next).to_string()),
            other => regex += &regex::escape(&other.to_string()),
        }
    }
    regex + "$"
}

fn array_text(json: &str) -> Option<String> {
    let mut out = vec![b'{'];
    for (at, item) in serde_json::from_str::<Vec<Value>>(json).ok()?.iter().enumerate() {
        out.extend((at > 0).then_some(b','));
        let start = out.len();
        match item {
            Value::String(text) => {
                out.extend(text.bytes());
                quote_item(&mut out, start);
            }
            other => out.extend(other.to_string().to_uppercase().bytes()),
        }
    }
    String::from_utf8(out).ok().map(|text| text + "}")
}

fn reg_name(model: &Model, kind: &str, oid: u32) -> Option<String> {
    match kind {
        "class" => model.title(oid),
        "type" => Type::from_oid(oid).map(|own| type_title(&own, -1)),
        "namespace" => model.schemas.iter().find(|(_, own)| **own == oid).map(|(name, _)| quote_ident(name)),
        "role" => (oid == 10).then(|| quote_ident(&model.user)),
        _ => types::PROCS.get(&oid).cloned(),
    }
}

fn reg_oid(model: &Model, kind: &str, written: &str) -> Option<u32> {
    if kind == "type" {
        let name = written.trim_start_matches("pg_catalog.").to_lowercase();
        let name = if name == "int" { "int4" } else { &name };
        return types::all()
            .iter()
            .find(|own| own.name() == name || type_title(own, -1) == name)
            .map(Type::oid);
    }
    match (kind, &name_parts(written)?[..]) {
        ("class", [name]) => model.on_path(name),
        ("class", [.., schema, name]) => model.numbers.get(&EntityName::new(schema, name)).copied(),
        ("namespace", [name]) => model.schemas.get(name).copied(),
        ("role", [name]) => (*name == model.user).then_some(10),
        ("proc", [.., name]) => types::PROCS.iter().find(|(_, own)| *own == name).map(|(oid, _)| *oid),
        _ => None,
    }
}

fn name_parts(written: &str) -> Option<Vec<String>> {
    let parts = Parser::new(&PostgreSqlDialect {}).try_with_sql(written).ok()?.parse_multipart_identifier();
    Some(parts.ok()?.iter().map(folded).collect())
}

/// `format`, with its marks `%s`, `%I`, `%L` and `%%`.
fn formatted(template: &str, values: Vec<Option<String>>) -> Option<String> {
    let (mut text, mut chars, mut values) = (String::new(), template.chars(), values.into_iter());
    while let Some(next) = chars.next() {
        text += &match (next == '%').then(|| chars.next()) {
            None | Some(Some('%')) => next.into(),
            Some(Some('s')) => values.next()?.unwrap_or_default(),
            Some(Some('I')) => quote_ident(&values.next()??),
            Some(Some('L')) => values.next()?.map_or("NULL".into(), |own| literal(&own)),
            _ => return None,
        };
    }
    Some(text)
}

fn listed(columns: &[String]) -> String {
    Vec::from_iter(columns.iter().map(|name| quote_ident(name))).join(", ")
}

fn constraint_text(model: &Model, oid: u32) -> Option<String> {
    let own = model.constraints.get(&oid)?;
    let Some((other, theirs)) = &own.references else {
        return Some(format!("PRIMARY KEY ({})", listed(&own.columns)));
    };
    let other = model.title(model.tables[*other].0)?;
    Some(format!("FOREIGN KEY ({}) REFERENCES {other}({})", listed(&own.columns), listed(theirs)))
}

/// The whole definition for the column 0.
fn index_text(model: &Model, oid: u32, column: u32, is_pretty: bool) -> Option<String> {
    let index = model.indexes.get(&oid)?;
    if let Some(at) = column.checked_sub(1) {
        return Some(index.columns.get(at as usize).map(|name| quote_ident(name)).unwrap_or_default());
    }
    let (class, table) = &model.tables[index.table];
    let qualified = || format!("{}.{}", quote_ident(&table.name.schema), quote_ident(&table.name.name));
    let table = model.title(*class).filter(|_| is_pretty).unwrap_or_else(qualified);
    let (unique, name) = (if index.is_primary { "UNIQUE " } else { "" }, quote_ident(&index.name));
    Some(format!("CREATE {unique}INDEX {name} ON {table} USING btree ({})", listed(&index.columns)))
}
