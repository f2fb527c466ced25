//! Checks of who may call: by the settings, or by asking a running server.

use std::time::Duration;

use serde_json::Value;

use super::Status::{Failed, Unknown, Warning};
use super::{Finding, ok};
use crate::app::cli::Stop;
use crate::app::cli::serve::Plan;
use crate::app::cli::server::Server;
use crate::app::server::auth::Role;
use crate::base::error::explain;

const CHECK_SERVER: &str =
    "Check that --server is a URL such as http://127.0.0.1:7411, and that it runs.";
const NEW_CREDENTIAL: &str =
    "Pass --token a key from `threadkeep keys add`, or a fresh access token.";

pub(super) async fn examine(plan: &Plan, token: Option<&str>) -> Vec<Finding> {
    let auth = &plan.policy.auth;
    let public = plan.addresses.iter().any(|address| !address.ip().is_loopback());
    let mut findings = Vec::new();
    findings.extend(auth.keys.as_ref().map(|keys| match keys.count() {
        0 => {
            Warning.of("auth", "the keys file has no keys", "Make one with `threadkeep keys add`.")
        }
        count => ok("auth", format!("API keys: {count}")),
    }));
    if let Some(oidc) = &auth.oidc {
        let remedy = "Check --oidc-issuer, and that this host can reach it. SSL_CERT_FILE names a private authority.";
        findings.push(match oidc.issuer.refresh().await {
            Ok(0) => {
                Failed.of("auth", "the issuer has no RSA, EC or EdDSA signing key", "Give it one.")
            }
            Ok(count) => ok("auth", format!("signing keys of {}: {count}", oidc.issuer.name)),
            Err(why) => {
                Failed.of("auth", format!("the issuer's keys cannot be fetched: {why}"), remedy)
            }
        });
    }
    findings.extend(match (auth.is_on(), public, token) {
        (false, false, _) => Some(ok("auth", "none, and only this host can connect")),
        (false, true, _) => Some(Warning.of(
            "auth",
            "none, so whoever connects can read and change everything",
            "Replace --no-auth by --keys-file or --oidc-issuer.",
        )),
        (true, _, None) => None,
        (true, _, token) => {
            Some(match auth.identify(token).await.map(|identity| identity.caller) {
                Ok(caller) => {
                    accepted(caller.tenant().as_str(), caller.user(), Role::of(&caller).name())
                }
                Err(error) => Failed.of("token", error, NEW_CREDENTIAL),
            })
        }
    });
    if public && plan.policy.guard.serves_only_loopback() {
        let detail = "it listens beyond this host, and serves only requests that name loopback";
        findings.push(Warning.of(
            "hosts",
            detail,
            "List the names that clients use in --allowed-hosts.",
        ));
    }
    findings
}

fn accepted(tenant: &str, user: Option<&str>, role: &str) -> Finding {
    let whom = user.map_or("all users".into(), |user| format!("the user {user}"));
    ok("token", format!("{role}, for {whom} of the tenant {tenant}"))
}

pub(super) async fn of_server(url: &str, token: Option<&str>) -> Vec<Finding> {
    let server = match Server::new(url, None).await {
        Ok(server) => server,
        Err(error) => return vec![Failed.of("server", Stop::from(error).0, CHECK_SERVER)],
    };
    let ask = async |path: &str, token: Option<&str>| {
        let request = server.request(reqwest::Method::GET, path).timeout(Duration::from_secs(10));
        let request = token.into_iter().fold(request, reqwest::RequestBuilder::bearer_auth);
        let response = request.send().await?;
        let status = response.status().as_u16();
        Ok((status, serde_json::from_slice::<Value>(&response.bytes().await?).unwrap_or_default()))
    };
    let ask = async |path, token| {
        ask(path, token).await.map_err(|error: reqwest::Error| explain(&error.without_url()))
    };
    let why = |status: u16, reply: &Value| {
        reply["error"]["message"]
            .as_str()
            .map_or(format!("it answered {status}, not as Threadkeep does"), String::from)
    };
    let ready = match ask("/readyz", None).await {
        Ok((200, reply)) if reply["status"] == "ready" => ok("server", "ready"),
        Ok((status, reply)) => Failed.of(
            "server",
            why(status, &reply),
            "Run `threadkeep doctor` on its host, with its settings.",
        ),
        Err(why) => {
            return vec![Failed.of("server", why, CHECK_SERVER)];
        }
    };
    let credential = match ask("/v1/whoami", token).await {
        Ok((200, reply)) if reply["role"].is_string() => accepted(
            reply["tenant"].as_str().unwrap_or_default(),
            reply["user_id"].as_str(),
            reply["role"].as_str().unwrap_or_default(),
        ),
        Ok((401, _)) if token.is_none() => {
            Unknown.of("token", "the server wants a credential", NEW_CREDENTIAL)
        }
        Ok((401, reply)) => Failed.of("token", why(401, &reply), NEW_CREDENTIAL),
        Ok((status, reply)) => {
            Failed.of("token", why(status, &reply), "Mend that, and run this again.")
        }
        Err(why) => Failed.of("token", why, NEW_CREDENTIAL),
    };
    vec![ready, credential]
}
