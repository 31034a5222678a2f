//! A dataset in DCAT, with its columns and keys in CSVW.

use std::sync::Arc;

use oxigraph::model::{Literal, NamedNode, Triple};
use uuid::Uuid;
use vlake_metamodel::{EntityKind, EntityName, ForeignKey, Overlap, Place, Statistics, Variable};
use vlake_ontology::{csvw, dcat, dcpac, dct, prov, rdfs};
use vlake_policy::Labels;

use super::terms::tag_iri;
use super::{Node, Reader, USER, about, dialect, facts, iri, json, named, text, time};
use crate::{Curation, Dataset, Head, Result, Source};

pub const MEDIA_TYPES: &str = "https://www.iana.org/assignments/media-types/";

pub fn lookup_key(source: Uuid, name: &str) -> Literal {
    text(&format!("{source}/{}", name.to_lowercase()))
}

pub fn part(id: Uuid, name: &str) -> NamedNode {
    NamedNode::new_unchecked(format!("{}#{name}", id.urn()))
}

/// It stays the same for as long as the column keeps its name.
pub fn column(id: Uuid, name: &str) -> NamedNode {
    named(&format!("{}#column/", id.urn()), name)
}

/// That these columns are the dataset's.
pub fn column_links<'n>(id: Uuid, names: impl Iterator<Item = &'n String>) -> Vec<Triple> {
    let mut triples = Vec::new();
    about(&mut triples, part(id, "schema")).all(csvw::COLUMN, names.map(|name| column(id, name)));
    if !triples.is_empty() {
        about(&mut triples, iri(id)).has(csvw::TABLE_SCHEMA, part(id, "schema"));
    }
    triples
}

fn position(index: usize) -> Literal {
    Literal::from(index as u64 + 1)
}

pub fn head(head: &Head, source: &Source) -> Vec<Triple> {
    let mut triples = Vec::new();
    let (subject, distribution) = (iri(head.id), part(head.id, "distribution"));
    let labels = &head.curation.labels;
    about(&mut triples, subject.clone())
        .has(dct::IDENTIFIER, text(&head.id.to_string()))
        .has(dct::TITLE, text(&source.qualify(&head.name)))
        .has(dcpac::SOURCE, iri(head.source))
        .has(dcpac::SCHEMA_NAME, text(&head.name.schema))
        .has(dcpac::ENTITY_NAME, text(&head.name.name))
        .has(dcat::THEME, tag_iri(head.kind.as_str()))
        .texts(rdfs::COMMENT, &head.comment)
        .texts(dcpac::NATIVE_ID, &head.native_id)
        .texts(dcpac::DIGEST, head.is_harvested().then_some(&head.digest))
        .all(prov::WAS_GENERATED_BY, head.activity.map(iri))
        .has(dct::MODIFIED, time(head.modified_at))
        .all(prov::WAS_DERIVED_FROM, head.formerly.iter().copied().map(iri))
        .texts(dct::DESCRIPTION, &head.curation.description)
        .all(prov::WAS_ATTRIBUTED_TO, head.curation.owner.iter().map(|owner| named(USER, owner)))
        .texts(dcat::KEYWORD, &head.curation.keywords)
        .all(dcat::THEME, labels.tags.iter().map(|tag| tag_iri(tag)))
        .texts(dcpac::SECURITY_CLASS, &labels.security_class)
        .texts(dcpac::DECIDED_COLUMN, labels.columns.keys())
        .texts(dcpac::KNOWN_COLUMN, &labels.known_columns)
        .texts(dcpac::LAST_COLUMN, &head.last_columns);
    facts::write(&mut triples, head.id, &head.facts);
    for (name, tags) in &labels.columns {
        about(&mut triples, column(head.id, name)).all(dcat::THEME, tags.iter().map(|tag| tag_iri(tag)));
    }
    if let Some(removed_at) = head.removed_at {
        about(&mut triples, subject).a(dcpac::TOMBSTONE).has(prov::INVALIDATED_AT_TIME, time(removed_at));
        return triples;
    }
    let class = match head.kind {
        EntityKind::Table | EntityKind::PartitionedTable | EntityKind::Partition => dcpac::RELATIONAL_TABLE,
        EntityKind::View | EntityKind::MaterializedView => dcpac::VIEW,
        EntityKind::TabularFile => dcpac::TABULAR_FILE,
        EntityKind::Graph => dcpac::GRAPH,
        EntityKind::RawFile => dcpac::RAW_FILE,
        EntityKind::ExternalDataset => dcpac::EXTERNAL_DATASET,
    };
    let overlaps = if let Overlap::With(names) = &head.overlap { names.as_slice() } else { &[] };
    about(&mut triples, subject.clone())
        .a(dcat::DATASET_CLASS)
        .a(class)
        .has(dcpac::LOOKUP_KEY, lookup_key(head.source, &head.name.name))
        .all(dcpac::OVERLAPS, overlaps.iter().map(json))
        .flag(dcpac::UNTRACED, head.overlap == Overlap::Untraced)
        .all(dcpac::ROW_COUNT, head.statistics.rows.map(Literal::from))
        .all(
            dcpac::DISTINCT_COUNTS,
            Some(&head.statistics.distinct).filter(|counts| !counts.is_empty()).map(json),
        );
    if head.facts.copies.is_empty() {
        let media_type =
            |place: &Place| NamedNode::new_unchecked(format!("{MEDIA_TYPES}{}", place.media_type));
        about(&mut triples, subject.clone()).has(dcat::DISTRIBUTION, distribution.clone());
        about(&mut triples, distribution)
            .a(dcat::DISTRIBUTION_CLASS)
            .all(dcat::BYTE_SIZE, head.statistics.bytes.map(Literal::from))
            .all(dcat::MEDIA_TYPE, head.place.as_ref().map(media_type))
            .texts(dcpac::PATH, head.place.as_ref().map(|place| &place.path))
            .texts(dcpac::SHEET, head.place.iter().flat_map(|place| &place.sheet))
            .texts(dcpac::READ_WHOLE, head.place.iter().flat_map(|place| &place.read_whole));
        head.place
            .iter()
            .flat_map(|place| &place.dialect)
            .for_each(|own| dialect::write(&mut triples, head.id, own));
    }
    facts::write_copies(&mut triples, head.id, &head.facts.copies);
    about(&mut triples, iri(source.id)).has(dcat::SERVES_DATASET, subject.clone());
    about(&mut triples, iri(source.store)).has(dcat::DATASET, subject);
    triples
}

pub fn read_head(reader: &Reader<'_>, id: Uuid) -> Result<Option<Head>> {
    let node = reader.node(&iri(id))?;
    let Some(name) = node.optional::<String>(dcpac::ENTITY_NAME)? else { return Ok(None) };
    let distribution = reader.node(&part(id, "distribution"))?;
    let kind =
        EntityKind::ALL.into_iter().find(|kind| node.has(dcat::THEME, tag_iri(kind.as_str()).as_ref()));
    let overlaps =
        node.strs(dcpac::OVERLAPS).map(serde_json::from_str).collect::<Result<Vec<EntityName>, _>>();
    let mut overlaps = overlaps.map_err(|_| node.damaged(dcpac::OVERLAPS))?;
    overlaps.sort();
    let media_type = distribution.names(dcat::MEDIA_TYPE, MEDIA_TYPES).pop_first();
    let sheet = distribution.optional(dcpac::SHEET)?;
    let dialect = node.links(csvw::DIALECT).next().map(|own| dialect::read(reader, own)).transpose()?;
    let tags_of = |name: String| {
        Ok((name.clone(), reader.node_with(&column(id, &name), &[dcat::THEME])?.tags(dcat::THEME)))
    };
    let labels = Labels {
        tags: node.tags(dcat::THEME),
        security_class: node.optional(dcpac::SECURITY_CLASS)?,
        columns: node.set(dcpac::DECIDED_COLUMN).into_iter().map(tags_of).collect::<Result<_>>()?,
        known_columns: node.set(dcpac::KNOWN_COLUMN),
    };
    Ok(Some(Head {
        id,
        source: node.one(dcpac::SOURCE)?,
        name: EntityName { schema: node.one(dcpac::SCHEMA_NAME)?, name },
        kind: kind.ok_or_else(|| node.damaged(dcat::THEME))?,
        comment: node.optional(rdfs::COMMENT)?,
        statistics: Statistics {
            rows: node.optional(dcpac::ROW_COUNT)?,
            bytes: distribution.optional(dcat::BYTE_SIZE)?,
            distinct: match node.terms(dcpac::DISTINCT_COUNTS).is_empty() {
                true => Default::default(),
                false => node.json(dcpac::DISTINCT_COUNTS)?,
            },
        },
        overlap: if node.flag(dcpac::UNTRACED) { Overlap::Untraced } else { Overlap::With(overlaps) },
        native_id: node.optional(dcpac::NATIVE_ID)?,
        place: distribution.optional(dcpac::PATH)?.zip(media_type).map(|(path, media_type)| Place {
            path,
            media_type,
            sheet,
            dialect,
            read_whole: distribution.set(dcpac::READ_WHOLE),
        }),
        digest: node.optional(dcpac::DIGEST)?.unwrap_or_default(),
        activity: node.optional(prov::WAS_GENERATED_BY)?,
        facts: facts::read(reader, id, &node)?,
        modified_at: node.one(dct::MODIFIED)?,
        formerly: node.strs(prov::WAS_DERIVED_FROM).filter_map(|link| link.parse().ok()).collect(),
        removed_at: node.optional(prov::INVALIDATED_AT_TIME)?,
        last_columns: node.set(dcpac::LAST_COLUMN),
        curation: Curation {
            description: node.optional(dct::DESCRIPTION)?,
            owner: node.names(prov::WAS_ATTRIBUTED_TO, USER).pop_first(),
            keywords: node.set(dcat::KEYWORD),
            labels,
        },
    }))
}

/// The columns and keys.
pub fn schema(dataset: &Dataset) -> Vec<Triple> {
    let mut triples = Vec::new();
    let (id, entity) = (dataset.head.id, &dataset.entity);
    if entity.variables.is_empty() {
        return triples;
    }
    let key = |index: usize| part(id, &format!("key/{}", index + 1));
    about(&mut triples, iri(id)).has(csvw::TABLE_SCHEMA, part(id, "schema"));
    about(&mut triples, part(id, "schema"))
        .a(csvw::SCHEMA)
        .all(csvw::COLUMN, entity.variables.iter().map(|variable| column(id, &variable.name)))
        .texts(csvw::PRIMARY_KEY, &entity.primary_key)
        .all(dcpac::ACCESS, (!entity.access.is_empty()).then(|| json(&entity.access)))
        .all(dcpac::DERIVATIONS, (!entity.derivations.is_empty()).then(|| json(&entity.derivations)))
        .all(csvw::FOREIGN_KEY, (0..dataset.targets.len()).map(key));
    for (index, variable) in entity.variables.iter().enumerate() {
        about(&mut triples, column(id, &variable.name))
            .a(csvw::COLUMN_CLASS)
            .has(csvw::NAME, text(&variable.name))
            .has(dcpac::POSITION, position(index))
            .has(dcpac::ARROW_TYPE, json(&variable.data_type))
            .has(dcpac::NATIVE_TYPE, text(&variable.native_type))
            .flag(csvw::REQUIRED, !variable.nullable)
            .texts(rdfs::COMMENT, &variable.comment)
            .texts(dcpac::READING, Some(&variable.reading).filter(|reading| !reading.is_empty()))
            .all(
                dcpac::KEY_POSITION,
                entity.primary_key.iter().position(|name| *name == variable.name).map(position),
            );
    }
    for (index, (foreign_key, target)) in entity.foreign_keys.iter().zip(&dataset.targets).enumerate() {
        let reference = part(id, &format!("key/{}/reference", index + 1));
        about(&mut triples, key(index))
            .a(csvw::FOREIGN_KEY_CLASS)
            .has(dcpac::POSITION, position(index))
            .has(dcpac::PAIRS, json(foreign_key))
            .texts(csvw::COLUMN_REFERENCE, foreign_key.pairs.iter().map(|(own, _)| own))
            .has(csvw::REFERENCE, reference.clone());
        about(&mut triples, reference)
            .a(csvw::TABLE_REFERENCE)
            .has(csvw::RESOURCE, iri(*target))
            .texts(csvw::COLUMN_REFERENCE, foreign_key.pairs.iter().map(|(_, theirs)| theirs));
        for (own, _) in &foreign_key.pairs {
            about(&mut triples, column(id, own)).has(dcpac::REFERENCES, iri(*target));
        }
    }
    triples
}

pub fn read(reader: &Reader<'_>, head: Head) -> Result<Dataset> {
    if !head.kind.has_rows() {
        return Ok(head.into());
    }
    let schema = reader.node(&part(head.id, "schema"))?;
    let in_order = |predicate| -> Result<Vec<Node>> {
        let mut nodes = schema.links(predicate).map(|link| reader.node(link)).collect::<Result<Vec<_>>>()?;
        nodes.sort_by_cached_key(|node| node.one::<u64>(dcpac::POSITION).ok());
        Ok(nodes)
    };
    let Dataset { head, entity, .. } = head.into();
    let mut entity = Arc::unwrap_or_clone(entity);
    let (mut primary_key, mut targets) = (Vec::<(u64, String)>::new(), Vec::new());
    for node in in_order(csvw::COLUMN)? {
        let name: String = node.one(csvw::NAME)?;
        primary_key.extend(node.optional(dcpac::KEY_POSITION)?.map(|position| (position, name.clone())));
        entity.variables.push(Variable {
            name,
            data_type: node.json(dcpac::ARROW_TYPE)?,
            native_type: node.one(dcpac::NATIVE_TYPE)?,
            nullable: !node.flag(csvw::REQUIRED),
            comment: node.optional(rdfs::COMMENT)?,
            reading: node.optional(dcpac::READING)?.unwrap_or_default(),
        });
    }
    if !schema.terms(dcpac::ACCESS).is_empty() {
        entity.access = schema.json(dcpac::ACCESS)?;
    }
    if !schema.terms(dcpac::DERIVATIONS).is_empty() {
        entity.derivations = schema.json(dcpac::DERIVATIONS)?;
    }
    primary_key.sort();
    entity.primary_key = primary_key.into_iter().map(|(_, name)| name).collect();
    for node in in_order(csvw::FOREIGN_KEY)? {
        entity.foreign_keys.push(node.json::<ForeignKey>(dcpac::PAIRS)?);
        let reference = node.links(csvw::REFERENCE).next().ok_or_else(|| node.damaged(csvw::REFERENCE))?;
        targets.push(reader.node(reference)?.one(csvw::RESOURCE)?);
    }
    Ok(Dataset { head, entity: Arc::new(entity), targets })
}
