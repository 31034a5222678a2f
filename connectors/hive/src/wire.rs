//! Thrift calls, with values as a tree. Only a few fields of a few structs are needed, and versions add others.

use std::io::{BufReader, BufWriter};
use std::net::TcpStream;

use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TFieldIdentifier, TInputProtocol, TListIdentifier,
    TMessageIdentifier, TMessageType, TOutputProtocol, TStructIdentifier, TType,
};
use vlake_connector::{Error, Result};

const MOST_DEPTH: usize = 32;

pub enum Value {
    /// What is of no interest, or is not there.
    Nothing,
    Short(i16),
    Integer(i32),
    Text(String),
    /// A map is a list of its keys and values in turn.
    List(Vec<Value>),
    Struct(Vec<(i16, Value)>),
}

impl Value {
    pub fn field(&self, id: i16) -> &Self {
        let Self::Struct(fields) = self else { return &Self::Nothing };
        fields.iter().find(|(own, _)| *own == id).map_or(&Self::Nothing, |(_, value)| value)
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn texts(texts: &[String]) -> Self {
        Self::List(texts.iter().cloned().map(Self::Text).collect())
    }

    /// With its fields numbered from 1.
    pub fn of_fields(fields: impl IntoIterator<Item = Self>) -> Self {
        Self::Struct((1..).zip(fields).collect())
    }

    fn kind(&self) -> TType {
        match self {
            Self::Short(_) => TType::I16,
            Self::Integer(_) => TType::I32,
            Self::Nothing | Self::Text(_) => TType::String,
            Self::List(_) => TType::List,
            Self::Struct(_) => TType::Struct,
        }
    }

    fn write(&self, out: &mut dyn TOutputProtocol) -> thrift::Result<()> {
        match self {
            Self::Short(own) => out.write_i16(*own),
            Self::Integer(own) => out.write_i32(*own),
            Self::Nothing | Self::Text(_) => out.write_string(self.text()),
            Self::List(items) => {
                let kind = items.first().map_or(TType::String, Self::kind);
                out.write_list_begin(&TListIdentifier::new(kind, items.len() as i32))?;
                items.iter().try_for_each(|item| item.write(out))?;
                out.write_list_end()
            }
            Self::Struct(fields) => {
                out.write_struct_begin(&TStructIdentifier::new(""))?;
                for (id, value) in fields {
                    out.write_field_begin(&TFieldIdentifier::new("", value.kind(), *id))?;
                    value.write(out).and_then(|()| out.write_field_end())?;
                }
                out.write_field_stop().and_then(|()| out.write_struct_end())
            }
        }
    }

    /// The binary protocol marks the end of nothing but a struct's fields.
    fn read(input: &mut dyn TInputProtocol, kind: TType, depth: usize) -> thrift::Result<Self> {
        let (kinds, count) = match kind {
            _ if depth > MOST_DEPTH => return Err("an answer is nested too deeply".into()),
            TType::String => return Ok(Self::Text(String::from_utf8_lossy(&input.read_bytes()?).into())),
            TType::List => input.read_list_begin().map(|own| (vec![own.element_type], own.size))?,
            TType::Map => input
                .read_map_begin()
                .map(|own| (own.key_type.into_iter().chain(own.value_type).collect(), own.size))?,
            TType::Struct => {
                let mut fields = Vec::new();
                while let TFieldIdentifier { id: Some(id), field_type, .. } = input.read_field_begin()?
                    && field_type != TType::Stop
                {
                    fields.push((id, Self::read(input, field_type, depth + 1)?));
                }
                return Ok(Self::Struct(fields));
            }
            other => return input.skip(other).map(|()| Self::Nothing),
        };
        let mut items = Vec::new();
        for kind in (0..count).flat_map(|_| &kinds) {
            items.push(Self::read(input, *kind, depth + 1)?);
        }
        Ok(Self::List(items))
    }
}

pub struct Wire(pub TcpStream);

impl Wire {
    pub fn call(&self, method: &str, arguments: impl IntoIterator<Item = Value>) -> Result<Value> {
        let exchange = || {
            let mut out = TBinaryOutputProtocol::new(BufWriter::new(&self.0), true);
            out.write_message_begin(&TMessageIdentifier::new(method, TMessageType::Call, 1))?;
            Value::of_fields(arguments).write(&mut out)?;
            out.write_message_end().and_then(|()| out.flush())?;
            let mut input = TBinaryInputProtocol::new(BufReader::with_capacity(64 << 10, &self.0), true);
            let is_reply = input.read_message_begin()?.message_type == TMessageType::Reply;
            Value::read(&mut input, TType::Struct, 0).map(|answer| (is_reply, answer))
        };
        let lost = |cause| {
            let why = "the metastore went away, or is none; one that demands Kerberos or TLS cannot be read";
            Error::unreachable(why).quoting(cause)
        };
        let failed =
            |words: &Value| Error::failed(format!("the metastore failed {method}")).quoting(words.text());
        // A result is field 0 of a reply, and any other is an exception with its message first.
        match exchange().map_err(lost)? {
            (true, Value::Struct(mut fields)) => match fields.pop() {
                Some((0, result)) => Ok(result),
                other => Err(failed(other.as_ref().map_or(&Value::Nothing, |(_, own)| own.field(1)))),
            },
            (_, exception) => Err(failed(exception.field(1))),
        }
    }
}
