//! How a browser gets a token. These routes need none.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;
use vlake_lake::{Error, Lake};

use super::Routes;
use crate::extract::Body;
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(sign_in_methods)).routes(routes!(begin_oidc, redeem_oidc))
}

/// Besides a token, which always serves.
#[derive(Serialize, ToSchema)]
struct SignInMethods {
    oidc: bool,
    kerberos: bool,
}

#[derive(Serialize, ToSchema)]
struct OidcPage {
    /// Add `state`, `redirect_uri` and PKCE's `code_challenge`.
    url: String,
}

/// The first three together, or else a `refresh_token`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct OidcGrant {
    code: Option<String>,
    code_verifier: Option<String>,
    redirect_uri: Option<String>,
    refresh_token: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct OidcToken {
    /// The provider's JWT, to send as a bearer token.
    token: String,
    refresh_token: Option<String>,
}

/// Show how a browser can sign in.
#[utoipa::path(
    get, path = "/v1/sign-in", tag = "sign-in",
    security(()),
    responses((status = OK, description = "The ways", body = SignInMethods))
)]
async fn sign_in_methods(State(lake): State<Arc<Lake>>) -> Json<SignInMethods> {
    Json(SignInMethods { oidc: lake.has_single_sign_on(), kerberos: lake.takes_kerberos() })
}

/// Show where to sign in at the identity provider.
#[utoipa::path(
    get, path = "/v1/sign-in/oidc", tag = "sign-in",
    security(()),
    responses((status = OK, description = "Its page", body = OidcPage))
)]
async fn begin_oidc(State(lake): State<Arc<Lake>>) -> Answer<Json<OidcPage>> {
    Ok(Json(OidcPage { url: lake.sign_in_page().await? }))
}

/// Exchange the identity provider's code, or its refresh token, for a token.
#[utoipa::path(
    post, path = "/v1/sign-in/oidc", tag = "sign-in",
    security(()),
    request_body = OidcGrant,
    responses((status = OK, description = "The token", body = OidcToken))
)]
async fn redeem_oidc(State(lake): State<Arc<Lake>>, Body(given): Body<OidcGrant>) -> Answer<Json<OidcToken>> {
    let grant = match (given.code, given.code_verifier, given.redirect_uri, given.refresh_token) {
        (Some(code), Some(verifier), Some(redirect_uri), None) => {
            vlake_lake::OidcGrant::Code { code, verifier, redirect_uri }
        }
        (None, None, None, Some(token)) => vlake_lake::OidcGrant::Refresh(token),
        _ => {
            return Err(
                Error::invalid("give code, code_verifier and redirect_uri, or only refresh_token").into()
            );
        }
    };
    let granted = lake.redeem(&grant).await?;
    Ok(Json(OidcToken { token: granted.token, refresh_token: granted.refresh_token }))
}
