//! A knowledge graph's statements as the rows of [`vlake_metamodel::Entity::graph`].

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use arrow::array::RecordBatch;
use oxrdf::TermRef;
use vlake_connector::batch::BatchBuilder;
use vlake_connector::{Error, Result, Select};
use vlake_metamodel::GRAPH_COLUMNS;

/// Writes terms as text: an IRI bare, a literal as it is spelled, and a blank node as `_:label`.
pub struct Spelling {
    scope: u64,
    /// A parser names a node that has no label at random, so these are counted instead.
    unlabelled: HashMap<u128, usize>,
}

impl Spelling {
    /// Blank nodes of different scopes never have the same text.
    pub fn new(scope: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        scope.hash(&mut hasher);
        Self { scope: hasher.finish(), unlabelled: HashMap::new() }
    }

    pub fn of<'t>(&mut self, term: TermRef<'t>) -> Cow<'t, str> {
        match term {
            TermRef::NamedNode(own) => own.as_str().into(),
            TermRef::Literal(own) => own.value().into(),
            TermRef::BlankNode(own) => match own.unique_id().filter(|id| *id > u64::MAX.into()) {
                Some(id) => {
                    let next = self.unlabelled.len();
                    format!("_:{:x}-{}", self.scope, self.unlabelled.entry(id).or_insert(next)).into()
                }
                None => format!("_:{:x}_{}", self.scope, own.as_str()).into(),
            },
        }
    }
}

pub struct Statements {
    batch: BatchBuilder,
    /// Each wanted column's place among [`GRAPH_COLUMNS`].
    places: Vec<usize>,
    spelling: Spelling,
}

impl Statements {
    pub fn new(select: &Select<'_>, spelling: Spelling) -> Result<Self> {
        let place = |name: &str| {
            let found = GRAPH_COLUMNS.iter().position(|own| *own == name);
            found.ok_or_else(|| Error::column_changed(name, "has gone"))
        };
        let places = select.columns.iter().map(|own| place(&own.name)).collect::<Result<_>>()?;
        Ok(Self { batch: BatchBuilder::new(select.schema())?, places, spelling })
    }

    /// Takes a subject, a predicate and an object. Gives the batch if it is full.
    pub fn push(
        &mut self,
        terms: [TermRef<'_>; 3],
        graph: Option<TermRef<'_>>,
    ) -> Result<Option<RecordBatch>> {
        let literal = if let TermRef::Literal(own) = terms[2] { Some(own) } else { None };
        // Each is spelled, wanted or not, so that a blank node has one number in every query.
        let [subject, predicate, object] = terms.map(|term| self.spelling.of(term));
        let graph = graph.map(|term| self.spelling.of(term));
        let datatype = literal.map(|own| own.datatype().as_str());
        let language = literal.and_then(|own| own.language());
        let row = [Some(&*subject), Some(&*predicate), Some(&*object), datatype, language, graph.as_deref()];
        let mut bytes = 0;
        for (column, place) in self.places.iter().enumerate() {
            bytes += row[*place].map_or(0, str::len);
            self.batch.append_text(column, row[*place].map(str::as_bytes))?;
        }
        self.batch.end_row(bytes).then(|| self.finish()).transpose()
    }

    pub fn finish(&mut self) -> Result<RecordBatch> {
        self.batch.finish()
    }
}
