//! The harvest. The endpoint is never asked to count, which can take it hours.

use arrow::datatypes::DataType;
use oxrdf::Term;
use vlake_connector::{ErrorKind, Result, SourceConfig, blocking, parse};
use vlake_metamodel::{
    Entity, EntityKind, EntityName, Index, Metadata, OPEN_DECIMAL, Overlap, Variable, Warning,
    timestamp_type, timestamptz_type, type_name,
};

use crate::config::{Declared, GRAPH, SCHEMA};
use crate::endpoint::Endpoint;

const SAMPLED_ROWS: usize = 1000;

pub async fn harvest(endpoint: &Endpoint, config: &SourceConfig, tables: &[Declared]) -> Result<Metadata> {
    let (selection, mut graph) = (config.selection(), Entity::graph(EntityName::new(SCHEMA, GRAPH)));
    let mut metadata = Metadata { default_schema: Some(SCHEMA.into()), ..Metadata::default() };
    let has_graph = selection.wants(&graph.name);
    for table in tables.iter().filter(|own| selection.wants(&own.name)) {
        match columns(endpoint, table).await {
            Ok(mut variables) => {
                let as_text =
                    variables.iter_mut().filter(|own| selection.reads_as_text(&table.name, &own.name));
                as_text.for_each(|own| own.data_type = DataType::Utf8);
                metadata.entities.push(Entity {
                    variables,
                    definition: format!("{}{}", table.prologue, table.body),
                    overlap: Overlap::With(Vec::from_iter(has_graph.then(|| graph.name.clone()))),
                    ..Entity::new(table.name.clone(), EntityKind::View)
                });
            }
            Err(fault) if fault.kind() == ErrorKind::Unreachable => return Err(fault),
            Err(fault) => {
                metadata
                    .warnings
                    .push(Warning { entity: table.name.clone(), message: format!("left out: {fault}") });
            }
        }
    }
    // What is masked in a table must not be read from the graph instead.
    graph.overlap = Overlap::With(metadata.entities.iter().map(|own| own.name.clone()).collect());
    graph.access.indexes.push(Index {
        name: "subject".into(),
        columns: vec!["subject".into()],
        kind: "triples".into(),
    });
    metadata.entities.extend(has_graph.then_some(graph));
    Ok(metadata)
}

async fn columns(endpoint: &Endpoint, table: &Declared) -> Result<Vec<Variable>> {
    if let Some(declared) = &table.columns {
        return Ok(declared.clone());
    }
    let query = format!("{}SELECT * WHERE {{ {{ {}\n}} }} LIMIT {SAMPLED_ROWS}", table.prologue, table.body);
    let ((rows, _tether), names) = (endpoint.solutions(&query).await?.with_tether(), table.variables.clone());
    blocking::run(move || {
        let mut types = vec![None; names.len()];
        for row in rows.read()? {
            let row = row?;
            for (name, known) in names.iter().zip(&mut types) {
                if let Some(own) = row.get(name.as_str()).map(type_of) {
                    *known = Some(known.take().map_or(own.clone(), |before| merged(before, own)));
                }
            }
        }
        let variable = |(name, found): (String, Option<DataType>)| {
            let data_type = found.unwrap_or(DataType::Utf8);
            Variable {
                reading: name.clone(),
                ..Variable::new(name, data_type.clone(), type_name(&data_type))
            }
        };
        Ok(names.into_iter().zip(types).map(variable).collect())
    })
    .await
}

/// Text, unless it is a literal that another type holds exactly.
fn type_of(term: &Term) -> DataType {
    let Term::Literal(literal) = term else { return DataType::Utf8 };
    let text = literal.value().as_bytes();
    match literal.datatype().as_str().strip_prefix("http://www.w3.org/2001/XMLSchema#").unwrap_or_default() {
        "integer" | "long" | "int" | "short" | "byte" | "nonNegativeInteger" | "positiveInteger"
            if parse::number::<i64>(text).is_some() =>
        {
            DataType::Int64
        }
        "decimal" => OPEN_DECIMAL,
        "double" | "float" => DataType::Float64,
        "boolean" => DataType::Boolean,
        "date" if parse::date(text).is_some() => DataType::Date32,
        "dateTime" => match parse::timestamp(text) {
            Some((_, true)) => timestamptz_type(),
            Some((_, false)) => timestamp_type(),
            None => DataType::Utf8,
        },
        _ => DataType::Utf8,
    }
}

fn merged(a: DataType, b: DataType) -> DataType {
    match (a, b) {
        (a, b) if a == b => a,
        (DataType::Int64, other) | (other, DataType::Int64) if other == OPEN_DECIMAL => other,
        _ => DataType::Utf8,
    }
}
