//! Requests as SQL. The inputs of a join or a grouping are derived tables, so that a condition stays with its
//! own table and never moves into an outer join's `ON`.

use arrow::datatypes::DataType;
use vlake_connector::{
    Computed, Error, Fit, JoinKind, MarkedText, Measure, Request, Result, Select, Term, Work,
};
use vlake_metamodel::Variable;

use crate::Dialect;
use crate::conditions::write_predicate;

/// The most digits, and the most after the point, that MySQL is sure to keep in a sum of products.
const MOST_DIGITS: (i16, i16) = (50, 30);

/// [`vlake_connector::Source::accept`] for a SQL source.
pub fn accept<D: Dialect>(dialect: &D, request: &Request) -> Fit {
    let exact_if = |is_written: bool| if is_written { Fit::Exact } else { Fit::No };
    match (request, request.select()) {
        (_, Err(_)) => Fit::No,
        (Request::Filter { condition, .. }, Ok(select)) => {
            write_predicate(dialect, select.entity, &condition.predicate).map_or(Fit::No, |_| D::FILTERS)
        }
        (Request::Computed(_), Ok(select)) => {
            exact_if(D::COMPUTES && write_select(dialect, &select, None).is_ok())
        }
        (Request::Top { .. }, Ok(select)) => exact_if(order(dialect, &select).is_some()),
        (Request::Table(_) | Request::Project { .. } | Request::Limit { .. }, Ok(_)) => Fit::Exact,
    }
}

/// The statement for a select, narrowed by a split's own condition. With no columns it gives one NULL a row.
pub fn write_select(dialect: &impl Dialect, select: &Select<'_>, split: Option<&str>) -> Result<MarkedText> {
    let mut writer = Writer { dialect, sql: MarkedText::default() };
    let columns = select.columns.iter().map(|variable| dialect.read(variable)).collect();
    let written = writer.select(columns, select, split);
    written
        .map(|()| writer.sql)
        .ok_or_else(|| Error::failed("the request has a part that the source did not accept"))
}

struct Writer<'a, D> {
    dialect: &'a D,
    sql: MarkedText,
}

impl<D: Dialect> Writer<'_, D> {
    fn select(&mut self, columns: Vec<String>, select: &Select<'_>, split: Option<&str>) -> Option<()> {
        let columns = if columns.is_empty() { "NULL".into() } else { columns.join(", ") };
        self.sql.push(format!("SELECT {columns} FROM "));
        match select.computed {
            Some(computed) => {
                self.sql.push("(");
                self.computed(computed)?;
                self.sql.push(") q");
            }
            None => self.sql.push(self.dialect.table(&select.entity.name)),
        }
        let mut joiner = " WHERE ";
        for condition in &select.conditions {
            self.sql.push(std::mem::replace(&mut joiner, " AND "));
            self.sql.push_condition(
                condition,
                write_predicate(self.dialect, select.entity, &condition.predicate)?,
            );
        }
        if let Some(split) = split {
            self.sql.push(format!("{joiner}{split}"));
        }
        self.sql.push(order(self.dialect, select)?);
        if let Some(limit) = select.limit {
            self.sql.push(format!(" LIMIT {}", limit.min(i64::MAX.unsigned_abs())));
        }
        Some(())
    }

    fn computed(&mut self, computed: &Computed) -> Option<()> {
        let dialect = self.dialect;
        match &computed.work {
            Work::Group { input, keys, measures } => {
                let input = input.select().ok().filter(|input| input.limit.is_none())?;
                let items = keys.iter().map(|key| dialect.comparable(input.entity.variable(key)?));
                let items = items.chain(measures.iter().map(|own| measure(dialect, &input, own)));
                self.select(
                    self.named(items.collect::<Option<_>>()?, &computed.entity.variables),
                    &input,
                    None,
                )?;
                let places: Vec<_> = (1..=keys.len()).map(|place| place.to_string()).collect();
                self.sql.push(if keys.is_empty() {
                    String::new()
                } else {
                    format!(" GROUP BY {}", places.join(", "))
                });
            }
            Work::Join { kind, left, right, on } => {
                let (left, right) = (Side::new("l", left)?, Side::new("r", right)?);
                let equal = |(own, other): &(String, String)| {
                    let (own, other) = dialect.pair(left.renamed(own)?, right.renamed(other)?, false)?;
                    Some(format!("{own} = {other}"))
                };
                let on = on
                    .iter()
                    .map(equal)
                    .collect::<Option<Vec<_>>>()
                    .filter(|on| !on.is_empty())?
                    .join(" AND ");
                let given = left.variables.iter().chain(&right.variables);
                let given = given.map(|variable| dialect.identifier(&variable.name)).collect();
                self.sql.push(format!(
                    "SELECT {} FROM ",
                    self.named(given, &computed.entity.variables).join(", ")
                ));
                self.side(&left)?;
                self.sql.push(match kind {
                    JoinKind::Inner => " JOIN ",
                    JoinKind::Left => " LEFT JOIN ",
                    JoinKind::Semi => " WHERE EXISTS (SELECT 1 FROM ",
                    JoinKind::Anti => " WHERE NOT EXISTS (SELECT 1 FROM ",
                });
                self.side(&right)?;
                self.sql.push(if kind.gives_right() { format!(" ON {on}") } else { format!(" WHERE {on})") });
            }
        }
        Some(())
    }

    fn side(&mut self, side: &Side<'_>) -> Option<()> {
        let columns = side.select.columns.iter().map(|variable| self.dialect.identifier(&variable.name));
        self.sql.push("(");
        self.select(self.named(columns.collect(), &side.variables), &side.select, None)?;
        self.sql.push(format!(") {}", side.alias));
        Some(())
    }

    fn named(&self, items: Vec<String>, variables: &[Variable]) -> Vec<String> {
        let name = |(item, variable): (&String, &Variable)| {
            format!("{item} AS {}", self.dialect.identifier(&variable.name))
        };
        items.iter().zip(variables).map(name).collect()
    }
}

/// One input of a join. Its columns get names that the other's do not have.
struct Side<'a> {
    alias: &'static str,
    select: Select<'a>,
    variables: Vec<Variable>,
}

impl<'a> Side<'a> {
    fn new(alias: &'static str, input: &'a Request) -> Option<Self> {
        let select = input.select().ok()?;
        let rename =
            |(at, own): (usize, &&Variable)| Variable { name: format!("{alias}{at}"), ..(*own).clone() };
        Some(Self { alias, variables: select.columns.iter().enumerate().map(rename).collect(), select })
    }

    fn renamed(&self, column: &str) -> Option<&Variable> {
        self.variables.get(self.select.columns.iter().position(|variable| variable.name == column)?)
    }
}

fn order(dialect: &impl Dialect, select: &Select<'_>) -> Option<String> {
    let items = select.order.iter().map(|order| {
        let variable = select.entity.variable(&order.column)?;
        Some(dialect.order(variable, &dialect.comparable(variable)?, order))
    });
    let items = items.collect::<Option<Vec<_>>>()?;
    Some(if items.is_empty() { String::new() } else { format!(" ORDER BY {}", items.join(", ")) })
}

fn measure(dialect: &impl Dialect, input: &Select<'_>, measure: &Measure) -> Option<String> {
    let variable = |column| input.entity.variable(column);
    // PostgreSQL has no least or greatest of booleans.
    let ordered =
        |column| dialect.comparable(variable(column).filter(|own| own.data_type != DataType::Boolean)?);
    Some(match measure {
        Measure::Rows => "COUNT(*)".into(),
        Measure::Count(column) => format!("COUNT({})", dialect.read(variable(column)?)),
        Measure::CountDistinct(column) => {
            format!("COUNT(DISTINCT {})", dialect.comparable(variable(column)?)?)
        }
        Measure::Min(column) => format!("MIN({})", ordered(column)?),
        Measure::Max(column) => format!("MAX({})", ordered(column)?),
        Measure::Sum { term: Term::Column(column), .. } => dialect.sum(&dialect.read(variable(column)?)),
        Measure::Sum { term: own, .. } => dialect.sum(&term(dialect, input, own)?.0),
    })
}

/// The term, with the most digits that it can have before the point and after it.
fn term(dialect: &impl Dialect, input: &Select<'_>, own: &Term) -> Option<(String, i16, i16)> {
    let (left, operator, right) = match own {
        Term::Column(column) => {
            let variable = input.entity.variable(column)?;
            return match variable.data_type {
                DataType::Decimal128(digits, scale) => {
                    Some((dialect.read(variable), i16::from(digits) - i16::from(scale), scale.into()))
                }
                // Arithmetic on integers could overflow.
                ref other if other.is_integer() => {
                    Some((format!("CAST({} AS DECIMAL(20))", dialect.read(variable)), 20, 0))
                }
                _ => None,
            };
        }
        Term::Number(number) => {
            let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
            return Some((
                format!("({number})"),
                whole.len().try_into().ok()?,
                fraction.len().try_into().ok()?,
            ));
        }
        Term::Add(left, right) => (left, '+', right),
        Term::Subtract(left, right) => (left, '-', right),
        Term::Multiply(left, right) => (left, '*', right),
    };
    let (left, right) = (term(dialect, input, left)?, term(dialect, input, right)?);
    let (whole, fraction) = match operator {
        '*' => (left.1 + right.1, left.2 + right.2),
        _ => (left.1.max(right.1) + 1, left.2.max(right.2)),
    };
    (whole + fraction <= MOST_DIGITS.0 && fraction <= MOST_DIGITS.1)
        .then(|| (format!("({} {operator} {})", left.0, right.0), whole, fraction))
}
