//! The steps of a change that bear on who may do what: users, policies, tags and the gateway's views.

use std::sync::Arc;

use vlake_policy::{EVERYONE, ONE_USER, Policy, Tag, Tags};

use crate::change::refuse_if_any;
use crate::rdf::{self, service, terms};
use crate::{Change, Curation, Error, Result, User, View, names};

impl Change<'_> {
    pub fn put_user(&mut self, user: User) -> Result<()> {
        names::check_label("user", &user.caller.name)?;
        user.caller.groups.iter().try_for_each(|group| names::check_label("group", group))?;
        let plain = |user: &User| serde_json::to_vec(&user.tokens).ok().filter(|_| !user.tokens.is_empty());
        let old = self.before.users.get(&user.caller.name);
        self.seal(user.id, old.and_then(|old| plain(old)), plain(&user));
        let old_triples = old.map(|old| service::user(old, self.before.sealed.get(&old.id)));
        self.replace(old_triples.unwrap_or_default(), service::user(&user, self.after.sealed.get(&user.id)));
        Arc::make_mut(&mut self.after.users).insert(user.caller.name.clone(), user.into());
        Ok(())
    }

    pub fn remove_user(&mut self, user: &User) {
        self.replace(service::user(user, self.before.sealed.get(&user.id)), Vec::new());
        Arc::make_mut(&mut self.after.users).remove(&user.caller.name);
        self.after.sealed.remove(&user.id);
    }

    /// Gives it with its version.
    pub fn put_policy(&mut self, policy: Policy) -> Result<Arc<Policy>> {
        names::check_identifier("policy", &policy.name)?;
        for group in policy.to.iter().filter(|group| *group != EVERYONE).chain(&policy.except) {
            names::check_label("group", group.strip_prefix(ONE_USER).unwrap_or(group))?;
        }
        policy.on.security_class.iter().try_for_each(|class| names::check_label("security class", class))?;
        if let Some(fault) = policy.fault() {
            return Err(Error::Invalid(fault.into()));
        }
        let (policy, triples) = rdf::policy::versioned(policy);
        let old = self.after.policies.get(&policy.name).map(|old| rdf::policy::policy(old));
        self.replace(old.unwrap_or_default(), triples);
        Arc::make_mut(&mut self.after.policies).insert(policy.clone());
        Ok(policy)
    }

    pub fn remove_policy(&mut self, policy: &Policy) {
        self.replace(rdf::policy::policy(policy), Vec::new());
        Arc::make_mut(&mut self.after.policies).remove(&policy.name);
    }

    pub fn put_tag(&mut self, tag: Tag) -> Result<()> {
        names::check_identifier("tag", &tag.name)?;
        let tags = &self.after.tags;
        for name in [&tag.name].into_iter().chain(&tag.aliases) {
            names::check_label("tag", name)?;
            match tags.resolve(name) {
                Some(other) if Tags::kind(other).is_some() => {
                    return Err(Error::Invalid(format!(
                        "\"{name}\" is a kind of dataset, and so a tag already"
                    )));
                }
                Some(other) if other != tag.name => {
                    return Err(Error::Conflict(format!("\"{name}\" already names the tag \"{other}\"")));
                }
                _ => {}
            }
        }
        match &tag.broader {
            Some(broader) if tags.is_within(broader, &tag.name) => {
                return Err(Error::Invalid(format!(
                    "\"{broader}\" cannot be broader, since it lies within this tag"
                )));
            }
            Some(broader) if !tags.knows(broader) => {
                return Err(Error::Invalid(format!(
                    "there is no tag \"{broader}\" to be the broader one; add it first"
                )));
            }
            _ => {}
        }
        let old = self.after.tags.get(&tag.name).map(|old| terms::tag(old));
        self.replace(old.unwrap_or_default(), terms::tag(&tag));
        Arc::make_mut(&mut self.after.tags).own.insert(tag.name.clone(), tag.into());
        Ok(())
    }

    /// Only a tag that nothing uses, so that deleting one never unmasks.
    pub fn remove_tag(&mut self, tag: &Tag) -> Result<()> {
        let name = Some(&tag.name);
        let policies = self.after.policies.values().filter(|policy| policy.on.tag.as_ref() == name);
        refuse_if_any("tag", "policies", policies.map(|policy| &policy.name))?;
        let narrower = self.after.tags.values().filter(|other| other.broader.as_ref() == name);
        refuse_if_any("tag", "narrower tags", narrower.map(|other| &other.name))?;
        self.refuse_if_decided(&|other| *other == tag.name)?;

        let mut tagged = Vec::new();
        for head in self.catalog.tagged(self.before, &tag.name)? {
            let Some(source) = self.after.source_by_id(head.source).cloned() else { continue };
            let mut labels = self.curated.get(&head.id).map_or(&head, |(_, now)| now).curation.labels.clone();
            let sets = labels.columns.values_mut().chain([&mut labels.tags]);
            match (sets.map(|tags| tags.remove(&tag.name)).filter(|had| *had).count(), head.removed_at) {
                (0, _) => {}
                (_, None) => tagged.push(source.qualify(&head.name)),
                (_, Some(_)) => self.curate(&head, &source, Curation { labels, ..head.curation.clone() })?,
            }
        }
        if !tagged.is_empty() {
            return Err(Error::Conflict(format!(
                "take the tag off these datasets first: {}",
                names::some_of(&tagged)
            )));
        }
        self.replace(terms::tag(tag), Vec::new());
        Arc::make_mut(&mut self.after.tags).own.remove(&tag.name);
        self.validator.forget();
        Ok(())
    }

    pub fn put_view(&mut self, view: View) -> Result<()> {
        names::check_identifier("view", &view.name)?;
        let old = self.before.view(&view.name).map(|old| terms::view(old));
        self.replace(old.unwrap_or_default(), terms::view(&view));
        Arc::make_mut(&mut self.after.views).insert(view.name.to_lowercase(), view.into());
        Ok(())
    }

    pub fn remove_view(&mut self, view: &View) {
        self.replace(terms::view(view), Vec::new());
        Arc::make_mut(&mut self.after.views).remove(&view.name.to_lowercase());
    }

    /// Checks what must hold of the whole.
    pub fn check(&self) -> Result<()> {
        self.check_shapes()?;
        let has_admin = |users: &std::collections::BTreeMap<String, Arc<User>>| {
            let can_sign_in =
                |user: &User| !user.disabled && user.tokens.iter().any(|token| !token.has_expired());
            users.values().any(|user| user.caller.is_admin() && can_sign_in(user))
        };
        if !Arc::ptr_eq(&self.before.users, &self.after.users)
            && has_admin(&self.before.users)
            && !has_admin(&self.after.users)
        {
            return Err(Error::Conflict(
                "this would leave no administrator who can sign in; make another first".into(),
            ));
        }
        for gone in self.before.views.values().filter(|view| self.after.view(&view.name).is_none()) {
            let reads_it = |view: &&Arc<View>| view.views.contains(&gone.name.to_lowercase());
            refuse_if_any(
                "view",
                "views",
                self.after.views.values().filter(reads_it).map(|view| &view.name),
            )?;
        }
        Ok(())
    }
}
