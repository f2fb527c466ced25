//! Every call that a server offers, read from its own lists of routes, tools and resources.
//!
//! A new call is picked up by itself. If it needs a kind of argument that `sample` lacks, the tests
//! that use this fail until it is added there.

use reqwest::Method;
use serde_json::{Map, Value, json};

use super::{Client, Reply, analysis, user};

const TIME: &str = "2030-01-31T09:00:00Z";
const EMPTY_EXPORT: &str = r#"{"threadkeep_export":{"version":1}}
{"end":{"threads":0,"sessions":0,"memories":0,"damaged":[]}}"#;

/// One record of each kind.
#[derive(Debug, Clone)]
pub struct Records {
    pub thread: String,
    pub session: String,
    pub memory: String,
    /// A repository session.
    pub repo: String,
    /// The id of one of the thread's turns in the Conversations API.
    pub item: String,
    /// Another thread, and the run that holds it.
    pub held: String,
    pub run: String,
    pub task: String,
}

impl Records {
    /// They hold `text` wherever they can hold anything.
    pub async fn make(server: &Client, key: Option<&str>, text: &str) -> Self {
        let about = json!({"key": key, "project_id": "shop", "metadata": {"note": text}});
        let session = server.start(about.clone()).await;
        let mut thread = about;
        (thread["session_id"], thread["title"]) = (json!(session), json!(text));
        thread["turns"] = json!([user(text), user(text)]);
        server.set(&session, "k", json!(text)).await.ok();
        server.upload(&session, "a", text).await.ok();
        let log = json!({"tool_name": text, "idempotency_key": "once"});
        server.send(Method::POST, &session, "/tool-calls", log).await.ok();
        server.send(Method::PUT, &session, "/summary", json!({"topics": [text]})).await.ok();
        let memory = server.remember(text, json!({"project_id": "shop", "tags": [text]})).await;
        let thread = server.create(thread).await;
        let items = server.get(&format!("/v1/conversations/{thread}/items")).await.ok();
        let item = items["first_id"].as_str().unwrap().into();
        let repo = server.upload_analysis("project_id=shop", text).await;
        server
            .tool(
                "write_doc_file",
                json!({"session_id": repo.id, "filename": "a", "content": text}),
            )
            .await;
        repo.call("save_module_tree", json!({"module_tree": {text: {}}})).await;
        let held = server.create(json!({})).await;
        let run = server.run(&held, json!({"lease": "1h"})).await;
        run.say(0, &[text]).await.ok();
        let task = json!({"metadata": {"note": text}, "token": "t", "lease": "1h"});
        let task: String =
            server.post("/v1/tasks", task).await.ok()["task_id"].as_str().unwrap().into();
        let asking =
            json!({"token": "t", "status_message": text, "input_requests": {"a": {"note": text}}});
        server.post(&format!("/v1/tasks/{task}/progress"), asking).await.ok();
        Self { task, item, thread, session, memory, repo: repo.id, held, run: run.id }
    }

    fn sample(&self, field: &str) -> Value {
        match field {
            "threads" | "conversations" | "continuation_id" | "parent_thread_id" => {
                json!(self.thread)
            }
            "sessions" | "session_id" | "parent_session_id" | "child_session_id" => {
                json!(self.session)
            }
            "memories" | "memory_id" => json!(self.memory),
            "run_id" => json!(self.run),
            "task_id" => json!(self.task),
            "token" | "topic" => json!("t"),
            "input_responses" => json!({"a": Call::TEXT}),
            "seq" => json!("1"),
            "item_id" => json!(self.item),
            "items" => json!([user(Call::TEXT)]),
            "turns" => json!([]),
            "expected_seq" => json!(0),
            "position" => json!({"entries": 0, "digest": 0}),
            "editor" | "conversation" | "spool" => json!("e"),
            "events" => {
                json!([{"position": 1, "timestamp": TIME, "happening": {"answer": Call::TEXT}}])
            }
            "records" => json!([{"editor": "e", "model": "m", "timestamp": TIME}]),
            "query" => json!("the secret words"),
            "filename" => json!("a.md"),
            "folder" => json!("shop/docs"),
            "command" => json!("insert"),
            "insert_line" => json!(0),
            "component_ids" => json!(["a.py::A"]),
            "module_tree" => json!({"a": {"components": ["a.py::A"]}}),
            "key" => json!("k"),
            "name" => json!("a"),
            "idempotency_key" => json!("once"),
            "user_id" => json!("ada"),
            "project_id" => json!("shop"),
            "role" => json!("user"),
            "through_seq" | "to_seq" | "offset" => json!(1),
            "chunks" => json!([{"text": Call::TEXT}]),
            "metadata" => json!({"note": Call::TEXT}),
            "topics" => json!([Call::TEXT]),
            "content" | "summary" | "title" | "tool_name" | "value" | "new_str" | "event"
            | "result" | "status_message" => {
                json!(Call::TEXT)
            }
            _ => panic!("there is no sample of `{field}`"),
        }
    }
}

#[derive(Debug, Clone)]
enum Door {
    Rest { method: Method, path: String, json: bool },
    Tool(String),
    Resource(String),
    Listing(&'static str),
}

#[derive(Debug, Clone)]
pub struct Call {
    door: Door,
    pub writes: bool,
    /// Whether it acts on a record that an id names.
    pub by_id: bool,
    fields: Vec<String>,
    /// An optional argument by which a record might be reached.
    pub extra: Option<String>,
    /// Every argument that it lists.
    listed: Vec<String>,
    /// Arguments that the test has chosen.
    given: Map<String, Value>,
}

#[derive(Debug, PartialEq)]
pub struct Answer {
    /// An error's code, or `ok`.
    pub code: String,
    pub body: Value,
}

fn names(list: &Value) -> Vec<String> {
    let keys = list.as_object().into_iter().flat_map(|object| object.keys().cloned());
    keys.chain(list.as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from))
        .collect()
}

impl Call {
    /// What the calls write.
    pub const TEXT: &str = "words of a call";

    /// Each with the least that it needs, and once more for each `extra`.
    pub async fn all(server: &Client) -> Vec<Self> {
        let mut calls = Vec::new();
        for (path, methods) in server.get("/openapi.json").await.ok()["paths"].as_object().unwrap()
        {
            for (method, operation) in methods.as_object().unwrap() {
                let schema = &operation["requestBody"]["content"]["application/json"]["schema"];
                let (mut listed, mut required) =
                    (names(&schema["properties"]), names(&schema["required"]));
                let parameters = operation["parameters"].as_array().into_iter().flatten();
                for parameter in parameters.filter(|parameter| parameter["in"] == "query") {
                    let list =
                        if parameter["required"] == true { &mut required } else { &mut listed };
                    list.push(parameter["name"].as_str().unwrap().into());
                }
                let (method, json) = (method.to_uppercase().parse().unwrap(), !schema.is_null());
                let writes = method != Method::GET
                    && !["/v1/search", "/v1/context"].contains(&path.as_str());
                let door = Door::Rest { method, path: path.clone(), json };
                calls.extend(Self::forms(
                    door,
                    writes,
                    path.contains("{id}") || path.contains("{task_id}"),
                    &listed,
                    required,
                ));
            }
        }
        let listed = async |method, field: &str| {
            server.rpc(method, "{}").await.ok()["result"][field].as_array().unwrap().clone()
        };
        for tool in listed("tools/list", "tools").await {
            let (schema, name) = (&tool["inputSchema"], tool["name"].as_str().unwrap());
            // These servers read no code, as its description says.
            if name == "analyze_repo" {
                continue;
            }
            let (mut fields, required) = (names(&schema["properties"]), names(&schema["required"]));
            let by_id = required.iter().any(|field| field.ends_with("_id"));
            fields.extend(by_id.then(|| "user_id".into()));
            let writes = tool["annotations"]["readOnlyHint"] != true;
            calls.extend(Self::forms(Door::Tool(name.into()), writes, by_id, &fields, required));
        }
        for template in listed("resources/templates/list", "resourceTemplates").await {
            let door = Door::Resource(template["uriTemplate"].as_str().unwrap().into());
            calls.extend(Self::forms(door, false, true, &[], Vec::new()));
        }
        calls.extend(Self::forms(Door::Listing("resources/list"), false, false, &[], Vec::new()));
        calls
    }

    fn forms(
        door: Door,
        writes: bool,
        by_id: bool,
        listed: &[String],
        mut fields: Vec<String>,
    ) -> Vec<Self> {
        let has_substance = |field: &&String| {
            [
                "role",
                "content",
                "title",
                "topics",
                "new_str",
                "insert_line",
                "chunks",
                "result",
                "status_message",
            ]
            .contains(&field.as_str())
        };
        fields.extend(listed.iter().filter(has_substance).cloned());
        let needs_project = listed
            .iter()
            .chain(&fields)
            .any(|field| ["tags", "query", "folder"].contains(&field.as_str()));
        fields.extend(needs_project.then(|| "project_id".into()));
        let may_refer = |field: &&String| {
            (field.ends_with("_id") || field.ends_with("key"))
                && !["tool_call_id", "last_event_id"].contains(&field.as_str())
                && !fields.contains(field)
        };
        let extras = listed.iter().filter(may_refer).cloned().map(Some);
        let form = |extra| Self {
            door: door.clone(),
            writes,
            by_id,
            fields: fields.clone(),
            extra,
            listed: listed.into(),
            given: Map::new(),
        };
        std::iter::once(None).chain(extras).map(form).collect()
    }

    pub fn with(&self, name: &str, value: Value) -> Self {
        let mut call = self.clone();
        call.given.insert(name.into(), value);
        call
    }

    pub fn takes(&self, argument: &str) -> bool {
        let is_unlisted = argument == "user_id" && self.is_tool();
        is_unlisted || self.listed.iter().any(|listed| listed == argument)
    }

    pub fn is_of_run(&self) -> bool {
        self.name().contains("{run_id}") || self.extra.as_deref() == Some("run_id")
    }

    pub fn is_tool(&self) -> bool {
        matches!(self.door, Door::Tool(_))
    }

    /// The tool's name, or the route's method and path.
    pub fn name(&self) -> String {
        match &self.door {
            Door::Rest { method, path, .. } => format!("{method} {path}"),
            Door::Tool(name) | Door::Resource(name) => name.clone(),
            Door::Listing(method) => method.to_string(),
        }
    }

    pub fn needs_admin(&self) -> bool {
        ["/v1/export", "/v1/import", "/v1/users/{user_id}"].iter().any(|route| self.is_route(route))
    }

    pub fn is_route(&self, route: &str) -> bool {
        matches!(&self.door, Door::Rest { path, .. } if path == route)
    }

    /// Acts on `target`. Every other id in the call is of `named`.
    pub async fn make(&self, server: &Client, target: &Records, named: &Records) -> Answer {
        let mut fields = Map::new();
        let in_run = Records { thread: target.held.clone(), ..target.clone() };
        let target = if self.is_of_run() { &in_run } else { target };
        if self.is_route("/v1/threads/{id}/turns/{seq}") && self.name().starts_with("PATCH") {
            fields.insert("metadata".into(), named.sample("metadata"));
        }
        for field in self.fields.iter().chain(&self.extra) {
            let is_target = self.by_id
                && ["continuation_id", "session_id", "memory_id"].contains(&field.as_str());
            fields.insert(field.clone(), if is_target { target } else { named }.sample(field));
        }
        if let Door::Tool(name) = &self.door
            && ["_doc_file", "_components", "_tree", "_order"].iter().any(|end| name.ends_with(end))
        {
            fields.insert("session_id".into(), json!(target.repo));
            if name == "write_doc_file" {
                fields.insert("filename".into(), json!(format!("{:?}", self.extra)));
            }
        }
        if matches!(&self.door, Door::Tool(name) if name == "list_sessions") {
            // Otherwise a page ends by its tokens, whose count depends on the ids.
            fields.insert("limit".into(), json!(20));
        }
        if self.is_route("/v1/capture/turns") {
            // It goes by an id or else by a key, and adds only to what its sender has seen.
            if !fields.contains_key("continuation_id") {
                fields.insert("key".into(), json!("of-a-file"));
            } else if self.writes {
                fields.insert("expected_seq".into(), json!(2));
            }
        }
        fields.extend(self.given.clone());
        let reply = match &self.door {
            Door::Rest { method, path, json } => {
                let pairs = fields.iter().filter(|_| !json);
                // A query has no null, and a program that is given one leaves the value out.
                let text = |value: &Value| match value {
                    Value::Null => String::new(),
                    Value::String(text) => super::encoded(text),
                    other => other.to_string(),
                };
                let query: Vec<_> =
                    pairs.map(|(name, value)| format!("{name}={}", text(value))).collect();
                let request = server.request(
                    method.clone(),
                    &format!("{}?{}", fill(path, target), query.join("&")),
                );
                Reply::of(match (json, method) {
                    (true, _) => request.json(&fields),
                    (_, &Method::PUT) => request.body(Self::TEXT),
                    _ if path == "/v1/analyses" => request.body(analysis(Self::TEXT)),
                    (_, &Method::POST) => request.body(EMPTY_EXPORT),
                    _ => request,
                })
                .await
            }
            Door::Tool(name) => server.call(name, Value::from(fields)).await,
            Door::Resource(uri) => {
                server.rpc("resources/read", json!({"uri": fill(uri, target)})).await
            }
            Door::Listing(method) => server.rpc(method, "{}").await,
        };
        Answer::of(&reply)
    }
}

fn fill(template: &str, records: &Records) -> String {
    let mut parts: Vec<String> = Vec::new();
    for part in template.split('/') {
        let sample = |field: &str| records.sample(field).as_str().unwrap().to_owned();
        parts.push(match part.trim_matches(['{', '+', '}']) {
            same if same == part => part.into(),
            "id" => sample(parts.last().unwrap()),
            field => sample(field),
        });
    }
    parts.join("/")
}

impl Answer {
    fn of(reply: &Reply) -> Self {
        let mut body = serde_json::from_str(&reply.text)
            .unwrap_or_else(|_| json!({"lines": reply.text.lines().collect::<Vec<_>>()}));
        if let Some(result) = body.pointer_mut("/result/structuredContent") {
            body = result.take();
        }
        let error = &body["error"];
        let code = match (&error["code"], error["data"]["error"]["code"].as_str()) {
            (Value::Null, _) => "ok",
            (Value::String(code), _) => code,
            (_, Some(code)) => code,
            (number, _) if number == -32002 => "not_found",
            _ => panic!("{reply:?}"),
        };
        Self { code: code.into(), body }
    }
}
