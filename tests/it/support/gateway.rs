//! A proxy that speaks Redis's protocol, and answers scripts with an error of its own.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

#[derive(Default)]
struct Plan {
    is_on: bool,
    /// Redis runs the script, and only its reply is replaced.
    applies: bool,
    /// Which script fails, by its first use since the plan was made. Otherwise all do.
    only: Option<usize>,
    seen: Vec<Vec<u8>>,
    is_narrow: bool,
}

pub struct Gateway {
    port: u16,
    plan: Arc<Mutex<Plan>>,
    stopped: Arc<AtomicBool>,
}

impl Gateway {
    pub fn start(target: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let gateway = Self { port, plan: Arc::default(), stopped: Arc::default() };
        let (plan, stopped) = (gateway.plan.clone(), gateway.stopped.clone());
        std::thread::spawn(move || {
            for client in listener.incoming().take_while(|_| !stopped.load(SeqCst)).flatten() {
                let plan = plan.clone();
                std::thread::spawn(move || relay(&client, target, &plan));
            }
        });
        gateway
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn fail(&self, applies: bool, only: Option<usize>) {
        *self.plan.lock().unwrap() = Plan { is_on: true, applies, only, ..Plan::default() };
    }

    /// Has no `redis.acl_check_cmd` from now on, and refuses scripts that name no key.
    pub fn narrow(&self) {
        self.plan.lock().unwrap().is_narrow = true;
    }

    /// Returns how many different scripts it has seen meanwhile.
    pub fn heal(&self) -> usize {
        std::mem::take(&mut *self.plan.lock().unwrap()).seen.len()
    }
}

impl Plan {
    /// Whether the command fails, and if so whether it applies.
    fn judge(&mut self, words: &[Vec<u8>]) -> Option<bool> {
        let script = match &words[0][..] {
            b"EVALSHA" => words[1].clone(),
            b"EVAL" => redis::Script::new(str::from_utf8(&words[1]).unwrap()).get_hash().into(),
            _ => return None,
        };
        if self.is_narrow && words[2] == b"0" {
            return Some(false);
        }
        // The polls for jobs would be counted in no fixed order.
        let is_poll = words[2] == b"2"
            && words.len() == 9
            && words[4].windows(6).any(|part| part == b"}:jobs");
        if !self.is_on || is_poll {
            return None;
        }
        if !self.seen.contains(&script) {
            self.seen.push(script.clone());
        }
        self.only.is_none_or(|only| self.seen.get(only) == Some(&script)).then_some(self.applies)
    }
}

fn relay(mut client: &TcpStream, target: u16, plan: &Mutex<Plan>) -> Option<()> {
    let mut server = &TcpStream::connect(("127.0.0.1", target)).ok()?;
    client.set_nodelay(true).and(server.set_nodelay(true)).ok()?;
    let (mut requests, mut replies) = (BufReader::new(client), BufReader::new(server));
    loop {
        let (mut request, mut words, mut reply) = (Vec::new(), Vec::new(), Vec::new());
        read(&mut requests, &mut request, &mut words)?;
        let verdict = plan.lock().unwrap().judge(&words);
        if plan.lock().unwrap().is_narrow && words[0] == b"EVAL" {
            words[1] = str::from_utf8(&words[1]).ok()?.replace("acl_check_cmd", "absent").into();
            request = redis::Cmd::new().arg(&words).get_packed_command();
        }
        if verdict != Some(false) {
            server.write_all(&request).ok()?;
            read(&mut replies, &mut reply, &mut words)?;
        }
        let passes = verdict.is_none() || reply.starts_with(b"-NOSCRIPT");
        client.write_all(if passes { &reply } else { b"-ERR upstream failure\r\n" }).ok()?;
    }
}

/// Reads one value as its bytes, and the strings in it.
fn read(
    from: &mut BufReader<&TcpStream>,
    bytes: &mut Vec<u8>,
    words: &mut Vec<Vec<u8>>,
) -> Option<()> {
    let start = bytes.len();
    from.read_until(b'\n', bytes).ok().filter(|size| *size > 0)?;
    let count =
        str::from_utf8(bytes[start + 1..].trim_ascii()).ok().and_then(|text| text.parse().ok());
    match (bytes[start], count) {
        (b'*', Some(count)) => (0..count).try_for_each(|_| read(from, bytes, words)),
        (b'$', Some(size)) => {
            let mut word = vec![0; size + 2];
            from.read_exact(&mut word).ok()?;
            bytes.extend(&word);
            word.truncate(size);
            words.push(word);
            Some(())
        }
        _ => Some(()),
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.stopped.store(true, SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}
