//! That nobody gets more from a written table than from what it was made from. A write that would give someone more
//! is refused, and the table is closed to anyone for whom that comes to be so later.

use uuid::Uuid;
use vlake_graph::{Head, Input, Making, Shown, Source};
use vlake_metamodel::Overlap;
use vlake_policy::{Action, Rights};

use crate::expressions::mask;
use crate::{Code, Error, Result, Session};

/// How many written tables may lie behind one, each as often as it is reached, and in how long a row.
const MOST_FOREBEARS: usize = 200;
const MOST_DEPTH: usize = 16;

/// What the caller's `own` rights would show of an input beyond `theirs` on it. The outcome follows the input's name.
fn excess(own: &Rights, theirs: &Rights, input: &Input) -> Option<String> {
    if !theirs.may(Action::Read) {
        return Some("may not be read".into());
    }
    for filter in theirs.filters() {
        let is_same = |rule: &vlake_policy::Rule| {
            rule.policy.name == filter.policy.name && rule.columns == filter.columns
        };
        if !input.is_excerpt || filter.via.is_some() || !own.filters().any(is_same) {
            return Some(format!("has the row filter \"{}\"", filter.policy.name));
        }
    }
    let is_hidden = |column: &&String| !theirs.sees_column(column) || !theirs.masks(column).is_empty();
    if let Some(column) = input.decisive.iter().find(is_hidden) {
        return Some(format!("hides the column \"{column}\", which decided the rows"));
    }
    let policies = |rights: &Rights, column: &str| {
        Vec::from_iter(rights.masks(column).iter().map(|own| own.policy.name.clone()))
    };
    for (written, origins) in input.columns.iter().filter(|(name, _)| own.sees_column(name)) {
        let sql = mask(own, written).map(|own| own.sql);
        // An expression may read other columns, which must then be the input's own.
        let stands_alone =
            input.is_excerpt || sql.as_deref().is_some_and(|own| ["hash", "last4"].contains(&own));
        let is_masked_alike = |origin: &String| {
            let is_plain = theirs.sees_column(origin) && input.copies.contains(written) && stands_alone;
            sql.as_deref() == Some("null") || (is_plain && policies(own, written) == policies(theirs, origin))
        };
        if let Some(origin) = origins.iter().filter(is_hidden).find(|own| !is_masked_alike(own)) {
            return Some(format!("hides the column \"{origin}\", which \"{written}\" is made from"));
        }
    }
    None
}

impl Session {
    /// Why these rights on a written table would show too much, unless a steward has released it.
    pub(crate) fn overreach(&self, rights: &Rights, head: &Head, depth: usize) -> Result<Option<String>> {
        let making = head.facts.making.as_ref().filter(|_| !rights.is_trusted(&head.trusted_state()));
        making.map_or(Ok(None), |own| self.widening(rights, own, depth))
    }

    pub(super) fn shown_by(&self, head: &Head) -> Result<Option<Shown>> {
        let bases = match &head.overlap {
            Overlap::With(names) if names.is_empty() => return Ok(None),
            Overlap::With(names) => {
                let find = |name| self.lake.catalog.exactly(&self.snapshot, head.source, name).transpose();
                Some(names.iter().filter_map(find).map(|own| Ok(own?.id)).collect::<Result<_>>()?)
            }
            Overlap::Untraced => None,
        };
        Ok(Some(Shown { digest: head.digest.clone(), bases }))
    }

    /// Whether a view has been dropped or changed since it showed datasets that the caller is now restricted on.
    fn has_shed_restrictions(&self, source: &Source, head: &Head, shown: &Shown) -> Result<bool> {
        if head.removed_at.is_none() && head.digest == shown.digest {
            return Ok(false);
        }
        let Some(bases) = &shown.bases else {
            return Ok(self.restricted_in(source)?.iter().any(|id| *id != head.id));
        };
        let mut ids = Vec::from_iter(bases.iter().copied());
        for id in bases {
            ids.extend(self.lake.catalog.successor(&self.snapshot, *id)?.map(|own| own.id));
        }
        Ok(!self.restricted_among(ids.into_iter().filter(|id| *id != head.id))?.is_empty())
    }

    /// Why the caller must not read a written table with these rights, if they must not.
    pub(crate) fn widening(&self, own: &Rights, making: &Making, depth: usize) -> Result<Option<String>> {
        for input in &making.inputs {
            let head =
                self.lake.catalog.successor(&self.snapshot, input.dataset)?.filter(|_| depth < MOST_DEPTH);
            let Some((source, head)) =
                head.and_then(|own| Some((self.snapshot.source_by_id(own.source)?, own)))
            else {
                return Ok(Some("it was made from a dataset whose policies are no longer known".into()));
            };
            let theirs = self.rights_at(source, &head, depth + 1)?;
            if let Some(reason) = excess(own, &theirs, input) {
                return Ok(Some(format!("it is made from {}, which {reason}", source.qualify(&head.name))));
            }
            if input.shown.as_ref().map_or(Ok(false), |own| self.has_shed_restrictions(source, &head, own))? {
                let name = source.qualify(&head.name);
                return Ok(Some(format!(
                    "it is made from {name}, which has changed since it showed restricted data"
                )));
            }
            if let Some(made) = input.made.as_ref().filter(|own| head.facts.making.as_ref() != Some(own))
                && let Some(reason) = self.widening(&theirs, made, depth + 1)?
            {
                return Ok(Some(reason));
            }
        }
        Ok(None)
    }

    pub(super) fn require_no_wider(&self, source: &Source, head: &Head) -> Result<()> {
        let Some(making) = &head.facts.making else { return Ok(()) };
        for user in self.snapshot.users.values().filter(|own| !own.disabled) {
            let session = self.of(user);
            let own = session.rules.rights(&head.resource(source));
            if session.is_admin() || !own.may(Action::Read) || own.is_trusted(&head.trusted_state()) {
                continue;
            }
            let Some(reason) = session.widening(&own, making, 0)? else { continue };
            let (name, cure) =
                (source.qualify(&head.name), "write it where fewer may read, or leave that data out");
            let detail = match self.governs(source) && self.governs_inputs(making)? {
                true => format!(
                    "{name} would show {} more than they may read; for that user, {reason}; {cure}",
                    user.caller.name
                ),
                false if user.id == self.user.id => format!(
                    "{name} would be closed to you, since it lacks the filters or masks that its inputs have for you; \
                     ask its steward to give it the same"
                ),
                false => format!("{name} would show someone more than they may read of its inputs; {cure}"),
            };
            return Err(Error::new(Code::Forbidden, detail));
        }
        Ok(())
    }

    pub(crate) fn governs_inputs(&self, making: &Making) -> Result<bool> {
        for input in making.inputs.iter().filter(|_| !self.is_admin()) {
            let head = self.lake.catalog.successor(&self.snapshot, input.dataset)?;
            let governs = |own: std::sync::Arc<Head>| {
                self.snapshot
                    .source_by_id(own.source)
                    .is_some_and(|source| self.governs_dataset(source, &own))
            };
            if !head.is_some_and(governs)
                || !input.made.as_ref().map_or(Ok(true), |own| self.governs_inputs(own))?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Who may read a table must not hang on that very table, nor on too many others.
    pub(super) fn require_no_circle(&self, making: &Making, written: Uuid) -> Result<()> {
        let too_many = || {
            let why = format!(
                "it would rest on more than {MOST_FOREBEARS} written tables, or on {MOST_DEPTH} in a row"
            );
            Error::new(Code::TooLarge, why)
        };
        // What its inputs were made from when they were written counts too, though those tables have since changed.
        let mut level = vec![making];
        for depth in 0.. {
            level = level.iter().flat_map(|own| &own.inputs).filter_map(|own| own.made.as_ref()).collect();
            match level.len() {
                0 => break,
                count if count > MOST_FOREBEARS || depth + 1 >= MOST_DEPTH => return Err(too_many()),
                _ => {}
            }
        }
        let (mut pending, mut forebears) =
            (Vec::from_iter(making.inputs.iter().map(|own| (own.dataset, 1))), 0);
        while let Some((id, depth)) = pending.pop() {
            let Some(head) = self.lake.catalog.successor(&self.snapshot, id)? else { continue };
            if head.id == written {
                return Err(Error::invalid(
                    "a table cannot be made from itself, nor from one that was made from it",
                ));
            }
            let Some(theirs) = &head.facts.making else { continue };
            forebears += 1;
            if forebears > MOST_FOREBEARS || depth >= MOST_DEPTH {
                return Err(too_many());
            }
            pending.extend(theirs.inputs.iter().map(|own| (own.dataset, depth + 1)));
        }
        Ok(())
    }
}
