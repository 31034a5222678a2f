//! The SQL writer. A dialect allows a test by operator, type and collation; "cannot write it" is the veto.

use vlake_connector::{Comparison, Error, Fit, MarkedText, Predicate, Request, Result, Select, Value};
use vlake_metamodel::{Entity, EntityName, Variable};

/// The two sides of a test, as SQL.
pub struct Operands {
    pub column: String,
    pub values: Vec<String>,
}

/// How one kind of server spells things. Whatever it writes must mean what the gateway means, and must not be
/// able to fail on any row.
pub trait Dialect {
    /// How far the tests that it writes can be trusted.
    const FILTERS: Fit = Fit::Exact;

    fn identifier(&self, name: &str) -> String {
        quote(name, '"')
    }

    fn table(&self, name: &EntityName) -> String {
        format!("{}.{}", self.identifier(&name.schema), self.identifier(&name.name))
    }

    /// The expression that gives the variable's values.
    fn read(&self, variable: &Variable) -> String;

    /// Operands that compare exactly: for equality, and for order too if `ordered`.
    fn exact(&self, variable: &Variable, values: &[Value], ordered: bool) -> Option<Operands>;

    /// Operands that can use an index where the exact ones cannot. They must be equal whenever the exact ones
    /// are, and both tests are sent.
    fn indexed(&self, _variable: &Variable, _values: &[Value]) -> Option<Operands> {
        None
    }

    fn like(&self, _variable: &Variable, _pattern: &str) -> Option<String> {
        None
    }

    fn is_null(&self, variable: &Variable) -> String {
        format!("{} IS NULL", self.read(variable))
    }
}

/// Puts `text` between two `mark`s, doubling those inside it.
pub fn quote(text: &str, mark: char) -> String {
    format!("{mark}{}{mark}", text.replace(mark, &format!("{mark}{mark}")))
}

/// [`vlake_connector::Source::accept`] for a SQL source.
pub fn accept<D: Dialect>(dialect: &D, request: &Request) -> Fit {
    match (request, request.select()) {
        (_, Err(_)) => Fit::No,
        (Request::Filter { condition, .. }, Ok(select)) => {
            write_predicate(dialect, select.entity, &condition.predicate).map_or(Fit::No, |_| D::FILTERS)
        }
        (Request::Table(_) | Request::Project { .. } | Request::Limit { .. }, Ok(_)) => Fit::Exact,
    }
}

/// The statement for a select, narrowed by a split's own condition. With no columns it gives one NULL a row.
pub fn write_select(dialect: &impl Dialect, select: &Select<'_>, split: Option<&str>) -> Result<MarkedText> {
    let columns: Vec<_> = select.columns.iter().map(|variable| dialect.read(variable)).collect();
    let columns = if columns.is_empty() { "NULL".into() } else { columns.join(", ") };
    let mut sql = MarkedText::default();
    sql.push(format!("SELECT {columns} FROM {}", dialect.table(&select.entity.name)));
    let mut joiner = " WHERE ";
    for condition in &select.conditions {
        let test = write_predicate(dialect, select.entity, &condition.predicate)
            .ok_or_else(|| Error::failed("the request has a filter that the source did not accept"))?;
        sql.push(joiner);
        sql.push_from(condition.origin, test);
        joiner = " AND ";
    }
    if let Some(split) = split {
        sql.push(format!("{joiner}{split}"));
    }
    if let Some(limit) = select.limit {
        sql.push(format!(" LIMIT {}", limit.min(i64::MAX.unsigned_abs())));
    }
    Ok(sql)
}

/// A test that can stand between two `AND`s.
fn write_predicate(dialect: &impl Dialect, entity: &Entity, predicate: &Predicate) -> Option<String> {
    let write = |predicate| write_predicate(dialect, entity, predicate);
    Some(match predicate {
        Predicate::Compare { column, comparison, value } => {
            let (variable, values) = (entity.variable(column)?, std::slice::from_ref(value));
            let operator = match comparison {
                Comparison::Eq => return write_equality(dialect, variable, values),
                Comparison::NotEq => "<>",
                Comparison::Lt => "<",
                Comparison::LtEq => "<=",
                Comparison::Gt => ">",
                Comparison::GtEq => ">=",
            };
            let operands = dialect.exact(variable, values, *comparison != Comparison::NotEq)?;
            format!("{} {operator} {}", operands.column, operands.values.first()?)
        }
        Predicate::In { column, values } => write_equality(dialect, entity.variable(column)?, values)?,
        Predicate::Like { column, pattern } => dialect.like(entity.variable(column)?, pattern)?,
        Predicate::IsNull { column } => dialect.is_null(entity.variable(column)?),
        Predicate::Not(inner) => format!("NOT ({})", write(inner)?),
        Predicate::And(left, right) => format!("({} AND {})", write(left)?, write(right)?),
        Predicate::Or(left, right) => format!("({} OR {})", write(left)?, write(right)?),
    })
}

fn write_equality(dialect: &impl Dialect, variable: &Variable, values: &[Value]) -> Option<String> {
    let test = |Operands { column, values }| match values.as_slice() {
        [value] => format!("{column} = {value}"),
        _ => format!("{column} IN ({})", values.join(", ")),
    };
    let exact = test(dialect.exact(variable, values, false)?);
    Some(match dialect.indexed(variable, values) {
        Some(indexed) => format!("({} AND {exact})", test(indexed)),
        None => exact,
    })
}
