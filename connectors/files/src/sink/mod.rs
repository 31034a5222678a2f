//! Writing a table as one file in the source's own folder, where its stem is its name.

mod encode;
mod upload;

use async_trait::async_trait;
use futures::TryStreamExt;
use vlake_connector::{BatchStream, Error, ErrorKind, NewTable, Result, Sink, Staged, blocking};
use vlake_metamodel::{Entity, EntityKind, Place};

use self::encode::{Encoder, Encoding};
use self::upload::Target;
use crate::names::{DEFAULT_SCHEMA, stem_name};
use crate::{FileSource, layout};

/// The schemes of the stores that can be written.
pub const SCHEMES: [&str; 5] = ["file", "hdfs", "s3", "gs", "az"];
const NAME_BYTES: usize = 200;

fn path_of(table: &NewTable, encoding: Encoding) -> Result<String> {
    let (name, path) = (&table.name.name, format!("{}.{}", table.name.name, encoding.extension()));
    if table.name.schema != DEFAULT_SCHEMA {
        return Err(Error::config("a file is written in the source's own folder; name it as SOURCE.NAME"));
    }
    let is_plain =
        name.len() <= NAME_BYTES && name.chars().all(|own| own.is_alphanumeric() || "_- ".contains(own));
    match is_plain
        && !layout::is_hidden(&path)
        && layout::table_folder(&path).is_none()
        && stem_name(&path) == table.name
    {
        true => Ok(path),
        false => Err(Error::config(format!(
            "a file's name must be up to {NAME_BYTES} letters, digits, spaces, _ and -, and not begin with _ or part-"
        ))),
    }
}

#[async_trait]
impl Sink for FileSource {
    fn foresee(&self, table: &NewTable) -> Result<Entity> {
        let encoding = Encoding::named(table.format.as_deref())?;
        let place = Place {
            path: path_of(table, encoding)?,
            media_type: encoding.media_type().into(),
            ..Place::default()
        };
        Encoder::new(encoding, &table.schema)?;
        Ok(Entity { place: Some(place), ..Entity::new(table.name.clone(), EntityKind::TabularFile) })
    }

    async fn stage(
        &self,
        table: &NewTable,
        replaces: bool,
        mut rows: BatchStream<'_>,
    ) -> Result<Box<dyn Staged>> {
        let (store, encoding) = (self.store().await?, Encoding::named(table.format.as_deref())?);
        let path = path_of(table, encoding)?;
        let target = Target::of(&store, &self.config, &path)?;
        if !replaces {
            match store.head(&path).await {
                Ok(_) => return Err(Error::failed("the store has a file of this name; harvest the source")),
                Err(fault) if fault.kind() == ErrorKind::Unreachable => return Err(fault),
                Err(_) => {}
            }
        }
        let (mut encoder, mut upload) =
            (Encoder::new(encoding, &table.schema)?, target.begin(replaces).await?);
        while let Some(batch) = rows.try_next().await? {
            let bytes;
            (bytes, encoder) = blocking::run(move || Ok((encoder.add(&batch)?, encoder))).await?;
            upload.write(bytes).await?;
        }
        upload.write(blocking::run(move || encoder.finish()).await?).await?;
        upload.close().await
    }

    async fn delete(&self, entity: &Entity) -> Result<()> {
        let place = entity.place.as_ref().filter(|own| !own.is_folder() && own.sheet.is_none());
        let place =
            place.ok_or_else(|| Error::config("only a dataset that is one whole file can be deleted"))?;
        Target::of(&*self.store().await?, &self.config, &place.path)?.delete().await
    }
}
