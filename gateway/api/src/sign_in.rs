//! The caller of a request, by a bearer token or by SPNEGO.

use std::sync::{Arc, OnceLock};

use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use vlake_lake::{Code, Error, Lake, Session};

use crate::problem::{Answer, Failure};

pub struct Caller(pub Session);

/// What the gateway answers to a Kerberos ticket.
#[derive(Clone, Default)]
struct Reply(Arc<OnceLock<Vec<u8>>>);

/// A browser sends a ticket unasked, whichever site's page has made the request.
fn is_from_another_site(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match text("sec-fetch-site") {
        Some(site) => !["same-origin", "none"].contains(&site),
        None => text("origin")
            .is_some_and(|origin| origin.split_once("://").map(|(_, host)| host) != text("host")),
    }
}

impl FromRequestParts<Arc<Lake>> for Caller {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, lake: &Arc<Lake>) -> Answer<Self> {
        let refused = |detail| Error::new(Code::Unauthenticated, detail);
        let credentials =
            parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let parent = parts.headers.get("traceparent").and_then(|own| own.to_str().ok());
        match credentials {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                Ok(Self(lake.authenticate(token.trim()).await?.traced(parent)))
            }
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("negotiate") => {
                if is_from_another_site(&parts.headers) {
                    return Err(Error::new(
                        Code::Forbidden,
                        "another site's page may not use your Kerberos ticket",
                    )
                    .into());
                }
                let token = STANDARD
                    .decode(token.trim())
                    .map_err(|_| refused("the Negotiate token is not base64"))?;
                let (session, reply) = lake.negotiate(token).await?;
                if let Some((slot, reply)) = parts.extensions.get::<Reply>().zip(reply) {
                    slot.0.get_or_init(|| reply);
                }
                Ok(Self(session.traced(parent)))
            }
            _ => Err(refused("send a token in the header Authorization: Bearer TOKEN").into()),
        }
    }
}

/// Offers Negotiate to a caller who is refused, and proves the gateway to one who has used it.
pub async fn negotiate(State(lake): State<Arc<Lake>>, mut request: Request, next: Next) -> Response {
    if !lake.takes_kerberos() {
        return next.run(request).await;
    }
    let reply = Reply::default();
    request.extensions_mut().insert(reply.clone());
    let mut answer = next.run(request).await;
    let offer = (answer.status() == StatusCode::UNAUTHORIZED).then(|| "Negotiate".to_owned());
    let challenge = offer.or_else(|| Some(format!("Negotiate {}", STANDARD.encode(reply.0.get()?))));
    if let Some(value) = challenge.and_then(|text| HeaderValue::try_from(text).ok()) {
        answer.headers_mut().append(header::WWW_AUTHENTICATE, value);
    }
    answer
}
