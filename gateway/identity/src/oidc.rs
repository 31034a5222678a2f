//! JSON Web Tokens of one OpenID Connect issuer.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::Value;

use crate::Error;
use crate::keys::Keys;
use crate::login::{Grant, Login, OidcClient};
use crate::provider::Provider;

/// Seconds by which the issuer's clock may differ.
const LEEWAY: u64 = 30;

#[derive(Clone)]
pub struct OidcSettings {
    pub issuer: String,
    pub audience: String,
    /// Each claim is a name, or a path with dots.
    pub user_claim: String,
    pub groups_claim: String,
    pub attribute_claims: Vec<String>,
    /// With one, the web application can sign users in at the provider.
    pub client: Option<OidcClient>,
}

pub struct Oidc {
    settings: OidcSettings,
    keys: Keys,
    login: Option<Login>,
}

pub struct Granted {
    /// One that [`Oidc::verify`] takes.
    pub token: String,
    pub refresh_token: Option<String>,
}

pub struct Verified {
    pub user: String,
    pub groups: BTreeSet<String>,
    pub attributes: BTreeMap<String, String>,
    pub expires_at: DateTime<Utc>,
}

fn refused(why: impl std::fmt::Display) -> Error {
    Error::Refused(format!("the token {why}"))
}

fn claim<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    claims
        .get(name)
        .or_else(|| name.split('.').try_fold(claims, |value, part| value.get(part)))
        .filter(|value| !value.is_null())
}

impl Oidc {
    pub fn new(settings: OidcSettings) -> Result<Self, Error> {
        let provider = Provider::new(&settings.issuer)?;
        let login = settings.client.clone().map(|client| Login::new(client, provider.clone()));
        Ok(Self { keys: Keys::new(provider), login, settings })
    }

    /// `None` without a client.
    pub async fn sign_in_page(&self) -> Option<Result<url::Url, Error>> {
        Some(self.login.as_ref()?.page().await)
    }

    /// Gives the access token. Where that is opaque or for another audience, the ID token may still be for ours.
    pub async fn redeem(&self, grant: &Grant) -> Option<Result<Granted, Error>> {
        let login = self.login.as_ref()?;
        let redeem = async {
            let (answer, mut failures) = (login.redeem(grant).await?, Vec::new());
            for (kind, name) in [("access_token", "access token"), ("id_token", "ID token")] {
                let Some(token) = answer[kind].as_str() else { continue };
                match self.verify(token).await {
                    Ok(_) => {
                        let refresh_token = answer["refresh_token"].as_str().map(Into::into);
                        return Ok(Granted { token: token.into(), refresh_token });
                    }
                    Err(Error::Refused(why)) => failures.push(why.replacen("token", name, 1)),
                    Err(unavailable) => return Err(unavailable),
                }
            }
            Err(Error::Refused(format!(
                "the provider gave no token that the gateway takes: {}",
                failures.join("; ")
            )))
        };
        Some(redeem.await)
    }

    pub fn is_its_kind(token: &str) -> bool {
        token.starts_with("ey") && token.matches('.').count() == 2
    }

    pub async fn verify(&self, token: &str) -> Result<Verified, Error> {
        // With a shared secret for an algorithm, anyone could sign with the public key.
        let header = jsonwebtoken::decode_header(token).ok();
        let header = header
            .filter(|header| ![Algorithm::HS256, Algorithm::HS384, Algorithm::HS512].contains(&header.alg));
        let header =
            header.ok_or_else(|| refused("is not a JWT with an algorithm of RSA, ECDSA or EdDSA"))?;
        if header.crit.is_some() {
            return Err(refused("has an extension in crit that is not known"));
        }
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&[&self.settings.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        (validation.leeway, validation.validate_nbf) = (LEEWAY, true);

        let is_for_it = |key: &&Jwk| {
            key.common.public_key_use.as_ref().is_none_or(|usage| *usage == PublicKeyUse::Signature)
                && key.common.key_algorithm.is_none_or(|own| own.to_string() == format!("{:?}", header.alg))
        };
        let mut failure = refused("has an algorithm that its key is not for");
        for key in self.keys.find(header.kid.as_deref()).await?.iter().filter(is_for_it) {
            match DecodingKey::from_jwk(key)
                .and_then(|key| jsonwebtoken::decode::<Value>(token, &key, &validation))
            {
                Ok(verified) => return self.read(&verified.claims),
                Err(cause) => failure = self.explain(cause.kind()),
            }
        }
        Err(failure)
    }

    fn explain(&self, cause: &ErrorKind) -> Error {
        match cause {
            ErrorKind::ExpiredSignature => refused("has expired"),
            ErrorKind::ImmatureSignature => refused("is not yet valid"),
            ErrorKind::InvalidIssuer => refused(format!("is not from the issuer {}", self.settings.issuer)),
            ErrorKind::InvalidAudience => {
                refused(format!("is not for the audience {}", self.settings.audience))
            }
            ErrorKind::MissingRequiredClaim(name) | ErrorKind::InvalidClaimFormat(name) => {
                refused(format!("has no valid claim {name}"))
            }
            _ => refused("has a signature that does not hold"),
        }
    }

    /// A denial may rest on a group, so a token whose groups cannot all be read is refused.
    fn read(&self, claims: &Value) -> Result<Verified, Error> {
        let OidcSettings { user_claim, groups_claim, attribute_claims, .. } = &self.settings;
        let user = claim(claims, user_claim).and_then(Value::as_str);
        let user = user.ok_or_else(|| refused(format!("has no claim {user_claim} to name its user")))?;
        if user_claim == "email" && [Value::from(false), "false".into()].contains(&claims["email_verified"]) {
            return Err(refused("has an email that is not verified"));
        }
        if claims["_claim_names"].get(groups_claim).is_some() || claims["hasgroups"] == true {
            return Err(refused(
                "leaves out its groups, as there are too many; have the provider send fewer",
            ));
        }
        let groups = match claim(claims, groups_claim) {
            None => Some(BTreeSet::new()),
            Some(Value::Array(groups)) => groups.iter().map(|group| group.as_str().map(Into::into)).collect(),
            Some(other) => other.as_str().map(|group| [group.into()].into()),
        };
        let attribute = |name: &String| {
            let value = claim(claims, name)?;
            Some((name.clone(), value.as_str().map_or_else(|| value.to_string(), Into::into)))
        };
        let expires_at =
            claims["exp"].as_f64().and_then(|seconds| DateTime::from_timestamp(seconds as i64, 0));
        Ok(Verified {
            user: user.into(),
            groups: groups
                .ok_or_else(|| refused(format!("has a claim {groups_claim} that is not a list of names")))?,
            attributes: attribute_claims.iter().filter_map(attribute).collect(),
            expires_at: expires_at.ok_or_else(|| refused("has no valid claim exp"))?,
        })
    }
}
