use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;
use vlake_lake::Error;

use super::Routes;
use crate::extract::{Body, Caller, OptionalBody, Path, Query, length, moment};
use crate::paging::{Page, Paging};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(add_user, list_users))
        .routes(routes!(get_user, change_user, delete_user))
        .routes(routes!(add_token, list_tokens))
        .routes(routes!(revoke_token))
        .routes(routes!(get_me))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewUser {
    name: String,
    /// Members of `admins` pass every rule.
    #[serde(default)]
    groups: BTreeSet<String>,
    /// For `user_attribute('name')` in filters and masks.
    #[serde(default)]
    attributes: BTreeMap<String, String>,
    /// As for a token.
    expires_in: Option<String>,
    expires_at: Option<String>,
}

/// With neither, it lasts until it is revoked. One that users make for themselves ends with the one that they used.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Lifetime {
    /// Such as `12h` or `90d`.
    expires_in: Option<String>,
    /// A time in RFC 3339, or a date for its first moment in UTC.
    expires_at: Option<String>,
}

impl Lifetime {
    fn end(self) -> Result<Option<DateTime<Utc>>, Error> {
        match (self.expires_in, self.expires_at) {
            (Some(_), Some(_)) => Err(Error::invalid("give only one of \"expires_in\" and \"expires_at\"")),
            (Some(text), None) => {
                let end = length(&text).and_then(|length| vlake_graph::now().checked_add_signed(length));
                let end = end.filter(|end| chrono::Datelike::year(end) <= 9999);
                end.map(Some).ok_or_else(|| Error::invalid("\"expires_in\" must be like 12h or 90d"))
            }
            (None, at) => moment("expires_at", at),
        }
    }
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct UserChange {
    groups: Option<BTreeSet<String>>,
    attributes: Option<BTreeMap<String, String>>,
    disabled: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct User {
    name: String,
    groups: BTreeSet<String>,
    attributes: BTreeMap<String, String>,
    disabled: bool,
    /// The groups and attributes that the identity provider last gave them.
    #[serde(skip_serializing_if = "Option::is_none")]
    claims: Option<Value>,
    /// Only when the user is added.
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<String>,
}

impl From<&vlake_graph::User> for User {
    fn from(user: &vlake_graph::User) -> Self {
        let vlake_policy::Caller { name, groups, attributes } = user.caller.clone();
        let claims =
            user.claims.as_ref().map(|own| json!({"groups": own.groups, "attributes": own.attributes}));
        Self { name, groups, attributes, disabled: user.disabled, claims, token: None }
    }
}

#[derive(Serialize, ToSchema)]
struct Me {
    #[serde(flatten)]
    user: User,
    admin: bool,
    /// They may govern something, as an administrator may.
    steward: bool,
}

#[derive(Serialize, ToSchema)]
struct Token {
    id: Uuid,
    created_at: DateTime<Utc>,
    expires_at: Option<DateTime<Utc>>,
}

#[derive(Serialize, ToSchema)]
struct NewToken {
    id: Uuid,
    /// It is shown only this once.
    token: String,
    expires_at: Option<DateTime<Utc>>,
}

/// Add a user, with a token that is shown only this once.
#[utoipa::path(
    post, path = "/v1/users", tag = "users",
    request_body = NewUser,
    responses((status = CREATED, description = "Added", body = User))
)]
async fn add_user(Caller(session): Caller, Body(new): Body<NewUser>) -> Answer<(StatusCode, Json<User>)> {
    let caller = vlake_policy::Caller { name: new.name, groups: new.groups, attributes: new.attributes };
    let end = Lifetime { expires_in: new.expires_in, expires_at: new.expires_at }.end()?;
    let (user, token) = session.blocking(move |session| session.add_user(caller, end)).await?;
    Ok((StatusCode::CREATED, Json(User { token: Some(token.token), ..(&user).into() })))
}

/// List the users. Anyone but an administrator sees only themselves.
#[utoipa::path(
    get, path = "/v1/users", tag = "users",
    params(Paging),
    responses((status = OK, description = "A page", body = Page<User>))
)]
async fn list_users(Caller(session): Caller, Query(paging): Query<Paging>) -> Answer<Json<Page<User>>> {
    Ok(Json(paging.by_name(session.users(), |user| user.caller.name.clone())?.map(|user| (&*user).into())))
}

/// Show the caller.
#[utoipa::path(
    get, path = "/v1/me", tag = "users",
    responses((status = OK, description = "The user", body = Me))
)]
async fn get_me(Caller(session): Caller) -> Json<Me> {
    Json(Me { user: (&**session.caller()).into(), admin: session.is_admin(), steward: session.is_steward() })
}

/// Show a user.
#[utoipa::path(
    get, path = "/v1/users/{name}", tag = "users",
    params(("name" = String, Path)),
    responses((status = OK, description = "The user", body = User))
)]
async fn get_user(Caller(session): Caller, Path(name): Path<String>) -> Answer<Json<User>> {
    Ok(Json((&*session.user(&name)?).into()))
}

/// Change a user. Disabling one ends their queries.
#[utoipa::path(
    patch, path = "/v1/users/{name}", tag = "users",
    params(("name" = String, Path)),
    request_body = UserChange,
    responses((status = OK, description = "Changed", body = User))
)]
async fn change_user(
    Caller(session): Caller,
    Path(name): Path<String>,
    Body(change): Body<UserChange>,
) -> Answer<Json<User>> {
    let change = vlake_lake::UserChange {
        groups: change.groups,
        attributes: change.attributes,
        disabled: change.disabled,
    };
    Ok(Json((&session.blocking(move |session| session.change_user(&name, change)).await?).into()))
}

/// Delete a user. Their receipts stay.
#[utoipa::path(
    delete, path = "/v1/users/{name}", tag = "users",
    params(("name" = String, Path)),
    responses((status = NO_CONTENT, description = "Deleted"))
)]
async fn delete_user(Caller(session): Caller, Path(name): Path<String>) -> Answer<StatusCode> {
    session.blocking(move |session| session.delete_user(&name)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Give a user another token.
#[utoipa::path(
    post, path = "/v1/users/{name}/tokens", tag = "users",
    params(("name" = String, Path)),
    request_body = Option<Lifetime>,
    responses((status = CREATED, description = "Added", body = NewToken))
)]
async fn add_token(
    Caller(session): Caller,
    Path(name): Path<String>,
    OptionalBody(lifetime): OptionalBody<Lifetime>,
) -> Answer<(StatusCode, Json<NewToken>)> {
    let end = lifetime.end()?;
    let vlake_lake::NewToken { id, token, expires_at } =
        session.blocking(move |session| session.add_token(&name, end)).await?;
    Ok((StatusCode::CREATED, Json(NewToken { id, token, expires_at })))
}

/// List a user's tokens, without their values.
#[utoipa::path(
    get, path = "/v1/users/{name}/tokens", tag = "users",
    params(("name" = String, Path)),
    responses((status = OK, description = "All of them", body = Page<Token>))
)]
async fn list_tokens(Caller(session): Caller, Path(name): Path<String>) -> Answer<Json<Page<Token>>> {
    let items = session
        .user(&name)?
        .tokens
        .iter()
        .map(|token| Token { id: token.id, created_at: token.created_at, expires_at: token.expires_at })
        .collect();
    Ok(Json(Page { items, next: None }))
}

/// Revoke a token.
#[utoipa::path(
    delete, path = "/v1/users/{name}/tokens/{id}", tag = "users",
    params(("name" = String, Path), ("id" = Uuid, Path)),
    responses((status = NO_CONTENT, description = "Revoked"))
)]
async fn revoke_token(
    Caller(session): Caller,
    Path((name, id)): Path<(String, String)>,
) -> Answer<StatusCode> {
    session.blocking(move |session| session.revoke_token(&name, &id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
