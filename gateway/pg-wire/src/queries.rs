//! Describing and starting the statements that give rows.

use postgres_types::Type;
use serde_json::Value;
use sqlparser::tokenizer::Token;
use vlake_lake::Question;
use vlake_pg_catalog::{Column, arrow_type, pg_type};

use crate::command::{Command, Sql};
use crate::connection::Connection;
use crate::cursor::{Cursor, columns_of, text_columns};
use crate::failure::{Failure, Result};

#[derive(Default)]
pub struct Params {
    pub types: Vec<Type>,
    pub values: Vec<Value>,
}

impl Params {
    pub fn declared(&self) -> Vec<Option<Type>> {
        self.types.iter().cloned().map(Some).collect()
    }

    /// A constant or a parameter, as text.
    fn operand(&self, token: &Token) -> Option<String> {
        match token {
            Token::Placeholder(mark) => {
                let value =
                    self.values.get(mark.strip_prefix('$')?.parse::<usize>().ok()?.checked_sub(1)?)?;
                value.as_str().map(Into::into).or_else(|| (!value.is_null()).then(|| value.to_string()))
            }
            Token::SingleQuotedString(text) => Some(text.clone()),
            other => Some(other.to_string().to_lowercase()).filter(|word| word != "null"),
        }
    }
}

impl Command {
    fn sql(&self) -> Option<&Sql> {
        match self {
            Self::Query(sql) | Self::Declare { sql, .. } | Self::Copy(sql, _) => Some(sql),
            _ => None,
        }
    }
}

/// A type that the client gave stands, though the engine may take it for another.
fn settled(declared: &[Option<Type>], found: impl IntoIterator<Item = Type>) -> Vec<Type> {
    found
        .into_iter()
        .enumerate()
        .map(|(at, own)| declared.get(at).cloned().flatten().unwrap_or(own))
        .collect()
}

impl Connection {
    fn question(&self, sql: &Sql, types: &[Option<Type>]) -> Question {
        Question {
            sql: sql.text.clone(),
            types: types.iter().map(|own| own.as_ref().map(arrow_type)).collect(),
            source: self.login.source.clone(),
            search_path: Some(self.login.settings.search_path()),
            time_zone: self.login.settings.zone(),
            ..Question::default()
        }
    }

    pub async fn parameter_types(
        &mut self,
        command: &Command,
        declared: &[Option<Type>],
    ) -> Result<Vec<Type>> {
        let Some(sql) = command.sql().filter(|_| declared.contains(&None)) else {
            return Ok(settled(declared, vec![Type::TEXT; declared.len()]));
        };
        if let Some(query) = &sql.system {
            return Ok(query.translate(declared, None, &Default::default())?.params);
        }
        let found = self.session().await?.parameter_types(self.question(sql, declared)).await;
        Ok(settled(
            declared,
            found.map_err(|error| Failure::in_sql(error, &sql.text, sql.before))?.iter().map(pg_type),
        ))
    }

    /// The types of its parameters, and its columns if it gives rows.
    pub async fn describe(
        &mut self,
        command: &Command,
        declared: &[Option<Type>],
    ) -> Result<(Vec<Type>, Option<Vec<Column>>)> {
        let mut params = settled(declared, vec![Type::TEXT; declared.len()]);
        let columns = match (command, command.sql()) {
            (_, Some(Sql { system: Some(query), .. })) => {
                let translation = query.translate(declared, None, &Default::default())?;
                params = translation.params;
                translation.columns
            }
            (_, Some(sql)) => {
                let found = self.session().await?.describe(self.question(sql, declared)).await;
                let found = found.map_err(|error| Failure::in_sql(error, &sql.text, sql.before))?;
                params = settled(declared, found.params.iter().map(pg_type));
                columns_of(&found.schema)
            }
            (Command::Show(name), _) => self.show(name)?.columns,
            (Command::Configure(operands), _) => {
                let marks = operands.iter().filter(|own| matches!(own, Token::Placeholder(_)));
                params.resize(params.len().max(marks.count()), Type::TEXT);
                text_columns(&["set_config"])
            }
            (Command::Fetch { name, only_moves: false, .. }, _) => {
                self.declared(name)?.cursor.columns.clone()
            }
            _ => return Ok((params, None)),
        };
        Ok((
            params,
            Some(columns).filter(|_| !matches!(command, Command::Declare { .. } | Command::Copy(..))),
        ))
    }

    /// `None` for a statement that is to be performed instead.
    pub async fn open(&mut self, command: &Command, params: &Params) -> Result<Option<Cursor>> {
        if matches!(command, Command::Query(_) | Command::Show(_) | Command::Configure(_)) {
            self.transaction.require_sound()?;
        }
        Ok(Some(match command {
            Command::Query(sql) => self.start(sql, params).await?,
            Command::Show(name) => self.show(name)?,
            Command::Configure(operands) => {
                let [name, value, is_local] = [0, 1, 2].map(|at| params.operand(&operands[at]));
                let (name, settings) = (name.unwrap_or_default(), &mut self.login.settings);
                settings.set(&name, value.as_deref(), is_local.is_some_and(|own| own.starts_with('t')))?;
                Cursor::of_texts(text_columns(&["set_config"]), &[vec![settings.get(&name)?.1]])?
            }
            _ => return Ok(None),
        }))
    }

    pub async fn start(&mut self, sql: &Sql, params: &Params) -> Result<Cursor> {
        let session = self.session().await?;
        self.start_clock();
        if let Some(query) = &sql.system {
            return self.ask_catalogs(session, query, params).await;
        }
        let question = Question { params: params.values.clone(), ..self.question(sql, &params.declared()) };
        let rows = self.attend(session.query(question), drop).await?;
        Ok(Cursor::of_query(session, rows.map_err(|error| Failure::in_sql(error, &sql.text, sql.before))?))
    }

    fn show(&self, name: &str) -> Result<Cursor> {
        if name == "all" {
            let rows =
                self.login.settings.all().into_iter().map(|(name, value)| vec![name, value, String::new()]);
            return Cursor::of_texts(
                text_columns(&["name", "setting", "description"]),
                &Vec::from_iter(rows),
            );
        }
        let (name, value) = self.login.settings.get(name)?;
        Cursor::of_texts(text_columns(&[&name]), &[vec![value]])
    }
}
