//! An outside scheduler, such as Airflow or Oozie, as a source that has no datasets and runs jobs.

mod template;

use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use futures::lock::Mutex;
use serde_json::Value;
use vlake_connector::OptionKind::Text;
use vlake_connector::{
    BatchStream, Capabilities, Connector, Error, ErrorKind, ExposeSecret, JobParams, JobStatus, NativeSchema,
    OptionSpec, Request, Result, Scheduler, Source, SourceConfig, Split,
};
use vlake_metamodel::Metadata;
use vlake_net::http::{self, Http, Retry};

use crate::template::{Call, Template, Values, plain};

const OPTIONS: &[OptionSpec] = &[
    OptionSpec::new("template", Text, "Its requests: airflow, oozie, or a template in JSON"),
    OptionSpec::new(
        "fixed_params",
        Text,
        "Parameters that no job can change, as JSON such as {\"dag\": \"nightly\"}",
    ),
];
const RESERVED: [&str; 3] = ["user", "password", "id"];
const ANSWER_BYTES: usize = 16 << 20;

pub struct SchedulerConnector;

impl Connector for SchedulerConnector {
    fn schemes(&self) -> &'static [&'static str] {
        &["jobs+http", "jobs+https"]
    }

    /// A login's body has the password, so no redirect may take it to another host.
    fn options(&self, _scheme: &str) -> Vec<OptionSpec> {
        OPTIONS.iter().copied().chain(http::options()).filter(|own| own.key != "other_hosts").collect()
    }

    fn capabilities(&self, _scheme: &str) -> Capabilities {
        Capabilities { name: "Scheduler", remote: true, ..Capabilities::default() }
    }

    fn open(&self, config: &SourceConfig) -> Result<Arc<dyn Source>> {
        let mut template = Template::named_or_written(config.text("template").unwrap_or_default())?;
        template.login.take_if(|_| config.user.is_none());
        let fixed = serde_json::from_str(config.text("fixed_params").unwrap_or("{}"));
        let fixed = fixed
            .map_err(|cause| Error::config(format!("option fixed_params must be a JSON object: {cause}")))?;
        // With a login the password goes there alone. With no password, the user is only a name.
        let is_basic = template.login.is_none() && (config.user.is_none() || config.password()?.is_some());
        let http = Http::new(&if is_basic { config.clone() } else { config.without_login() })?;
        Ok(Arc::new(Outside { http, template, fixed, config: config.clone(), token: Mutex::default() }))
    }
}

struct Outside {
    http: Http,
    template: Template,
    fixed: JobParams,
    config: SourceConfig,
    token: Mutex<Option<String>>,
}

impl Outside {
    fn values<'a>(&'a self, params: &'a JobParams, more: Option<(&'static str, &'a str)>) -> Values<'a> {
        Values {
            params,
            own: self.config.user.as_deref().map(|user| ("user", user)).into_iter().chain(more).collect(),
        }
    }

    fn with_fixed(&self, params: &JobParams) -> JobParams {
        params.clone().into_iter().chain(self.fixed.clone()).collect()
    }

    /// Gives what the call wants of the answer.
    async fn send(&self, call: &Call, values: &Values<'_>, token: Option<&str>) -> Result<String> {
        let request =
            token.into_iter().fold(call.request(&self.http, values)?, |own, token| own.bearer_auth(token));
        let reply = self.http.send(request, Retry::Never).await?;
        let reason = reply.header("oozie-error-message").map(str::to_owned);
        let reply = reply.ok().await.map_err(|error| match error.kind() {
            ErrorKind::SchemaChanged => {
                Error::failed("the scheduler has no such job; check its name and the source's URL")
            }
            _ => reason.into_iter().fold(error, Error::quoting),
        })?;
        let Some(place) = &call.answer else { return Ok(String::new()) };
        let answer: Value = serde_json::from_slice(&reply.whole(ANSWER_BYTES).await?).unwrap_or_default();
        let found = answer.pointer(&format!("/{}", place.replace('.', "/"))).filter(|own| !own.is_null());
        found.map(plain).ok_or_else(|| Error::failed(format!("the scheduler's answer has no {place}")))
    }

    /// It logs in again if the token that it had is refused.
    async fn ask(&self, call: &Call, params: &JobParams, id: Option<&str>) -> Result<String> {
        let params = self.with_fixed(params);
        let values = self.values(&params, id.map(|id| ("id", id)));
        let Some(login) = &self.template.login else { return self.send(call, &values, None).await };
        let known = self.token.lock().await.clone();
        if known.is_some() {
            match self.send(call, &values, known.as_deref()).await {
                Err(error) if error.kind() == ErrorKind::Refused => {}
                other => return other,
            }
        }
        let password = self.config.password()?;
        let password = password.as_ref().map(|own| ("password", own.expose_secret()));
        // The answer to a login that failed may repeat it.
        let token = self
            .send(login, &self.values(&JobParams::new(), password), None)
            .await
            .map_err(|own| own.redacted(|_| true))?;
        *self.token.lock().await = Some(token.clone());
        self.send(call, &values, Some(&token)).await
    }
}

#[async_trait]
impl Source for Outside {
    async fn connect(&self) -> Result<()> {
        self.ask(&self.template.check, &JobParams::new(), None).await.map(drop)
    }

    async fn extract_schema(&self) -> Result<NativeSchema> {
        Ok(NativeSchema::new(Metadata::default()))
    }

    fn read<'a>(&'a self, _: &'a Request, _: Split) -> BatchStream<'a> {
        futures::stream::iter([Err(Error::table_gone())]).boxed()
    }

    fn scheduler(&self) -> Option<&dyn Scheduler> {
        Some(self)
    }
}

#[async_trait]
impl Scheduler for Outside {
    fn check(&self, params: &JobParams) -> Result<()> {
        for name in params.keys() {
            // A name with a dot could be one of Hadoop's own settings.
            let is_word =
                !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            if !is_word || RESERVED.contains(&name.as_str()) || self.fixed.contains_key(name) {
                return Err(Error::config(format!(
                    "the parameter \"{name}\" is fixed, or is not of letters, digits and _"
                )));
            }
        }
        if let Some(name) = self.template.start.unused(params) {
            return Err(Error::config(format!("the scheduler's template has no place for \"{name}\"")));
        }
        self.template.start.request(&self.http, &self.values(&self.with_fixed(params), None)).map(drop)
    }

    async fn start(&self, params: &JobParams) -> Result<String> {
        self.check(params)?;
        self.ask(&self.template.start, params, None).await
    }

    async fn status(&self, params: &JobParams, id: &str) -> Result<JobStatus> {
        let Template { status, succeeded, failed, .. } = &self.template;
        let state = self.ask(status, params, Some(id)).await?;
        let has_succeeded =
            (succeeded.contains(&state) || failed.contains(&state)).then(|| succeeded.contains(&state));
        Ok(JobStatus { state, has_succeeded })
    }

    async fn cancel(&self, params: &JobParams, id: &str) -> Result<()> {
        let call = self
            .template
            .cancel
            .as_ref()
            .ok_or_else(|| Error::config("the scheduler's template has no cancel"))?;
        self.ask(call, params, Some(id)).await.map(drop)
    }
}
