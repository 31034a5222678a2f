//! Imported schemes of tags. The graph keeps each document's own triples, and its concepts are read from those.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use oxigraph::model::vocab::rdf as syntax;
use oxigraph::model::{NamedNode, Triple};
use vlake_ontology::{dcpac, dct, owl, rdfs, skos};
use vlake_policy::Concept;

use crate::change::refuse_if_any;
use crate::rdf::facts::is_standard;
use crate::rdf::terms::{VOCABULARY, vocabulary_iri};
use crate::rdf::{self, Node, Reader};
use crate::{Change, Error, LinkedBy, Result, SignalName, Store, names};

#[derive(Debug, PartialEq)]
pub struct Vocabulary {
    pub name: String,
    pub title: String,
    /// The one that most of its concepts are in.
    pub namespace: String,
    pub concepts: Vec<Arc<Concept>>,
}

/// An IRI's namespace and its last part.
pub fn split(iri: &str) -> (&str, &str) {
    let trimmed = iri.trim_end_matches(['/', '#']);
    trimmed.split_at(trimmed.rfind(['#', '/', ':']).map_or(0, |at| at + 1))
}

pub fn stored(reader: &Reader<'_>, scheme: &NamedNode) -> Result<Vec<Triple>> {
    let mut triples = reader.triples(scheme)?;
    for subject in reader.node_with(scheme, &[dcpac::DESCRIBES])?.links(dcpac::DESCRIBES) {
        triples.extend(reader.triples(subject)?);
    }
    Ok(triples)
}

/// What a class is restricted to have, and what an individual has, by properties of the ontology's own.
fn related(node: &Node, nodes: &BTreeMap<&str, Node>) -> BTreeSet<String> {
    let restrictions = node.links(rdfs::SUB_CLASS_OF).filter_map(|other| nodes.get(other.as_str()));
    let ranges = restrictions.flat_map(|own| {
        [owl::ALL_VALUES_FROM, owl::SOME_VALUES_FROM, owl::HAS_VALUE]
            .into_iter()
            .flat_map(|link| own.links(link))
    });
    let own = node.predicates().filter(|predicate| !is_standard(predicate));
    let values =
        own.flat_map(|predicate| node.links(oxigraph::model::NamedNodeRef::new_unchecked(predicate)));
    ranges.chain(values).map(|link| link.as_str().into()).collect()
}

impl Vocabulary {
    pub(crate) fn of(scheme: &NamedNode, triples: &[Triple]) -> Self {
        let (nodes, name) =
            (rdf::nodes(triples), rdf::name_in(scheme.as_str(), VOCABULARY).unwrap_or_default());
        let own: Vec<_> =
            nodes.iter().filter(|(_, node)| node.has(skos::IN_SCHEME, scheme.as_ref())).collect();
        let (mut namespaces, mut locals) = (BTreeMap::<_, usize>::new(), HashMap::<_, usize>::new());
        for (namespace, local) in own.iter().map(|(iri, _)| split(iri)) {
            *namespaces.entry(namespace).or_default() += 1;
            *locals.entry(local).or_default() += 1;
        }
        let concept = |(iri, node): &(&&str, &Node)| {
            let (local, label) = (split(iri).1, node.english(skos::PREF_LABEL).unwrap_or_default());
            let labels = [skos::PREF_LABEL, skos::ALT_LABEL, skos::HIDDEN_LABEL, skos::NOTATION, rdfs::LABEL];
            let aliases = labels.into_iter().flat_map(|each| node.strs(each)).filter(|alias| *alias != label);
            Arc::new(Concept {
                iri: iri.to_string(),
                short: if locals[local] == 1 { format!("{name}:{local}") } else { iri.to_string() },
                vocabulary: name.clone(),
                aliases: aliases.map(Into::into).collect(),
                label,
                definition: node.english(skos::DEFINITION).or_else(|| node.english(rdfs::COMMENT)),
                broader: node.set(skos::BROADER),
                members: node.has(syntax::TYPE, skos::COLLECTION).then(|| node.set(skos::MEMBER)),
                related: related(node, &nodes),
            })
        };
        Self {
            title: nodes.get(scheme.as_str()).and_then(|node| node.english(dct::TITLE)).unwrap_or_default(),
            namespace: namespaces
                .into_iter()
                .max_by_key(|(_, count)| *count)
                .map_or("", |(own, _)| own)
                .into(),
            concepts: own.iter().map(concept).collect(),
            name,
        }
    }
}

impl Change<'_> {
    /// Adds, replaces or, with no triples, removes one. A concept that anything uses cannot go, so that this never
    /// leaves a policy with nothing to select.
    pub(crate) fn put_vocabulary(&mut self, name: &str, triples: Vec<Triple>) -> Result<()> {
        let (scheme, vocabularies) = (vocabulary_iri(name), Arc::make_mut(&mut self.after.vocabularies));
        let old = match triples.is_empty() {
            true => vocabularies.remove(name),
            false => vocabularies.insert(name.into(), Vocabulary::of(&scheme, &triples).into()),
        };
        self.after.index_concepts();
        self.replace(stored(self.reader()?, &scheme)?, triples);
        self.check_shapes()?;

        let tags = self.after.tags.clone();
        let old = old.iter().flat_map(|old| &old.concepts).map(|concept| concept.iri.as_str());
        let gone: BTreeSet<_> = old.filter(|iri| !tags.concepts.contains_key(*iri)).collect();
        let is_gone = |tag: &String| gone.contains(tag.as_str());
        let policies = self.after.policies.values().filter(|policy| policy.on.tag.iter().any(is_gone));
        refuse_if_any("vocabulary", "policies", policies.map(|policy| &policy.name))?;
        let own = tags.values().filter(|tag| tag.broader.iter().any(is_gone)).map(|tag| &tag.name);
        let others = tags
            .concepts
            .values()
            .filter(|other| other.vocabulary != name && other.broader.iter().any(is_gone));
        refuse_if_any("vocabulary", "narrower tags", own.chain(others.map(|other| &other.short)))?;
        self.withdraw_tags(&Vec::from_iter(gone.iter().copied()), None)?;
        self.refuse_if_decided(&is_gone)?;
        let names = self.after.names.clone();
        for linked in names.values().filter(|own| own.concepts.iter().any(is_gone)) {
            self.put_name(SignalName { name: linked.name.clone(), ..SignalName::default() });
        }
        Ok(())
    }

    /// What a steward has linked to a tag would be lost with it.
    pub(crate) fn refuse_if_decided(&self, is_gone: &dyn Fn(&String) -> bool) -> Result<()> {
        let decided = self.after.names.values().filter(|own| own.linked_by == Some(LinkedBy::Steward));
        let lost = Vec::from_iter(
            decided.filter(|own| own.concepts.iter().any(is_gone)).map(|own| own.name.to_string()),
        );
        let why = || {
            format!(
                "a steward has linked these names to what would go; undo that with `vlake signal undo` first: {}",
                names::some_of(&lost)
            )
        };
        lost.is_empty().then_some(()).ok_or_else(|| Error::Conflict(why()))
    }

    pub fn remove_vocabulary(&mut self, name: &str) -> Result<()> {
        for store in self.before.stores.values().filter(|store| store.vocabularies.contains(name)) {
            let mut store = Store::clone(store);
            store.vocabularies.remove(name);
            self.put_store(store)?;
        }
        self.put_vocabulary(name, Vec::new())
    }
}
