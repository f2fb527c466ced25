//! Real Redis is the reference: seeded random commands must get the same replies from both stores.

#[path = "../../../../tests/it/support/redis.rs"]
#[expect(dead_code, reason = "the integration tests use the rest")]
mod server;

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use fastrand::Rng;

use self::server::RedisServer;
use crate::base::clock::SystemClock;
use crate::storage::store::{Call, Effect, Fault, Reply, Script, Store};

macro_rules! script {
    ($effect:ident, $source:literal) => {{
        static SCRIPT: LazyLock<Script> =
            LazyLock::new(|| Script::new("test", Effect::$effect, &[$source]));
        &*SCRIPT
    }};
}

/// 2100-01-01, so that no key expires while a test runs.
const FAR: i64 = 4_102_444_800_000;

async fn embedded(folder: &tempfile::TempDir) -> Store {
    Store::embedded(folder.path().into(), Arc::new(SystemClock), "tk").await.unwrap()
}

/// A call whose second key is `key`.
fn call(store: &Store, script: &'static Script, key: &str) -> Call {
    let partition = &store.keyspace.partitions()[0];
    script.on(partition).key(partition.key(key))
}

async fn run(store: &Store, call: Call) -> Result<Vec<Reply>, Fault> {
    store.run(&call).await.map(|answer| answer.values.rest())
}

/// A key's name, and a command with its arguments after the key.
fn command(random: &mut Rng) -> (&'static str, Vec<Bytes>) {
    // Each word is a literal or a kind of value: name, index, score, lexical bound, count or time.
    let (key, form) = random
        .choice([
            ("string", "GET"),
            ("string", "SET n"),
            ("string", "SET n PX 900000"),
            ("hash", "HSET n n"),
            ("hash", "HSET n n n n"),
            ("hash", "HGET n"),
            ("hash", "HKEYS"),
            ("hash", "HMGET n n n"),
            ("hash", "HDEL n n"),
            ("list", "RPUSH n n n"),
            ("list", "LLEN"),
            ("list", "LINDEX i"),
            ("list", "LRANGE i i"),
            ("list", "LSET i n"),
            ("list", "LTRIM i i"),
            ("scored", "ZADD i n i n"),
            ("scored", "ZREM n"),
            ("scored", "ZSCORE n"),
            ("scored", "ZCOUNT s s"),
            ("scored", "ZREMRANGEBYSCORE s s"),
            ("scored", "ZRANGE s s BYSCORE LIMIT 0 c"),
            ("scored", "ZRANGE s s BYSCORE REV LIMIT 0 c"),
            ("lexical", "ZADD 0 n 0 n"),
            ("lexical", "ZREM n n"),
            ("lexical", "ZLEXCOUNT b b"),
            ("lexical", "ZRANGE b b BYLEX LIMIT 0 c"),
            ("lexical", "ZRANGE b b BYLEX REV LIMIT 0 c"),
            ("", "EXISTS"),
            ("", "PEXPIREAT t"),
            ("", "PEXPIRETIME"),
            ("", "PTTL"),
            ("", "PEXPIRE 900000"),
            ("", "UNLINK"),
        ])
        .unwrap();
    // Now and then a command meets a key of another type.
    let key = match key {
        key if !key.is_empty() && random.u8(0..30) > 0 => key,
        _ if form.starts_with('Z') => "list",
        _ => random.choice(["string", "hash", "list", "scored", "lexical"]).unwrap(),
    };
    let name = |random: &mut Rng| -> Vec<u8> {
        (0..random.u8(0..3)).map(|_| random.choice([0, b'a', 0x80, 0xff]).unwrap()).collect()
    };
    let words = form.split(' ').map(|word| match word {
        "n" => name(random).into(),
        "b" => [vec![random.choice(*b"[(").unwrap()], name(random)].concat().into(),
        "i" => random.i8(-9..9).to_string().into(),
        "s" => random.choice(["-inf", "+inf", "-3", "0", "4"]).unwrap().into(),
        "c" => random.u8(1..9).to_string().into(),
        "t" => random.choice([1, FAR, FAR + 1, FAR + 2]).unwrap().to_string().into(),
        literal => Bytes::from(literal),
    });
    (key, words.collect())
}

#[tokio::test]
async fn every_command_answers_as_redis_does() {
    // Deadlines that follow from the time of a command differ between any two runs.
    let script = script!(
        Grows,
        "local reply = call(ARGV[1], KEYS[2], unpack(ARGV, 2))
         if type(reply) == 'table' and reply.ok then reply = false end
         if ARGV[1] == 'HKEYS' then
           local sum = 0
           for _, name in ipairs(reply) do
             sum = sum + 1 + 7 * (string.byte(name) or 1) + 1000 * (string.byte(name, 2) or 1)
           end
           reply = sum
         end
         if ARGV[1] == 'PTTL' then reply = math.min(reply, 1) end
         if ARGV[1] == 'PEXPIRETIME' and reply < 4102444800000 then reply = math.min(reply, 1) end
         return { 'ok', reply }"
    );
    let (server, folder) = (RedisServer::start(&[]), tempfile::tempdir().unwrap());
    let (redis, embedded) =
        (Store::redis(&server.url(), &Default::default(), "tk").unwrap(), embedded(&folder).await);
    let mut answered = 0;
    for seed in 0..20 {
        let mut random = Rng::with_seed(seed);
        for step in 0..300 {
            let (key, words) = command(&mut random);
            let key = format!("{seed}{key}");
            let on =
                async |store| run(store, call(store, script, &key).args(words.clone())).await.ok();
            let (expected, actual) = tokio::join!(on(&redis), on(&embedded));
            assert_eq!(actual, expected, "seed {seed}, step {step}: {key} {words:?}");
            answered += usize::from(expected.is_some());
        }
    }
    assert!(answered > 4_000, "only {answered} commands were more than an error");
}

#[tokio::test]
async fn numbers_pack_and_return_as_in_redis() {
    let script = script!(
        Reads,
        "local n = tonumber(ARGV[1])
         local packed = struct.pack('>BdI4', n % 256, n, n % 4294967296)
         return { 'ok', packed, int(n), n, { struct.unpack('>dI4', packed, 2) }, true, false, 1.9 }"
    );
    let (server, folder) = (RedisServer::start(&[]), tempfile::tempdir().unwrap());
    let (redis, embedded) =
        (Store::redis(&server.url(), &Default::default(), "tk").unwrap(), embedded(&folder).await);
    for number in [0, 255, 100_000_000, u64::from(u32::MAX), FAR as u64 * 1_000, (1 << 53) - 1] {
        let on = async |store| run(store, call(store, script, "k").number(number)).await.unwrap();
        assert_eq!(on(&embedded).await, on(&redis).await);
    }
}

#[tokio::test]
async fn what_redis_lets_pass_fails_here_and_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let store = embedded(&folder).await;
    let harmless = script!(Reads, "return { 'ok', call('EXISTS', KEYS[2]) }");
    for (script, reason) in [
        (
            script!(Grows, "call('SET', KEYS[2], 'v') call('GET', KEYS[2] .. 'x')"),
            "did not declare",
        ),
        (script!(Grows, "call('SET', KEYS[2], 'v') return { 'conflict' }"), "after a write"),
        (script!(Grows, "call('SET', KEYS[2], 'v') call('INCR', KEYS[2])"), "does not support"),
        (script!(Grows, "call('SET', KEYS[2], 'v') leaked = 1"), "global"),
        (script!(Reads, "call('SET', KEYS[2], 'v')"), "declared to read"),
    ] {
        let fault = run(&store, call(&store, script, "k")).await.unwrap_err();
        assert!(fault.to_string().contains(reason), "{fault}");
        assert_eq!(run(&store, call(&store, harmless, "k")).await.unwrap(), [Reply::Int(0)]);
    }
    let two_slots = call(&store, harmless, "k").key("tk:{other}:k".into());
    assert_eq!(run(&store, two_slots).await.unwrap_err().to_string(), "CROSSSLOT");
}
