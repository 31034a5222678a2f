//! The tags themselves. Anyone who is signed in may see them.

use std::sync::Arc;

use vlake_graph::Change;
use vlake_policy::{Tag, Tags};

use crate::policies::known_tag;
use crate::{Code, Error, Result, Session};

impl Session {
    pub fn tags(&self) -> Vec<Arc<Tag>> {
        self.snapshot.tags.values().cloned().collect()
    }

    /// By its name or an alias.
    pub fn tag(&self, name: &str) -> Result<Arc<Tag>> {
        let tags = &self.snapshot.tags;
        let missing = || match tags.concepts.find(name) {
            Some(own) => Error::invalid(format!(
                "\"{name}\" is a concept of the vocabulary \"{}\"; search the concepts for it",
                own.vocabulary
            )),
            None => Error::new(Code::NotFound, format!("there is no tag \"{name}\"")),
        };
        tags.resolve(name).and_then(|own| tags.get(own)).cloned().ok_or_else(missing)
    }

    /// Gives the tag, and whether it is new.
    pub fn put_tag(&self, tag: Tag) -> Result<(Arc<Tag>, bool)> {
        self.commit(|session, change| {
            let (name, is_new) = (tag.name.clone(), !session.snapshot.tags.contains_key(&tag.name));
            session.save_tag(change, tag)?;
            Ok((change.so_far().tags[&name].clone(), is_new))
        })
    }

    pub fn delete_tag(&self, name: &str) -> Result<()> {
        self.commit(|session, change| session.drop_tag(change, name))
    }

    pub(crate) fn drop_tag(&self, change: &mut Change<'_>, name: &str) -> Result<()> {
        self.require_admin("delete a tag")?;
        Ok(change.remove_tag(&*self.tag(name)?)?)
    }

    /// Moving a tag changes what the policies on its broader tags select, so it takes a steward of all of those.
    pub(crate) fn save_tag(&self, change: &mut Change<'_>, mut tag: Tag) -> Result<()> {
        self.require_steward("add or change a tag")?;
        let tags = change.so_far().tags.clone();
        tag.broader = tag.broader.map(|name| known_tag(&tags, &name)).transpose()?;
        if let Some(old) = tags.get(&tag.name).filter(|old| ***old != tag) {
            let above = |tag: &Tag| {
                tag.broader.iter().flat_map(|name| tags.upwards(name)).map(String::from).collect::<Vec<_>>()
            };
            let touched = [above(old), above(&tag), vec![tag.name.clone()]].concat();
            for policy in self.snapshot.policies.values() {
                if policy.on.tag.as_ref().is_some_and(|own| touched.contains(own))
                    && !self.governs_target(&policy.on)?
                {
                    let why =
                        "a policy that you do not govern selects this tag, or would; ask an administrator";
                    return Err(Error::new(Code::Forbidden, why));
                }
            }
        }
        Ok(change.put_tag(tag)?)
    }
}

/// In an order in which each can be saved.
pub(crate) fn broadest_first(mut tags: Vec<Tag>) -> Vec<Tag> {
    let all = Tags {
        own: tags.iter().map(|tag| (tag.name.clone(), tag.clone().into())).collect(),
        ..Tags::default()
    };
    tags.sort_by_cached_key(|tag| all.upwards(&tag.name).count());
    tags
}
