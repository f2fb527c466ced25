//! Turns the arguments of a request, from any door, into its request type.

use serde::de::DeserializeOwned;
use serde::de::value::MapDeserializer;
use serde_json::Value;
use serde_json::value::RawValue;

use super::visit::Door;
use crate::base::error::excerpt;
use crate::base::json::{self, Object};
use crate::{Error, RawJson, Result};

/// No call takes a longer list, and reading one would cost far more than its text.
const MOST_ITEMS: usize = 10_000;

/// What to do with an argument.
enum Verdict {
    Keep,
    Omit,
    Replace(RawJson),
}

/// Checks `arguments` against their schema, and brings each to its declared type. `within` is the
/// path of the object that holds them, with its dot.
pub(super) fn conform(
    arguments: &mut Object<'_>,
    schema: &Value,
    door: Door,
    within: &str,
) -> Result<()> {
    let mut verdicts = Vec::new();
    for (name, value) in arguments.iter() {
        let Some(property) = keyword(schema, "properties").get(name) else {
            return Err(unknown(name, schema, within));
        };
        match judge(&[within, name].concat(), value, property, door)? {
            Verdict::Keep => {}
            verdict => verdicts.push((name.to_owned(), verdict)),
        }
    }
    for (name, verdict) in verdicts {
        match verdict {
            Verdict::Replace(value) => arguments.set(&name, &value),
            _ => drop(arguments.remove(&name)),
        }
    }
    let mut required =
        keyword(schema, "required").as_array().into_iter().flatten().filter_map(Value::as_str);
    match required.find(|name| arguments.iter().all(|(given, _)| given != *name)) {
        Some(name) => Err(Error::invalid(&[within, name].concat(), "is missing or empty; give it")),
        None => Ok(()),
    }
}

#[inline(never)]
pub(super) fn decode<T: DeserializeOwned>(arguments: &Object<'_>) -> Result<T> {
    let fields = MapDeserializer::<_, serde_json::Error>::new(arguments.iter());
    json::explained(|| serde_path_to_error::deserialize(fields)).map_err(undecodable)
}

#[inline(never)]
fn undecodable(
    (error, ours): (serde_path_to_error::Error<serde_json::Error>, Option<String>),
) -> Error {
    // serde's own messages quote the value, however long it is.
    let problem = ours.as_deref().unwrap_or("has the wrong type or is out of range");
    Error::invalid(&error.path().to_string(), problem)
}

/// A schema has so few keywords that comparing is quicker than hashing.
fn keyword<'a>(schema: &'a Value, name: &str) -> &'a Value {
    let found = schema.as_object().and_then(|node| node.iter().find(|(own, _)| *own == name));
    found.map_or(&Value::Null, |(_, value)| value)
}

fn judge(field: &str, value: &RawValue, property: &Value, door: Door) -> Result<Verdict> {
    let declared = keyword(property, "type").as_str().unwrap_or_default();
    let also = keyword(property, "x-also").as_str();
    let clearable = !keyword(property, "x-clearable").is_null();
    // Some clients send a missing value as a word. Where a text is meant, or a user, it stays one.
    let is_text = also == Some("any")
        || field.ends_with("user_id")
        || (declared == "string"
            && keyword(property, "enum").is_null()
            && !["_id", "cursor", "since", "until", "ttl", "idempotency_key"]
                .iter()
                .any(|end| field.ends_with(end)));
    match value.get() {
        r#""null""# | r#""undefined""# | r#""None""# if door == Door::Tool && !is_text => {
            return Ok(Verdict::Omit);
        }
        "null" if clearable => return Ok(Verdict::Keep),
        "\"\"" if !keyword(property, "x-may-be-empty").is_null() => return Ok(Verdict::Keep),
        "null" | "\"\"" => return Ok(Verdict::Omit),
        _ => {}
    }
    let coerced = coerce(value, declared, door);
    let value = coerced.as_ref().map_or(value, RawJson::raw);
    if declared == "array" && json::has_more_items(value.get(), MOST_ITEMS) {
        return Err(Error::too_large(
            field,
            "holds more than 10,000 items; send them in several calls",
        ));
    }
    let actual = type_of(value);
    let also_taken = also.is_some_and(|also| {
        also == "any" || also == actual || (also, actual) == ("number", "integer")
    });
    if actual != declared && !also_taken {
        return Err(Error::invalid(field, format!("must be {}", described(declared))));
    }
    check_word(field, value, property)?;
    if keyword(property, "items").get("enum").is_some() {
        for (index, item) in json::array(value).into_iter().flatten().enumerate() {
            check_word(&format!("{field}[{index}]"), item, keyword(property, "items"))?;
        }
    }
    if !keyword(property, "properties").is_null() {
        let mut inner = Object::of(value).unwrap_or_default();
        conform(&mut inner, property, door, &format!("{field}."))?;
        return Ok(Verdict::Replace(inner.to_json()));
    }
    Ok(coerced.map_or(Verdict::Keep, Verdict::Replace))
}

/// If the schema lists words, the value must be one of them.
fn check_word(field: &str, value: &RawValue, property: &Value) -> Result<()> {
    if let Some(words) = keyword(property, "enum").as_array()
        && !json::string(value).is_some_and(|word| words.iter().any(|known| *known == word))
    {
        let words: Vec<_> = words.iter().filter_map(Value::as_str).collect();
        return Err(Error::invalid(field, format!("must be one of {}", words.join(", "))));
    }
    Ok(())
}

/// The value as its declared type, if it is that in disguise. A query has only strings, and some
/// MCP clients send everything as one.
fn coerce(value: &RawValue, declared: &str, door: Door) -> Option<RawJson> {
    let whole = |text: &str| {
        let text = text.trim();
        text.strip_suffix(".0")
            .unwrap_or(text)
            .parse::<u64>()
            .ok()
            .map(|number| RawJson::encode(&number))
    };
    match (declared, type_of(value)) {
        ("integer", "string") => whole(&json::string(value)?),
        ("integer", "number") => whole(value.get()),
        ("boolean", "string") => match json::string(value)?.to_ascii_lowercase().as_str() {
            "true" | "1" => Some(RawJson::encode(&true)),
            "false" | "0" => Some(RawJson::encode(&false)),
            _ => None,
        },
        ("object" | "array", "string") if door == Door::Tool => {
            let inner: RawJson = json::string(value)?.parse().ok()?;
            (type_of(inner.raw()) == declared).then_some(inner)
        }
        ("string", "integer" | "number" | "boolean") if door == Door::Tool => {
            Some(RawJson::encode(value.get()))
        }
        _ => None,
    }
}

/// The JSON Schema type of a value. No argument is a negative integer, so those are numbers.
fn type_of(value: &RawValue) -> &'static str {
    match value.get().as_bytes() {
        [b'"', ..] => "string",
        [b'{', ..] => "object",
        [b'[', ..] => "array",
        [b't' | b'f', ..] => "boolean",
        [b'n', ..] => "null",
        digits if digits.iter().all(u8::is_ascii_digit) => "integer",
        _ => "number",
    }
}

fn described(declared: &str) -> &'static str {
    match declared {
        "integer" => "a whole number that is not negative",
        "boolean" => "true or false",
        "object" => "an object",
        "array" => "a list",
        _ => "a string",
    }
}

fn unknown(name: &str, schema: &Value, within: &str) -> Error {
    let name = excerpt(name);
    let known: Vec<&str> = keyword(schema, "properties")
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, _)| name.as_str())
        .collect();
    let likeness = |known: &&str| match (name.as_str(), *known) {
        ("thread_id" | "id", "continuation_id") | ("id", "memory_id") => 1.0,
        (name, known) => strsim::jaro_winkler(name, known),
    };
    let closest = known.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let advice = match closest.filter(|closest| likeness(closest) > 0.85) {
        Some(closest) => format!("the closest is `{closest}`"),
        None => format!("it takes {}", known.join(", ")),
    };
    Error::invalid(&[within, &name].concat(), format!("is not an argument of this call; {advice}"))
}
