//! Jobs that an outside scheduler runs. The gateway starts one, follows it, and passes a cancel on.

use std::sync::Arc;
use std::time::{Duration, Instant};

use uuid::Uuid;
use vlake_connector::{JobParams, Scheduler};
use vlake_graph::{Run, RunState, now};
use vlake_planner::Link;
use vlake_policy::Action;

use super::runs::Job;
use super::{Kind, Live, Origin, TaskRun};
use crate::sources::of_setup;
use crate::{Code, Error, Lake, Result, Session};

/// It asks after a tenth of the time that the job has run, within these bounds.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];
/// How long a scheduler may fail to tell of a job before that is given up.
const PATIENCE: Duration = Duration::from_secs(3600);

fn scheduler(link: &Link) -> Result<&dyn Scheduler> {
    link.source.scheduler().ok_or_else(|| Error::invalid(format!("the source {} is no scheduler", link.name)))
}

impl Session {
    pub(super) fn check_job(&self, source: Uuid, params: &JobParams) -> Result<()> {
        let source = self.source_now(source)?;
        if !self.source_rights(&source).may(Action::Modify) {
            return Err(Error::new(
                Code::Forbidden,
                format!("you may not start jobs at {}; ask its steward", source.name),
            ));
        }
        scheduler(&self.link(&source)?)?.check(params).map_err(of_setup)?;
        let is_input = || {
            Error::new(Code::ReadOnly, format!("{} is an input source; give it the role output", source.name))
        };
        source.is_output.then_some(()).ok_or_else(is_input)
    }

    pub(super) fn start_job(&self, source: Uuid, params: JobParams, origin: Origin) -> Result<TaskRun> {
        self.check_job(source, &params)?;
        let own = self.source_now(source)?;
        let (link, failed) = (self.link(&own)?, self.fault_of(&own, "starting the job".into()));
        self.spawn_run(Kind::Job, own.name.clone(), origin, move |session, live| async move {
            let connection = live.unless_cancelled(async { Ok(link.gate.enter().await?) }).await?;
            let key = scheduler(&link)?.start(&params).await.map_err(failed)?;
            drop(connection);
            live.update(|run| run.job = Some(Job { source, key, params }));
            session.lake.tasks.write(&live.record(), false)?;
            session.lake.clone().follow(live).await
        })
    }
}

impl Lake {
    /// Until the job has ended, which is then an activity in the catalog.
    pub(super) async fn follow(self: Arc<Self>, live: Arc<Live>) -> Result<()> {
        let own = live.record();
        let job = own.job.clone().ok_or_else(|| Error::internal("the run has no job"))?;
        let (mut heard_at, mut is_cancelled) = (Instant::now(), false);
        let outcome = loop {
            let session = self.overseer(self.catalog.snapshot());
            let link = session.link(&*session.source_now(job.source)?)?;
            match ask(&link, &job, &live, is_cancelled).await {
                Ok(Some(outcome)) => break outcome,
                Ok(None) => heard_at = Instant::now(),
                Err(cause) if heard_at.elapsed() > PATIENCE => {
                    break Err(cause.about("the job may still be running"));
                }
                Err(cause) if is_cancelled => {
                    live.update(|run| run.warnings = vec![format!("it was not cancelled: {cause}")]);
                    live.go_on();
                }
                Err(_) => live.enter("the scheduler does not answer"),
            }
            let pause =
                ((now() - own.started_at).to_std().unwrap_or_default() / 10).clamp(PAUSES[0], PAUSES[1]);
            let sleep = async {
                tokio::time::sleep(pause).await;
                Ok(())
            };
            is_cancelled = live.unless_cancelled(sleep).await.is_err();
        };
        let run = Run {
            ended_at: Some(now()),
            state: match &outcome {
                Ok(()) => RunState::Succeeded,
                Err(error) if error.code == Code::Cancelled => RunState::Aborted,
                Err(_) => RunState::Failed,
            },
            error: outcome.as_ref().err().map(ToString::to_string),
            ..own.as_activity(&own.into)
        };
        live.update(|own| own.activity = Some(run.id));
        let store =
            move || self.catalog.commit(|change| Ok(change.put_run(change.run(run.id)?.as_ref(), run)?));
        crate::lake::blocking(store).await.and(outcome)
    }
}

/// How the job has ended, if it has. Its state is asked first, since a cancel may turn a success into a failure.
async fn ask(link: &Link, job: &Job, live: &Live, cancels: bool) -> Result<Option<Result<()>>> {
    let (_connection, scheduler) = (link.gate.enter().await?, scheduler(link)?);
    let failed = |cause: vlake_connector::Error| Error::of_source("asking the scheduler", &cause.discreet());
    let status = scheduler.status(&job.params, &job.key).await.map_err(failed)?;
    live.enter(&status.state);
    Ok(match status.has_succeeded {
        Some(true) => Some(Ok(())),
        Some(false) => {
            let why = format!("the job {} ended as {}; its scheduler's log says why", job.key, status.state);
            Some(Err(Error::new(Code::SourceFailed, why)))
        }
        None if cancels => {
            scheduler.cancel(&job.params, &job.key).await.map_err(failed)?;
            live.update(|run| run.phase = None);
            Some(Err(Error::new(Code::Cancelled, "the job was cancelled")))
        }
        None => None,
    })
}
