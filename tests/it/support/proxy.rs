//! A TCP proxy in front of Redis that loses what a test tells it to.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// What happens to a request that holds a given text.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// Redis runs it, and the connection closes in place of the reply.
    DropReply,
    /// The connection closes before Redis sees it.
    DropRequest,
    /// Redis runs it, and the reply never comes.
    Stall,
}

#[derive(Default)]
struct Plan {
    fault: Option<(Fault, Vec<u8>)>,
    times: usize,
    /// Nothing passes on a connection whose first requests hold this.
    cut: Option<String>,
    /// How long each read of requests is held up.
    delay: Duration,
}

pub struct Proxy {
    pub port: u16,
    plan: Arc<Mutex<Plan>>,
    stopped: Arc<AtomicBool>,
}

impl Proxy {
    pub fn start(target: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            port: listener.local_addr().unwrap().port(),
            plan: Arc::default(),
            stopped: Arc::default(),
        };
        let (plan, stopped) = (proxy.plan.clone(), proxy.stopped.clone());
        std::thread::spawn(move || {
            let clients = listener.incoming().take_while(|_| !stopped.load(Ordering::SeqCst));
            for client in clients.flatten() {
                if let Ok(server) = TcpStream::connect(("127.0.0.1", target)) {
                    relay(client, server, plan.clone());
                }
            }
        });
        proxy
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Applies `fault` to the next `times` requests that hold `text`.
    pub fn inject(&self, fault: Fault, text: &str, times: usize) {
        let mut plan = self.plan.lock().unwrap();
        (plan.fault, plan.times) = (Some((fault, text.into())), times);
    }

    /// Silently cuts the link of the Redis replica that announces this port, or of all.
    pub fn cut_replication(&self, port: Option<u16>) {
        let port = port.map(|port| format!("${}\r\n{port}\r\n", port.to_string().len()));
        self.plan.lock().unwrap().cut =
            Some(format!("listening-port\r\n{}", port.unwrap_or_default()));
    }

    /// Links that have lost bytes then close.
    pub fn mend_replication(&self) {
        self.plan.lock().unwrap().cut = None;
    }

    pub fn delay(&self, delay: Duration) {
        self.plan.lock().unwrap().delay = delay;
    }

    /// How many of those faults have not happened yet.
    pub fn pending(&self) -> usize {
        self.plan.lock().unwrap().times
    }
}

/// One connection.
#[derive(Default)]
struct Line {
    /// Its first requests.
    start: String,
    doomed: Option<Fault>,
    has_lost_bytes: bool,
}

impl Line {
    /// As `pump` takes it.
    fn passes(&mut self, plan: &Plan) -> Option<bool> {
        let is_cut = plan.cut.as_ref().is_some_and(|text| self.start.contains(text));
        self.has_lost_bytes |= is_cut;
        (is_cut || !self.has_lost_bytes).then_some(!is_cut)
    }
}

fn relay(client: TcpStream, server: TcpStream, plan: Arc<Mutex<Plan>>) {
    let line: Arc<Mutex<Line>> = Arc::default();
    let shared = (plan.clone(), line.clone());
    pump(&client, &server, move |bytes| {
        let delay = shared.0.lock().unwrap().delay;
        std::thread::sleep(delay);
        let (mut plan, mut line) = (shared.0.lock().unwrap(), shared.1.lock().unwrap());
        if line.start.len() < 256 {
            line.start += &String::from_utf8_lossy(bytes);
        }
        let hit = plan.fault.as_ref().filter(|(_, text)| {
            plan.times > 0 && bytes.windows(text.len()).any(|window| window == text)
        });
        let Some(&(fault, _)) = hit else { return line.passes(&plan) };
        plan.times -= 1;
        line.doomed = Some(fault);
        (fault != Fault::DropRequest).then_some(true)
    });
    pump(&server, &client, move |_| {
        let (plan, mut line) = (plan.lock().unwrap(), line.lock().unwrap());
        match line.doomed {
            None => line.passes(&plan),
            Some(Fault::Stall) => Some(false),
            Some(_) => None,
        }
    });
}

/// Copies each read for which `pass` says true, skips those for false, and closes at `None`.
fn pump(
    from: &TcpStream,
    to: &TcpStream,
    mut pass: impl FnMut(&[u8]) -> Option<bool> + Send + 'static,
) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(size @ 1..) = from.read(&mut buffer)
            && let Some(passes) = pass(&buffer[..size])
            && (!passes || to.write_all(&buffer[..size]).is_ok())
        {}
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Write));
    });
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}
