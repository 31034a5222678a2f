//! What each kind of server allows, by operator, type and collation. "Cannot write it" is the veto.

use arrow::datatypes::DataType;
use vlake_connector::{Fit, JsonTest, Order, Value};
use vlake_metamodel::{EntityName, Variable};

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

    /// It is sent joins and groupings.
    const COMPUTES: bool = false;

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

    /// Equality with one of several values, where there is a quicker way to write it than a list.
    fn among(&self, _variable: &Variable, _values: &[Value]) -> Option<String> {
        None
    }

    fn json(&self, _variable: &Variable, _test: &JsonTest) -> Option<String> {
        None
    }

    /// An expression that gives the variable's values, and by which they group and sort exactly.
    /// It is read as a variable with no note.
    fn comparable(&self, _variable: &Variable) -> Option<String> {
        None
    }

    /// Two variables as operands that compare exactly with each other, and can use their indexes.
    fn pair(&self, _left: &Variable, _right: &Variable, _ordered: bool) -> Option<(String, String)> {
        None
    }

    /// The items of `ORDER BY` for a variable whose [`Dialect::comparable`] is `key`.
    fn order(&self, _variable: &Variable, key: &str, order: &Order) -> String {
        let direction = if order.descending { "DESC" } else { "ASC" };
        format!("{key} {direction} NULLS {}", if order.nulls_first { "FIRST" } else { "LAST" })
    }

    /// The exact sum of integers or decimals, as a decimal.
    fn sum(&self, term: &str) -> String {
        format!("SUM({term})")
    }
}

/// Puts `text` between two `mark`s, doubling those inside it.
pub fn quote(text: &str, mark: char) -> String {
    format!("{mark}{}{mark}", text.replace(mark, &format!("{mark}{mark}")))
}

/// Values of these types are in the same order everywhere. Floats are not: servers take the two zeros for equal.
pub fn is_plainly_ordered(data_type: &DataType) -> bool {
    is_exact_number(data_type)
        || matches!(data_type, DataType::Boolean | DataType::Date32 | DataType::Timestamp(..))
}

pub fn is_exact_number(data_type: &DataType) -> bool {
    data_type.is_integer() || data_type.is_decimal()
}
