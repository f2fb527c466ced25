//! Who is calling.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::base::error::Right;
use crate::base::limits;
use crate::{Error, ErrorCode, Result};

/// The name of a tenant. Tenants share a store and see nothing of each other.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TenantId(Arc<str>);

impl TenantId {
    /// The name as it was given.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for TenantId {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        limits::check_name("tenant", name)?;
        Ok(Self(name.into()))
    }
}

impl fmt::Display for TenantId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The identity behind a call. Every access checks it in the same step as the read or write.
///
/// ```
/// # fn main() -> threadkeep::Result<()> {
/// let caller = threadkeep::Caller::new("acme".parse()?).with_user("u-17")?;
/// assert_eq!(caller.user(), Some("u-17"));
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    tenant: TenantId,
    user: Option<String>,
    /// The request chose `user`, and the credential is the whole tenant's.
    pinned: bool,
    requires_user: bool,
    project: Option<String>,
    read_only: bool,
    admin: bool,
}

impl Caller {
    /// A caller for the whole tenant. Its calls reach a user's records only by naming the user, by a
    /// record's id, or with `all_users`.
    pub fn new(tenant: TenantId) -> Self {
        Self {
            tenant,
            user: None,
            pinned: false,
            requires_user: false,
            project: None,
            read_only: false,
            admin: false,
        }
    }

    /// The caller where there is no authentication: the admin of the tenant `default`.
    pub fn local() -> Self {
        Self::new(TenantId("default".into())).admin()
    }

    /// Confines the caller to one user's records.
    pub fn with_user(mut self, user_id: impl Into<String>) -> Result<Self> {
        let user = user_id.into();
        limits::check_name("user_id", &user)?;
        (self.user, self.pinned) = (Some(user), false);
        Ok(self)
    }

    /// Confines one request to the user that its header names. An admin stays one, for that user.
    pub(crate) fn pinned(self, header: &str, user: &str) -> Result<Self> {
        check_user(header, user)?;
        match self.user() {
            Some(own) if own != user => Err(another_user(header)),
            Some(_) => Ok(self),
            None => Ok(Self { user: Some(user.into()), pinned: true, ..self }),
        }
    }

    /// Makes every call that names no user `invalid`, even one that gives a record's id.
    #[must_use]
    pub fn require_user(mut self) -> Self {
        self.requires_user = true;
        self
    }

    /// Sets the project of new records and of listings that name none. It limits no access.
    pub fn with_project(mut self, project_id: impl Into<String>) -> Result<Self> {
        let project = project_id.into();
        limits::check_name("project_id", &project)?;
        self.project = Some(project);
        Ok(self)
    }

    /// Forbids writes. Reads by this caller renew nothing.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.read_only = true;
        self
    }

    /// Lets the caller administer its tenant, unless it is also read-only or confined to a user.
    #[must_use]
    pub fn admin(mut self) -> Self {
        self.admin = true;
        self
    }

    /// Whether the caller may administer its tenant.
    pub fn is_admin(&self) -> bool {
        self.admin && !self.read_only && (self.user.is_none() || self.pinned)
    }

    /// Whether the caller is forbidden to write.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// The caller's tenant.
    pub fn tenant(&self) -> &TenantId {
        &self.tenant
    }

    /// The user to whom the caller is confined, if any.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    /// The caller's default project, if any.
    pub fn project(&self) -> Option<&str> {
        self.project.as_deref()
    }

    /// The records that a read may reach, given the `user_id` of its request. Every call's scope
    /// comes from here.
    pub(crate) fn reading<'a>(&'a self, user_id: &'a Option<String>) -> Result<Scope<'a>> {
        user_id.iter().try_for_each(|user| check_user("user_id", user))?;
        let user = match (self.user(), user_id.as_deref()) {
            (Some(own), Some(other)) if own != other => return Err(another_user("user_id")),
            (None, None) if self.requires_user => {
                let problem = "is required with this credential; give it, or the header X-User-Id";
                return Err(Error::invalid("user_id", problem));
            }
            (own, named) => own.or(named),
        };
        Ok(Scope { tenant: &self.tenant, user, all_users: false, may_renew: !self.read_only })
    }

    /// As `reading`, for a call that lists or searches, and so takes `all_users`.
    pub(crate) fn listing<'a>(
        &'a self,
        user_id: &'a Option<String>,
        all_users: bool,
    ) -> Result<Scope<'a>> {
        let scope = self.reading(user_id)?;
        if all_users && self.user.is_some() {
            let problem = "cannot be used where the credential or X-User-Id names a user; omit it";
            return Err(Error::about(ErrorCode::Forbidden, "all_users", problem));
        }
        if all_users && user_id.is_some() {
            return Err(Error::invalid("all_users", "contradicts `user_id`; give one of them"));
        }
        Ok(Scope { all_users, ..scope })
    }

    /// The records that an admin's call may reach.
    pub(crate) fn administering<'a>(&'a self, user_id: &'a Option<String>) -> Result<Scope<'a>> {
        if !self.is_admin() {
            return Err(Error::lacking(Right::Admin, "This needs an admin's credential."));
        }
        self.reading(user_id)
    }

    /// The records that a write may reach, given the `user_id` of its request.
    pub(crate) fn writing<'a>(&'a self, user_id: &'a Option<String>) -> Result<Scope<'a>> {
        if self.read_only {
            let message = "This credential is read-only. Use one that may write.";
            return Err(Error::lacking(Right::Write, message));
        }
        self.reading(user_id)
    }
}

/// The error for a name that is blank or null, as an unset variable leaves it.
pub(crate) fn no_user(field: &str) -> Error {
    Error::invalid(field, "is blank or null; name the user, or omit it")
}

fn check_user(field: &str, user: &str) -> Result<()> {
    if user.trim().is_empty() { Err(no_user(field)) } else { limits::check_name(field, user) }
}

fn another_user(field: &str) -> Error {
    let problem = "names another user than the one that this request is confined to; omit it";
    Error::about(ErrorCode::Forbidden, field, problem)
}

/// The records that one call may reach. By id, those are the user's, or with no user the whole
/// tenant's. [`Self::whose`] says what it finds without an id.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub tenant: &'a TenantId,
    pub user: Option<&'a str>,
    pub all_users: bool,
    pub may_renew: bool,
}

/// Whose records a listing, a search or a context has, besides shared memories.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Whose<'a> {
    User(&'a str),
    /// Those that have no user.
    Nobody,
    Everybody,
}

impl<'a> Scope<'a> {
    /// For background work, which acts for no user and is no use of a record.
    pub fn housekeeping(tenant: &'a TenantId) -> Self {
        Self { tenant, user: None, all_users: true, may_renew: false }
    }

    pub fn whose(self) -> Whose<'a> {
        match self.user {
            Some(user) => Whose::User(user),
            None if self.all_users => Whose::Everybody,
            None => Whose::Nobody,
        }
    }

    /// Whether a record of this user is found without its id.
    pub fn lists(self, owner: Option<&str>) -> bool {
        self.whose() == Whose::Everybody || self.user == owner
    }

    /// For an empty reply, which may be so only because no user was named.
    pub fn hint(self) -> Option<String> {
        let hint = "This call names no user, so it covers only records that have none, and shared \
                    memories. Pass user_id or X-User-Id for one user's, or all_users for everybody's.";
        (self.whose() == Whose::Nobody).then(|| hint.into())
    }
}
