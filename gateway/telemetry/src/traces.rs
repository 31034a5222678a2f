//! A query's receipt as OpenTelemetry spans: one for the query, and one for each read of a source.

use chrono::{DateTime, TimeDelta, Utc};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span, Status, TracesData};
use prost::Message;
use uuid::Uuid;
use vlake_receipts::{Receipt, ScanRecord};

/// The caller's own span.
#[derive(Clone, Copy, Debug)]
pub struct Parent {
    trace: u128,
    span: u64,
    is_sampled: bool,
}

impl Parent {
    /// From the header `traceparent` of W3C Trace Context.
    pub fn parse(header: &str) -> Option<Self> {
        let mut parts = header.trim().split('-');
        let mut next = |digits| {
            let part = parts
                .next()
                .filter(|own| own.len() == digits && own.bytes().all(|byte| byte.is_ascii_hexdigit()));
            u128::from_str_radix(part?, 16).ok()
        };
        let (version, trace, span, flags) = (next(2)?, next(32)?, next(16)? as u64, next(2)?);
        (version != 0xff && trace != 0 && span != 0).then_some(Self {
            trace,
            span,
            is_sampled: flags & 1 == 1,
        })
    }
}

fn attribute(key: &str, value: Value) -> KeyValue {
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..KeyValue::default() }
}

fn text(key: &str, value: impl ToString) -> KeyValue {
    attribute(key, Value::StringValue(value.to_string()))
}

fn count(key: &str, value: u64) -> KeyValue {
    attribute(key, Value::IntValue(value.cast_signed()))
}

/// In OTLP's Protobuf, unless the caller's trace is not sampled. With no caller's, the trace's id is the query's.
pub fn spans_of(receipt: &Receipt, parent: Option<Parent>) -> Option<Vec<u8>> {
    parent.is_none_or(|own| own.is_sampled).then_some(())?;
    let nanoseconds = |at: DateTime<Utc>| at.timestamp_nanos_opt().unwrap_or(0).cast_unsigned();
    let span = |name: String, kind: SpanKind, [start, end]: [DateTime<Utc>; 2]| Span {
        trace_id: parent.map_or(receipt.id.as_u128(), |own| own.trace).to_be_bytes().into(),
        span_id: Uuid::new_v4().as_bytes()[8..].into(),
        name,
        kind: kind.into(),
        start_time_unix_nano: nanoseconds(start),
        end_time_unix_nano: nanoseconds(end),
        ..Span::default()
    };
    let attributes = [
        text("db.system.name", "vlake"),
        text("vlake.query.id", receipt.id),
        text("vlake.protocol", receipt.protocol.as_deref().unwrap_or_default()),
        text("enduser.id", &receipt.user),
        count("db.response.returned_rows", receipt.rows),
    ];
    let failure = receipt.error.as_ref().map(|own| &own.code);
    let query = Span {
        parent_span_id: parent.map(|own| own.span.to_be_bytes().into()).unwrap_or_default(),
        attributes: attributes.into_iter().chain(failure.map(|own| text("error.type", own))).collect(),
        status: failure.map(|own| Status { code: StatusCode::Error.into(), message: own.clone() }),
        ..span("query".into(), SpanKind::Server, [receipt.started_at, receipt.ended_at?])
    };
    let read = |scan: &ScanRecord| {
        let times =
            [scan.started_at?, scan.started_at? + TimeDelta::microseconds(scan.microseconds.cast_signed())];
        Some(Span {
            parent_span_id: query.span_id.clone(),
            attributes: vec![
                text("vlake.source", &scan.source),
                text("db.collection.name", &scan.table),
                count("db.response.returned_rows", scan.rows),
            ],
            ..span(format!("read {}", scan.source), SpanKind::Client, times)
        })
    };
    let spans = receipt.scans.iter().filter_map(read).chain([query.clone()]).collect();
    let scope = InstrumentationScope { name: "vlake".into(), ..InstrumentationScope::default() };
    let attributes = vec![text("service.name", "vlake"), text("service.version", env!("CARGO_PKG_VERSION"))];
    let all = ResourceSpans {
        resource: Some(Resource { attributes, ..Resource::default() }),
        scope_spans: vec![ScopeSpans { scope: Some(scope), spans, ..ScopeSpans::default() }],
        ..ResourceSpans::default()
    };
    Some(TracesData { resource_spans: vec![all] }.encode_to_vec())
}
