//! Stored queries with typed parameters. A value becomes a constant of the parsed query, and is never part of its
//! text. A template runs with the rights of whoever runs it.

use std::sync::Arc;

use chrono::{NaiveDate, SecondsFormat};
use serde_json::{Map, Value};
use vlake_graph::{Change, Language, Parameter, ParameterType, Query, Template};
use vlake_planner::Constant;

use crate::door::Door;
use crate::policies::known_tag;
use crate::{Code, Error, Question, Result, Session};

/// A template with its values, ready to run.
pub enum Filled {
    Sql(Question),
    Sparql(Box<Query>),
}

/// A value in its type's one spelling. Text is taken for any type, as forms and command lines give it.
fn spelled(Parameter { name, kind, .. }: &Parameter, value: &Value) -> Result<String> {
    let text = match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) if *kind != ParameterType::Text => Some(value.to_string()),
        _ => None,
    };
    let is_decimal = |text: &String| {
        let digits = text.strip_prefix('-').unwrap_or(text);
        let parts: Vec<_> = digits.split('.').collect();
        parts.len() <= 2
            && digits.len() <= 39
            && parts.iter().all(|own| !own.is_empty() && own.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let (own, wanted) = match kind {
        ParameterType::Integer => (
            text.and_then(|text| Some(text.parse::<i64>().ok()?.to_string())),
            "a whole number of up to 64 bits",
        ),
        ParameterType::Decimal => (text.filter(is_decimal), "a number such as 12.50"),
        ParameterType::Double => (
            text.and_then(|text| text.parse::<f64>().ok())
                .filter(|own| own.is_finite())
                .map(|own| format!("{own:e}")),
            "a number",
        ),
        ParameterType::Boolean => {
            (text.filter(|text| ["true", "false"].contains(&text.as_str())), "true or false")
        }
        ParameterType::Date => (
            text.and_then(|text| Some(text.parse::<NaiveDate>().ok()?.to_string())),
            "a date such as 2030-01-31",
        ),
        ParameterType::Timestamp => {
            let exact =
                |text: &String| chrono::DateTime::parse_from_rfc3339(text).ok().map(|time| time.to_utc());
            let time =
                text.and_then(|text| exact(&text).or_else(|| vlake_ingest::moment(name, &text, false).ok()));
            (
                time.map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true)),
                "a time such as 2030-01-31T09:00:00Z",
            )
        }
        _ => (text, "text"),
    };
    own.ok_or_else(|| Error::invalid(format!("the parameter \"{name}\" must be {wanted}")))
}

fn constant(Parameter { name, kind, .. }: &Parameter, text: String) -> Result<Constant> {
    Ok(match kind {
        ParameterType::Text => Constant::Text(text),
        ParameterType::Integer => Constant::Integer(text),
        ParameterType::Decimal => Constant::Decimal(if text.contains('.') { text } else { text + ".0" }),
        ParameterType::Double => Constant::Double(text),
        ParameterType::Boolean => Constant::Boolean(text == "true"),
        ParameterType::Date => Constant::Date(text),
        ParameterType::Timestamp => Constant::Timestamp(text),
        _ => return Err(Error::invalid(format!("the type of the parameter \"{name}\" is only for SPARQL"))),
    })
}

impl Session {
    pub fn templates(&self) -> Vec<Arc<Template>> {
        self.snapshot.templates.keys().filter_map(|name| self.template(name).ok()).collect()
    }

    /// It exists for whoever could run it, since its SQL or its defaults name datasets.
    pub fn template(&self, name: &str) -> Result<Arc<Template>> {
        let is_shown = |own: &&Arc<Template>| self.wrote(own) || self.try_template(own).is_ok();
        self.snapshot
            .templates
            .get(name)
            .filter(is_shown)
            .cloned()
            .ok_or_else(|| Error::missing("template", name))
    }

    /// Gives whether it is new.
    pub fn put_template(&self, template: Template) -> Result<bool> {
        self.commit(|session, change| {
            let is_new = !session.snapshot.templates.contains_key(&template.name);
            session.save_template(change, template).map(|()| is_new)
        })
    }

    pub fn delete_template(&self, name: &str) -> Result<()> {
        self.commit(|session, change| {
            let template = session.template(name)?;
            session.require_writer(&template)?;
            if session
                .snapshot
                .tasks
                .values()
                .any(|task| task.write.as_ref().is_some_and(|own| own.template == name))
            {
                return Err(Error::new(Code::Conflict, "a task runs the template, so delete that first"));
            }
            change.remove_template(&template);
            Ok(())
        })
    }

    pub(crate) fn save_template(&self, change: &mut Change<'_>, template: Template) -> Result<()> {
        self.require_steward("save a template")?;
        let old = self.snapshot.templates.get(&template.name);
        let author = old.map_or(Ok(self.user.id), |old| self.require_writer(old).map(|()| old.author))?;
        change.put_template(Template { author, ..template.clone() })?;
        for parameter in &template.parameters {
            parameter.default.iter().try_for_each(|value| spelled(parameter, value).map(drop))?;
        }
        self.try_template(&template).map_err(Error::in_body)
    }

    fn wrote(&self, template: &Template) -> bool {
        self.is_admin() || template.author == self.user.id
    }

    fn require_writer(&self, template: &Template) -> Result<()> {
        let why = "only an administrator or the author of the template that has this name may change it";
        self.wrote(template).then_some(()).ok_or_else(|| Error::new(Code::Forbidden, why))
    }

    /// Checks it with stand-ins for its values, and runs nothing.
    fn try_template(&self, template: &Template) -> Result<()> {
        if template.language == Language::Sparql {
            let mut query = self.parse_sparql(&template.text)?;
            template.parameters.iter().try_for_each(|own| query.bind(&own.name, own.kind, "urn:example"))?;
            for own in template.parameters.iter().filter(|own| own.kind == ParameterType::Dataset) {
                own.default.iter().try_for_each(|name| self.whole_dataset(&spelled(own, name)?).map(drop))?;
            }
            return Ok(query.check()?);
        }
        let unknown = |own: &Parameter| {
            let stand_in = match own.kind {
                ParameterType::Decimal => "1.0",
                ParameterType::Date | ParameterType::Timestamp => "2000-01-01",
                _ => "1",
            };
            constant(own, stand_in.into()).map(|value| (own.name.clone(), value))
        };
        let named = template.parameters.iter().map(unknown).collect::<Result<_>>()?;
        let question = Question { sql: template.text.clone(), named, ..Question::default() };
        crate::queries::planned(|| self.lake.engine.check(&question, Arc::new(Door::new(self))))
    }

    pub fn fill_template(&self, name: &str, values: &Map<String, Value>) -> Result<Filled> {
        let template = self.template(name)?;
        let names: Vec<_> = template.parameters.iter().map(|own| own.name.as_str()).collect();
        if let Some(other) = values.keys().find(|name| !names.contains(&name.as_str())) {
            return Err(Error::invalid(format!(
                "the template has no parameter \"{other}\"; it has [{}]",
                names.join(", ")
            )));
        }
        let mut filled = Vec::new();
        for parameter in &template.parameters {
            let missing = || Error::invalid(format!("the parameter \"{}\" needs a value", parameter.name));
            let value =
                values.get(&parameter.name).filter(|own| !own.is_null()).or(parameter.default.as_ref());
            filled.push((parameter, spelled(parameter, value.ok_or_else(missing)?)?));
        }
        if template.language == Language::Sql {
            let named = filled.into_iter().map(|(own, text)| Ok((own.name.clone(), constant(own, text)?)));
            return Ok(Filled::Sql(Question {
                sql: template.text.clone(),
                named: named.collect::<Result<_>>()?,
                ..Question::default()
            }));
        }
        let mut query = self.parse_sparql(&template.text)?;
        for (Parameter { name, kind, .. }, text) in filled {
            let text = match kind {
                ParameterType::Tag => known_tag(&self.snapshot.tags, &text)?,
                ParameterType::Dataset => {
                    self.whole_dataset(&text).map_err(Error::in_body)?.1.head.id.to_string()
                }
                _ => text,
            };
            query.bind(name, *kind, &text)?;
        }
        Ok(Filled::Sparql(query.into()))
    }
}
