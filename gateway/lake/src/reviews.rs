//! What awaits a steward. It is worked out from the catalog, so an item goes once its cause does.

use vlake_graph::{Dataset, Source};
use vlake_metamodel::EntityKind;
use vlake_policy::Effect;

use crate::{DatasetFilter, Position, Result, Session, personal};

/// How many datasets one page looks at.
const LOOKED_AT: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Concern {
    /// A column looks as if it should have a tag.
    Suggestion,
    /// A column is hidden, since it may be a protected one under a new name.
    NewColumn,
    /// A dataset is closed likewise.
    PossibleRename,
    /// A view or a partition is closed, since its bases' restrictions cannot be applied to it.
    Closed,
    /// A policy does not fit the dataset.
    Misfit,
}

pub struct Review {
    pub concern: Concern,
    pub dataset: String,
    pub column: Option<String>,
    pub tag: Option<String>,
    pub policy: Option<String>,
    pub formerly: Vec<String>,
    pub detail: String,
}

impl Session {
    /// Those of the datasets after a position, and where to go on from.
    pub fn reviews(
        &self,
        source: Option<&str>,
        after: Option<Position>,
    ) -> Result<(Vec<Review>, Option<Position>)> {
        self.require_steward("see what awaits a steward")?;
        let filter = DatasetFilter { source: source.map(Into::into), ..DatasetFilter::default() };
        let may_concern = |class: &vlake_search::Class| {
            class.is_special || vlake_policy::Tags::kind(&class.kind).is_some_and(EntityKind::has_rows)
        };
        let page = self.search_among(&filter, after, LOOKED_AT, &may_concern)?;
        let (anyone, mut found) = (self.under(self.rules.for_anyone()), Vec::new());
        for (source, head) in &page.datasets {
            if let Some(dataset) = self.lake.catalog.dataset(&self.snapshot, head.id)?
                && self.governs_dataset(source, &dataset.head)
            {
                found.extend(anyone.concerns(source, &dataset)?);
            }
        }
        Ok((found, page.next))
    }

    /// The first few, of what a harvest has added or changed.
    pub fn reviews_of(&self, source: &Source, datasets: &[std::sync::Arc<Dataset>]) -> Result<Vec<Review>> {
        const MOST: usize = 100;
        let (anyone, mut found) = (self.under(self.rules.for_anyone()), Vec::new());
        for dataset in datasets.iter().filter(|dataset| self.governs_dataset(source, &dataset.head)) {
            found.extend(anyone.concerns(source, dataset)?);
            if found.len() >= MOST {
                break;
            }
        }
        found.truncate(MOST);
        Ok(found)
    }

    /// For a session in which every policy applies.
    fn concerns(&self, source: &Source, Dataset { head, entity, .. }: &Dataset) -> Result<Vec<Review>> {
        let (rights, labels, tags) = (self.rights(source, head)?, &head.curation.labels, &self.snapshot.tags);
        let about = |concern, column: Option<&String>, detail| Review {
            concern,
            dataset: source.qualify(&head.name),
            column: column.cloned(),
            tag: None,
            policy: None,
            formerly: Vec::new(),
            detail,
        };
        let concern = if head.formerly.is_empty() { Concern::Closed } else { Concern::PossibleRename };
        let formerly = self.restricted_formers(head)?;
        let closed = rights.closed().map(|why| Review {
            formerly,
            ..about(concern, None, format!("it is closed to restricted users: {why}"))
        });
        let mut found = Vec::from_iter(closed);
        let own = || rights.rules().iter().filter(|rule| rule.via.is_none() && !rule.is(Effect::Allow));
        for rule in own() {
            let faults = self.check(rule, entity).unwrap_or_else(|cause| vec![cause.detail]);
            let name = &rule.policy.name;
            found.extend(faults.into_iter().map(|fault| Review {
                policy: Some(name.clone()),
                ..about(Concern::Misfit, None, format!("the policy \"{name}\" does not fit: {fault}"))
            }));
        }
        for variable in
            entity.variables.iter().filter(|variable| !labels.columns.contains_key(&variable.name))
        {
            let column = Some(&variable.name);
            if let Some(rule) = own().find(|rule| rule.suspects(&variable.name)) {
                let detail =
                    format!("it is hidden by \"{}\" until it is given its tags, or none", rule.policy.name);
                found.push(about(Concern::NewColumn, column, detail));
            }
            // A column of a view has the policies of the one that it is made from.
            let is_derived = !matches!(head.kind, EntityKind::Table | EntityKind::PartitionedTable)
                && entity.derivations.iter().any(|way| way.inputs(&variable.name).next().is_some());
            if let Some(personal::Suggestion { tag, reason }) =
                personal::suggest(variable, tags).filter(|_| !is_derived)
                && !labels.tags.iter().any(|own| tags.is_within(own, &tag))
            {
                found.push(Review { tag: Some(tag), ..about(Concern::Suggestion, column, reason) });
            }
        }
        Ok(found)
    }
}
