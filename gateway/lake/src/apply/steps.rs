//! A file's items as the steps of one change, each after those that it may name.

use std::collections::BTreeSet;
use std::sync::Arc;

use uuid::Uuid;
use vlake_graph::{Change, Dataset, Item, ItemKind, Source, Store, User};
use vlake_policy::Tag;

use super::sources::Tried;
use super::{Applied, Declared, DeclaredDataset, Difference, LakeFile, Step, about, differing};
use crate::{Error, LabelChange, PolicyRequest, Result, Session, ViewRequest, names, policies, tags};

pub struct Steps<'a, 'c> {
    /// The administrator's, on the catalog with the steps of the kinds before.
    session: Session,
    pub(super) change: &'a mut Change<'c>,
    pub(super) declared: BTreeSet<Item>,
    pub(super) applied: Applied,
}

impl<'a, 'c> Steps<'a, 'c> {
    pub fn new(session: &Session, change: &'a mut Change<'c>) -> Self {
        Self { session: session.clone(), change, declared: BTreeSet::new(), applied: Applied::default() }
    }

    pub fn take(mut self, file: LakeFile, sources: Vec<Tried>, prune: bool) -> Result<Applied> {
        for (name, vocabularies) in &file.stores {
            self.store(name, vocabularies.as_ref()).map_err(about(ItemKind::Store, name))?;
        }
        for tried in sources {
            let name = tried.source.name.clone();
            self.source(tried).map_err(about(ItemKind::Source, &name))?;
        }
        for user in file.users {
            let name = user.caller.name.clone();
            self.user(user).map_err(about(ItemKind::User, &name))?;
        }
        for tag in tags::broadest_first(file.tags) {
            let name = tag.name.clone();
            self.tag(tag).map_err(about(ItemKind::Tag, &name))?;
        }
        for dataset in file.datasets {
            let name = dataset.name.clone();
            self.dataset(dataset).map_err(about(ItemKind::Dataset, &name))?;
        }
        self.session = self.session.seeing(self.change.draft());
        for request in file.policies {
            let name = request.policy.name.clone();
            self.policy(request).map_err(about(ItemKind::Policy, &name))?;
        }
        self.views(file.views)?;
        self.session = self.session.seeing(self.change.draft());
        for template in file.templates {
            let name = template.name.clone();
            self.template(template).map_err(about(ItemKind::Template, &name))?;
        }

        let held = self.change.snapshot().declared.get(&file.name).into_iter().flat_map(|items| items.iter());
        let mut dropped: Vec<_> = held.filter(|item| !self.declared.contains(item)).cloned().collect();
        if prune {
            self.prune(&file.name, std::mem::take(&mut dropped))?;
        }
        self.change.put_declared(&file.name, self.declared.into_iter().chain(dropped).collect())?;
        Ok(self.applied)
    }

    /// Notes an item, with what differs in it or `None` if it is new. True if there is anything to do.
    fn note(&mut self, kind: ItemKind, name: &str, fields: Option<Vec<String>>) -> Result<bool> {
        let item = Item { kind, name: name.into() };
        if !self.declared.insert(item.clone()) {
            return Err(Error::invalid("the file has it twice"));
        }
        let step = if fields.is_some() { Step::Change } else { Step::Add };
        let differs = fields.as_ref().is_none_or(|fields| !fields.is_empty());
        if differs {
            self.applied.differences.push(Difference { step, item, fields: fields.unwrap_or_default() });
        }
        Ok(differs)
    }

    fn store(&mut self, name: &str, vocabularies: Option<&BTreeSet<String>>) -> Result<()> {
        let old = self.change.so_far().stores.get(name).cloned();
        let mut store = old.as_deref().cloned().unwrap_or_else(|| Store::new(name));
        store.vocabularies = vocabularies.cloned().unwrap_or(store.vocabularies);
        let fields = old.map(|old| differing([("vocabularies", old.vocabularies == store.vocabularies)]));
        if self.note(ItemKind::Store, name, fields)? {
            self.change.put_store(store)?;
        }
        Ok(())
    }

    fn template(&mut self, template: vlake_graph::Template) -> Result<()> {
        let fields = self.change.snapshot().templates.get(&template.name).map(|old| {
            differing([
                ("query", (old.language, &old.text) == (template.language, &template.text)),
                ("description", old.description == template.description),
                ("parameters", old.parameters == template.parameters),
            ])
        });
        if self.note(ItemKind::Template, &template.name, fields)? {
            self.session.save_template(self.change, template)?;
        }
        Ok(())
    }

    fn source(&mut self, Tried { mut source, store, fields, found }: Tried) -> Result<()> {
        let is_twin =
            |item: &Item| item.kind == ItemKind::Source && item.name.eq_ignore_ascii_case(&source.name);
        let name =
            self.declared.iter().find(|item| is_twin(item)).map_or(&source.name, |twin| &twin.name).clone();
        self.note(ItemKind::Source, &name, fields)?;
        if let Some((found, started_at)) = found {
            source.store = self.find_store(&store)?.id;
            let report = self.session.lake.store_harvest(
                self.change,
                source,
                found,
                Some(&self.session.user.caller.name),
                started_at,
            )?;
            self.applied
                .warnings
                .extend(report.warnings.iter().map(|warning| format!("source \"{name}\": {warning}")));
        }
        Ok(())
    }

    fn user(&mut self, Declared { caller, disabled }: Declared) -> Result<()> {
        let old = self.change.snapshot().users.get(&caller.name);
        let user = User {
            id: old.map_or_else(Uuid::new_v4, |old| old.id),
            disabled: disabled.unwrap_or(old.is_some_and(|old| old.disabled)),
            tokens: old.map(|old| old.tokens.clone()).unwrap_or_default(),
            claims: old.and_then(|old| old.claims.clone()),
            caller,
        };
        let fields = old.map(|old| {
            differing([
                ("groups", old.caller.groups == user.caller.groups),
                ("attributes", old.caller.attributes == user.caller.attributes),
                ("disabled", old.disabled == user.disabled),
            ])
        });
        if self.note(ItemKind::User, &user.caller.name, fields)? {
            self.change.put_user(user)?;
        }
        Ok(())
    }

    fn tag(&mut self, mut tag: Tag) -> Result<()> {
        tag.broader =
            tag.broader.map(|name| policies::known_tag(&self.change.so_far().tags, &name)).transpose()?;
        let fields = self.change.snapshot().tags.get(&tag.name).map(|old| {
            differing([
                ("label", old.label == tag.label),
                ("broader", old.broader == tag.broader),
                ("aliases", old.aliases == tag.aliases),
            ])
        });
        if self.note(ItemKind::Tag, &tag.name, fields)? {
            self.change.put_tag(tag)?;
        }
        Ok(())
    }

    fn dataset(&mut self, wanted: DeclaredDataset) -> Result<()> {
        let DeclaredDataset { name, mut curation, tags, security_class, column_tags } = wanted;
        let (source, dataset) = self.require_dataset(&name)?;
        let (name, old) = (source.qualify(&dataset.head.name), &dataset.head.curation);
        let fields = differing([
            ("description", old.description == curation.description),
            ("owner", old.owner == curation.owner),
            ("keywords", old.keywords == curation.keywords),
        ]);
        let mut differs = self.note(ItemKind::Dataset, &name, Some(fields))?;

        curation.labels = old.labels.clone();
        if tags.is_some() || security_class.is_some() || column_tags.is_some() {
            let mut columns = column_tags.clone().unwrap_or_default();
            let named: BTreeSet<_> = columns.keys().map(|column| column.to_lowercase()).collect();
            let others = old
                .labels
                .columns
                .keys()
                .filter(|own| column_tags.is_some() && !named.contains(&own.to_lowercase()));
            columns.extend(others.map(|column| (column.clone(), BTreeSet::new())));
            let wanted = LabelChange { tags, security_class: security_class.map(Some), columns };
            curation.labels =
                wanted.onto(&old.labels, &dataset.entity, &self.change.so_far().tags, |_| true)?;
            let fields = differing([
                ("tags", old.labels.tags == curation.labels.tags),
                ("security_class", old.labels.security_class == curation.labels.security_class),
                ("column_tags", old.labels.columns == curation.labels.columns),
            ]);
            differs |= self.note(ItemKind::Labels, &name, Some(fields))?;
        }
        if differs {
            self.change.curate(&dataset.head, &source, curation)?;
        }
        Ok(())
    }

    /// A view may read one that the file has after it, so those that fail are tried again while any succeeds.
    fn views(&mut self, views: Vec<ViewRequest>) -> Result<()> {
        let mut pending = Vec::new();
        for view in views {
            let fields = self.change.snapshot().view(&view.name).map(|old| {
                differing([
                    ("name", old.name == view.name),
                    ("sql", old.sql == view.sql),
                    ("description", old.description == view.description),
                ])
            });
            if self.note(ItemKind::View, &view.name, fields).map_err(about(ItemKind::View, &view.name))? {
                pending.push(view);
            }
        }
        while !pending.is_empty() {
            let (count, session, mut failure) =
                (pending.len(), self.session.seeing(self.change.draft()), None);
            pending.retain(|view| {
                let outcome =
                    session.save_view(self.change, view.clone()).map_err(about(ItemKind::View, &view.name));
                outcome.map_err(|error| failure.get_or_insert(error)).is_err()
            });
            failure.filter(|_| pending.len() == count).map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// One that is as the file says is not saved again, since that would show the columns added since it was.
    fn policy(&mut self, PolicyRequest { mut policy, on }: PolicyRequest) -> Result<()> {
        let store = on.store.as_ref().map(|name| self.find_store(name)).transpose()?;
        let source = on.source.as_ref().map(|name| {
            let source = self.change.so_far().source(name).cloned();
            source.ok_or_else(|| Error::invalid(format!("there is no source \"{name}\"")))
        });
        let dataset = on.dataset.as_ref().map(|name| self.dataset_of(&policy.name, name)).transpose()?;
        let tags = &self.change.so_far().tags;
        policies::bind(&mut policy, &on, tags, store.as_deref(), source.transpose()?.as_ref(), dataset)?;
        let fields = self.change.snapshot().policies.get(&policy.name).map(|old| {
            let expression = if policy.effect == vlake_policy::Effect::Mask { "mask" } else { "rows" };
            differing([
                ("effect", old.effect == policy.effect),
                ("to", old.to == policy.to),
                ("except", old.except == policy.except),
                ("actions", old.actions == policy.actions),
                ("on", old.on == policy.on),
                ("columns", old.columns == policy.columns),
                (expression, old.expression == policy.expression),
                ("trust_view", old.trust_view == policy.trust_view),
                ("valid_from", old.valid_from == policy.valid_from),
                ("valid_until", old.valid_until == policy.valid_until),
            ])
        });
        if self.note(ItemKind::Policy, &policy.name, fields)? {
            self.session.require_fit(&self.change.put_policy(policy)?)?;
        }
        Ok(())
    }

    /// A policy stays on a dataset that has been removed, in case it returns.
    fn dataset_of(&self, policy: &str, name: &str) -> Result<(Arc<Source>, Arc<Dataset>)> {
        let before = self.change.snapshot();
        let id = before.policies.get(policy).and_then(|old| old.on.dataset);
        if let Some(old) = id.map(|id| self.session.lake.catalog.dataset(before, id)).transpose()?.flatten()
            && let Some(source) = self.change.so_far().source_by_id(old.head.source)
            && [source.qualify(&old.head.name), format!("{}.{}", source.name, old.head.name.name)]
                .contains(&name.into())
            && self.find_dataset(name)?.is_none()
        {
            return Ok((source.clone(), old));
        }
        self.require_dataset(name)
    }

    fn find_store(&self, name: &str) -> Result<Arc<Store>> {
        let store = self.change.so_far().stores.get(name).cloned();
        store.ok_or_else(|| Error::invalid(format!("there is no store \"{name}\"")))
    }

    pub(super) fn find_dataset(&self, name: &str) -> Result<Option<(Arc<Source>, Arc<Dataset>)>> {
        let named = |source: &Source, table: &str| Ok(self.change.named(source.id, table)?);
        names::find(self.change.so_far(), name, named, |dataset: &Arc<Dataset>| &dataset.head)
    }

    fn require_dataset(&self, name: &str) -> Result<(Arc<Source>, Arc<Dataset>)> {
        self.find_dataset(name)?.ok_or_else(|| {
            Error::invalid(format!("there is no dataset \"{name}\"; harvest its source if it is new, or take it out of the file if it has gone"))
        })
    }
}
