//! Where a record comes from, and how its sources are weighed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::limits;
use crate::{Caller, Error, ErrorCode, Result};

macro_rules! origin {
    ($($field:ident: $about:literal,)+) => {
        /// Where a record comes from.
        ///
        /// Each value is taken from the call's own argument, else from its `origin`, else from its
        /// session, else from the caller. Values are trimmed, and a blank one is absent.
        #[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Origin {
            $(#[doc = $about]
            #[serde(skip_serializing_if = "Option::is_none")]
            pub $field: Option<String>,)+
        }

        impl Origin {
            fn fields(&mut self) -> impl Iterator<Item = (&'static str, &mut Option<String>)> {
                [$((stringify!($field), &mut self.$field)),+].into_iter()
            }
        }
    };
}

origin! {
    org_id: "The tenant. It is always the caller's.",
    project_id: "The project.",
    session_id: "The session.",
    parent_session_id: "The session that started that one.",
    repo_id: "The repository.",
    worktree_id: "The working tree.",
    model_id: "The model.",
    agent_program: "The program that ran the model.",
    tool_name: "The tool.",
    file_path: "The file.",
    branch: "The branch.",
    commit: "The commit.",
}

impl Origin {
    /// Joins the origin that a call's arguments imply with its `origin` object. They must agree.
    pub(crate) fn stated(mut self, given: Option<Self>, caller: &Caller) -> Result<Self> {
        let mut given = given.unwrap_or_default();
        for ((field, value), (_, other)) in self.fields().zip(given.fields()) {
            let trimmed = |value: &Option<String>| {
                value.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
            };
            let (argument, other) = (trimmed(value), trimmed(other));
            if argument.is_some() && other.is_some() && argument != other {
                let problem = "differs between the call's arguments and its origin; give it once";
                return Err(Error::invalid(field, problem));
            }
            *value = argument.or(other);
            if let Some(value) = value {
                limits::check_name(field, value)?;
            }
        }
        if self.org_id.as_deref().is_some_and(|org| org != caller.tenant().as_str().trim()) {
            let problem = "names another tenant than the credential does; omit it";
            return Err(Error::about(ErrorCode::Forbidden, "org_id", problem));
        }
        Ok(self)
    }

    /// Fills what is still absent from the session's origin, and then from the caller.
    pub(crate) fn completed(mut self, mut session: Self, caller: &Caller) -> Result<Self> {
        for ((_, value), (_, inherited)) in self.fields().zip(session.fields()) {
            *value = value.take().or(inherited.take());
        }
        self.org_id = Some(caller.tenant().to_string());
        self.project_id =
            self.project_id.or_else(|| caller.project().map(|id| id.trim().to_owned()));
        limits::check_project(self.project_id.as_deref())?;
        Ok(self)
    }
}
