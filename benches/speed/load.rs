//! A closed loop of HTTP requests on raw sockets, which leaves most of two cores to the servers.

use std::io::Write;
use std::time::Instant;

use futures_util::future::join_all;
use memchr::memmem;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::measure::{PASS, Pass, cpu};

/// What is sent to, and whose CPU counts.
#[derive(Clone, Default)]
pub struct Target {
    /// Each caller goes round them.
    pub addresses: Vec<String>,
    pub servers: Vec<u32>,
    pub redis: Vec<u32>,
}

/// Calls to some records. No two connections share one.
pub trait Work {
    fn records(&self) -> usize;
    fn request(&self, record: usize, into: &mut Vec<u8>);
    /// Panics unless this is the right reply to the record's last request.
    fn check(&self, record: usize, body: &[u8]);
}

/// Each of `headers` ends in a line break.
pub fn write_request(
    into: &mut Vec<u8>,
    line: std::fmt::Arguments<'_>,
    headers: &[&str],
    body: &[&str],
) {
    let length: usize = body.iter().map(|part| part.len()).sum();
    write!(into, "{line} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n").unwrap();
    headers
        .iter()
        .chain(&["\r\n"])
        .chain(body)
        .for_each(|part| into.extend_from_slice(part.as_bytes()));
}

#[track_caller]
pub fn expect(body: &[u8], part: &str) {
    assert!(
        memmem::find(body, part.as_bytes()).is_some(),
        "no {part} in {}",
        String::from_utf8_lossy(body)
    );
}

/// Sends what is in the buffer, and returns the body of a successful reply.
async fn exchange<'a>(stream: &mut TcpStream, buffer: &'a mut Vec<u8>) -> &'a [u8] {
    stream.write_all(buffer).await.unwrap();
    buffer.clear();
    let mut body = None;
    loop {
        assert_ne!(stream.read_buf(buffer).await.unwrap(), 0, "the server hung up");
        body = body.or_else(|| {
            let start = memmem::find(buffer, b"\r\n\r\n")? + 4;
            let length =
                str::from_utf8(&buffer[..start]).unwrap().split_once("content-length: ").unwrap().1;
            Some((start, length.split_once('\r').unwrap().0.parse::<usize>().unwrap()))
        });
        if let Some((start, _)) = body.filter(|(start, length)| buffer.len() >= start + length) {
            assert!(buffer.starts_with(b"HTTP/1.1 200"), "{}", String::from_utf8_lossy(buffer));
            return &buffer[start..];
        }
    }
}

/// Returns each call's milliseconds.
async fn lane(
    addresses: Vec<&String>,
    work: &impl Work,
    mut records: impl Iterator<Item = usize>,
    end: Option<Instant>,
) -> Vec<f64> {
    let (mut streams, mut buffer) = (Vec::new(), Vec::with_capacity(256 << 10));
    for address in &addresses {
        streams.push(TcpStream::connect(address).await.unwrap());
    }
    streams.iter().for_each(|stream| stream.set_nodelay(true).unwrap());
    let mut times = Vec::new();
    while let (Some(record), start) = (records.next(), Instant::now())
        && end.is_none_or(|end| start < end)
    {
        buffer.clear();
        work.request(record, &mut buffer);
        work.check(
            record,
            exchange(&mut streams[times.len() % addresses.len()], &mut buffer).await,
        );
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    times
}

impl Target {
    fn run(&self, work: &impl Work, connections: usize, end: Option<Instant>) -> Vec<f64> {
        let lanes = connections * self.addresses.len();
        let lanes = (0..lanes).map(|at| {
            let own = (at..work.records()).step_by(lanes);
            let calls = if end.is_some() { usize::MAX } else { own.len() };
            let addresses = self.addresses.iter().cycle().skip(at).take(self.addresses.len());
            lane(addresses.collect(), work, own.cycle().take(calls), end)
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        runtime.block_on(join_all(lanes)).concat()
    }

    /// One call to each record.
    pub fn once(&self, work: &impl Work) {
        self.run(work, 32, None);
    }

    pub fn pass(&self, work: &impl Work, connections: usize) -> Pass {
        let spent = || [&[std::process::id()][..], &self.servers, &self.redis].map(cpu);
        let (before, start) = (spent(), Instant::now());
        let mut times = self.run(work, connections, Some(start + PASS));
        let (after, rate) = (spent(), times.len() as f64 / start.elapsed().as_secs_f64());
        let [client, server, redis] =
            [0, 1, 2].map(|at| (after[at] - before[at]) / times.len() as f64);
        times.sort_by(f64::total_cmp);
        let [p50, p99] = [50, 99].map(|share| times[times.len() * share / 100]);
        Pass { rate, p50, p99, client, server, redis }
    }
}
