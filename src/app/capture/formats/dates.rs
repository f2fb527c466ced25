//! Reads a time in any spelling that has only one meaning. One without a zone is in UTC.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use serde_json::value::RawValue;

use crate::base::json;

const DAYS: [&str; 9] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%d %B %Y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%d.%m.%Y",
];
const CLOCKS: [&str; 6] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H%M%S", "%H%M"];

pub(super) fn read(value: &RawValue) -> Option<DateTime<Utc>> {
    let text = json::string(value).unwrap_or_else(|| value.get().into());
    let text = text.trim();
    let time =
        text.parse().ok().or_else(|| DateTime::parse_from_rfc2822(text).ok().map(Into::into));
    time.or_else(|| counted(text))
        .or_else(|| spelt(text))
        .filter(|time| (1970..=9999).contains(&time.year()))
}

/// Seconds, milliseconds, microseconds or nanoseconds since 1970, from 1973 to 5138.
fn counted(text: &str) -> Option<DateTime<Utc>> {
    // Those with 12 or 14 digits are more likely a date and a time without their separators.
    let count: f64 =
        text.parse().ok().filter(|_| text.contains('.') || ![12, 14].contains(&text.len()))?;
    let seconds = [1.0, 1e3, 1e6, 1e9]
        .map(|unit| count / unit)
        .into_iter()
        .find(|seconds| (1e8..1e11).contains(seconds))?;
    DateTime::from_timestamp_millis((seconds * 1e3).round() as i64)
}

fn spelt(text: &str) -> Option<DateTime<Utc>> {
    let (day, rest) = DAYS.iter().find_map(|form| {
        NaiveDate::parse_and_remainder(text, form).ok().filter(|(day, _)| day.year() > 999)
    })?;
    let rest =
        rest.trim_start_matches(['T', 't', ',', ' ']).trim_start_matches("at ").replace(',', ".");
    if rest.is_empty() {
        return Some(day.and_time(NaiveTime::MIN).and_utc());
    }
    CLOCKS.iter().find_map(|form| {
        let (clock, zone) = NaiveTime::parse_and_remainder(&rest, form).ok()?;
        let local = NaiveDateTime::new(day, clock);
        match zone.trim().trim_start_matches("UTC").trim_start_matches("GMT") {
            "" | "Z" | "z" => Some(local.and_utc()),
            zone => {
                DateTime::parse_from_str(&format!("{local} {zone}"), "%Y-%m-%d %H:%M:%S%.f %#z")
                    .ok()
                    .map(Into::into)
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use crate::RawJson;

    fn read(text: &str) -> Option<i64> {
        super::read(RawJson::encode(text).raw()).map(|time| time.timestamp())
    }

    #[test]
    fn every_clear_spelling_gives_one_time() {
        for text in [
            "2026-02-01T15:04:00Z",
            "2026-02-01T15:04:00.000000",
            " 2026-02-01 15:04:00 ",
            "2026-02-01 16:04:00+01",
            "2026-02-01T10:04-0500",
            "2026-02-01 15:04:00,000 UTC",
            "2026/02/01 15:04",
            "20260201T150400Z",
            "20260201150400",
            "202602011504",
            "Sun, 01 Feb 2026 15:04:00 GMT",
            "February 1, 2026 3:04 PM",
            "1 Feb 2026 15:04",
            "01.02.2026 15:04",
            "1769958240",
            "1769958240.25",
            "1769958240000",
        ] {
            assert_eq!(read(text), Some(1_769_958_240), "{text}");
        }
        assert_eq!(read("2026-02-01"), Some(1_769_904_000));
    }

    #[test]
    fn an_unclear_one_is_not_guessed() {
        for text in ["01/02/2026 15:04", "01-02-26", "yesterday", "12", "2026-02-01 15:04 CST"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
