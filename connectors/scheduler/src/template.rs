//! An HTTP task template: the requests by which a scheduler starts, tells of and stops a job. A value is put in as a
//! name of a path, a parameter, a JSON value or the text of an element, and is never part of their syntax.

use std::collections::BTreeMap;

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::Value;
use vlake_connector::{Error, JobParams, Result};
use vlake_net::http::Http;

const SHIPPED: [(&str, &str); 2] = [
    ("airflow", include_str!("../templates/airflow.json")),
    ("oozie", include_str!("../templates/oozie.json")),
];
/// As a whole JSON value, it stands for an object of the parameters that the request has no other place for.
const THE_REST: &str = "${*}";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    /// Its answer is a bearer token for the others.
    pub login: Option<Call>,
    /// One that changes nothing, and shows that the scheduler is up.
    pub check: Call,
    /// Its answer is the job's id.
    pub start: Call,
    /// Its answer is the job's state.
    pub status: Call,
    pub succeeded: Vec<String>,
    pub failed: Vec<String>,
    pub cancel: Option<Call>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    method: Option<String>,
    path: String,
    #[serde(default)]
    query: BTreeMap<String, String>,
    json: Option<Value>,
    /// A body in the XML of Hadoop's configuration, which gets the rest of the parameters too.
    properties: Option<BTreeMap<String, String>>,
    /// The place of what is wanted in the JSON of its answer, with dots between keys.
    pub answer: Option<String>,
}

/// What the placeholders of one request stand for.
pub struct Values<'a> {
    pub params: &'a JobParams,
    /// `user`, `password` and `id`, as far as they are known.
    pub own: Vec<(&'static str, &'a str)>,
}

impl Template {
    pub fn named_or_written(text: &str) -> Result<Self> {
        let text = SHIPPED.iter().find(|(name, _)| *name == text).map_or(text, |(_, own)| own);
        let wrong = |cause| {
            Error::config(format!("option template must be airflow, oozie or a template in JSON: {cause}"))
        };
        let template: Self = serde_json::from_str(text).map_err(wrong)?;
        let has_answers =
            template.login.iter().chain([&template.start, &template.status]).all(|own| own.answer.is_some());
        has_answers
            .then_some(template)
            .ok_or_else(|| Error::config("a template's login, start and status each need an \"answer\""))
    }
}

impl Values<'_> {
    fn get(&self, name: &str) -> Result<Value> {
        let own = self.own.iter().find(|(own, _)| *own == name).map(|(_, value)| Value::from(*value));
        own.or(self.params.get(name).cloned())
            .ok_or_else(|| Error::config(format!("the job needs a value for \"{name}\"")))
    }

    fn text(&self, pattern: &str) -> Result<String> {
        let (mut out, mut rest) = (String::new(), pattern);
        while let Some((before, (name, after))) =
            rest.split_once("${").and_then(|(a, b)| Some((a, b.split_once('}')?)))
        {
            out = out + before + &plain(&self.get(name)?);
            rest = after;
        }
        Ok(out + rest)
    }

    fn json(&self, pattern: &Value, rest: &JobParams) -> Result<Value> {
        Ok(match pattern {
            Value::String(text) if text == THE_REST => rest.clone().into(),
            Value::String(text) => match text.strip_prefix("${").and_then(|own| own.strip_suffix('}')) {
                Some(name) if !name.contains('}') => self.get(name)?,
                _ => self.text(text)?.into(),
            },
            Value::Array(items) => items.iter().map(|own| self.json(own, rest)).collect::<Result<_>>()?,
            Value::Object(members) => members
                .iter()
                .map(|(key, own)| Ok((key.clone(), self.json(own, rest)?)))
                .collect::<Result<_>>()?,
            other => other.clone(),
        })
    }
}

pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn configuration(properties: impl Iterator<Item = (String, String)>) -> Result<String> {
    let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<configuration>\n");
    for (name, value) in properties {
        // Hadoop would put another property's value in its place.
        if value.contains("${") || value.contains(|own: char| own.is_control() && !own.is_whitespace()) {
            return Err(Error::config(format!("the value of \"{name}\" has ${{ or a control character")));
        }
        xml += &format!(
            "<property><name>{}</name><value>{}</value></property>\n",
            escaped(&name),
            escaped(&value)
        );
    }
    Ok(xml + "</configuration>\n")
}

impl Call {
    /// The parameters that no placeholder of it names.
    fn rest(&self, params: &JobParams) -> JobParams {
        let patterns = format!("{} {:?} {:?} {:?}", self.path, self.query, self.json, self.properties);
        params.clone().into_iter().filter(|(name, _)| !patterns.contains(&format!("${{{name}}}"))).collect()
    }

    /// A parameter that it would drop, if there is one.
    pub fn unused(&self, params: &JobParams) -> Option<String> {
        let takes_all = self.properties.is_some()
            || self.json.as_ref().is_some_and(|own| own.to_string().contains(THE_REST));
        self.rest(params).into_iter().map(|(name, _)| name).next().filter(|_| !takes_all)
    }

    pub fn request(&self, http: &Http, values: &Values<'_>) -> Result<RequestBuilder> {
        let names = self
            .path
            .trim_start_matches('/')
            .split('/')
            .map(|own| values.text(own))
            .collect::<Result<Vec<_>>>()?;
        // A server may undo the escape of a slash before it looks the path up.
        let leads_away = |name: &String| matches!(name.as_str(), "." | "..") || name.contains(['/', '\\']);
        if names.iter().any(leads_away) || names.iter().rev().skip(1).any(String::is_empty) {
            return Err(Error::config(
                "a value for the request's path is empty, is only dots, or has a slash",
            ));
        }
        let method = self.method.as_deref().unwrap_or("GET").parse::<Method>();
        let method = method.map_err(|_| Error::config("a template's method is not valid"))?;
        let query =
            self.query.iter().map(|(key, own)| Ok((key, values.text(own)?))).collect::<Result<Vec<_>>>()?;
        let url = Http::below(&http.base, names.iter().map(String::as_str));
        let (request, rest) = (
            http.request(method, url).query(&query).header(ACCEPT, "application/json"),
            self.rest(values.params),
        );
        Ok(match (&self.json, &self.properties) {
            (Some(pattern), _) => request.json(&values.json(pattern, &rest)?),
            (None, Some(fixed)) => {
                let fixed = fixed
                    .iter()
                    .map(|(key, own)| Ok((key.clone(), values.text(own)?)))
                    .collect::<Result<Vec<_>>>()?;
                let all = rest.iter().map(|(key, own)| (key.clone(), plain(own))).chain(fixed);
                request.header(CONTENT_TYPE, "application/xml;charset=UTF-8").body(configuration(all)?)
            }
            (None, None) => request,
        })
    }
}
