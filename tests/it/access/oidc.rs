//! Access tokens, and how a client finds out where to get one.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use futures_util::future::join_all;
use jsonwebtoken::{EncodingKey, Header};
use serde_json::{Value, json};

use crate::support::{Backend, Issuer, Keys, Replica, Reply, Rig, Signer};

struct Scene {
    issuer: Issuer,
    signer: Signer,
    server: Replica,
    _rig: Rig,
}

impl Scene {
    async fn new(more: &[&str]) -> Self {
        let (issuer, signer, rig) =
            (Issuer::start().await, Signer::new("one"), Rig::new(Backend::Embedded));
        let others =
            [json!({"kty": "oct", "k": BASE64.encode("shared")}), json!({"kty": "unheard of"})];
        issuer.publish(Some(json!([others[0], others[1], signer.jwk()])));
        let server = rig.replica_with(&[&issuer.arguments()[..], more].concat());
        Self { issuer, signer, server, _rig: rig }
    }

    async fn whoami(&self, token: &str) -> Reply {
        self.server.with(token).get("/v1/whoami").await
    }

    async fn claiming(&self, changes: Value) -> Reply {
        self.whoami(&self.signer.sign(&self.issuer.claims(changes))).await
    }
}

#[tokio::test]
async fn only_a_live_token_from_the_issuer_for_this_server_passes() {
    let scene = Scene::new(&[]).await;
    let ada = json!({"tenant": "default", "user_id": "ada", "role": "read_write"});
    assert_eq!(scene.claiming(json!({})).await.ok(), ada);
    assert_eq!(scene.claiming(json!({"aud": ["other", Issuer::AUDIENCE]})).await.ok(), ada);

    let now = chrono::Utc::now().timestamp();
    for (changes, reason) in [
        (json!({"exp": now - 60}), "expired"),
        (json!({"exp": null}), "`exp`"),
        (json!({"exp": "never"}), "claim"),
        (json!({"nbf": now + 600}), "not valid yet"),
        (json!({"aud": "other"}), "audience"),
        (json!({"aud": null}), "`aud`"),
        (json!({"iss": "https://other.example"}), "issuer"),
        (json!({"iss": null}), "`iss`"),
        (json!({"sub": null}), "`sub`"),
        (json!({"sub": ""}), "`sub`"),
    ] {
        let reply = scene.claiming(changes).await;
        assert!(
            reply.error(401, "unauthorized")["message"].to_string().contains(reason),
            "{reply:?}"
        );
        assert!(reply.header("WWW-Authenticate").contains("error=\"invalid_token\""));
    }
    let claims = scene.issuer.claims(json!({}));
    let unsigned = [json!({"alg": "none"}), claims.clone()]
        .map(|part| BASE64.encode(part.to_string()))
        .join(".")
        + ".";
    let shared = jsonwebtoken::encode(
        &Header::default(),
        &claims,
        &EncodingKey::from_secret(b"shared").unwrap(),
    );
    for token in
        [Signer::new("one").sign(&claims), unsigned, shared.unwrap(), "tk_0_0".into(), "x".into()]
    {
        scene.whoami(&token).await.error(401, "unauthorized");
    }
}

#[tokio::test]
async fn claims_name_the_tenant_the_user_and_the_role() {
    let keys = Keys::new();
    let key = keys.add("acme", &["--user", "17"]);
    let claims = ["--oidc-tenant-claim", "org.id", "--oidc-user-claim", "https://example.com/uid"];
    let scopes =
        ["--oidc-write-scope", "write", "--oidc-admin-scope", "admin", "--keys-file", &keys.path];
    let scene = Scene::new(&[&claims[..], &scopes].concat()).await;
    let granting = |field: &str, value: Value| json!({"org": {"id": "acme"}, "https://example.com/uid": 17, field: value});
    for (field, value, user, role) in [
        ("scope", json!("openid writer"), json!("17"), "read_only"),
        ("scope", json!("openid write"), json!("17"), "read_write"),
        ("scp", json!(["write"]), json!("17"), "read_write"),
        ("roles", json!(["admin"]), json!(null), "admin"),
    ] {
        let identity = scene.claiming(granting(field, value)).await.ok();
        assert_eq!(identity, json!({"tenant": "acme", "user_id": user, "role": role}));
    }
    for organisation in [json!(null), json!({"id": ["a", "b"]}), json!({"id": " "})] {
        assert!(
            scene
                .claiming(granting("org", organisation))
                .await
                .error(401, "unauthorized")
                .to_string()
                .contains("org.id")
        );
    }
    let id = scene.server.with(&key).create(json!({})).await;
    let token = scene.signer.sign(&scene.issuer.claims(granting("scope", json!(""))));
    scene.server.with(&token).thread(&id, "").await.ok();
}

#[tokio::test]
async fn keys_rotate_and_an_issuer_that_is_down_makes_no_token_invalid() {
    let scene = Scene::new(&[]).await;
    let (next, claims) = (Signer::new("two"), scene.issuer.claims(json!({})));
    scene.claiming(json!({})).await.ok();

    scene.issuer.publish(None);
    scene.whoami(&next.sign(&claims)).await.error(503, "unavailable");
    scene.claiming(json!({})).await.ok();

    scene.issuer.publish(Some(json!([next.jwk()])));
    scene.whoami(&next.sign(&claims)).await.ok();
    let before = scene.issuer.fetches();
    for withdrawn in join_all((0..40).map(|_| scene.claiming(json!({})))).await {
        withdrawn.error(401, "unauthorized");
    }
    assert!(scene.issuer.fetches() - before <= 5, "refused tokens share their fetches");
}

#[tokio::test]
async fn the_challenge_leads_to_the_issuer() {
    for (more, base) in [
        (&[][..], None),
        (&["--public-url", "https://memory.example/mcp/"], Some("https://memory.example")),
    ] {
        let scene = Scene::new(&[more, &["--oidc-write-scope", "write"]].concat()).await;
        let base = base.unwrap_or(&scene.server.base);
        for (path, resource) in
            [("/mcp", "/mcp"), ("/mcp/threads", "/mcp/threads"), ("/v1/threads", "")]
        {
            let metadata = format!("/.well-known/oauth-protected-resource{resource}");
            assert_eq!(
                scene.server.post(path, "{}").await.header("WWW-Authenticate"),
                format!(
                    r#"Bearer realm="threadkeep", resource_metadata="{base}{metadata}", scope="write""#
                )
            );
            let metadata = scene.server.get(&metadata).await.ok();
            assert_eq!(metadata["resource"], format!("{base}{resource}"));
            assert_eq!(metadata["authorization_servers"], json!([scene.issuer.url]));
        }
    }
}

#[tokio::test]
async fn claims_are_read_as_kubernetes_and_keycloak_write_them() {
    let scene = Scene::new(&[
        "--oidc-tenant-claim",
        "kubernetes.io.namespace",
        "--oidc-user-claim",
        "kubernetes.io.serviceaccount.name",
        "--oidc-write-scope",
        "write",
        "--oidc-admin-scope",
        "admin",
    ])
    .await;
    let pod = json!({"namespace": ["shop"], "serviceaccount": {"name": "agent"}});
    for (field, value, role) in [
        ("realm_access", json!({"roles": ["write"]}), "read_write"),
        ("resource_access", json!({Issuer::AUDIENCE: {"roles": ["write"]}}), "read_write"),
        ("resource_access", json!({"another client": {"roles": ["admin"]}}), "read_only"),
        ("resource_access", json!(["admin"]), "read_only"),
    ] {
        let claims = json!({"kubernetes": {"io": 1}, "kubernetes.io": pod, field: value});
        let identity = json!({"tenant": "shop", "user_id": "agent", "role": role});
        assert_eq!(scene.claiming(claims).await.ok(), identity);
    }
}

#[tokio::test]
async fn a_missing_scope_is_a_challenge_for_the_scope_to_ask_for() {
    let keys = Keys::new();
    let key = keys.add("default", &["--read-only"]);
    let scopes = ["--oidc-write-scope", "write", "--oidc-admin-scope", "admin"];
    let more = ["--oidc-request-scope", "api://app/write, openid", "--keys-file", &keys.path];
    let scene = Scene::new(&[scopes, more].concat()).await;
    let (server, asked) = (&scene.server, r#"scope="api://app/write openid""#);
    let metadata = server.get("/.well-known/oauth-protected-resource").await.ok();
    assert_eq!(metadata["scopes_supported"], json!(["api://app/write", "openid"]));
    assert!(server.get("/v1/threads").await.header("WWW-Authenticate").ends_with(asked));

    let holding =
        |scope| server.with(&scene.signer.sign(&scene.issuer.claims(json!({"scp": scope}))));
    let (reader, writer) = (holding("openid"), holding("write"));
    for (reply, resource, scope) in [
        (reader.post("/v1/threads", "{}").await, "", asked),
        (reader.post("/v1/conversations", "{}").await, "", asked),
        (reader.call("create_thread", "{}").await, "/mcp", asked),
        (writer.get("/v1/export").await, "", r#"scope="admin""#),
    ] {
        let metadata = format!("{}/.well-known/oauth-protected-resource{resource}", server.base);
        let challenge = format!(
            r#"Bearer realm="threadkeep", error="insufficient_scope", resource_metadata="{metadata}", {scope}"#
        );
        assert_eq!((reply.status, reply.header("WWW-Authenticate")), (403, &challenge[..]));
    }
    writer.create(json!({})).await;
    reader.tool("list_threads", "{}").await;
    // No scope would help with these.
    assert_eq!(server.with(&key).call("create_thread", "{}").await.status, 200);
    assert_eq!(writer.call("list_threads", json!({"all_users": true})).await.status, 200);
}
