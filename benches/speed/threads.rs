//! The calls that are measured, and what their replies must be.

use std::cell::{Cell, OnceCell};

use serde_json::{Value, json};

use crate::load::{Work, expect, write_request};
use crate::site::Site;
use crate::text::{Text, role};

/// Calls to `count` records, as two closures.
pub struct Calls<Request, Check>(pub usize, pub Request, pub Check);

impl<Request: Fn(usize, &mut Vec<u8>), Check: Fn(usize, &[u8])> Work for Calls<Request, Check> {
    fn records(&self) -> usize {
        self.0
    }

    fn request(&self, record: usize, into: &mut Vec<u8>) {
        self.1(record, into);
    }

    fn check(&self, record: usize, body: &[u8]) {
        self.2(record, body);
    }
}

pub fn call_tool(into: &mut Vec<u8>, headers: &str, tool: &str, arguments: &[&str]) {
    let own = "Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: ";
    let meta = r#"},"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientInfo":{"name":"speed","version":"1"},"io.modelcontextprotocol/clientCapabilities":{}}}}"#;
    let start = [
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":""#,
        tool,
        r#"","arguments":{"#,
    ];
    write_request(
        into,
        format_args!("POST /mcp"),
        &[headers, own, tool, "\r\n"],
        &[&start, arguments, &[meta]].concat(),
    );
}

#[derive(Default)]
struct Thread {
    id: OnceCell<String>,
    last_seq: Cell<u64>,
}

pub struct Threads<'a> {
    site: &'a Site,
    text: &'a Text,
    all: Vec<Thread>,
}

impl<'a> Threads<'a> {
    /// Each has `turns` of the `cap` that it may have.
    pub fn new(site: &'a Site, text: &'a Text, count: usize, turns: u64, cap: Option<u64>) -> Self {
        let this = Self { site, text, all: (0..count).map(|_| Thread::default()).collect() };
        let body = json!({"max_turns": cap}).to_string();
        site.target.once(&Calls(
            count,
            |_, into: &mut _| {
                write_request(into, format_args!("POST /v1/threads"), &[&site.headers], &[&body])
            },
            |at: usize, body: &[u8]| {
                let reply: Value = serde_json::from_slice(body).unwrap();
                this.all[at].id.set(reply["continuation_id"].as_str().unwrap().into()).unwrap();
            },
        ));
        for start in (0..turns).step_by(500) {
            let seqs = start + 1..=turns.min(start + 500);
            let add = |at, into: &mut _| {
                let body =
                    json!({"turns": Vec::from_iter(seqs.clone().map(|seq| this.turn(at, seq)))})
                        .to_string();
                write_request(
                    into,
                    format_args!("POST /v1/threads/{}/turns", this.id(at)),
                    &[&site.headers],
                    &[&body],
                );
            };
            site.target.once(&Calls(count, add, |at: usize, _: &[u8]| {
                this.all[at].last_seq.set(*seqs.end())
            }));
        }
        this
    }

    fn id(&self, at: usize) -> &str {
        self.all[at].id.get().unwrap()
    }

    fn turn(&self, at: usize, seq: u64) -> Value {
        json!({"role": role(seq), "content": self.text.plain[self.text.place(at, seq)]})
    }

    /// The fields of a thread's next turn.
    fn next(&self, at: usize) -> [&str; 4] {
        let seq = self.all[at].last_seq.get() + 1;
        self.all[at].last_seq.set(seq);
        [r#""role":""#, role(seq), r#"","content":"#, &self.text.quoted[self.text.place(at, seq)]]
    }

    fn check_append(&self, at: usize, body: &[u8]) {
        expect(body, &format!(r#""last_seq":{},"#, self.all[at].last_seq.get()));
        expect(body, r#""replayed":false"#);
    }

    pub fn appends(&self) -> impl Work {
        let request = |at, into: &mut _| {
            let key = format!("Idempotency-Key: {:032x}\r\n", fastrand::u128(..));
            let body = [&["{"][..], &self.next(at), &["}"]].concat();
            write_request(
                into,
                format_args!("POST /v1/threads/{}/turns", self.id(at)),
                &[&self.site.headers, &key],
                &body,
            );
        };
        Calls(self.all.len(), request, |at, body: &[u8]| self.check_append(at, body))
    }

    /// A question with the history, and then an answer. Each is one call.
    pub fn exchanges(&self) -> impl Work {
        let asks = |at: usize| role(self.all[at].last_seq.get()) == "user";
        let request = move |at, into: &mut _| {
            let key = format!("Idempotency-Key: {:032x}\r\n", fastrand::u128(..));
            let turn = self.next(at);
            let end = if asks(at) { r#","history":{}}"# } else { "}" };
            let (line, body) = (
                format_args!("POST /v1/threads/{}/turns", self.id(at)),
                [&["{"][..], &turn, &[end]].concat(),
            );
            write_request(into, line, &[&self.site.headers, &key], &body);
        };
        let check = move |at: usize, body: &[u8]| {
            self.check_append(at, body);
            if asks(at) {
                let question = &self.text.quoted[self.text.place(at, self.all[at].last_seq.get())];
                assert!(body.len() > 49 << 10);
                expect(&body[body.len() - 2_500..], &format!("{question}}}]"));
            }
        };
        Calls(self.all.len(), request, check)
    }

    pub fn tool_appends(&self) -> impl Work {
        let request = |at, into: &mut _| {
            let start = format!(
                r#""continuation_id":"{}","idempotency_key":"{:032x}","#,
                self.id(at),
                fastrand::u128(..)
            );
            call_tool(
                into,
                &self.site.headers,
                "add_turn",
                &[&[start.as_str()][..], &self.next(at)].concat(),
            );
        };
        Calls(self.all.len(), request, |at, body: &[u8]| self.check_append(at, body))
    }

    /// A thread's first reply must end in its newest turns, `least` or more. Later ones must equal it.
    pub fn histories(&self, query: &'static str, least: usize) -> impl Work {
        let known: Vec<OnceCell<Vec<u8>>> = vec![OnceCell::new(); self.all.len()];
        let request = move |at, into: &mut _| {
            write_request(
                into,
                format_args!("GET /v1/threads/{}/history{query}", self.id(at)),
                &[&self.site.headers],
                &[],
            );
        };
        let check = move |at: usize, body: &[u8]| {
            let verified = || {
                let reply: Value = serde_json::from_slice(body).unwrap();
                let (messages, last) =
                    (reply["messages"].as_array().unwrap(), self.all[at].last_seq.get());
                let turns = (last + 1 - messages.len() as u64..=last).map(|seq| self.turn(at, seq));
                assert!(messages.len() >= least && turns.eq(messages.iter().cloned()), "{reply}");
                body.to_vec()
            };
            assert!(known[at].get_or_init(verified) == body);
        };
        let work = Calls(self.all.len(), request, check);
        self.site.target.once(&work);
        work
    }

    pub fn listings(&self, query: &'static str) -> impl Work {
        let request = move |_, into: &mut _| {
            write_request(
                into,
                format_args!("GET /v1/threads?limit=20{query}"),
                &[&self.site.headers],
                &[],
            )
        };
        let check = |_, body: &[u8]| {
            assert_eq!(
                serde_json::from_slice::<Value>(body).unwrap()["items"].as_array().unwrap().len(),
                20
            );
        };
        Calls(32, request, check)
    }
}
