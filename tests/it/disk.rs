//! The embedded store's files: what is deleted leaves them, and a delete works when the disk is full.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde_json::json;

use crate::support::{
    Client, Outcome, Records, Replica, Reply, Workshop, binary, eventually, noise, user,
};

/// Every text of the form `secret<4 digits>` in any file of the store, by its number.
fn secrets(folder: &Path) -> HashSet<usize> {
    let files = ["threadkeep.db", "threadkeep.db-wal"]
        .map(|name| std::fs::read(folder.join(name)).unwrap_or_default());
    let number = |text: &[u8]| str::from_utf8(text.strip_prefix(b"secret")?).ok()?.parse().ok();
    files.iter().flat_map(|bytes| bytes.windows(10).filter_map(number)).collect()
}

fn secret(number: usize) -> String {
    format!("secret{number:04}")
}

fn folder(shop: &Workshop) -> &Path {
    shop.root().parent().unwrap()
}

/// Records that are written in turn share pages, and move between them as others go.
#[tokio::test]
async fn what_is_deleted_or_erased_leaves_the_file_and_the_log() {
    let (shop, mut random) = (Workshop::embedded(), fastrand::Rng::with_seed(1));
    let server = shop.replica();
    let (mut live, mut kept) = (Vec::new(), HashSet::new());
    for number in 0..60 {
        let thread = json!({"title": secret(number), "ttl": (number % 3 == 0).then_some("1s"), "archive_for": "1d"});
        live.push((number, server.create(thread).await));
    }
    Records::make(&server.pinned("ada"), None, &secret(9_999)).await;
    for round in 0..40 {
        let appends = live.iter().map(|(number, id)| {
            server.append(id, user(secret(*number).repeat(random.usize(1..14))))
        });
        futures_util::future::join_all(appends).await.iter().for_each(|reply| drop(reply.ok()));
        assert!(round > 0 || secrets(folder(&shop)).len() == 61);
        server.delete(&live.swap_remove(random.usize(..live.len())).1, "").await.ok();
    }
    Reply::of(server.request(Method::DELETE, "/v1/users/ada")).await.ok();
    kept.extend(live.iter().map(|(number, _)| *number));
    eventually("only what is kept is there", async || secrets(folder(&shop)) == kept).await;

    // A command does the same before it ends, with no server to do it afterwards.
    drop(server);
    let (number, id) = live.pop().unwrap();
    Outcome::of(binary().args(["threads", "delete", &id]).args(shop.rig.arguments())).success();
    assert!(!secrets(folder(&shop)).contains(&number));
    assert!(shop.contents().iter().all(|path| !path.contains(&id)));
}

#[tokio::test]
async fn so_does_what_version_1_has_deleted() {
    let shop = Workshop::embedded();
    let (released, file) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1/embedded"),
        folder(&shop).join("threadkeep.db"),
    );
    crate::versions::copy(&released.join("threadkeep.db"), &file);
    crate::versions::copy(&released.join("objects"), shop.root());
    let deleting = format!(
        "INSERT INTO fields VALUES (0, x'', CAST('{}' AS BLOB)); DELETE FROM fields WHERE key = 0",
        secret(1).repeat(2_000)
    );
    rusqlite::Connection::open(&file).unwrap().execute_batch(&deleting).unwrap();
    assert_eq!(secrets(folder(&shop)), [1].into());
    let _server = shop.replica();
    eventually("it has left", async || secrets(folder(&shop)).is_empty()).await;
}

/// A small file system that only one process has mounted, and so needs no root.
struct Disk {
    holder: std::process::Child,
    mount: tempfile::TempDir,
}

impl Disk {
    fn new(size: &str) -> Self {
        let mount = tempfile::tempdir().unwrap();
        let script = format!(
            "mount -t tmpfs -o size={size} tmpfs \"$0\" && touch \"$0/filler\" && exec sleep 600"
        );
        let mut command = Command::new("unshare");
        let holder = command
            .args(["--map-root-user", "--mount", "sh", "-c", &script])
            .arg(mount.path())
            .spawn()
            .unwrap();
        let disk = Self { holder, mount };
        crate::support::wait_until("it is mounted", || disk.path().join("filler").exists());
        disk
    }

    fn path(&self) -> PathBuf {
        format!("/proc/{}/root{}", self.holder.id(), self.mount.path().display()).into()
    }

    /// The binary, with its store on this disk.
    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new("nsenter");
        command.args([
            "--user",
            "--mount",
            "--preserve-credentials",
            "--target",
            &self.holder.id().to_string(),
        ]);
        command.arg(binary().get_program()).args(words).arg("--data-dir").arg(self.mount.path());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    /// As another program would.
    fn fill(&self) {
        let mut filler =
            std::fs::OpenOptions::new().append(true).open(self.path().join("filler")).unwrap();
        let error = std::io::copy(&mut std::io::repeat(1), &mut filler).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = self.holder.kill();
        let _ = self.holder.wait();
    }
}

/// Appends until there is no room, and returns how many turns that took.
async fn fill_thread(server: &Client, id: &str, bytes: usize) -> usize {
    let turn = user(BASE64_STANDARD.encode(noise(bytes)).replace(['+', '/'], " "));
    for count in 0..2_000 {
        let reply = server.append(id, &turn).await;
        if reply.status != 200 {
            assert!(reply.error(507, "store_full").to_string().contains("delete"));
            return count;
        }
    }
    panic!("the disk does not fill");
}

#[tokio::test]
#[ignore = "needs Linux's user namespaces: scripts/test disk"]
async fn deletes_work_on_a_full_disk_and_make_room() {
    let disk = Disk::new("6m");
    let server = Replica::spawn(&mut disk.command(&["serve"]));
    let records = Records::make(&server.pinned("ada"), None, &secret(1)).await;
    let erased = Records::make(&server.pinned("bob"), None, &secret(2)).await;
    let (first, last) =
        (server.create(json!({"title": secret(3)})).await, server.create(json!({})).await);
    let count = fill_thread(&server, &first, 30_000).await;
    disk.fill();
    assert_eq!(server.thread(&first, "limit=1").await.ok()["last_seq"], count);

    for path in [
        format!("/v1/sessions/{}/artifacts/a", records.session),
        format!("/v1/sessions/{}/state/k", records.session),
        format!("/v1/memories/{}", records.memory),
        format!("/v1/threads/{}", records.thread),
        "/v1/docs?project_id=shop&user_id=ada".into(),
        "/v1/users/bob".into(),
        format!("/v1/threads/{first}"),
    ] {
        disk.fill();
        Reply::of(server.request(Method::DELETE, &path)).await.ok();
    }
    server.thread(&erased.thread, "").await.error(404, "not_found");
    eventually("their text has left", async || secrets(&disk.path()) == [1].into()).await;
    assert!(fill_thread(&server, &last, 30_000).await > count / 2);

    // Also with no server, whose files a command must first make again.
    server.terminate();
    let mut server = server;
    crate::support::wait_until("it has stopped", || server.exit_status().is_some());
    disk.fill();
    Outcome::of(&mut disk.command(&["threads", "delete", &last])).success();
}

#[tokio::test]
#[ignore = "needs Linux's user namespaces: scripts/test disk"]
async fn an_item_of_a_cold_conversation_is_deleted_on_a_full_disk() {
    let disk = Disk::new("6m");
    let server = Replica::spawn(&mut disk.command(&["serve"]));
    let turns = [user("first"), user("second")];
    let id = server.create(json!({"turns": turns, "ttl": "2s", "archive_for": "1d"})).await;
    let items = format!("/v1/conversations/{id}/items");
    let item = server.get(&format!("{items}?order=asc")).await.ok()["data"][0]["id"].take();
    let segments = || -> HashSet<_> {
        let files = ignore::WalkBuilder::new(disk.path().join("objects")).build().flatten();
        files
            .map(|file| file.file_name().to_string_lossy().into_owned())
            .filter(|name| name.starts_with("1-2."))
            .collect()
    };
    eventually("it is archived", async || !segments().is_empty()).await;
    let before = segments();
    disk.fill();
    while server.post("/v1/threads", "{}").await.status == 201 {}
    disk.fill();

    let path = format!("{items}/{}", item.as_str().unwrap());
    Reply::of(server.request(Method::DELETE, &path)).await.ok();
    assert_eq!(server.history(&id, "").await.ok()["messages"], json!([turns[1]]));
    disk.fill();
    eventually("its segment has been replaced", async || segments().is_disjoint(&before)).await;
}

#[tokio::test]
#[ignore = "needs Linux's user namespaces: scripts/test disk"]
async fn a_thread_that_is_larger_than_the_reserve_is_deleted_on_a_full_disk() {
    let disk = Disk::new("44m");
    let server = Replica::spawn(&mut disk.command(&["serve"]));
    let id = server.create(json!({"max_turns": 1_000, "title": secret(1)})).await;
    assert!(fill_thread(&server, &id, 400_000).await > 50);
    disk.fill();
    server.delete(&id, "").await.ok();
    assert!(disk.path().join("threadkeep.db").metadata().unwrap().len() < 1 << 20);
    assert_eq!(secrets(&disk.path()), [].into());
}
