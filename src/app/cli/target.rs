//! What a client command works on: a server, or else the store that the settings name.

use clap::Args;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Stop;
use super::server::{self, Credential, Server};
use super::settings::{Storage, given, variable};
use crate::app::server::doors::direct;
use crate::base::json::{self, Object};
use crate::{Caller, Error, RawJson, Result, Threadkeep};

#[derive(Args)]
#[command(next_help_heading = "Server")]
pub(super) struct Remote {
    /// Go through this server, in place of the store that the settings name
    #[arg(long, env = "THREADKEEP_SERVER", value_name = "URL")]
    pub server: Option<String>,
    /// The server's API key or access token
    #[arg(long, env = "THREADKEEP_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    token: Option<String>,
    /// A file that holds the token
    #[arg(long, env = "THREADKEEP_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<String>,
    /// A shell command that prints the token. It is run again when that is refused
    #[arg(long, env = "THREADKEEP_TOKEN_COMMAND", hide_env_values = true, value_name = "COMMAND")]
    token_command: Option<String>,
}

impl Remote {
    /// With its field, and whether a variable gave it. A flag goes before a variable, and then a
    /// command before a file before a token.
    pub fn chosen(&self) -> Option<(&'static str, Credential, bool)> {
        let kinds = [
            ("token_command", &self.token_command, Credential::Command as fn(String) -> Credential),
            ("token_file", &self.token_file, Credential::File),
            ("token", &self.token, Credential::Token),
        ];
        let found = kinds.into_iter().filter_map(|(field, value, kind)| {
            let is_inherited = variable(&format!("THREADKEEP_{}", field.to_uppercase())) == *value;
            Some((field, kind(given(value)?.into()), is_inherited))
        });
        found.min_by_key(|(.., is_inherited)| *is_inherited)
    }

    pub fn credential(&self) -> Result<Option<Credential>> {
        match self.chosen() {
            Some((field, ..)) if given(&self.server).is_none() => Err(Error::invalid(
                field,
                "needs --server; without that, this would use the store directly",
            )),
            found => Ok(found.map(|(_, credential, _)| credential)),
        }
    }

    pub async fn connect(&self) -> Result<Option<Server>> {
        let credential = self.credential()?;
        match given(&self.server) {
            Some(url) => Server::new(url, credential).await.map(Some),
            None => Ok(None),
        }
    }
}

#[derive(Args)]
pub(super) struct Target {
    #[command(flatten)]
    pub remote: Remote,
    /// The tenant, without --server [default: default]
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    #[command(flatten)]
    pub storage: Storage,
}

pub(super) enum Reached {
    Store(Threadkeep, Caller),
    Server(Server),
}

impl Target {
    /// As `reach`, for a command to which a misspelt store would look like an empty one.
    pub async fn reach_used(&self) -> Result<Reached, Stop> {
        if self.remote.credential()?.is_none() && given(&self.remote.server).is_none() {
            let config = self.storage.config(None)?;
            let marker = async {
                Ok::<_, Error>(
                    Threadkeep::unchecked(config.clone())
                        .await?
                        .backend()
                        .store()
                        .marker("format", None)
                        .await?,
                )
            };
            if !config.may_exist() || marker.await?.is_none() {
                return Err(Stop("that store has never been used; check --data-dir, --redis-url and --key-prefix.".into()));
            }
        }
        self.reach().await
    }

    /// A shell's `REDIS_URL` is that of some project, and no place for conversations.
    pub async fn reach(&self) -> Result<Reached, Stop> {
        if self.tenant.is_some() && given(&self.remote.server).is_some() {
            return Err(Stop(
                "--tenant cannot be used with --server, where the token names the tenant.".into(),
            ));
        }
        if let Some(server) = self.remote.connect().await? {
            return Ok(Reached::Server(server));
        }
        let tenant = self.tenant.as_deref().unwrap_or("default").parse()?;
        let keep = Threadkeep::open(self.storage.config(None)?).await?;
        keep.backend().store().check_not_refused()?;
        Ok(Reached::Store(keep, Caller::new(tenant).admin()))
    }

    /// A text that is the same for two commands whose records go to one place. It may hold secrets.
    pub fn destination(&self) -> String {
        let credential = self.remote.credential().ok().flatten();
        let (Credential::Token(whose) | Credential::File(whose) | Credential::Command(whose)) =
            credential
                .unwrap_or_else(|| Credential::Token(self.tenant.clone().unwrap_or_default()));
        let place =
            given(&self.remote.server).map(|url| server::base_url(url).unwrap_or(url).to_owned());
        format!("{}\n{whose}", place.unwrap_or_else(|| self.storage.name()))
    }
}

impl Reached {
    /// Makes the call that has this name in the OpenAPI document.
    pub async fn raw(&self, name: &str, arguments: &impl Serialize) -> Result<RawJson> {
        let arguments = RawJson::encode(arguments);
        match self {
            Self::Store(keep, caller) => direct::call(keep, caller, name, &arguments).await,
            Self::Server(server) => {
                server.call(name, &arguments).await.map_err(|error| server::of_call(name, error))
            }
        }
    }

    pub async fn call<Reply: DeserializeOwned>(
        &self,
        name: &str,
        arguments: &impl Serialize,
    ) -> Result<Reply> {
        self.raw(name, arguments)
            .await?
            .decode()
            .map_err(|_| server::of_call(name, server::foreign()))
    }

    /// Gives each turn of a thread in order, and returns the thread without them. It renews nothing.
    pub async fn turns(
        &self,
        id: &str,
        user: Option<&str>,
        mut each: impl FnMut(&Object<'_>, RawJson) -> Result<(), Stop>,
    ) -> Result<RawJson, Stop> {
        let mut after = None;
        loop {
            let ask = serde_json::json!({"continuation_id": id, "user_id": user, "after_seq": after, "limit": 500, "peek": true});
            let reply = self.raw("get_thread", &ask).await.map_err(Stop::said)?;
            let mut page = Object::of(reply.raw()).ok_or_else(server::foreign)?;
            let (turns, more) = (page.remove("turns"), page.remove("has_more"));
            let before = after;
            page.remove("hint");
            for turn in turns.as_deref().and_then(json::array).unwrap_or_default() {
                after =
                    Object::of(turn).and_then(|turn| turn.get("seq")?.get().parse::<u64>().ok());
                each(&page, RawJson::encode(turn))?;
            }
            if more.is_none_or(|more| more.get() != "true") || after <= before {
                return Ok(page.to_json());
            }
        }
    }
}
