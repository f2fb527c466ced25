//! The endpoint that says who is calling.

use axum::http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::app::server::auth::Role;
use crate::app::server::doors::endpoint::{About, Endpoint, Nature};
use crate::app::server::doors::visit::Visit;

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

/// What a credential stands for.
#[derive(Serialize, JsonSchema)]
struct Identity {
    tenant: String,
    /// The one user that it or X-User-Id confines the request to, or null for the whole tenant.
    user_id: Option<String>,
    role: Role,
}

pub(super) fn endpoints() -> Vec<Endpoint> {
    let description = "Say which tenant, user and role the request's credential stands for.";
    let about = About::new("whoami", Nature::Reads, "Check a credential", description);
    vec![Endpoint::new(about.route(Method::GET, "/v1/whoami"), whoami)]
}

async fn whoami(Visit { caller, .. }: Visit, _: Nothing) -> Result<Identity> {
    Ok(Identity {
        tenant: caller.tenant().to_string(),
        user_id: caller.user().map(str::to_owned),
        role: Role::of(&caller),
    })
}
