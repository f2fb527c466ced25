//! The OpenAPI document, made from the catalog.

use axum::http::Method;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::catalog::{ENDPOINTS, LINES};
use super::endpoint::{Endpoint, Handler};
use super::events::EVENTS;
use super::{Failure, openai, rest, schema};

pub(super) fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let settings =
        settings.with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    let mut paths = json!({});
    for endpoint in ENDPOINTS.iter() {
        if let Some((method, path)) = &endpoint.about.route {
            let operation = operation(endpoint, method, path, &mut generator);
            paths[path.replace('*', "")][method.as_str().to_ascii_lowercase()] = operation;
        }
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Threadkeep",
            "description": env!("CARGO_PKG_DESCRIPTION"),
            "version": env!("CARGO_PKG_VERSION"),
            "license": {"name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE")},
        },
        "paths": paths,
        // The empty alternative is a server without authentication.
        "security": [{"bearer": []}, {}],
        "components": {
            "schemas": generator.take_definitions(true),
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer", "description": "An API key or an OIDC access token."}},
        },
    })
}

fn operation(
    endpoint: &Endpoint,
    method: &Method,
    path: &str,
    generator: &mut SchemaGenerator,
) -> Value {
    let about = &endpoint.about;
    let content = |schema: Value| json!({"application/json": {"schema": schema}});
    let failure = match openai::is_its_route(path) {
        true => generator.subschema_for::<openai::OpenaiFailure>(),
        false => generator.subschema_for::<Failure>(),
    };
    let mut operation = json!({
        "operationId": about.name,
        "summary": about.title,
        "description": about.description,
        "responses": {
            "200": {"description": "Done.", "content": content((endpoint.reply)(generator).into())},
            "default": {
                "description": "Not done. The status follows from the error's code.",
                "content": content(failure.into()),
            },
        },
    });

    let mut body = schema::for_openapi(endpoint.arguments.clone());
    let mut parameters = Vec::new();
    let parameter = |name: &str, place: &str, schema: &Value| json!({"name": name, "in": place, "required": place == "path" || (place == "query" && endpoint.requires(name)), "schema": schema});
    for name in path.split('/').filter_map(rest::parameter_name) {
        let id = about.argument(name);
        let schema = body["properties"].as_object_mut().and_then(|fields| fields.shift_remove(id));
        parameters.extend(schema.map(|schema| parameter(name, "path", &schema)));
        if let Some(Value::Array(required)) = body.get_mut("required") {
            required.retain(|name| name != id);
        }
    }
    if let Some(schema) = body["properties"].get("idempotency_key") {
        parameters.push(parameter("Idempotency-Key", "header", schema));
    }
    let project = json!({"type": "string", "description": "The default project_id."});
    parameters.extend(
        (endpoint.takes("project_id")
            && !endpoint.requires("project_id")
            && endpoint.about.name != "export")
            .then(|| parameter("X-Project-Id", "header", &project)),
    );
    let header = |name: &str, about: &str| {
        parameter(name, "header", &json!({"type": "string", "description": about}))
    };
    parameters.push(header("X-User-Id", "Confines the request to this user."));
    parameters.extend(
        endpoint
            .takes("expected_version")
            .then(|| header("If-Match", "The expected version, as an ETag.")),
    );
    let raw = matches!(endpoint.handler, Handler::Raw(_));
    let binary = json!({"schema": {"type": "string", "format": "binary"}});
    let bytes = json!({"application/octet-stream": binary});
    if endpoint.takes("last_event_id") {
        parameters.push(header("Last-Event-ID", "Go on after this event."));
    }
    if raw && (endpoint.takes("last_event_id") || endpoint.takes("topic")) {
        let reply = &mut operation["responses"]["200"];
        *reply = json!({"description": "Events, each with this data.", "content": {EVENTS: reply["content"]["application/json"]}});
    } else if raw && !endpoint.takes("name") {
        match *method {
            // Generators do not know JSON lines, and a request's type is not looked at.
            Method::GET => {
                operation["responses"]["200"]["content"] =
                    json!({LINES: binary, "application/octet-stream": binary})
            }
            _ => {
                operation["requestBody"] =
                    json!({"description": "JSON lines.", "required": true, "content": bytes})
            }
        }
    } else if raw && method == Method::GET {
        parameters.push(header("Range", "One range of bytes, such as bytes=0-1023."));
        parameters.push(header("If-Range", "An ETag. Any other version is sent whole."));
        let text = |about: &str| json!({"description": about, "schema": {"type": "string"}});
        let mut headers =
            json!({"ETag": text("The version."), "Repr-Digest": text("The SHA-256 of all of it.")});
        let responses = &mut operation["responses"];
        responses["200"] =
            json!({"description": "The bytes.", "headers": headers, "content": bytes});
        headers["Content-Range"] = text("Which bytes these are.");
        responses["206"] =
            json!({"description": "The range.", "headers": headers, "content": bytes});
    } else if raw {
        parameters.push(header("If-None-Match", "* to write it only if it does not exist."));
        operation["requestBody"] = json!({"content": bytes});
    }
    if raw || matches!(*method, Method::GET | Method::DELETE) {
        let fields = body["properties"].as_object().into_iter().flatten();
        parameters.extend(fields.map(|(name, schema)| parameter(name, "query", schema)));
    } else {
        let required = body["required"].as_array().is_some_and(|names| !names.is_empty());
        operation["requestBody"] = json!({"required": required, "content": content(body)});
    }
    operation["parameters"] = parameters.into();
    operation
}
