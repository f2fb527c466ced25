//! A stream that is wrong adds no part of a record.

use serde_json::json;

use super::{counts, export, import};
use crate::archive::bulky;
use crate::support::{ManualClock, Workshop, numbered};

#[tokio::test]
async fn a_flaw_is_refused_by_its_line_and_the_mended_stream_then_imports() {
    let (origin, shop) = (Workshop::embedded(), Workshop::redis_and_folder());
    let (source, target) = (origin.replica(), shop.replica());
    source.create(json!({"key": "k", "max_turns": 50, "turns": numbered(1..=3)})).await;
    let sound = export(&source, "").await;
    let without = |text: &str| {
        sound.lines().filter(|line| !line.contains(text)).collect::<Vec<_>>().join("\n")
    };
    for (stream, line) in [
        (String::new(), 1),
        ("title,text".into(), 1),
        (sound.replace(r#""version":2"#, r#""version":3"#), 1),
        (sound.replace("max_turns", "max_turn"), 2),
        (sound.replace(r#""first_seq":1"#, r#""first_seq":0"#), 2),
        (sound.replace(r#""last_seq":3"#, r#""last_seq":18446744073709551615"#), 2),
        (sound.replace(r#""max_turns":50"#, r#""max_turns":2"#), 2),
        (sound.replace(r#""created_at":""#, r#""created_at":"+1"#), 2),
        (without(r#"{"thread":"#), 2),
        (sound.replace(r#""role":"user""#, r#""role":5"#), 3),
        (without("t2"), 4),
        (without("t3"), 5),
        (without(r#"{"end""#), 6),
        (sound.replace(r#"{"end""#, r#"{"memory""#), 6),
    ] {
        let error = import(&target, &stream).await.error(400, "invalid");
        assert!(
            error["message"].as_str().unwrap().contains(&format!("at line {line}.")),
            "{error}"
        );
    }
    assert_eq!(shop.rig.key_count(), 0);
    let as_on_windows = format!("\u{feff}{}\r\n{sound}", sound.replace('\n', "\r\n"));
    assert_eq!(import(&target, &as_on_windows).await.ok(), counts(1, 0, 1));
}

#[tokio::test]
async fn an_import_that_is_cut_short_leaves_no_object_and_can_be_repeated() {
    let (origin, shop) = (Workshop::embedded(), Workshop::embedded());
    let (source, target) = (origin.replica(), shop.replica());
    let thread = source
        .create(json!({"user_id": "ada", "archive_for": "1d", "turns": bulky(1..=1_000)}))
        .await;
    source.append(&thread, json!({"turns": bulky(1..=9)})).await.ok();
    let session = source.start(json!({"user_id": "bob"})).await;
    source.upload(&session, "a", "some bytes").await.ok();
    let streams = [export(&source, "user_id=ada").await, export(&source, "user_id=bob").await];
    import(&target, &streams[1].replace("c29tZSBi", "c29tZSBj")).await.error(400, "invalid");
    for stream in &streams {
        import(&target, stream.split(r#"{"end""#).next().unwrap()).await.error(400, "invalid");
    }
    assert_eq!(export(&target, "").await.lines().count(), 2);
    assert!([&thread, &session].iter().all(|id| shop.contents().concat().contains(*id)));

    let later = ManualClock::new();
    later.advance(61);
    shop.library(later).await.run_due_jobs().await.unwrap();
    assert_eq!(shop.contents(), [""; 0]);
    assert_eq!(import(&target, &streams.concat()).await.ok(), counts(1, 1, 0));
}

#[tokio::test]
async fn a_key_that_is_in_use_keeps_its_record() {
    let (origin, shop) = (Workshop::embedded(), Workshop::redis_and_folder());
    let (source, target) = (origin.replica(), shop.replica());
    for server in [&source, &target] {
        server.create(json!({"key": "k"})).await;
        server.start(json!({"key": "k"})).await;
    }
    let before = export(&target, "").await;
    assert_eq!(import(&target, &export(&source, "").await).await.ok(), counts(0, 0, 2));
    assert_eq!(export(&target, "").await, before);
}
