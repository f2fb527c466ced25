//! The one project that a call is about, which it may take from its session.

use futures_util::future::BoxFuture;

use super::get::session_origin;
use crate::base::caller::Scope;
use crate::base::limits::{self, EVERY_PROJECT};
use crate::storage::backend::Backend;
use crate::{Caller, Error, Result};

/// Makes the error for a call that needs a project and has none. That lists the caller's projects, which
/// takes every kind of record.
pub(crate) type NoProject = for<'a> fn(&'a Backend, Scope<'a>) -> BoxFuture<'a, Error>;

/// The project that a read is of: the one that it names, else its session's, else the caller's.
pub(crate) async fn one_project(
    keep: &Backend,
    caller: &Caller,
    scope: Scope<'_>,
    named: Option<String>,
    session_id: Option<&str>,
    no_project: NoProject,
) -> Result<String> {
    match any_project(keep, caller, scope, named, session_id).await? {
        Some(project) => Ok(project),
        None => Err(no_project(keep, scope).await),
    }
}

/// The same, with `None` for every project.
pub(crate) async fn any_project(
    keep: &Backend,
    caller: &Caller,
    scope: Scope<'_>,
    named: Option<String>,
    session_id: Option<&str>,
) -> Result<Option<String>> {
    let project = match named.filter(|name| !name.trim().is_empty()) {
        Some(name) => Some(name),
        None => session_origin(keep, scope, session_id).await?.project_id,
    };
    match project.as_deref().or(caller.project()).map(str::trim) {
        None | Some(EVERY_PROJECT) => Ok(None),
        Some(project) => {
            limits::check_name("project_id", project).map(|()| Some(project.to_owned()))
        }
    }
}
