//! The history builder.

mod cache;
pub mod conversations;
mod examples;
mod frameworks;
mod lossless;
mod oddities;
mod properties;
mod providers;
mod rules;
mod thinking;
mod transcript;

use serde_json::{Value, json};
use threadkeep::threads::{AddTurn, BuildHistory, CreateThread, ThreadId};
use threadkeep::{Caller, RawJson, Threadkeep};

use crate::support::{Backend, Rig, each};

const FORMATS: [&str; 6] =
    ["openai_chat", "openai_responses", "anthropic", "text", "ai_sdk", "gemini"];

struct Bench {
    keep: Threadkeep,
    _rig: Rig,
}

impl Bench {
    async fn new() -> Self {
        let rig = Rig::new(Backend::Redis);
        Self { keep: rig.library().await, _rig: rig }
    }

    async fn create(&self, request: Value) -> threadkeep::Result<ThreadId> {
        let request: CreateThread = serde_json::from_str(&request.to_string()).unwrap();
        Ok(self.keep.create_thread(&Caller::local(), request).await?.thread.thread_id)
    }

    async fn thread(&self, turns: &[Value], cap: usize) -> ThreadId {
        self.create(json!({"turns": turns, "max_turns": cap})).await.unwrap()
    }

    async fn add(&self, id: ThreadId, turns: &[Value]) -> u64 {
        let request = AddTurn::new(id, turns.iter().map(|turn| RawJson::new(turn).unwrap()));
        self.keep.add_turn(&Caller::local(), request).await.unwrap().last_seq
    }

    /// For turns with fields that the rules do not know.
    async fn unchecked(
        &self,
        id: ThreadId,
        format: &str,
        budget: Option<u64>,
        from_seq: Option<u64>,
    ) -> Value {
        let request = json!({"continuation_id": id, "format": format, "max_tokens": budget, "from_seq": from_seq});
        let request: BuildHistory = serde_json::from_value(request).unwrap();
        let history =
            self.keep.build_conversation_history(&Caller::local(), request).await.unwrap();
        assert!(budget.is_none_or(|budget| history.tokens <= budget));
        json!(history)
    }

    /// A history, which has been checked against its provider's rules and its budget.
    async fn history(
        &self,
        id: ThreadId,
        format: &str,
        budget: Option<u64>,
        from_seq: Option<u64>,
    ) -> Value {
        let history = self.unchecked(id, format, budget, from_seq).await;
        if let Err(broken) = rules::check(format, &history, budget) {
            panic!("{broken}, in {format} within {budget:?}: {history}");
        }
        history
    }

    async fn whole(&self, turns: &[Value], format: &str) -> Value {
        self.history(self.thread(turns, 1_000).await, format, None, None).await
    }
}

fn repairs(history: &Value) -> Value {
    each(&history["repairs"], "kind")
}

fn says(role: &str, blocks: Value) -> Value {
    json!({"role": role, "content": blocks})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn tool_use(id: &str) -> Value {
    json!({"type": "tool_use", "id": id, "name": "f", "input": {}})
}

fn tool_result(id: &str, content: Value) -> Value {
    json!({"type": "tool_result", "tool_use_id": id, "content": content})
}
