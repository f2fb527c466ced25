//! A TCP proxy in front of Redis that loses what a test tells it to.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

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
        *self.plan.lock().unwrap() = Plan { fault: Some((fault, text.into())), times };
    }

    /// How many of those faults have not happened yet.
    pub fn pending(&self) -> usize {
        self.plan.lock().unwrap().times
    }
}

fn relay(client: TcpStream, server: TcpStream, plan: Arc<Mutex<Plan>>) {
    let doomed: Arc<Mutex<Option<Fault>>> = Arc::default();
    let requests = doomed.clone();
    pump(&client, &server, move |bytes| {
        let mut plan = plan.lock().unwrap();
        let hit = plan.fault.as_ref().filter(|(_, text)| {
            plan.times > 0 && bytes.windows(text.len()).any(|window| window == text)
        });
        let Some(&(fault, _)) = hit else { return Some(true) };
        plan.times -= 1;
        *requests.lock().unwrap() = Some(fault);
        (fault != Fault::DropRequest).then_some(true)
    });
    pump(&server, &client, move |_| match *doomed.lock().unwrap() {
        None => Some(true),
        Some(Fault::Stall) => Some(false),
        Some(_) => None,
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
