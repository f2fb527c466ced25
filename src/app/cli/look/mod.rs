//! The commands that look around. They renew nothing, and what they show cannot drive a terminal.

mod search;
mod sessions;
mod threads;

use clap::Args;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(super) use self::search::Search;
pub(super) use self::sessions::Sessions;
pub(super) use self::threads::Threads;
use super::target::{Reached, Target};
use super::{Stop, output};
use crate::RawJson;
use crate::base::json::Object;

/// What all of them take.
#[derive(Args)]
pub(super) struct Looking {
    /// Only this user's, with a whole tenant's credential
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Print JSON, as the REST API answers
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(Args)]
pub(super) struct Listing {
    /// Only this project's [default: every project's]
    #[arg(long, env = "THREADKEEP_PROJECT", value_name = "NAME")]
    project: Option<String>,
    /// At most this many
    #[arg(long, default_value_t = 20, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Go on from the next_cursor of a listing with --json
    #[arg(long, value_name = "CURSOR", allow_hyphen_values = true)]
    cursor: Option<String>,
}

#[derive(Default, Deserialize)]
struct Page {
    items: Vec<Box<RawValue>>,
    next_cursor: Option<String>,
}

impl Looking {
    async fn reach(&self) -> Result<Reached, Stop> {
        crate::base::limits::check_names([("user_id", &self.user)])?;
        self.target.reach_used().await
    }

    /// The arguments that say whose records to list: everybody's, unless something names a user.
    async fn whose(&self, reached: &Reached) -> Result<Value, Stop> {
        if self.user.is_some() {
            return Ok(json!({"user_id": self.user}));
        }
        let identity: Value = reached.call("whoami", &json!({})).await.map_err(Stop::said)?;
        Ok(json!({"all_users": identity["user_id"].is_null()}))
    }
}

fn joined(mut arguments: Value, more: &Value) -> Value {
    for (name, value) in more.as_object().into_iter().flatten() {
        arguments[name] = value.clone();
    }
    arguments
}

/// Follows cursors until there are `limit` items.
async fn pages(
    reached: &Reached,
    call: &str,
    mut request: Value,
    limit: u32,
) -> Result<Page, Stop> {
    let mut all = Page::default();
    loop {
        request["limit"] =
            json!((limit - all.items.len() as u32).min(crate::base::limits::PAGE_ITEMS));
        let page: Page = reached.call(call, &request).await.map_err(Stop::said)?;
        all.items.extend(page.items);
        request["cursor"] = json!(page.next_cursor);
        if page.next_cursor.is_none() || all.items.len() >= limit as usize {
            return Ok(Page { next_cursor: page.next_cursor, ..all });
        }
    }
}

impl Listing {
    async fn show<const N: usize>(
        &self,
        looking: &Looking,
        call: &str,
        mut request: Value,
        header: [&str; N],
        row: fn(&Value) -> [String; N],
    ) -> Result<(), Stop> {
        request["project_id"] = json!(super::settings::given(&self.project).unwrap_or("*"));
        request["cursor"] = json!(self.cursor);
        let reached = looking.reach().await?;
        let request = joined(request, &looking.whose(&reached).await?);
        let page = pages(&reached, call, request, self.limit).await?;
        if looking.json {
            return print(
                &Object::default()
                    .with("items", &page.items)
                    .with("next_cursor", &page.next_cursor)
                    .to_json(),
            );
        }
        if page.items.is_empty() {
            output::say("There are none.");
            return Ok(());
        }
        output::table(header, page.items.iter().map(|item| row(&value(item))))?;
        page.next_cursor.inspect(|_| output::say("There may be more; raise --limit."));
        Ok(())
    }
}

fn print(json: &RawJson) -> Result<(), Stop> {
    output::line(&output::harmless(json.as_str()))
}

/// For showing, where a long number may be rounded.
fn value(raw: &RawValue) -> Value {
    serde_json::from_str(raw.get()).unwrap_or_default()
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// On one line, and short enough for a table.
fn cell(value: &Value, chars: usize) -> String {
    crate::app::capture::headline(&text(value), chars)
}

/// To the minute, in UTC.
fn time(value: &Value) -> String {
    let time = text(value).parse::<chrono::DateTime<chrono::Utc>>();
    time.map(|time| time.format("%Y-%m-%d %H:%MZ").to_string()).unwrap_or_default()
}

/// The fields of a record that are set, one to a line.
fn details(record: &Value, fields: &[&str]) -> Result<(), Stop> {
    let set = fields.iter().filter(|field| !record[field].is_null());
    set.into_iter().try_for_each(|field| {
        output::line(&format!("{field:<20}{}", output::printable(&text(&record[field]))))
    })
}
