//! Errors as RFC 9457 problem documents.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};
use vlake_lake::{Code, Error, Place};

const MEDIA_TYPE: &str = "application/problem+json";

pub type Answer<T> = Result<T, Failure>;

pub struct Failure(pub Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

#[derive(Serialize, ToSchema)]
pub struct Problem {
    /// `urn:vlake:problem:` and the code.
    r#type: String,
    title: String,
    status: u16,
    /// A stable name for the kind of failure.
    code: String,
    /// The cause, and the cure where there is one.
    detail: String,
    /// For a `shape_violation`, SHACL's own report, in Turtle.
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<String>,
    /// Where a mistake is in the SQL.
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<Position>,
}

/// Both count from 1, and a column is a character.
#[derive(Serialize, ToSchema)]
struct Position {
    line: u64,
    column: u64,
}

fn status(code: Code) -> StatusCode {
    match code {
        Code::InvalidRequest
        | Code::ConnectionFailed
        | Code::InvalidSql
        | Code::ReadOnly
        | Code::QueryFailed => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Code::NotAcceptable => StatusCode::NOT_ACCEPTABLE,
        Code::Conflict | Code::Cancelled | Code::SchemaChanged => StatusCode::CONFLICT,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::ShapeViolation | Code::InexactValue | Code::OutOfMemory | Code::SourceProtected => {
            StatusCode::UNPROCESSABLE_ENTITY
        }
        Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        Code::SourceUnreachable | Code::SourceFailed => StatusCode::BAD_GATEWAY,
        Code::TooManyRequests => StatusCode::TOO_MANY_REQUESTS,
        Code::DiskFull => StatusCode::INSUFFICIENT_STORAGE,
        Code::IdentityUnavailable | Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::TimedOut => StatusCode::GATEWAY_TIMEOUT,
    }
}

impl From<&Error> for Problem {
    fn from(error: &Error) -> Self {
        let code = error.code.name();
        Self {
            r#type: format!("urn:vlake:problem:{code}"),
            title: code.replace('_', " "),
            status: status(error.code).as_u16(),
            detail: error.detail.clone(),
            report: error.report.as_ref().map(|report| report.turtle()),
            position: error.place.map(|Place { line, column }| Position { line, column }),
            code,
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut answer =
            (status(self.0.code), [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(Problem::from(&self.0)))
                .into_response();
        if self.0.code == Code::Unauthenticated {
            answer.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if matches!(self.0.code, Code::TooManyRequests | Code::Unavailable) {
            answer.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        answer
    }
}

/// Says of every operation that any other answer is a problem.
pub fn document(document: &mut OpenApi) {
    let problem = ResponseBuilder::new()
        .description("A failure")
        .content(MEDIA_TYPE, Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete]
            .into_iter()
            .flatten()
        {
            operation.responses.responses.insert("default".into(), problem.clone().into());
        }
    }
}
