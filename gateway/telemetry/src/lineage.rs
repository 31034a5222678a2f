//! A write as OpenLineage's run events.

use std::collections::BTreeMap;

use chrono::Utc;
use serde_json::{Map, Value, json};
use uuid::Uuid;

const PRODUCER: &str = concat!("urn:vlake:", env!("CARGO_PKG_VERSION"));
const SPEC: &str = "https://openlineage.io/spec";

/// As OpenLineage's conventions name it.
#[derive(Clone)]
pub struct Dataset {
    pub namespace: String,
    pub name: String,
}

#[derive(Clone, Copy)]
pub enum Stage {
    Start,
    Complete { rows: u64 },
    Abort,
    Fail,
}

pub struct Event {
    pub run: Uuid,
    pub job: String,
    /// Each with, for each written column, its own columns that that is made from.
    pub inputs: Vec<(Dataset, BTreeMap<String, Vec<String>>)>,
    pub output: Dataset,
    /// The output's, with their types.
    pub columns: Vec<(String, String)>,
}

fn facet(version: &str, name: &str, mut members: Value) -> Value {
    members["_producer"] = PRODUCER.into();
    members["_schemaURL"] = format!("{SPEC}/facets/{version}/{name}.json#/$defs/{name}").into();
    members
}

impl Dataset {
    fn json(&self) -> Value {
        json!({"namespace": self.namespace, "name": self.name})
    }
}

impl Event {
    pub fn at(&self, stage: Stage) -> Vec<u8> {
        let origins = |(name, _): &(String, String)| {
            let fields = self.inputs.iter().flat_map(|(input, columns)| {
                let field = |own| json!({"namespace": input.namespace, "name": input.name, "field": own});
                columns.get(name).into_iter().flatten().map(field)
            });
            (name.clone(), json!({"inputFields": Vec::from_iter(fields)}))
        };
        let fields =
            Vec::from_iter(self.columns.iter().map(|(name, own)| json!({"name": name, "type": own})));
        let mut output = self.output.json();
        output["facets"] = json!({
            "schema": facet("1-1-1", "SchemaDatasetFacet", json!({"fields": fields})),
            "columnLineage": facet("1-2-0", "ColumnLineageDatasetFacet", json!({"fields": Map::from_iter(self.columns.iter().map(origins))})),
        });
        let kind = match stage {
            Stage::Start => "START",
            Stage::Abort => "ABORT",
            Stage::Fail => "FAIL",
            Stage::Complete { rows } => {
                let statistics =
                    facet("1-0-2", "OutputStatisticsOutputDatasetFacet", json!({"rowCount": rows}));
                output["outputFacets"] = json!({"outputStatistics": statistics});
                "COMPLETE"
            }
        };
        let event = json!({
            "eventType": kind,
            "eventTime": Utc::now(),
            "producer": PRODUCER,
            "schemaURL": format!("{SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent"),
            "run": {"runId": self.run},
            "job": {"namespace": "vlake", "name": self.job},
            "inputs": Vec::from_iter(self.inputs.iter().map(|(own, _)| own.json())),
            "outputs": [output],
        });
        event.to_string().into()
    }
}
