//! For tests of what Rust and Lua must agree on.

/// The text of every script, without comments.
pub(super) fn all_lua() -> String {
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).into_iter();
    let paths = files.map(|entry| entry.unwrap().into_path());
    let scripts = paths.filter(|path| path.extension().is_some_and(|end| end == "lua"));
    let text: String = scripts.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    text.lines().map(|line| line.split("-- ").next().unwrap().to_owned() + "\n").collect()
}

/// Runs `action` behind a record's helpers, and gives the list of strings that follows its `ok`. Its
/// inputs are `ARGV[6]` and on.
#[cfg(feature = "embedded")]
pub(crate) async fn run_lua(helpers: &[&str], action: &str, inputs: &[&[u8]]) -> Vec<bytes::Bytes> {
    let (folder, clock) =
        (tempfile::tempdir().unwrap(), std::sync::Arc::new(crate::base::clock::SystemClock));
    let store = super::Store::embedded(folder.path().into(), clock, "tk").await.unwrap();
    let script = super::Script::new("trial", super::Effect::Grows, &[&helpers.concat(), action]);
    let partition = &store.keyspace.partitions()[0];
    let call = (0..9).fold(Box::leak(Box::new(script)).on(partition), |call, number| {
        call.key(partition.key(&number.to_string()))
    });
    let arguments =
        [&[&b"0"[..]; 5], inputs].concat().into_iter().map(bytes::Bytes::copy_from_slice);
    store.run(&call.args(arguments)).await.unwrap().values.strings().unwrap()
}
