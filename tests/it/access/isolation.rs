//! No call lets a stranger read, change or detect a record.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Call, Client, Keys, Records, RedisServer, Replica, Rig, Workshop};

pub const SECRET: &str = "the owner's secret";

/// A key's values and its deadline.
pub type Stored = (Vec<Vec<u8>>, i64);

pub struct World {
    shop: Workshop,
    pub server: Replica,
}

impl World {
    fn new(keys: &Keys) -> Self {
        Self::with(&["--keys-file", &keys.path])
    }

    /// With no archive, whose job would change a thread's keys at any time.
    pub fn with(flags: &[&str]) -> Self {
        let shop = Workshop::redis_and_folder();
        Self { server: shop.replica_with(&[flags, &["--archive-for", "off"]].concat()), shop }
    }

    fn redis(&self) -> &RedisServer {
        let Rig::Redis(redis) = &self.shop.rig else { unreachable!() };
        redis
    }

    /// Without the queues, which empty as their jobs run, and the streams that wake followers.
    fn keys(&self) -> Vec<String> {
        self.redis()
            .keys()
            .into_iter()
            .filter(|key| !key.contains("}:jobs:") && !key.ends_with("}:wakes"))
            .collect()
    }

    /// The bytes and the deadline of every key of these records, and their objects.
    pub fn stored(&self, records: &Records) -> (BTreeMap<String, Stored>, Vec<String>) {
        let theirs = |name: &String| {
            [
                &records.thread,
                &records.held,
                &records.session,
                &records.memory,
                &records.repo,
                &records.task,
            ]
            .iter()
            .any(|id| name.contains(*id))
        };
        let read = |key: String| {
            let mut content: Vec<Vec<u8>> = match &self.redis().run::<String>(&["TYPE", &key])[..] {
                "hash" => self.redis().run(&["HVALS", &key]),
                _ => vec![self.redis().run(&["DUMP", &key])],
            };
            // The mark of a thread that is followed.
            content.retain(|value| value != b"\0");
            content.sort();
            let deadline = self.redis().run(&["PEXPIRETIME", &key]);
            (key, (content, deadline))
        };
        let keys: BTreeMap<_, _> =
            self.redis().keys().into_iter().filter(theirs).map(read).collect();
        let objects: Vec<_> = self
            .shop
            .contents()
            .into_iter()
            .filter(|path| path.contains(&records.session))
            .collect();
        assert!(keys.len() >= 6 && objects.len() == 1, "{keys:?} {objects:?}");
        (keys, objects)
    }
}

/// Ids and times differ from one world to another, and with them the order within a millisecond.
fn masked(value: &Value) -> Value {
    let is_id = |word: &str| {
        let word = word.rsplit('_').next().unwrap();
        word.len() >= 12 && word.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
    };
    match value {
        Value::String(text) if chrono::DateTime::parse_from_rfc3339(text).is_ok() => {
            json!("a time")
        }
        Value::String(text) if text.starts_with('{') => {
            masked(&serde_json::from_str(text).unwrap())
        }
        Value::String(text) => text.split(['/', ' ', ':']).filter(|word| !is_id(word)).collect(),
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(masked).collect();
            items.sort_by_key(Value::to_string);
            items.into()
        }
        Value::Object(fields) => {
            let field = |(name, value): (&String, &Value)| match name.as_str() {
                "path" | "next_cursor" | "hint" | "tokens" | "created_at" | "source"
                | "position" | "bytes" => (name.clone(), json!(value.is_null())),
                _ => (name.clone(), masked(value)),
            };
            fields.iter().map(field).collect()
        }
        other => other.clone(),
    }
}

pub async fn victims(owner: &Client) -> Records {
    owner.create(json!({"title": SECRET, "idempotency_key": "once"})).await;
    owner.start(json!({"prompt_summary": SECRET, "idempotency_key": "once"})).await;
    Records::make(owner, Some("k"), SECRET).await
}

/// The stranger does the same in a world with the owner's records and in one without them.
async fn answers_alike(tenant: &str, flags: &[&str]) {
    let keys = Keys::new();
    let (owner, stranger) = (keys.add("acme", &["--user", "ada"]), keys.add(tenant, flags));
    let (full, empty) = (World::new(&keys), World::new(&keys));
    let victims = victims(&full.server.with(&owner)).await;
    let before = full.stored(&victims);
    for call in Call::all(&full.server.with(&owner)).await {
        let attempts = async |world: &World| {
            let server = world.server.with(&stranger);
            let direct = call.make(&server, &victims, &victims).await;
            assert!(!call.by_id || direct.code != "ok", "{call:?} {direct:?}");
            let mut answers = vec![direct.body];
            if call.by_id {
                let own = Records::make(&server, None, "the stranger's own").await;
                answers.push(call.make(&server, &own, &victims).await.body);
                // Listings stay within one page.
                server.delete(&own.thread, "").await;
                server.delete(&own.held, "").await;
            }
            Value::from(answers)
        };
        let (with, without) = tokio::join!(attempts(&full), attempts(&empty));
        assert!(!with.to_string().contains(SECRET), "{call:?} {with}");
        assert_eq!(masked(&with), masked(&without), "{call:?}");
    }
    assert_eq!(full.stored(&victims), before);
    let owner = full.server.with(&owner);
    assert_eq!(owner.list("").await.ok()["items"].as_array().unwrap().len(), 3);
    assert_eq!(owner.get("/v1/sessions").await.ok()["items"].as_array().unwrap().len(), 3);
    assert_eq!(owner.doc("a.md").await.ok()["content"], SECRET);
}

#[tokio::test]
async fn another_user_of_the_tenant_learns_and_changes_nothing() {
    answers_alike("acme", &["--user", "ada2"]).await;
}

#[tokio::test]
async fn the_same_user_of_another_tenant_learns_and_changes_nothing() {
    answers_alike("acme2", &["--user", "ada"]).await;
}

#[tokio::test]
async fn another_tenants_admin_learns_and_changes_nothing() {
    answers_alike("ACME", &["--admin"]).await;
}

#[tokio::test]
async fn without_a_good_credential_every_call_is_unauthorized() {
    let keys = Keys::new();
    let key = keys.add("acme", &["--user", "ada"]);
    let world = World::new(&keys);
    let (victims, calls) =
        (victims(&world.server.with(&key)).await, Call::all(&world.server.with(&key)).await);
    let (before, all_keys) = (world.stored(&victims), world.keys());
    for stranger in [(*world.server).clone(), world.server.with(&key[..key.len() - 1])] {
        let refusal = stranger.get("/v1/whoami").await.error(401, "unauthorized");
        for call in calls.iter().filter(|call| call.extra.is_none()) {
            let error = call.make(&stranger, &victims, &victims).await.body["error"].take();
            assert_eq!(
                [&error["code"], &error["message"]],
                [&refusal["code"], &refusal["message"]],
                "{call:?}"
            );
        }
        for path in ["/openapi.json", "/metrics", "/mcp", "/mcp/threads"] {
            let reply = stranger.get(path).await;
            reply.error(401, "unauthorized");
            assert!(reply.header("WWW-Authenticate").starts_with("Bearer "));
        }
        stranger.get("/healthz").await.ok();
        stranger.get("/readyz").await.ok();
    }
    assert_eq!((world.stored(&victims), world.keys()), (before, all_keys));
}

#[tokio::test]
async fn a_read_only_key_reads_everything_and_renews_nothing() {
    let keys = Keys::new();
    let (owner, reader) =
        (keys.add("acme", &["--user", "ada"]), keys.add("acme", &["--read-only"]));
    let world = World::new(&keys);
    let (records, reader) = (victims(&world.server.with(&owner)).await, world.server.with(&reader));
    let (before, all_keys) = (world.stored(&records), world.keys());
    for call in Call::all(&reader).await {
        // Docs have no ids: their names are their owner's.
        if call.is_route("/v1/docs/{filename}")
            && call.extra.as_deref() != Some("user_id")
            && !call.writes
        {
            continue;
        }
        let answer = call.make(&reader, &records, &records).await;
        assert_eq!(
            answer.code,
            if call.writes || call.needs_admin() { "forbidden" } else { "ok" },
            "{call:?} {answer:?}"
        );
    }
    assert_eq!((world.stored(&records), world.keys()), (before, all_keys));
}

/// Otherwise the strangers might be refused only because their calls are malformed.
#[tokio::test]
async fn the_same_calls_work_for_the_owner() {
    let keys = Keys::new();
    let key = keys.add("acme", &["--user", "ada"]);
    let world = World::new(&keys);
    let owner = world.server.with(&key);
    let calls = Call::all(&owner).await;
    assert!(calls.iter().filter(|call| call.extra.is_none()).count() >= 50);
    for call in calls {
        let (target, named) =
            tokio::join!(Records::make(&owner, None, SECRET), owner.start(json!({})));
        let answer =
            call.make(&owner, &target, &Records { session: named, ..target.clone() }).await;
        let reused = answer.code == "conflict" && call.extra.as_deref() == Some("idempotency_key");
        let expected = if call.needs_admin() { "forbidden" } else { "ok" };
        assert!(answer.code == expected || reused, "{call:?} {answer:?}");
    }
}
