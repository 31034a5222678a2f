//! One caller's view of the catalog at one moment. It is a function of the snapshot, not a copy of it.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use uuid::Uuid;
use vlake_graph::{Claims, Snapshot, User};
use vlake_policy::{ADMINS, Action, Effect, Rules};

use crate::run::Run;
use crate::{Code, Error, Lake, Result, lake};

#[derive(Clone)]
pub struct Session {
    pub(crate) lake: Arc<Lake>,
    pub(crate) snapshot: Arc<Snapshot>,
    /// With the groups and attributes that their credential claims.
    pub(crate) user: Arc<User>,
    pub(crate) sign_in: SignIn,
    /// How the caller is connected, for receipts.
    pub(crate) protocol: &'static str,
    /// The caller's own span.
    pub(crate) parent: Option<vlake_telemetry::Parent>,
    /// The administrator who is acting as the user.
    pub(crate) actor: Option<Arc<User>>,
    pub(crate) rules: Rules,
    /// For each source that has been asked about, up to two datasets that the caller is restricted on.
    pub(crate) restricted: Arc<Mutex<HashMap<Uuid, Vec<Uuid>>>>,
    /// The sources in which the caller may see a dataset, once that has been asked.
    pub(crate) peopled: Arc<std::sync::OnceLock<std::collections::HashSet<Uuid>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SignIn {
    Token { expires_at: Option<DateTime<Utc>> },
    Oidc,
    Kerberos,
}

impl SignIn {
    /// Whoever gets an administrator's name at the identity provider must not get their rank with it.
    pub fn user(self, stored: &User, claims: Option<&Claims>) -> Arc<User> {
        let mut user = stored.clone();
        user.caller.groups.retain(|group| self != Self::Oidc || group != ADMINS);
        user.with_claims(claims.filter(|_| self == Self::Oidc)).into()
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Token { .. } => "token",
            Self::Oidc => "oidc",
            Self::Kerberos => "kerberos",
        }
    }
}

impl Session {
    pub(crate) fn new(lake: Arc<Lake>, snapshot: Arc<Snapshot>, user: Arc<User>, sign_in: SignIn) -> Self {
        let rules = Rules::new(snapshot.policies.clone(), snapshot.tags.clone(), &user.caller, Utc::now());
        // Another way of signing in must not shed a denial that rests on the identity provider's groups.
        let rules = rules.also_bound_by(
            user.claims.iter().filter(|_| sign_in != SignIn::Oidc).flat_map(|own| &own.groups),
        );
        Self {
            lake,
            snapshot,
            user,
            sign_in,
            protocol: "rest",
            parent: None,
            actor: None,
            rules,
            restricted: Arc::default(),
            peopled: Arc::default(),
        }
    }

    /// Runs work that may block on the disk on a thread that may.
    pub async fn blocking<T: Send + 'static>(
        self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        lake::blocking(move || work(&self)).await
    }

    /// Names the protocol that its receipts show, if that is not REST.
    pub fn over(self, protocol: &'static str) -> Self {
        Self { protocol, ..self }
    }

    pub fn caller(&self) -> &Arc<User> {
        &self.user
    }

    pub fn is_admin(&self) -> bool {
        self.user.caller.is_admin()
    }

    pub(crate) fn source_now(&self, id: uuid::Uuid) -> Result<Arc<vlake_graph::Source>> {
        self.snapshot.source_by_id(id).cloned().ok_or_else(crate::sources::deleted)
    }

    /// The same caller, seeing the catalog as it is now.
    pub fn refreshed(&self) -> Self {
        self.seeing(self.lake.catalog.snapshot())
    }

    pub(crate) fn seeing(&self, snapshot: Arc<Snapshot>) -> Self {
        Self {
            actor: self.actor.clone(),
            protocol: self.protocol,
            parent: self.parent,
            ..Self::new(self.lake.clone(), snapshot, self.user.clone(), self.sign_in)
        }
    }

    /// A session with another user's rights, in which receipts are still the administrator's. A refusal leaves a
    /// receipt of the SQL.
    pub fn as_user(&self, name: &str, sql: &str) -> Result<Self> {
        let unknown = || Error::invalid(format!("there is no user \"{name}\""));
        let user = self
            .require_admin("run a query as another user")
            .and_then(|()| self.snapshot.users.get(name).ok_or_else(unknown));
        let user = user.map_err(|error| Run::new(self, sql, &[]).refuse(error))?;
        Ok(Self { actor: Some(self.user.clone()), parent: self.parent, ..self.of(user) })
    }

    /// The catalog as a user sees it, with the groups that their identity provider last gave.
    pub(crate) fn of(&self, user: &User) -> Self {
        let user = Arc::new(user.with_claims(user.claims.as_ref()));
        Self::new(self.lake.clone(), self.snapshot.clone(), user, self.sign_in)
    }

    pub(crate) fn under(&self, rules: Rules) -> Self {
        Self { rules, restricted: Arc::default(), peopled: Arc::default(), ..self.clone() }
    }

    pub(crate) fn require_admin(&self, to: &str) -> Result<()> {
        self.is_admin()
            .then_some(())
            .ok_or_else(|| Error::new(Code::Forbidden, format!("only an administrator may {to}")))
    }

    /// A steward of anything will do.
    pub(crate) fn require_steward(&self, to: &str) -> Result<()> {
        self.require_some(&[Action::Govern], &format!("only an administrator or a steward may {to}"))
    }

    /// Fails unless a policy allows the caller one of these actions on anything at all.
    pub(crate) fn require_some(&self, actions: &[Action], refusal: &str) -> Result<()> {
        self.may_some(actions).then_some(()).ok_or_else(|| Error::new(Code::Forbidden, refusal))
    }

    pub fn is_steward(&self) -> bool {
        self.may_some(&[Action::Govern])
    }

    fn may_some(&self, actions: &[Action]) -> bool {
        let allows = |policy: &Arc<vlake_policy::Policy>| {
            policy.effect == Effect::Allow && actions.iter().any(|action| policy.actions.contains(action))
        };
        self.is_admin() || self.rules.all().any(allows)
    }
}

impl Lake {
    /// For what the gateway does in a user's name, with nobody signed in.
    pub(crate) fn acting_for(self: &Arc<Self>, name: &str) -> Result<Session> {
        let snapshot = self.catalog.snapshot();
        let user = snapshot.users.get(name).filter(|user| !user.disabled).cloned();
        let user =
            user.ok_or_else(|| Error::invalid(format!("there is no user \"{name}\", or they are disabled")))?;
        Ok(Session::new(self.clone(), snapshot, user, SignIn::Token { expires_at: None }))
    }

    /// For the gateway's own checks, whose findings are filtered before anyone is shown them.
    pub(crate) fn overseer(self: &Arc<Self>, snapshot: Arc<Snapshot>) -> Session {
        let caller = vlake_policy::Caller { groups: [ADMINS.into()].into(), ..Default::default() };
        Session::new(self.clone(), snapshot, User::new(caller).into(), SignIn::Token { expires_at: None })
    }
}
