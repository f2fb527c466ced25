//! How times and durations are written.

use std::time::Duration;

use chrono::{DateTime, Datelike, SecondsFormat, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::json::refuse;
use crate::{Error, Result};

pub(crate) const LONGEST_TTL: Duration = Duration::from_secs(36_500 * 24 * 3_600);
const DURATION_FORM: &str = "must be a duration such as \"90m\" or \"30d\", or a number of seconds";

/// Reads `2s`, `90m`, `30d` or a bare number of seconds.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim();
    match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|_| DURATION_FORM),
        Err(_) => humantime::parse_duration(text).map_err(|_| DURATION_FORM),
    }
}

/// A time to live in milliseconds, as the store takes it.
pub(crate) fn ttl_millis(field: &str, ttl: Duration) -> Result<u64> {
    if ttl < Duration::from_millis(1) || ttl > LONGEST_TTL {
        return Err(Error::invalid(field, "must be from 1ms to 36500d"));
    }
    Ok(ttl.as_millis() as u64)
}

/// Writes a duration in the largest unit that holds it exactly.
pub(crate) fn format_duration(duration: Duration) -> String {
    let millis = duration.as_millis();
    let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1_000, "s")];
    let exact = units.into_iter().find(|(size, _)| millis.is_multiple_of(*size));
    let (size, unit) = exact.unwrap_or((1, "ms"));
    format!("{}{unit}", millis / size)
}

/// RFC 3339 in UTC, at a fixed width so that text order is time order.
pub(crate) fn format_time(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Millis, true)
}

pub(crate) fn from_millis(millis: i64) -> DateTime<Utc> {
    DateTime::from_timestamp_millis(millis).unwrap_or_default()
}

pub(crate) fn write_time<S: Serializer>(time: &DateTime<Utc>, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&format_time(*time))
}

pub(crate) fn write_optional_time<S: Serializer>(
    time: &Option<DateTime<Utc>>,
    to: S,
) -> Result<S::Ok, S::Error> {
    time.map(format_time).serialize(to)
}

fn parse_time(text: &str) -> Result<DateTime<Utc>, &'static str> {
    let time =
        text.parse().ok().filter(|time: &DateTime<Utc>| (1970..=9999).contains(&time.year()));
    time.ok_or("must be a time such as 2030-01-31T09:00:00Z, from 1970 on")
}

pub(crate) fn read_time<'de, D: Deserializer<'de>>(from: D) -> Result<DateTime<Utc>, D::Error> {
    parse_time(&String::deserialize(from)?).map_err(refuse)
}

pub(crate) fn write_duration<S: Serializer>(span: &Duration, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&format_duration(*span))
}

pub(crate) fn read_some_duration<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    read_duration(from)?.ok_or_else(|| refuse(DURATION_FORM))
}

pub(crate) fn read_optional_time<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<DateTime<Utc>>, D::Error> {
    Option::<String>::deserialize(from)?.map(|text| parse_time(&text)).transpose().map_err(refuse)
}

/// Reads a time or, for the start of a day in UTC, a date.
pub(crate) fn read_since<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<DateTime<Utc>>, D::Error> {
    let parse = |text: String| {
        let (text, midnight) = (text.trim(), chrono::NaiveTime::MIN);
        let day = || text.parse().map(|day: chrono::NaiveDate| day.and_time(midnight).and_utc());
        // A query's `+` arrives as a space.
        let with_zone =
            || text.rsplit_once(' ').and_then(|(time, zone)| format!("{time}+{zone}").parse().ok());
        text.parse().or_else(|_| day()).ok().or_else(with_zone)
    };
    let form = || refuse("must be a time such as 2030-01-31T09:00:00Z, or a date");
    Option::<String>::deserialize(from)?.map(|text| parse(text).ok_or_else(form)).transpose()
}

pub(crate) fn read_duration<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Duration>, D::Error> {
    let text = match serde_json::Value::deserialize(from)? {
        serde_json::Value::Null => return Ok(None),
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    };
    parse_duration(&text).map(Some).map_err(refuse)
}
