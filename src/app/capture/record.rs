//! Records hooks' events in one session and one thread for each conversation.

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::trail::FileTrail;
use super::{Event, Happening, TITLE_CHARS, Trail, digest, headline, overtaken};
use crate::base::caller::Scope;
use crate::base::{cpu, limits};
use crate::records::model_records::{self, ModelRecord, NoteModels, note_models, recorded_model};
use crate::records::sessions::{
    CloseSession, LogDelegation, LogToolCall, Outcome, Session, SessionId, StartSession,
    fill_session,
};
use crate::records::threads::{
    CreateThread, Extension, Gist, ThreadContext, ThreadId, capturing, extend_thread, keyed_thread,
    walk,
};
use crate::storage::index::Fence;
use crate::storage::operation::{Fingerprint, Operation};
use crate::{Caller, Error, ErrorCode, Origin, RawJson, Result, Threadkeep};

const MOST_EVENTS: usize = 100;
/// How often the thread may change under one call.
const ROUNDS: usize = 16;
/// How far back the turns of one exchange are read, for the session's summary.
const EXCHANGE_TURNS: usize = 200;

/// Events of one conversation, from one spool, in order.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct RecordEvents {
    /// Such as claude-code or cursor.
    pub editor: String,
    /// The editor's id for the conversation.
    pub conversation: String,
    /// A name for the sender's queue. An event at or before its last recorded position is passed over.
    pub spool: String,
    /// At most 100.
    pub events: Vec<Event>,
    /// The project of a conversation that is new.
    pub project_id: Option<String>,
    /// The user to act for.
    pub user_id: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Recorded {
    /// The conversation's session, unless no event was new.
    pub session_id: Option<SessionId>,
    /// Its thread, once something has been said.
    pub continuation_id: Option<ThreadId>,
    /// The server's release.
    pub version: String,
}

struct Recorder<'a> {
    keep: &'a Threadkeep,
    caller: &'a Caller,
    scope: Scope<'a>,
    request: &'a RecordEvents,
    key: String,
}

/// It may be repeated at any time. A step that fails before the thread's trail moves is made again
/// under the same idempotency keys.
pub(crate) async fn record_events(
    keep: &Threadkeep,
    caller: &Caller,
    mut request: RecordEvents,
) -> Result<Recorded> {
    request.editor = model_records::checked("editor", &request.editor)?.into();
    request.conversation = model_records::checked("conversation", &request.conversation)?.into();
    limits::check_name("conversation", &request.conversation)?;
    model_records::checked("conversation", &request.spool)
        .ok()
        .filter(|name| name.len() <= 32 && *name == request.spool)
        .ok_or_else(|| Error::invalid("spool", "must be at most 32 printable ASCII characters"))?;
    if request.events.len() > MOST_EVENTS {
        return Err(Error::too_large("events", "holds more than 100; send them in several calls"));
    }
    if !request.events.is_sorted_by(|a, b| a.position < b.position) {
        return Err(Error::invalid("events", "must be in the order of their positions"));
    }
    let events = std::mem::take(&mut request.events);
    let size = RawJson::encode(&events).as_str().len();
    let events: Vec<_> =
        cpu::run(size, || Ok(events.into_iter().map(Event::cleaned).collect())).await?;
    let (scope, key) =
        (caller.writing(&request.user_id)?, super::key(&request.editor, &request.conversation));
    Recorder { keep, caller, scope, request: &request, key }.run(&events).boxed().await
}

impl Recorder<'_> {
    async fn run(&self, mut events: &[Event]) -> Result<Recorded> {
        let (mut session_id, mut conflicts) = (None, 0);
        loop {
            let mut thread = keyed_thread(self.keep.backend(), self.scope, &self.key).await?;
            let done = Trail::of(thread.as_ref())?.spools.get(&self.request.spool).copied();
            events = &events[events.partition_point(|event| Some(event.position) <= done)..];
            // A summary stands for all turns before it, and after an end the session is opened again.
            let ends = |event: &Event| {
                matches!(event.happening, Happening::Compaction(_) | Happening::End { .. })
            };
            if let Some(step) = events.split_inclusive(ends).next() {
                let (session, applied) = self.step(&mut thread, step.to_vec()).boxed().await?;
                session_id = Some(session);
                events = &events[if applied { step.len() } else { 0 }..];
                conflicts += usize::from(!applied);
            }
            if events.is_empty() {
                let (continuation_id, version) =
                    (thread.map(|thread| thread.thread_id), env!("CARGO_PKG_VERSION").into());
                return Ok(Recorded { session_id, continuation_id, version });
            }
            if conflicts == ROUNDS {
                return Err(Error::new(
                    ErrorCode::Conflict,
                    "The thread kept changing. Send the events again.",
                ));
            }
        }
    }

    /// False if the thread has changed meanwhile.
    async fn step(
        &self,
        thread: &mut Option<ThreadContext>,
        mut events: Vec<Event>,
    ) -> Result<(SessionId, bool)> {
        self.settle_models(&mut events).await?;
        let (session, mut trail) = (self.session(&events).await?, Trail::of(thread.as_ref())?);
        for event in &events {
            self.log(session.session_id, event).await?;
        }
        let all: Vec<_> = events.iter().flat_map(Event::turns).collect();
        let mut turns = match (&thread, &mut trail.file) {
            (Some(thread), Some(file)) => {
                overtaken::unimported(self.keep, self.scope, thread, file, &events).boxed().await?
            }
            _ => all.clone(),
        };
        let mut summary = match events.last().map(|event| &event.happening) {
            Some(Happening::Compaction(text)) => Some(text.clone()),
            _ => None,
        };
        if summary.is_some()
            || events.iter().any(|event| {
                matches!(event.happening, Happening::Answer(_) | Happening::End { .. })
            })
        {
            self.summarize(&session, thread.as_ref(), &all, summary.as_deref()).boxed().await?;
        }
        if let Some(Happening::End { failed }) = events.last().map(|event| &event.happening) {
            let status = failed.then_some(Outcome::Failed);
            let close = CloseSession {
                status,
                user_id: self.user(),
                ..CloseSession::new(session.session_id)
            };
            self.keep.close_session(self.caller, close).await?;
        }

        // It would stand for imported turns that came after it.
        let is_passed = |file: FileTrail| {
            file.matched < file.seq && events.iter().all(|event| file.is_after(event))
        };
        summary.take_if(|_| trail.file.is_some_and(is_passed));
        super::intake::place_summary(thread.as_ref(), &mut turns, &mut summary);
        let thread = match thread {
            Some(thread) => thread,
            // An editor that is opened and closed leaves no blank thread.
            None if turns.is_empty() => return Ok((session.session_id, true)),
            None => {
                let made = thread.insert(self.create(&session).boxed().await?);
                if made.source.is_some() {
                    return Ok((session.session_id, false));
                }
                made
            }
        };
        trail.advance(&self.request.spool, events.last().map_or(0, |event| event.position));
        let title = trail
            .entitle(thread, first_prompt(&events, TITLE_CHARS).filter(|_| thread.title.is_none()));
        let extension = Extension {
            turns,
            revision: Some(thread.revision),
            source: Some(RawJson::encode(&trail)),
            title,
            summary,
            estimate: true,
            ..Extension::default()
        };
        let operation = Operation::new(None, Fingerprint::of("record"))?;
        let extended =
            extend_thread(self.keep.backend(), self.scope, thread.thread_id, extension, &operation)
                .boxed()
                .await?;
        Ok((session.session_id, extended.is_some()))
    }

    fn user(&self) -> Option<String> {
        self.scope.user.map(String::from)
    }

    /// Records the models that events name, and gives the others the latest before them.
    async fn settle_models(&self, events: &mut [Event]) -> Result<()> {
        let RecordEvents { editor, conversation, .. } = self.request;
        let mut model = None;
        if events.first().is_some_and(|event| event.model.is_none()) {
            let owner = Fence::around(self.scope.tenant, self.scope.user);
            model = recorded_model(self.keep.backend(), owner, editor, Some(conversation)).await?;
        }
        let latest = events.iter().rev().find_map(|event| {
            let (editor, conversation) = (editor.clone(), conversation.clone());
            Some(ModelRecord {
                editor,
                conversation,
                model: event.model.clone()?,
                timestamp: event.timestamp,
            })
        });
        if let Some(record) = latest {
            note_models(
                self.keep.backend(),
                self.caller,
                NoteModels { records: vec![record], user_id: self.user() },
            )
            .await?;
        }
        for event in events {
            model = event.model.take().or(model);
            event.model.clone_from(&model);
        }
        Ok(())
    }

    async fn session(&self, events: &[Event]) -> Result<Session> {
        let editor = Some(self.request.editor.clone());
        let start = StartSession {
            project_id: self.request.project_id.clone(),
            model: events.iter().find_map(|event| event.model.clone()),
            agent_type: editor.clone(),
            prompt_summary: first_prompt(events, 4 * TITLE_CHARS),
            key: Some(self.key.clone()),
            origin: Some(Origin { agent_program: editor, ..Origin::default() }),
            user_id: self.user(),
            ..StartSession::default()
        };
        let (model, prompt) = (start.model.clone(), start.prompt_summary.clone());
        let session = self.keep.start_session(self.caller, start).boxed().await?.session;
        // An editor may tell neither at a session's start.
        fill_session(self.keep.backend(), self.scope, &session, model, prompt)
            .await
            .map(|()| session)
    }

    async fn create(&self, session: &Session) -> Result<ThreadContext> {
        let create = CreateThread {
            key: Some(self.key.clone()),
            tool_name: Some(self.request.editor.clone()),
            project_id: session.project_id.clone(),
            session_id: Some(session.session_id.to_string()),
            user_id: self.user(),
            ..capturing(self.keep.backend(), None, None)?
        };
        Ok(self.keep.create_thread(self.caller, create).await?.thread)
    }

    async fn log(&self, session: SessionId, event: &Event) -> Result<()> {
        let (user_id, idempotency_key) =
            (self.user(), Some(format!("{} {}", self.request.spool, event.position)));
        match event.happening.clone() {
            Happening::Tool(tool) if !tool.is_echo => {
                let call = LogToolCall {
                    params_summary: Some(headline(tool.input.as_str(), 200)),
                    success: Some(!tool.failed),
                    error_message: tool.failed.then(|| headline(&tool.output, 500)),
                    duration_ms: tool.duration_ms,
                    user_id,
                    idempotency_key,
                    ..LogToolCall::new(session, tool.name)
                };
                self.keep.log_tool_call(self.caller, call).await.map(drop)
            }
            Happening::Delegation { agent, prompt, result, failed } => {
                let delegation = LogDelegation {
                    prompt,
                    result,
                    success: Some(!failed),
                    user_id,
                    idempotency_key,
                    ..LogDelegation::new(session, agent)
                };
                self.keep.log_delegation(self.caller, delegation).await.map(drop)
            }
            _ => Ok(()),
        }
    }

    async fn summarize(
        &self,
        session: &Session,
        thread: Option<&ThreadContext>,
        new: &[RawJson],
        compaction: Option<&str>,
    ) -> Result<()> {
        let mut turns = Vec::new();
        if let Some(thread) = thread {
            // Only what Redis holds is sure to be there, and the events must not wait for the rest.
            let reading = async {
                let mut walk =
                    walk(self.keep.backend(), self.scope, thread.thread_id, false).await?;
                while let Some(turn) = walk.next().await? {
                    let json = turn.json()?;
                    let asks =
                        Gist::of(&json, None).unwrap_or_default().iter().any(|gist| gist.human);
                    turns.push(json);
                    if asks || turns.len() == EXCHANGE_TURNS {
                        break;
                    }
                }
                Ok::<_, Error>(())
            };
            let _ = reading.await;
        }
        turns.reverse();
        turns.extend_from_slice(new);
        match digest::updated(session, &turns, compaction).filter(|_| session.project_id.is_some())
        {
            Some(mut summary) => {
                summary.user_id = self.user();
                self.keep.summarize_session(self.caller, summary).await.map(drop)
            }
            None => Ok(()),
        }
    }
}

fn first_prompt(events: &[Event], chars: usize) -> Option<String> {
    events.iter().find_map(|event| match &event.happening {
        Happening::Prompt(text) => Some(headline(text, chars)),
        _ => None,
    })
}
