//! Turns a bearer credential, an API key or an OIDC token, into a [`Caller`].

mod issuer;
pub(crate) mod key_file;
mod keyring;
mod oidc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::issuer::Issuer;
pub(crate) use self::keyring::Keyring;
pub(crate) use self::oidc::Oidc;
use crate::{Caller, Error, ErrorCode, Result};

/// What a credential may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    ReadOnly,
    ReadWrite,
    Admin,
}

impl Role {
    pub fn of(caller: &Caller) -> Self {
        match (caller.is_read_only(), caller.is_admin()) {
            (true, _) => Self::ReadOnly,
            (_, true) => Self::Admin,
            _ => Self::ReadWrite,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "read_only",
            Self::ReadWrite => "read_write",
            Self::Admin => "admin",
        }
    }

    fn caller(self, tenant: &str, user: Option<&str>) -> Result<Caller> {
        let caller = user.into_iter().try_fold(Caller::new(tenant.parse()?), Caller::with_user)?;
        Ok(match self {
            Self::ReadOnly => caller.read_only(),
            Self::ReadWrite => caller,
            Self::Admin => caller.admin(),
        })
    }
}

#[derive(Clone)]
pub(crate) struct Identity {
    pub caller: Caller,
    /// The id of the API key, which is no secret.
    pub key_id: Option<String>,
}

/// The credentials that are accepted. With neither kind, everyone is [`Caller::local`].
#[derive(Default)]
pub(crate) struct Auth {
    pub keys: Option<Keyring>,
    pub oidc: Option<Oidc>,
}

impl Auth {
    pub fn is_on(&self) -> bool {
        self.keys.is_some() || self.oidc.is_some()
    }

    pub async fn identify(&self, credential: Option<&str>) -> Result<Identity> {
        match (credential, &self.keys, &self.oidc) {
            (_, None, None) => Ok(Identity { caller: Caller::local(), key_id: None }),
            (None, ..) => Err(refused("This server needs a credential. Send it as `Authorization: Bearer …`.")),
            (Some(token), _, Some(oidc)) if !token.starts_with(key_file::PREFIX) => {
                Ok(Identity { caller: oidc.verify(token).await?, key_id: None })
            }
            (Some(key), Some(keys), _) => keys.find(key).await.ok_or_else(|| {
                refused("The API key is unknown or has been revoked. Ask this server's operator for one.")
            }),
            (Some(_), None, _) => Err(refused("This server takes no API keys. Send an access token.")),
        }
    }
}

fn refused(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::Unauthorized, message)
}
