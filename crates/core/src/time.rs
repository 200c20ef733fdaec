//! Lengths of time as people write them, and moments as the journal stores them.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A positive time limit: `90s`, `30m`, `1h 30m`, or a number of seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct HumanDuration(Duration);

impl schemars::JsonSchema for HumanDuration {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "HumanDuration".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": ["string", "integer"], "format": "time-span"})
    }
}

/// Keeps every deadline far from overflowing a clock.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

impl HumanDuration {
    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub const fn minutes(minutes: u64) -> Self {
        Self::seconds(minutes * 60)
    }

    pub fn duration(self) -> Duration {
        self.0
    }
}

impl FromStr for HumanDuration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        match text.parse::<f64>() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(text).ok(),
        }
        .filter(|duration| !duration.is_zero() && *duration <= LONGEST)
        .map(Self)
        .ok_or_else(|| format!("`{text}` is not a time limit; write it like 90s, 30m or 2h"))
    }
}

impl fmt::Display for HumanDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

impl Serialize for HumanDuration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for HumanDuration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        }
        .map_err(de::Error::custom)
    }
}

pub fn elapsed(duration: Duration) -> String {
    match duration.as_secs() {
        0..10 => format!("{:.1}s", duration.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// Milliseconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp(pub i64);

/// The last moment of the year 9999, beyond which RFC 3339 has no notation.
const LAST_TIMESTAMP: i64 = 253_402_300_799_000;

impl Timestamp {
    pub fn now() -> Self {
        Self(0).plus(std::time::SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
    }

    /// As it is displayed.
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self(0).plus(humantime::parse_rfc3339(text).ok()?.duration_since(UNIX_EPOCH).ok()?))
    }

    #[must_use]
    pub fn plus(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)))
    }

    /// Zero when `earlier` is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let since_epoch = Self(self.0.min(LAST_TIMESTAMP)).since(Self(0));
        humantime::format_rfc3339_seconds(UNIX_EPOCH + since_epoch).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_read_with_or_without_a_unit() {
        assert_eq!("90".parse(), Ok(HumanDuration::seconds(90)));
        assert_eq!(" 1h 30m ".parse(), Ok(HumanDuration::minutes(90)));
        for bad in ["0", "-1", "NaN", "inf", "1e30", "soon", "", "900years"] {
            assert!(bad.parse::<HumanDuration>().is_err(), "{bad}");
        }
    }

    #[test]
    fn any_moment_can_be_shown() {
        assert_eq!(Timestamp(-5).to_string(), "1970-01-01T00:00:00Z");
        assert_eq!(Timestamp(1).plus(Duration::MAX).to_string(), "9999-12-31T23:59:59Z");
    }
}
