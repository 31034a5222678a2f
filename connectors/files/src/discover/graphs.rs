//! RDF files, each of which is a graph of its own.

use vlake_connector::{Result, blocking};
use vlake_metamodel::{Entity, Place, Statistics};

use super::Harvest;
use crate::names::{name_of, stem_name};
use crate::rdf::Rdf;
use crate::store::File;

impl Harvest<'_> {
    /// One that does not begin as its name says is kept as a raw file.
    pub(super) async fn graph(&mut self, file: &File) -> Result<()> {
        let (name, path) = (stem_name(&file.path), file.path.clone());
        let Some(rdf) = Rdf::of(&file.path).filter(|_| self.selection.wants(&name)) else { return Ok(()) };
        let sample = async {
            let bytes = self.store.bytes(&path).await?;
            blocking::run(move || Rdf::of(&path).map_or(Ok(None), |own| own.sample(bytes))).await
        };
        match sample.await {
            Ok(rows) => self.add(Entity {
                statistics: Statistics { rows, bytes: Some(file.size), ..Statistics::default() },
                place: Some(Place {
                    path: file.path.clone(),
                    media_type: rdf.media_type().into(),
                    ..Place::default()
                }),
                ..Entity::graph(name)
            }),
            Err(fault) => {
                self.outlast(&fault).await?;
                self.note(name_of(&file.path), format!("it is kept as a raw file: {fault}"));
                self.raw(file);
            }
        }
        Ok(())
    }
}
