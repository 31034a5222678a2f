//! Stored queries with typed parameters.

use std::collections::BTreeSet;
use std::sync::Arc;

use oxigraph::model::{NamedNode, Triple};
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use vlake_ontology::{dcpac, dct};

use crate::rdf::{Reader, about, json, named, text};
use crate::{Change, Error, Result, names};

pub const TEMPLATE: &str = "urn:vlake:template:";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Template {
    pub name: String,
    pub language: Language,
    pub text: String,
    pub description: Option<String>,
    pub parameters: Vec<Parameter>,
    /// The user who made it.
    pub author: Uuid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    Sql,
    Sparql,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub kind: ParameterType,
    pub description: Option<String>,
    /// Without one, the parameter must be given.
    pub default: Option<serde_json::Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ParameterType {
    #[serde(alias = "string")]
    Text,
    Integer,
    Decimal,
    Double,
    Boolean,
    Date,
    Timestamp,
    /// These three are for SPARQL alone. A tag or a dataset is given by its name, and stands for its IRI.
    Iri,
    Tag,
    Dataset,
}

impl Template {
    fn triples(&self) -> Vec<Triple> {
        let mut triples = Vec::new();
        about(&mut triples, named(TEMPLATE, &self.name))
            .a(dcpac::TEMPLATE)
            .has(dct::TITLE, text(&self.name))
            .has(dcpac::LANGUAGE, text(if self.language == Language::Sql { "sql" } else { "sparql" }))
            .has(dcpac::STATEMENT, text(&self.text))
            .texts(dct::DESCRIPTION, &self.description)
            .has(dcpac::PARAMETERS, json(&self.parameters))
            .has(dcpac::AUTHOR, text(&self.author.to_string()));
        triples
    }

    pub(crate) fn read(reader: &Reader<'_>, subject: &NamedNode) -> Result<Self> {
        let node = reader.node(subject)?;
        Ok(Self {
            name: node.one(dct::TITLE)?,
            language: if node.one::<String>(dcpac::LANGUAGE)? == "sql" {
                Language::Sql
            } else {
                Language::Sparql
            },
            text: node.one(dcpac::STATEMENT)?,
            description: node.optional(dct::DESCRIPTION)?,
            parameters: node.json(dcpac::PARAMETERS)?,
            author: node.one(dcpac::AUTHOR)?,
        })
    }
}

impl Change<'_> {
    pub fn put_template(&mut self, template: Template) -> Result<()> {
        names::check_identifier("template", &template.name)?;
        let mut seen = BTreeSet::new();
        for Parameter { name, .. } in &template.parameters {
            let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            if !is_word || !seen.insert(name) {
                return Err(Error::Invalid(format!(
                    "the parameter \"{name}\" must have a name of its own, of letters, digits and _, that begins with a letter"
                )));
            }
        }
        let old = self.after.templates.get(&template.name).map(|old| old.triples());
        self.replace(old.unwrap_or_default(), template.triples());
        Arc::make_mut(&mut self.after.templates).insert(template.name.clone(), template.into());
        Ok(())
    }

    pub fn remove_template(&mut self, template: &Template) {
        self.replace(template.triples(), Vec::new());
        Arc::make_mut(&mut self.after.templates).remove(&template.name);
    }
}
