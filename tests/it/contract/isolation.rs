//! A handle is not a permission.

use threadkeep::threads::{
    AddTurn, BuildHistory, CompactThread, CreateThread, DeleteThread, ForkThread, GetThread,
    ListThreads, ThreadId, UpdateThread,
};
use threadkeep::{Caller, Error, ErrorCode, Threadkeep};

use crate::support::{ManualClock, Rig, on_every_store};

on_every_store!(
    someone_elses_thread_answers_like_an_unknown_one,
    a_read_only_caller_changes_nothing,
    prefixes_are_separate_stores,
    a_replica_whose_clock_is_behind_corrupts_nothing,
);

fn caller(tenant: &str, user: Option<&str>) -> Caller {
    let caller = Caller::new(tenant.parse().unwrap());
    user.map_or(caller.clone(), |user| caller.with_user(user).unwrap())
}

async fn start(keep: &Threadkeep, owner: &Caller) -> ThreadId {
    let mut request = CreateThread::default();
    request.key = Some("k".into());
    let id = keep.create_thread(owner, request).await.unwrap().thread.thread_id;
    keep.add_turn(owner, AddTurn::text(id, "user", "private")).await.unwrap();
    id
}

/// The error of every call that takes an id: the two reads, then the writes.
async fn errors(keep: &Threadkeep, caller: &Caller, id: ThreadId) -> [Option<Error>; 7] {
    [
        keep.get_thread(caller, GetThread::new(id)).await.err(),
        keep.build_conversation_history(caller, BuildHistory::new(id)).await.err(),
        keep.add_turn(caller, AddTurn::text(id, "user", "x")).await.err(),
        keep.fork_thread(caller, ForkThread::new(id)).await.err(),
        keep.compact_thread(caller, CompactThread::new(id, "s", 1)).await.err(),
        keep.update_thread(caller, UpdateThread::new(id)).await.err(),
        keep.delete_thread(caller, DeleteThread::new(id)).await.err(),
    ]
}

async fn listed(keep: &Threadkeep, caller: &Caller) -> Vec<ThreadId> {
    let page = keep.list_threads(caller, ListThreads::default()).await.unwrap();
    page.items.iter().map(|item| item.thread.thread_id).collect()
}

async fn someone_elses_thread_answers_like_an_unknown_one(rig: Rig) {
    let keep = rig.library().await;
    let (owner, tenant) = (caller("a{b}:t", Some("u1")), caller("a{b}:t", None));
    let id = start(&keep, &owner).await;
    let unknown =
        errors(&keep, &owner, "0b7c1c0e-5d55-4c1e-9a53-0d6a3f1f7b11".parse().unwrap()).await;
    assert!(unknown.iter().all(|error| error.as_ref().unwrap().code() == ErrorCode::NotFound));

    for stranger in
        [caller("a{b}:t", Some("u10")), caller("a", Some("u1")), caller("a%7Bb%7D%3At", None)]
    {
        assert_eq!(errors(&keep, &stranger, id).await, unknown);
        let own = start(&keep, &stranger).await;
        assert_eq!(listed(&keep, &stranger).await, [own]);
    }
    let ownerless = start(&keep, &tenant).await;
    assert_eq!(errors(&keep, &owner, ownerless).await, unknown);
    assert_eq!(listed(&keep, &owner).await, [id]);
    assert_eq!(listed(&keep, &tenant).await, [ownerless]);
    let mut all = ListThreads::default();
    all.all_users = true;
    assert_eq!(keep.list_threads(&tenant, all).await.unwrap().items.len(), 3);

    let mut as_another = ListThreads::default();
    as_another.user_id = Some("u10".into());
    assert_eq!(
        keep.list_threads(&owner, as_another).await.unwrap_err().code(),
        ErrorCode::Forbidden
    );
    assert_eq!(keep.get_thread(&owner, GetThread::new(id)).await.unwrap().thread.revision, 2);
    assert_eq!(errors(&keep, &tenant, id).await, [const { None }; 7]);
}

async fn a_read_only_caller_changes_nothing(rig: Rig) {
    let clock = ManualClock::new();
    let keep = Threadkeep::open(rig.config().clock(clock.clone())).await.unwrap();
    let (id, reader) = (start(&keep, &Caller::local()).await, Caller::local().read_only());
    let thread = async || keep.get_thread(&reader, GetThread::new(id)).await.unwrap().thread;
    let before = thread().await;
    clock.advance(60);

    let codes = errors(&keep, &reader, id).await.map(|error| error.map(|error| error.code()));
    assert_eq!(codes[..], [&[None; 2][..], &[Some(ErrorCode::Forbidden); 5]].concat());
    let create = keep.create_thread(&reader, CreateThread::default()).await;
    assert_eq!(create.unwrap_err().code(), ErrorCode::Forbidden);
    assert_eq!(thread().await, before);
}

async fn prefixes_are_separate_stores(rig: Rig) {
    let other = Threadkeep::open(rig.config().key_prefix("other")).await.unwrap();
    let id = start(&rig.library().await, &Caller::local()).await;
    assert_ne!(start(&other, &Caller::local()).await, id);
    assert!(errors(&other, &Caller::local(), id).await.iter().all(Option::is_some));
}

async fn a_replica_whose_clock_is_behind_corrupts_nothing(rig: Rig) {
    let (clock, caller) = (ManualClock::new(), Caller::local());
    clock.advance(-600);
    let behind = Threadkeep::open(rig.config().clock(clock)).await.unwrap();
    let keep = Threadkeep::open(rig.config().max_turns(50)).await.unwrap();
    let id = start(&keep, &caller).await;
    let activity = async || {
        keep.list_threads(&caller, ListThreads::default()).await.unwrap().items[0]
            .thread
            .last_activity
    };
    let before = activity().await;

    assert_eq!(behind.add_turn(&caller, AddTurn::text(id, "user", "x")).await.unwrap().last_seq, 2);
    assert_eq!((activity().await, listed(&keep, &caller).await), (before, vec![id]));
    behind.delete_thread(&caller, DeleteThread::new(id)).await.unwrap();
    assert_eq!(rig.key_count(), 0);
}
