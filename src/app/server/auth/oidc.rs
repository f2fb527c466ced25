//! Checks an access token, and reads its caller from its claims.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Header, Validation};
use serde_json::Value;

use super::issuer::SigningKey;
use super::{Issuer, Role, refused};
use crate::{Caller, Result};

/// How far the issuer's clock may differ from ours.
const LEEWAY_SECONDS: u64 = 5;

pub(crate) struct Oidc {
    pub issuer: Issuer,
    /// A token must be for one of these.
    pub audiences: Vec<String>,
    /// Without one, every token is of the tenant `default`.
    pub tenant_claim: Option<String>,
    pub user_claim: String,
    /// If set, a token without it is read-only.
    pub write_scope: Option<String>,
    pub admin_scope: Option<String>,
    /// Words, with one space between them.
    pub request_scope: Option<String>,
}

impl Oidc {
    /// What clients are told to ask the issuer for.
    pub fn asked_scope(&self) -> Option<&str> {
        self.request_scope.as_deref().or(self.write_scope.as_deref())
    }

    pub(super) async fn verify(&self, token: &str) -> Result<Caller> {
        let header = jsonwebtoken::decode_header(token);
        let header = header
            .map_err(|_| refused("The credential is neither an API key nor a JWT signed by RS*, PS*, ES256, ES384 or EdDSA."))?;
        let mut outcome = self.claims(token, &header, &self.issuer.keys());
        // The issuer may have a new key, perhaps under an old id.
        if matches!(outcome, Err(ErrorKind::InvalidSignature)) {
            outcome = self.claims(token, &header, &self.issuer.fresh_keys().await?);
        }
        let claims = outcome.map_err(|kind| {
            refused(match kind {
                ErrorKind::ExpiredSignature => "The token has expired. Get a new one.".into(),
                ErrorKind::ImmatureSignature => "The token is not valid yet.".into(),
                ErrorKind::InvalidAudience => {
                    "The token is for another audience. Get one for this server.".into()
                }
                ErrorKind::MissingRequiredClaim(claim) => {
                    format!("The token has no `{claim}` claim.")
                }
                ErrorKind::InvalidIssuer | ErrorKind::InvalidSignature => {
                    "The token is not from the issuer that this server trusts.".into()
                }
                _ => "The token's claims cannot be read.".into(),
            })
        })?;
        self.caller(&claims)
    }

    fn claims(
        &self,
        token: &str,
        header: &Header,
        keys: &[SigningKey],
    ) -> Result<Value, ErrorKind> {
        let mut rules = Validation::new(header.alg);
        rules.set_issuer(&[&self.issuer.name]);
        rules.set_audience(&self.audiences);
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        (rules.leeway, rules.validate_nbf) = (LEEWAY_SECONDS, true);
        // The key decides the family of the algorithm, and never the token.
        let fits = |key: &&SigningKey| {
            key.key.family() == header.alg.family()
                && (header.kid.is_none() || key.id.is_none() || key.id == header.kid)
        };
        let mut outcomes = keys.iter().filter(fits).map(|key| {
            let decoded = jsonwebtoken::decode::<Value>(token, &key.key, &rules);
            decoded.map(|token| token.claims).map_err(|error| error.into_kind())
        });
        let signed = outcomes.find(|outcome| !matches!(outcome, Err(ErrorKind::InvalidSignature)));
        signed.unwrap_or(Err(ErrorKind::InvalidSignature))
    }

    /// A missing claim is refused, since it would otherwise widen what the token may see.
    fn caller(&self, claims: &Value) -> Result<Caller> {
        let unusable =
            |claim: &str| refused(format!("The token's `{claim}` claim must be one name."));
        let name = |claim: &str| match find(claims, claim).map(sole) {
            Some(Value::String(name)) => Ok(name.clone()),
            Some(Value::Number(number)) if !number.is_f64() => Ok(number.to_string()),
            _ => Err(unusable(claim)),
        };
        let granted = |scope: &String| scopes(claims, &self.audiences).any(|held| held == scope);
        let role = if self.admin_scope.as_ref().is_some_and(granted) {
            Role::Admin
        } else if self.write_scope.as_ref().is_none_or(granted) {
            Role::ReadWrite
        } else {
            Role::ReadOnly
        };
        let tenant = self.tenant_claim.as_deref().map_or(Ok("default".into()), name)?;
        let user = (role != Role::Admin).then(|| name(&self.user_claim)).transpose()?;
        role.caller(&tenant, user.as_deref()).map_err(|error| {
            match (error.field(), &self.tenant_claim) {
                (Some("tenant"), Some(claim)) => unusable(claim),
                _ => unusable(&self.user_claim),
            }
        })
    }
}

/// The claim of this name, or else at this path, whose parts may hold dots: `kubernetes.io.namespace`.
fn find<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    let within = |(dot, _)| find(claims.get(&name[..dot])?, &name[dot + 1..]);
    claims.get(name).or_else(|| name.match_indices('.').find_map(within))
}

/// The item of a list of one, and anything else as it is.
fn sole(claim: &Value) -> &Value {
    claim.as_array().filter(|items| items.len() == 1).map_or(claim, |items| &items[0])
}

/// Issuers differ in where they put these, and in whether as a list or as words.
fn scopes<'a>(claims: &'a Value, audiences: &'a [String]) -> impl Iterator<Item = &'a str> {
    let flat = ["scope", "scp", "roles", "permissions"].map(|name| &claims[name]);
    // Keycloak's. The roles of its other clients say nothing of this one.
    let clients = audiences.iter().map(|audience| &claims["resource_access"][audience]);
    let nested = clients.chain([&claims["realm_access"]]).map(|access| &access["roles"]);
    let found = flat.into_iter().chain(nested);
    found.flat_map(|claim| {
        let words = claim.as_str().into_iter().flat_map(str::split_whitespace);
        words.chain(claim.as_array().into_iter().flatten().filter_map(Value::as_str))
    })
}
