//! What the gateway tells of its SQL and its types. The JDBC driver fails on a fact that it is not told.

use std::collections::BTreeMap;

use arrow_flight::sql::metadata::{
    SqlInfoData, SqlInfoDataBuilder, XdbcTypeInfo, XdbcTypeInfoData, XdbcTypeInfoDataBuilder,
};
use arrow_flight::sql::{Nullable, Searchable, SqlInfo as I, XdbcDataType as X};
use vlake_lake::MAX_SQL_BYTES;

use crate::calls::{Result, internal};

const TEXTS: [(I, &str); 9] = [
    (I::FlightSqlServerName, "vlake"),
    (I::FlightSqlServerVersion, env!("CARGO_PKG_VERSION")),
    (I::FlightSqlServerArrowVersion, arrow::ARROW_VERSION),
    (I::SqlIdentifierQuoteChar, "\""),
    (I::SqlSearchStringEscape, "\\"),
    (I::SqlExtraNameCharacters, ""),
    (I::SqlSchemaTerm, "schema"),
    (I::SqlProcedureTerm, "procedure"),
    (I::SqlCatalogTerm, "source"),
];

const TRUE: [I; 13] = [
    I::FlightSqlServerReadOnly,
    I::FlightSqlServerSql,
    I::FlightSqlServerCancel,
    I::SqlAllTablesAreSelectable,
    I::SqlSupportsColumnAliasing,
    I::SqlNullPlusNullIsNull,
    I::SqlSupportsTableCorrelationNames,
    I::SqlSupportsExpressionsInOrderBy,
    I::SqlSupportsOrderByUnrelated,
    I::SqlSupportsLikeEscapeClause,
    I::SqlSupportsNonNullableColumns,
    I::SqlCatalogAtStart,
    I::SqlCorrelatedSubqueriesSupported,
];

const FALSE: [I; 18] = [
    I::FlightSqlServerSubstrait,
    I::SqlDdlCatalog,
    I::SqlDdlSchema,
    I::SqlDdlTable,
    I::SqlSupportsDifferentTableCorrelationNames,
    I::SqlSupportsIntegrityEnhancementFacility,
    I::SqlSelectForUpdateSupported,
    I::SqlStoredProceduresSupported,
    I::SqlMaxRowSizeIncludesBlobs,
    I::SqlTransactionsSupported,
    I::SqlDataDefinitionCausesTransactionCommit,
    I::SqlDataDefinitionsInTransactionsIgnored,
    I::SqlBatchUpdatesSupported,
    I::SqlSavepointsSupported,
    I::SqlNamedParametersSupported,
    I::SqlLocatorsUpdateCopy,
    I::SqlStoredFunctionsUsingCallSyntaxSupported,
    I::FlightSqlServerBulkIngestion,
];

/// Each is a value of the protocol's enumeration for it, or a set of them as bits.
const CODES: [(I, i32); 19] = [
    (I::FlightSqlServerTransaction, 0),
    (I::SqlIdentifierCase, 1),
    (I::SqlQuotedIdentifierCase, 0),
    (I::SqlNullOrdering, 0),
    (I::SqlSupportedGroupBy, 0b11),
    (I::SqlSupportedGrammar, 0b1),
    (I::SqlAnsi92SupportedLevel, 0b1),
    (I::SqlOuterJoinsSupportLevel, 0b110),
    (I::SqlSchemasSupportedActions, 0),
    (I::SqlCatalogsSupportedActions, 0),
    (I::SqlSupportedPositionedCommands, 0),
    (I::SqlSupportedSubqueries, 0b1111),
    (I::SqlSupportedUnions, 0b11),
    (I::SqlSupportedTransactionsIsolationLevels, 0b1),
    (I::SqlSupportedResultSetTypes, 0b10),
    (I::SqlSupportedConcurrenciesForResultSetUnspecified, 0),
    (I::SqlSupportedConcurrenciesForResultSetForwardOnly, 0b10),
    (I::SqlSupportedConcurrenciesForResultSetScrollSensitive, 0),
    (I::SqlSupportedConcurrenciesForResultSetScrollInsensitive, 0),
];

const LISTS: [(I, &[&str]); 5] = [
    (I::SqlKeywords, &["ILIKE", "LIMIT", "OFFSET", "QUALIFY"]),
    (I::SqlNumericFunctions, &["ABS", "CEIL", "EXP", "FLOOR", "LN", "POWER", "ROUND", "SQRT"]),
    (I::SqlStringFunctions, &["CONCAT", "LEFT", "LENGTH", "LOWER", "REPLACE", "RIGHT", "SUBSTRING", "UPPER"]),
    (I::SqlSystemFunctions, &["COALESCE", "CURRENT_USER"]),
    (I::SqlDatetimeFunctions, &["CURRENT_DATE", "DATE_TRUNC", "EXTRACT", "NOW"]),
];

pub fn facts() -> Result<SqlInfoData> {
    let mut facts = SqlInfoDataBuilder::new();
    TEXTS.into_iter().for_each(|(name, text)| facts.append(name, text));
    TRUE.into_iter().for_each(|name| facts.append(name, true));
    FALSE.into_iter().for_each(|name| facts.append(name, false));
    CODES.into_iter().for_each(|(name, code)| facts.append(name, code));
    LISTS.into_iter().for_each(|(name, list)| facts.append(name, list));
    facts.append(I::SqlSupportsConvert, BTreeMap::<i32, Vec<i32>>::new());
    // A limit of 0 is none.
    (I::SqlMaxBinaryLiteralLength as u32..=I::SqlMaxUsernameLength as u32)
        .filter(|name| *name != I::SqlMaxRowSizeIncludesBlobs as u32)
        .for_each(|name| facts.append(name, 0_i64));
    facts.append(I::SqlDefaultTransactionIsolation, 0_i64);
    facts.append(I::SqlMaxStatementLength, MAX_SQL_BYTES as i64);
    facts.build().map_err(internal)
}

pub fn types() -> Result<XdbcTypeInfoData> {
    let all = [
        ("boolean", X::XdbcBit),
        ("tinyint", X::XdbcTinyint),
        ("smallint", X::XdbcSmallint),
        ("integer", X::XdbcInteger),
        ("bigint", X::XdbcBigint),
        ("real", X::XdbcReal),
        ("double", X::XdbcDouble),
        ("decimal", X::XdbcDecimal),
        ("text", X::XdbcVarchar),
        ("bytea", X::XdbcVarbinary),
        ("date", X::XdbcDate),
        ("time", X::XdbcTime),
        ("timestamp", X::XdbcTimestamp),
        ("timestamptz", X::XdbcTimestamp),
        ("interval", X::XdbcInterval),
    ];
    let mut types = XdbcTypeInfoDataBuilder::new();
    for (name, data_type) in all {
        let (is_text, is_decimal) = (data_type == X::XdbcVarchar, data_type == X::XdbcDecimal);
        types.append(XdbcTypeInfo {
            type_name: name.into(),
            data_type,
            sql_data_type: data_type,
            nullable: Nullable::NullabilityNullable,
            searchable: if is_text { Searchable::Full } else { Searchable::Basic },
            case_sensitive: is_text,
            literal_prefix: is_text.then(|| "'".into()),
            literal_suffix: is_text.then(|| "'".into()),
            column_size: is_decimal.then_some(76),
            create_params: is_decimal.then(|| vec!["precision".into(), "scale".into()]),
            ..XdbcTypeInfo::default()
        });
    }
    types.build().map_err(internal)
}
