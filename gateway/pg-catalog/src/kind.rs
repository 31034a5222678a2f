//! The types of values in the catalogs. SQLite has none of its own, so the translation keeps track of them.

use postgres_types::Type;

use crate::types;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A string constant, a parameter or NULL, which takes the type of what it meets.
    Unknown,
    Bool,
    /// With the type that clients are told.
    Integer(Type),
    Float,
    Text(Type),
    /// An object's number, which is shown as its name: `class`, `type`, `namespace`, `proc` or `role`.
    Reg(&'static str),
    /// Held as a JSON array.
    Array(Box<Kind>),
    /// Likewise, but counted from 0 and shown with spaces.
    Vector,
    /// What `_pg_expandarray` gives, held as a JSON object.
    Pair,
}

impl Kind {
    pub const TEXT: Self = Self::Text(Type::TEXT);
    pub const NAME: Self = Self::Text(Type::NAME);
    pub const INT: Self = Self::Integer(Type::INT4);
    pub const LONG: Self = Self::Integer(Type::INT8);
    pub const OID: Self = Self::Integer(Type::OID);

    /// By its letter in the tables of columns and of functions.
    pub fn of_letter(letter: &str) -> Self {
        if let Some(item) = letter.strip_suffix("[]") {
            return Self::Array(Self::of_letter(item).into());
        }
        match letter {
            "b" => Self::Bool,
            "s" => Self::Integer(Type::INT2),
            "i" => Self::INT,
            "l" => Self::LONG,
            "o" => Self::OID,
            "f" => Self::Float,
            "n" => Self::NAME,
            "c" => Self::Text(Type::CHAR),
            "j" => Self::Text(Type::JSON),
            "v" => Self::Vector,
            "C" => Self::Reg("class"),
            "T" => Self::Reg("type"),
            "N" => Self::Reg("namespace"),
            "P" => Self::Reg("proc"),
            _ => Self::TEXT,
        }
    }

    /// By the name in a cast.
    pub fn named(name: &str) -> Self {
        if let Some(item) = name.strip_suffix("[]") {
            return Self::Array(Self::named(item).into());
        }
        Self::of_letter(match name.split('(').next().unwrap_or_default() {
            "bool" | "boolean" => "b",
            "int2" | "smallint" => "s",
            "int" | "int4" | "integer" | "information_schema.cardinal_number" => "i",
            "int8" | "bigint" => "l",
            "oid" => "o",
            "real" | "float" | "float4" | "float8" | "double precision" | "numeric" | "decimal" => "f",
            "name" => "n",
            "\"char\"" => "c",
            "json" | "jsonb" => "j",
            "regclass" => "C",
            "regtype" => "T",
            "regnamespace" => "N",
            "regproc" | "regprocedure" => "P",
            "regrole" => return Self::Reg("role"),
            _ => "t",
        })
    }

    pub fn item(&self) -> Option<Self> {
        match self {
            Self::Array(item) => Some((**item).clone()),
            Self::Vector => Some(Self::INT),
            _ => None,
        }
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text(_) | Self::Unknown)
    }

    pub fn pg_type(&self) -> Type {
        match self {
            Self::Bool => Type::BOOL,
            Self::Integer(own) | Self::Text(own) => own.clone(),
            Self::Float => Type::FLOAT8,
            Self::Array(item) => types::array_of(&item.pg_type()).unwrap_or(Type::TEXT_ARRAY),
            Self::Vector => Type::INT2_VECTOR,
            Self::Unknown | Self::Reg(_) | Self::Pair => Type::TEXT,
        }
    }
}
