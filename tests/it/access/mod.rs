//! Who may call, and what each may reach.

mod isolation;
mod keys;
mod oidc;
mod users;
