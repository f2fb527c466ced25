//! Who is calling.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::{Error, ErrorCode, Result, limits};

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
    project: Option<String>,
    read_only: bool,
    admin: bool,
}

impl Caller {
    /// A caller who sees the whole tenant, and may name a `user_id` to act for one user.
    pub fn new(tenant: TenantId) -> Self {
        Self { tenant, user: None, project: None, read_only: false, admin: false }
    }

    /// The caller where there is no authentication: the admin of the tenant `default`.
    pub fn local() -> Self {
        Self::new(TenantId("default".into())).admin()
    }

    /// Confines the caller to one user's records.
    pub fn with_user(mut self, user_id: impl Into<String>) -> Result<Self> {
        let user = user_id.into();
        limits::check_name("user_id", &user)?;
        self.user = Some(user);
        Ok(self)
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
        self.admin && !self.read_only && self.user.is_none()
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

    /// The records that a read may reach, given the `user_id` of its request.
    pub(crate) fn reading<'a>(&'a self, user_id: &'a Option<String>) -> Result<Scope<'a>> {
        limits::check_names([("user_id", user_id)])?;
        let user = match (self.user(), user_id.as_deref()) {
            (Some(own), Some(other)) if own != other => {
                let problem = "names another user than the credential does; omit it";
                return Err(Error::about(ErrorCode::Forbidden, "user_id", problem));
            }
            (own, named) => own.or(named),
        };
        Ok(Scope { tenant: &self.tenant, user, may_renew: !self.read_only })
    }

    /// The records that an admin's call may reach.
    pub(crate) fn administering<'a>(&'a self, user_id: &'a Option<String>) -> Result<Scope<'a>> {
        if !self.is_admin() {
            return Err(Error::new(ErrorCode::Forbidden, "This needs an admin's credential."));
        }
        self.reading(user_id)
    }

    /// The records that a write may reach, given the `user_id` of its request.
    pub(crate) fn writing<'a>(&'a self, user_id: &'a Option<String>) -> Result<Scope<'a>> {
        if self.read_only {
            let message = "This credential is read-only. Use one that may write.";
            return Err(Error::new(ErrorCode::Forbidden, message));
        }
        self.reading(user_id)
    }
}

/// The records that one call may reach: a user's, or with no user the whole tenant's.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub tenant: &'a TenantId,
    pub user: Option<&'a str>,
    pub may_renew: bool,
}

impl<'a> Scope<'a> {
    /// For background work, which acts for no user and is no use of a record.
    pub fn housekeeping(tenant: &'a TenantId) -> Self {
        Self { tenant, user: None, may_renew: false }
    }
}
