//! The runs of jobs, with the datasets that each used and generated.

use chrono::{DateTime, Utc};
use oxigraph::model::vocab::rdf as syntax;
use oxigraph::model::{NamedNodeRef, Term, Triple};
use uuid::Uuid;
use vlake_ontology::{dcpac, foaf, prov};

use crate::rdf::{self, Reader, USER, about, iri, named, text, time};
use crate::{Catalog, Change, Result, conformance};

pub const AGENT: &str = "urn:vlake:agent:";

/// Of two endings at one time, the later here wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunState {
    Running,
    Succeeded,
    Aborted,
    Failed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: Uuid,
    pub job: String,
    /// The job's own name for it.
    pub key: String,
    pub agent: Option<String>,
    /// The user who first reported it.
    pub reporter: String,
    /// It changes datasets rather than making them.
    pub modifies: bool,
    pub started_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
    pub state: RunState,
    pub error: Option<String>,
}

/// What a dataset is to a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
}

impl RunState {
    const ALL: [Self; 4] = [Self::Running, Self::Succeeded, Self::Aborted, Self::Failed];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Aborted => "aborted",
            Self::Failed => "failed",
        }
    }
}

impl Role {
    fn link(self) -> NamedNodeRef<'static> {
        if self == Self::Input { prov::USED } else { prov::GENERATED }
    }
}

impl Run {
    /// No job can choose the identifier of another record.
    pub fn id_of(job: &str, key: &str) -> Uuid {
        let name = format!("run\0{job}\0{key}");
        Uuid::new_v5(&Uuid::NAMESPACE_URL, name.as_bytes())
    }

    /// What two reports of one run come to, in either order.
    #[must_use]
    pub fn merged(self, other: Self) -> Self {
        let (ended_at, state, error) =
            (self.ended_at, self.state, self.error).max((other.ended_at, other.state, other.error));
        Self {
            job: self.job.max(other.job),
            key: self.key.max(other.key),
            agent: self.agent.max(other.agent),
            modifies: self.modifies || other.modifies,
            started_at: self.started_at.min(other.started_at),
            ended_at,
            state,
            error,
            ..self
        }
    }

    fn triples(&self) -> Vec<Triple> {
        let mut triples = Vec::new();
        about(&mut triples, iri(self.id))
            .a(prov::ACTIVITY)
            .a(dcpac::RUN)
            .a(if self.modifies { dcpac::MODIFICATION_ACTIVITY } else { dcpac::GENERATION_ACTIVITY })
            .has(dcpac::JOB, text(&self.job))
            .has(dcpac::RUN_KEY, text(&self.key))
            .has(dcpac::STATE, text(self.state.as_str()))
            .has(dcpac::REPORTED_BY, named(USER, &self.reporter))
            .all(prov::WAS_ASSOCIATED_WITH, self.agent.iter().map(|agent| named(AGENT, agent)))
            .has(prov::STARTED_AT_TIME, time(self.started_at))
            .all(prov::ENDED_AT_TIME, self.ended_at.map(time))
            .texts(dcpac::ERROR, &self.error);
        triples
    }

    fn read(reader: &Reader<'_>, id: Uuid) -> Result<Option<Self>> {
        let Some(job) = reader.node_with(&iri(id), &[dcpac::JOB])?.optional(dcpac::JOB)? else {
            return Ok(None);
        };
        let own = [dcpac::RUN_KEY, dcpac::STATE, dcpac::REPORTED_BY, dcpac::ERROR, syntax::TYPE];
        let standard = [prov::WAS_ASSOCIATED_WITH, prov::STARTED_AT_TIME, prov::ENDED_AT_TIME];
        let node = reader.node_with(&iri(id), &[&own[..], &standard].concat())?;
        let state =
            RunState::ALL.into_iter().find(|state| node.strs(dcpac::STATE).any(|own| own == state.as_str()));
        Ok(Some(Self {
            id,
            job,
            key: node.one(dcpac::RUN_KEY)?,
            agent: node.names(prov::WAS_ASSOCIATED_WITH, AGENT).pop_first(),
            reporter: node.names(dcpac::REPORTED_BY, USER).pop_first().unwrap_or_default(),
            modifies: node.has(syntax::TYPE, dcpac::MODIFICATION_ACTIVITY),
            started_at: node.one(prov::STARTED_AT_TIME)?,
            ended_at: node.optional(prov::ENDED_AT_TIME)?,
            state: state.ok_or_else(|| node.damaged(dcpac::STATE))?,
            error: node.optional(dcpac::ERROR)?,
        }))
    }
}

impl Change<'_> {
    /// With what this change has said of it so far.
    pub fn run(&self, id: Uuid) -> Result<Option<Run>> {
        self.runs.get(&id).map_or_else(|| Run::read(self.reader()?, id), |run| Ok(Some(run.clone())))
    }

    /// Stores nothing if it fails. `old` is what [`Self::run`] gave.
    pub fn put_run(&mut self, old: Option<&Run>, run: Run) -> Result<()> {
        if old != Some(&run) {
            let mut triples = run.triples();
            if let Some(agent) = &run.agent {
                about(&mut triples, named(AGENT, agent)).a(prov::SOFTWARE_AGENT).has(foaf::NAME, text(agent));
            }
            conformance::refuse(self.vet(&triples))?;
            self.note(old.map(Run::triples).unwrap_or_default(), triples);
        }
        self.runs.insert(run.id, run);
        Ok(())
    }

    /// Whether any run had used a dataset before this change.
    pub fn was_used(&self, dataset: Uuid) -> Result<bool> {
        Ok(self.reader()?.matching(None, Some(prov::USED), Some((&iri(dataset)).into())).next().is_some())
    }

    pub fn link(&mut self, run: Uuid, role: Role, dataset: Uuid) {
        self.note(Vec::new(), vec![Triple::new(iri(run), role.link(), iri(dataset))]);
    }
}

impl Catalog {
    pub fn run(&self, id: Uuid) -> Result<Option<Run>> {
        Run::read(&self.reader()?, id)
    }

    /// Up to `most` of the datasets that a run has used, or generated.
    pub fn datasets_of(&self, run: Uuid, role: Role, most: usize) -> Result<Vec<Uuid>> {
        let (reader, mut ids) = (self.reader()?, Vec::new());
        for triple in reader.matching(Some(iri(run).as_ref()), Some(role.link()), None).take(most) {
            if let Term::NamedNode(dataset) = triple?.object {
                ids.extend(rdf::record_id(dataset.as_str()));
            }
        }
        Ok(ids)
    }

    /// The runs that have used a dataset, or generated it, oldest first.
    pub fn runs_of(&self, dataset: Uuid, role: Role) -> Result<Vec<Run>> {
        let reader = self.reader()?;
        self.runs(&reader.subjects(role.link(), &iri(dataset))?)
    }

    pub fn runs_of_job(&self, job: &str) -> Result<Vec<Run>> {
        self.runs(&self.reader()?.subjects(dcpac::JOB, &text(job))?)
    }

    pub fn runs_with_key(&self, key: &str) -> Result<Vec<Run>> {
        self.runs(&self.reader()?.subjects(dcpac::RUN_KEY, &text(key))?)
    }

    fn runs(&self, subjects: &[oxigraph::model::NamedNode]) -> Result<Vec<Run>> {
        let (reader, ids) =
            (self.reader()?, subjects.iter().filter_map(|subject| rdf::record_id(subject.as_str())));
        let mut runs = ids.filter_map(|id| Run::read(&reader, id).transpose()).collect::<Result<Vec<_>>>()?;
        runs.sort_by_key(|run| (run.started_at, run.id));
        Ok(runs)
    }

    /// The datasets that have changed or gone since they were first known. Only these make others stale.
    pub fn unsettled(&self) -> Result<Vec<Uuid>> {
        let reader = self.reader()?;
        let marks = [dcpac::REWRITTEN, dcpac::CHANGED_AT, prov::INVALIDATED_AT_TIME];
        marks.into_iter().flat_map(|mark| reader.having(mark)).collect()
    }

    /// The tombstones of the datasets that have become this one.
    pub fn predecessors(&self, id: Uuid) -> Result<Vec<Uuid>> {
        let subjects = self.reader()?.subjects(vlake_ontology::dct::IS_REPLACED_BY, &iri(id))?;
        Ok(subjects.iter().filter_map(|subject| rdf::record_id(subject.as_str())).collect())
    }
}
