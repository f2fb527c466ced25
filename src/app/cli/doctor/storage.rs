//! Checks of Redis and of object storage.

use super::Status::{Failed, Unknown, Warning};
use super::{Finding, bad_setting, ok};
use crate::app::cli::Stop;
use crate::base::policy::Durability;
use crate::records::threads::what_is_kept;
use crate::storage::objects::Others;
use crate::storage::store::{Fault, Server};
use crate::{Config, ErrorCode, Threadkeep};

pub(super) async fn examine(config: &Config) -> Vec<Finding> {
    let keep = match Threadkeep::unchecked(config.clone()).await {
        Ok(keep) => keep,
        Err(error) => return vec![bad_setting(Stop::from(error).0)],
    };
    let servers = async {
        keep.backend().store().look().await?;
        keep.backend().store().inspect().await
    };
    let (place, servers) = (keep.place(config), servers.await);
    let mut findings = vec![match &servers {
        Ok(_) => ok("store", place),
        Err(Fault::Denied(_)) => {
            Failed.of("store", format!("{place}: its ACL refuses the scripts"), &acl_remedy(config))
        }
        Err(Fault::Misconfigured(why)) => Failed.of("store", format!("{place}: {why}"), "Mend that, and run this again."),
        Err(fault) => Failed.of(
            "store",
            format!("{place}: {fault}"),
            "Check that Redis runs, that this host can reach it, and that --redis-url says rediss if it wants TLS.",
        ),
    }];
    let several = servers.as_ref().is_ok_and(|servers| servers.len() > 1);
    for server in servers.iter().flatten() {
        findings.extend(of_server(server, config).into_iter().map(|finding| match several {
            true => {
                Finding { detail: format!("{}: {}", server.address, finding.detail), ..finding }
            }
            false => finding,
        }));
    }
    findings.push(objects(&keep, servers.is_ok()).await);
    findings
}

/// For a server's log. Eviction shows only later, as damaged threads.
pub(in crate::app::cli) async fn warn_of_eviction(keep: &Threadkeep) {
    for server in keep.backend().store().inspect().await.iter().flatten() {
        if let Some(Finding { status: Warning | Failed, detail, remedy, .. }) = eviction(server) {
            tracing::warn!(redis = server.address, remedy, "{detail}");
        }
    }
}

fn of_server(server: &Server, config: &Config) -> Vec<Finding> {
    let mut findings = vec![ok("version", format!("{} {}", server.product, server.version))];
    findings.push(match &server.denied[..] {
        [] => ok("acl", "every command that is needed is allowed"),
        denied => Failed.of("acl", format!("it denies {}", denied.join(", ")), &acl_remedy(config)),
    });
    let unchecked = |check, ask| {
        Unknown.of(check, "could not be checked, since INFO is denied or does not say", ask)
    };
    findings.extend([
        eviction(server).unwrap_or_else(|| {
            unchecked("eviction", "Make sure that maxmemory-policy is noeviction.")
        }),
        memory(server)
            .unwrap_or_else(|| unchecked("memory", "Make sure that Redis is below its maxmemory.")),
        persistence(server)
            .unwrap_or_else(|| unchecked("persistence", "Make sure that appendonly is yes.")),
        replication(server, config.redis.durability),
    ]);
    findings
}

fn acl_remedy(config: &Config) -> String {
    let keys = &config.key_prefix;
    format!(
        "Give the user these rules: ~{keys}:* +@read +@write +@scripting +@connection +@transaction -@dangerous"
    )
}

fn said<'a>(server: &'a Server, field: &str) -> Option<&'a str> {
    server.info.as_ref()?.get(field).map(String::as_str)
}

fn number(server: &Server, field: &str) -> Option<u64> {
    said(server, field)?.parse().ok()
}

fn eviction(server: &Server) -> Option<Finding> {
    let policy = said(server, "maxmemory_policy")?;
    let status = if number(server, "maxmemory") == Some(0) { Warning } else { Failed };
    Some(match policy {
        "noeviction" => ok("eviction", policy),
        _ => status.of(
            "eviction",
            format!("under {policy}, a full Redis drops single keys and so damages threads"),
            "Set maxmemory-policy to noeviction.",
        ),
    })
}

fn memory(server: &Server) -> Option<Finding> {
    let (used, most) = (number(server, "used_memory")?, number(server, "maxmemory")?);
    let size = |bytes| bytesize::ByteSize(bytes).to_string();
    let detail = format!("{} of {} used", size(used), size(most));
    let remedy = "Raise maxmemory, or shorten --thread-ttl. A full Redis refuses writes.";
    Some(match (used * 10).checked_div(most) {
        None => ok("memory", format!("{} used, with no maxmemory", size(used))),
        Some(10..) => Failed.of("memory", detail, remedy),
        Some(9) => Warning.of("memory", detail, remedy),
        Some(_) => ok("memory", detail),
    })
}

fn persistence(server: &Server) -> Option<Finding> {
    let failing = ["aof_last_write_status", "rdb_last_bgsave_status"]
        .map(|field| said(server, field))
        .contains(&Some("err"));
    Some(match said(server, "aof_enabled")? {
        _ if failing => Failed.of(
            "persistence",
            "its last write to disk failed",
            "Give its disk room, and read its log.",
        ),
        "1" => ok("persistence", "the append-only log is on"),
        _ => Warning.of(
            "persistence",
            "the append-only log is off, so a restart loses all since the last snapshot",
            "Set appendonly yes, and to lose nothing in a crash, appendfsync always.",
        ),
    })
}

fn replication(server: &Server, durability: Durability) -> Finding {
    const CHECK: &str = "replication";
    if server.is_replica {
        let remedy = "Point --redis-url at the primary or its Sentinels.";
        return Failed.of(CHECK, "this is a replica, which takes no writes", remedy);
    }
    let alone = |why: &str| format!("the primary alone acknowledges writes, since {why}");
    match (durability, server.waits, number(server, "connected_slaves")) {
        (Durability::Replicated, ..) if !server.offers_wait => Failed.of(
            CHECK,
            "WAIT is refused, so no write can be confirmed",
            "Allow WAIT, or use --durability auto.",
        ),
        (_, Some(true), Some(0)) => Failed.of(
            CHECK,
            "writes wait for a Redis replica, and none is connected",
            "Add a replica. With --durability auto, writes go on without one after 30 seconds.",
        ),
        (_, Some(true), _) => ok(CHECK, "writes wait for a Redis replica"),
        (_, None, _) => Unknown.of(CHECK, "its replicas could not be probed", "Run this again."),
        (_, _, Some(0)) => ok(CHECK, alone("it has no replica")),
        (Durability::Primary, ..) => Warning.of(
            CHECK,
            alone("--durability says so; a failover may lose the latest"),
            "If it has replicas, use --durability auto.",
        ),
        _ if !server.offers_wait => Warning.of(
            CHECK,
            alone("WAIT is refused; a failover may lose the latest"),
            "If it has replicas, allow WAIT.",
        ),
        (_, _, None) => ok(CHECK, alone("no replica has answered")),
        _ => Warning.of(
            CHECK,
            alone("no replica has answered; a failover may lose the latest"),
            "Check the link to its replicas.",
        ),
    }
}

async fn objects(keep: &Threadkeep, store_answers: bool) -> Finding {
    let Some(objects) = keep.backend().store().unchecked_objects() else {
        return Warning.of(
            "objects",
            format!(
                "none, so there are no artifacts, and for threads: {}",
                what_is_kept(keep.backend())
            ),
            "Set --objects-url, such as s3://bucket/prefix.",
        );
    };
    if let Err(why) = objects.round_trip().await {
        let remedy = "Check --objects-url and the cloud's variables. The bucket must exist, and allow put, get, list and delete.";
        return Failed.of("objects", why, remedy);
    }
    let detail = "an object was written, read, listed and removed";
    if !store_answers {
        return ok("objects", detail);
    }
    match keep.backend().store().look_at_tie().await {
        Ok((_, None)) => ok("objects", detail),
        Ok((false, _)) => Warning.of(
            "objects",
            "they are those of a store with these settings, and this one is empty",
            "A server restores it when it starts, unless that store is still running elsewhere.",
        ),
        Ok((true, Some(others))) => Warning.of(
            "objects",
            match others {
                Others::Witnessed => "another store has used them, so a loss of this one is not restored by itself",
                Others::All => "another store has used them, so artifacts that no session reaches are not removed",
            },
            "If that store is gone, run `threadkeep restore` once. Otherwise give each its own prefix.",
        ),
        Err(error) if error.code() == ErrorCode::Invalid => {
            Failed.of("objects", "these are not the store's objects", &Stop::from(error).0)
        }
        Err(error) => Unknown.of("objects", error, "Run this again."),
    }
}
