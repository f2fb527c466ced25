//! The schemas of arguments, in the plain form that every MCP client can read: all inline, one
//! `type` for each property, and no unions.
//!
//! Marks say what that form cannot. None of them leaves the process.
//!
//! | Mark | Says |
//! |---|---|
//! | `x-also` | a second type is taken too, or `any` |
//! | `x-clearable` | `null` is a value, and not an absence |
//! | `x-may-be-empty` | so is the empty string |
//! | `x-folded` | a tool does not spell out this object's fields |
//! | `x-for-programs` | a tool does not show this field |

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

/// Gives one type's schema.
pub(super) type Describe = fn(&mut SchemaGenerator) -> Schema;

pub(super) fn arguments(describe: Describe) -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = describe(&mut settings.into_generator()).to_value();
    walk(&mut schema, &simplify);
    if let Some(root) = schema.as_object_mut() {
        root.shift_remove("description");
    }
    schema
}

/// The schema as a tool shows it. Every token of it is in every request to a model.
pub(super) fn for_tool(mut schema: Value) -> Map<String, Value> {
    // Where an id is given, naming its owner adds nothing.
    let has_id = schema.get("required").is_some();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|name, field| {
            field.get("x-for-programs").is_none() && !(has_id && name == "user_id")
        });
    }
    walk(&mut schema, &|node| {
        if node.contains_key("x-folded") {
            node.retain(|name, _| name == "type" || name == "description");
        }
        node.retain(|name, value| !name.starts_with("x-") && name != "minimum" && *value != true);
    });
    schema.as_object().cloned().unwrap_or_default()
}

/// The schema with its marks spelt out, as OpenAPI can.
pub(super) fn for_openapi(mut schema: Value) -> Value {
    walk(&mut schema, &|node| {
        let also = node.shift_remove("x-also");
        let null = node.shift_remove("x-clearable").map(|_| json!("null"));
        node.retain(|name, _| !name.starts_with("x-"));
        if also.as_ref().is_some_and(|also| also == "any") {
            node.retain(|name, _| name == "description");
        } else if also.is_some() || null.is_some() {
            let types = [node.get("type").cloned(), also, null];
            let types: Vec<_> = types.into_iter().flatten().collect();
            // Generators need to be told of a list's items.
            if types.contains(&json!("array")) {
                node.entry("items").or_insert(json!({}));
            }
            node.insert("type".into(), types.into());
        }
    });
    schema
}

fn walk(schema: &mut Value, change: &impl Fn(&mut Map<String, Value>)) {
    let Some(node) = schema.as_object_mut() else {
        return;
    };
    change(node);
    if let Some(items) = node.get_mut("items") {
        walk(items, change);
    }
    if let Some(Value::Object(properties)) = node.get_mut("properties") {
        properties.values_mut().for_each(|property| walk(property, change));
    }
}

fn simplify(node: &mut Map<String, Value>) {
    // An optional value is a union with null.
    if let Some(Value::Array(options)) = node.shift_remove("anyOf") {
        let inner = options.into_iter().find(|option| option["type"] != "null");
        for (name, value) in inner.as_ref().and_then(Value::as_object).into_iter().flatten() {
            node.entry(name).or_insert_with(|| value.clone());
        }
    }
    if let Some(Value::Array(types)) = node.get("type") {
        let only = types.iter().find(|kind| *kind != "null").cloned();
        node.insert("type".into(), only.unwrap_or_default());
    }
    // An enum whose variants have comments is a union of constants.
    if let Some(Value::Array(variants)) = node.shift_remove("oneOf") {
        let words = variants.iter().filter_map(|variant| variant.get("const").cloned());
        node.insert("type".into(), json!("string"));
        node.insert("enum".into(), words.collect());
    }
    if let Some(Value::String(description)) = node.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    node.retain(|name, _| !matches!(name.as_str(), "$schema" | "title" | "format" | "default"));
}
