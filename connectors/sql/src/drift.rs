use std::collections::HashMap;

use vlake_connector::{Error, Result, Select};

/// Fails by name if a column that the select gives or tests has been dropped or retyped since the harvest.
/// `present` has the native type of each of the table's columns now.
pub fn check_columns(select: &Select<'_>, present: &HashMap<String, String>) -> Result<()> {
    select.variables().into_iter().try_for_each(|variable| match present.get(&variable.name) {
        Some(now) if *now == variable.native_type => Ok(()),
        Some(now) => {
            let change = format!("has changed from {} to {now}", variable.native_type);
            Err(Error::column_changed(&variable.name, change))
        }
        None => {
            Err(Error::column_changed(&variable.name, "has been dropped, renamed or closed to this account"))
        }
    })
}
