//! From a credential to a session. A user whom an identity provider or a KDC vouches for is known by name, and is
//! added on first sight.

use std::sync::Arc;

use vlake_graph::{Claims, User, check_label};
use vlake_identity::{Grant, Granted, Oidc, Verified};
use vlake_policy::{ADMINS, Caller};

use crate::lake::{ADMIN, blocking};
use crate::session::SignIn;
use crate::{Code, Error, Lake, Result, Session};

fn refused(detail: impl Into<String>) -> Error {
    Error::new(Code::Unauthenticated, detail)
}

fn no_client() -> Error {
    Error::new(Code::NotFound, "this gateway has no single sign-on; start it with --oidc-client-id")
}

impl Lake {
    /// A session sees the catalog as it is now, so make one for each request or statement.
    pub async fn authenticate(self: &Arc<Self>, token: &str) -> Result<Session> {
        self.within_rate(self.holder_of(token).await?)
    }

    fn within_rate(&self, session: Session) -> Result<Session> {
        let counted = self.admission.count_request(session.user.id);
        counted.inspect_err(|_| self.monitoring.metrics.count_throttled()).map(|()| session)
    }

    async fn holder_of(self: &Arc<Self>, token: &str) -> Result<Session> {
        let (snapshot, digest) = (self.catalog.snapshot(), vlake_identity::digest(token));
        let user = snapshot.user_by_digest(&digest).filter(|user| !user.disabled).cloned();
        let known =
            user.as_ref().and_then(|user| Some((user, user.tokens.iter().find(|own| own.digest == digest)?)));
        match (known, &self.oidc) {
            (Some((_, own)), _) if own.has_expired() => {
                Err(refused("the token has expired; ask for a new one"))
            }
            (Some((user, own)), _) => Ok(Session::new(
                self.clone(),
                snapshot,
                user.clone(),
                SignIn::Token { expires_at: own.expires_at },
            )),
            (None, Some(oidc)) if Oidc::is_its_kind(token) => {
                let verified = oidc.verify(token).await?;
                self.admit(verified.user.clone(), Some(self.claims(verified)), SignIn::Oidc).await
            }
            (None, _) => Err(refused("the token is unknown or revoked, or its user is disabled")),
        }
    }

    pub fn has_single_sign_on(&self) -> bool {
        self.settings.oidc.as_ref().is_some_and(|oidc| oidc.client.is_some())
    }

    /// Where a browser signs in at the identity provider.
    pub async fn sign_in_page(&self) -> Result<String> {
        Ok(self.oidc.as_ref().ok_or_else(no_client)?.sign_in_page().await.ok_or_else(no_client)??.into())
    }

    /// The provider's token for a browser's code. A user who could not sign in with it is refused here.
    pub async fn redeem(self: &Arc<Self>, grant: &Grant) -> Result<Granted> {
        let granted =
            self.oidc.as_ref().ok_or_else(no_client)?.redeem(grant).await.ok_or_else(no_client)??;
        self.authenticate(&granted.token).await.map(|_| granted)
    }

    pub fn takes_kerberos(&self) -> bool {
        self.kerberos.is_some()
    }

    /// Gives also the reply that proves the gateway to the client.
    pub async fn negotiate(self: &Arc<Self>, token: Vec<u8>) -> Result<(Session, Option<Vec<u8>>)> {
        let kerberos =
            self.kerberos.clone().ok_or_else(|| refused("this gateway takes no Kerberos tickets"))?;
        let ticket = blocking(move || Ok(kerberos.accept(&token)?)).await?;
        Ok((self.within_rate(self.admit(ticket.user, None, SignIn::Kerberos).await?)?, ticket.reply))
    }

    /// A directory may well have a group named `admins`, so only the one that the operator names counts as ours.
    fn claims(&self, Verified { groups, attributes, expires_at, .. }: Verified) -> Claims {
        let own_name = |path: &String| path.trim_start_matches('/').replace('/', ".");
        let is_admin = self
            .settings
            .admin_group
            .as_ref()
            .is_some_and(|admins| groups.iter().any(|group| own_name(group) == own_name(admins)));
        let groups = groups
            .iter()
            .map(own_name)
            .filter(|group| group != ADMINS && check_label("group", group).is_ok());
        Claims { groups: groups.chain(is_admin.then(|| ADMINS.into())).collect(), attributes, expires_at }
    }

    async fn admit(
        self: &Arc<Self>,
        name: String,
        claims: Option<Claims>,
        sign_in: SignIn,
    ) -> Result<Session> {
        if name == ADMIN {
            return Err(refused("the user admin is the gateway's own, and signs in only with a token of it"));
        }
        check_label("user", &name).map_err(|cause| refused(format!("\"{name}\" cannot sign in: {cause}")))?;
        // What is stored of the claims serves only to show and to try the user's rights.
        let is_news =
            |user: Option<&Arc<User>>, claims: &Option<Claims>| match (user.map(|user| &user.claims), claims)
            {
                (None, _) | (Some(None), Some(_)) => true,
                (Some(Some(old)), Some(new)) => {
                    old.expires_at < new.expires_at
                        && (&old.groups, &old.attributes) != (&new.groups, &new.attributes)
                }
                (Some(_), None) => false,
            };
        if is_news(self.catalog.snapshot().users.get(&name), &claims) {
            let (lake, name, claims) = (self.clone(), name.clone(), claims.clone());
            blocking(move || {
                lake.catalog.commit(|change| {
                    let old = change.snapshot().users.get(&name);
                    if !is_news(old, &claims) {
                        return Ok(());
                    }
                    let user = old.map_or_else(
                        || User::new(Caller { name, ..Caller::default() }),
                        |old| User::clone(old),
                    );
                    change.put_user(User { claims, ..user.clone() })?;
                    lake.record(&user, change)
                })
            })
            .await?;
        }
        let snapshot = self.catalog.snapshot();
        let user = snapshot.users.get(&name).filter(|user| !user.disabled);
        let user = user.ok_or_else(|| refused(format!("the user \"{name}\" is disabled")))?;
        let user = sign_in.user(user, claims.as_ref());
        Ok(Session::new(self.clone(), snapshot, user, sign_in))
    }
}
