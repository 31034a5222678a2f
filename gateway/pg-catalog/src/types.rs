//! The type that PostgreSQL's clients are told for each of Arrow's, and the other way.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use arrow::datatypes::{DataType, IntervalUnit, TimeUnit};
use postgres_types::{Kind, Type};
use vlake_metamodel::{OPEN_DECIMAL, list_type, timestamp_type, timestamptz_type};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub r#type: Type,
    /// A numeric's precision and scale, or -1.
    pub modifier: i32,
}

impl Column {
    pub fn of(name: &str, data_type: &DataType) -> Self {
        let modifier = match data_type {
            own if *own == OPEN_DECIMAL => -1,
            DataType::List(item) if item.data_type().is_decimal() => {
                Self::of(name, item.data_type()).modifier
            }
            DataType::Decimal128(digits, scale @ 0..) | DataType::Decimal256(digits, scale @ 0..) => {
                (i32::from(*digits) << 16 | i32::from(*scale)) + 4
            }
            _ => -1,
        };
        Self { name: name.into(), r#type: pg_type(data_type), modifier }
    }

    pub fn length(&self) -> i16 {
        length(&self.r#type)
    }
}

/// What has no like there, such as a struct or a list of lists, is JSON.
pub fn pg_type(data_type: &DataType) -> Type {
    use DataType as T;
    match data_type {
        T::Boolean => Type::BOOL,
        T::Int8 | T::UInt8 | T::Int16 => Type::INT2,
        T::UInt16 | T::Int32 => Type::INT4,
        T::UInt32 | T::Int64 => Type::INT8,
        T::Float16 | T::Float32 => Type::FLOAT4,
        T::Float64 => Type::FLOAT8,
        T::Binary | T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => Type::BYTEA,
        T::Date32 | T::Date64 => Type::DATE,
        T::Time32(_) | T::Time64(_) => Type::TIME,
        T::Timestamp(_, None) => Type::TIMESTAMP,
        T::Timestamp(_, Some(_)) => Type::TIMESTAMPTZ,
        T::Duration(_) | T::Interval(_) => Type::INTERVAL,
        T::Dictionary(_, values) => pg_type(values),
        T::List(item) | T::LargeList(item) | T::FixedSizeList(item, _) if !item.data_type().is_nested() => {
            array_of(&pg_type(item.data_type())).unwrap_or(Type::JSON)
        }
        T::Union(..) => Type::TEXT,
        other if other.is_decimal() || *other == T::UInt64 => Type::NUMERIC,
        other if other.is_nested() => Type::JSON,
        _ => Type::TEXT,
    }
}

/// For a parameter. A type that the engine lacks is text.
pub fn arrow_type(r#type: &Type) -> DataType {
    match (r#type.kind(), r#type) {
        (Kind::Array(item), _) => list_type(arrow_type(item)),
        (_, &Type::BOOL) => DataType::Boolean,
        (_, &Type::INT2) => DataType::Int16,
        (_, &Type::INT4) => DataType::Int32,
        (_, &Type::INT8 | &Type::OID) => DataType::Int64,
        (_, &Type::FLOAT4) => DataType::Float32,
        (_, &Type::FLOAT8) => DataType::Float64,
        (_, &Type::NUMERIC) => OPEN_DECIMAL,
        (_, &Type::BYTEA) => DataType::Binary,
        (_, &Type::DATE) => DataType::Date32,
        (_, &Type::TIME) => DataType::Time64(TimeUnit::Microsecond),
        (_, &Type::TIMESTAMP) => timestamp_type(),
        (_, &Type::TIMESTAMPTZ) => timestamptz_type(),
        (_, &Type::INTERVAL) => DataType::Interval(IntervalUnit::MonthDayNano),
        _ => DataType::Utf8,
    }
}

/// The built-in types, but for ranges.
pub(crate) fn all() -> &'static [Type] {
    static ALL: LazyLock<Vec<Type>> = LazyLock::new(|| {
        let is_kept = |own: &Type| !own.name().contains("range");
        (0..7000).filter_map(Type::from_oid).filter(is_kept).collect()
    });
    &ALL
}

/// The functions that read and write a type in binary, by whose names drivers know how to. All arrays share theirs.
pub(crate) fn procs(r#type: &Type) -> [(u32, String); 2] {
    const JOINED: [&str; 14] = [
        "bool", "bytea", "char", "name", "int2", "int4", "int8", "float", "text", "oid", "reg", "bpchar",
        "varchar", "xid",
    ];
    let name = r#type.name();
    let (number, stem) = match *r#type {
        _ if item_of(r#type).is_some() => (0, "array_".into()),
        Type::MONEY => (r#type.oid(), "cash_".into()),
        _ if JOINED.iter().any(|own| name.starts_with(own)) => (r#type.oid(), name.into()),
        _ => (r#type.oid(), format!("{name}_")),
    };
    [(10_000 + 2 * number, format!("{stem}recv")), (10_001 + 2 * number, format!("{stem}send"))]
}

pub(crate) const ARRAY_IN: u32 = 750;

pub(crate) static PROCS: LazyLock<BTreeMap<u32, String>> =
    LazyLock::new(|| all().iter().flat_map(procs).chain([(ARRAY_IN, "array_in".into())]).collect());

pub(crate) fn item_of(array: &Type) -> Option<&Type> {
    match array.kind() {
        Kind::Array(item) if array.name().starts_with('_') => Some(item),
        _ => None,
    }
}

pub(crate) fn array_of(item: &Type) -> Option<Type> {
    all().iter().find(|own| item_of(own) == Some(item)).cloned()
}

pub(crate) fn length(r#type: &Type) -> i16 {
    match *r#type {
        Type::BOOL | Type::CHAR => 1,
        Type::INT2 => 2,
        Type::INT4 | Type::OID | Type::FLOAT4 | Type::DATE => 4,
        Type::INT8 | Type::FLOAT8 | Type::TIME | Type::TIMESTAMP | Type::TIMESTAMPTZ => 8,
        Type::INTERVAL | Type::UUID => 16,
        Type::NAME => 64,
        _ => -1,
    }
}

/// As `format_type` writes it.
pub fn type_title(r#type: &Type, modifier: i32) -> String {
    if let Some(item) = item_of(r#type) {
        return format!("{}[]", type_title(item, modifier));
    }
    let title = match *r#type {
        Type::NUMERIC if modifier >= 4 => {
            return format!("numeric({},{})", (modifier - 4) >> 16, (modifier - 4) & 0xffff);
        }
        Type::BOOL => "boolean",
        Type::CHAR => "\"char\"",
        Type::INT2 => "smallint",
        Type::INT4 => "integer",
        Type::INT8 => "bigint",
        Type::FLOAT4 => "real",
        Type::FLOAT8 => "double precision",
        Type::BPCHAR => "character",
        Type::VARCHAR => "character varying",
        Type::TIME => "time without time zone",
        Type::TIMETZ => "time with time zone",
        Type::TIMESTAMP => "timestamp without time zone",
        Type::TIMESTAMPTZ => "timestamp with time zone",
        _ => r#type.name(),
    };
    title.into()
}
