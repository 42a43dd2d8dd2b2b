//! Judges Prometheus's reply to an instant query.

use std::collections::BTreeMap;

use kafconf_openapi::Monitor;
use kafconf_planner::SignalState::{self, Harmed, Unknown, Well};
use kafconf_planner::words;
use serde::Deserialize;

const QUOTED_CHARS: usize = 300;

#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Reply {
    Success {
        data: Data,
        /// Thanos and Mimir warn when they answer from part of the data.
        #[serde(default)]
        warnings: Vec<String>,
    },
    Error {
        error: String,
    },
}

#[derive(Deserialize)]
#[serde(tag = "resultType", rename_all = "lowercase")]
enum Data {
    Vector {
        result: Vec<Row>,
    },
    Scalar {
        result: Sample,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Row {
    metric: BTreeMap<String, String>,
    /// Absent for a histogram.
    value: Option<Sample>,
}

/// A time, and a number as text.
type Sample = (f64, String);

/// `None` if the body is not Prometheus's.
pub(super) fn judge(monitor: &Monitor, body: &[u8]) -> Option<(SignalState, String)> {
    let (data, warnings) = match serde_json::from_slice(body).ok()? {
        Reply::Success { data, warnings } => (data, warnings),
        Reply::Error { error } => return Some((Unknown, format!("Prometheus refuses the query: {}", quoted(&error)))),
    };
    let rows = match data {
        Data::Vector { result } => result,
        Data::Scalar { result } => vec![Row { metric: BTreeMap::new(), value: Some(result) }],
        Data::Other => return Some((Unknown, "the query must give a number or an instant vector".to_owned())),
    };
    Some(match (judge_rows(monitor, &rows), warnings.first()) {
        ((Well, _), Some(warning)) => (Unknown, format!("Prometheus warns: {}", quoted(warning))),
        (judgement, _) => judgement,
    })
}

fn judge_rows(monitor: &Monitor, rows: &[Row]) -> (SignalState, String) {
    // A misspelt metric is a success without rows.
    if rows.is_empty() {
        return (Unknown, "the query gives no rows".to_owned());
    }
    for row in rows {
        let value = row.number();
        match (monitor.min, monitor.max) {
            (Some(min), _) if value < min => return (Harmed, format!("{} is {value}, below {min}", row.name())),
            (_, Some(max)) if value > max => return (Harmed, format!("{} is {value}, above {max}", row.name())),
            _ => {}
        }
    }
    if let Some(row) = rows.iter().find(|row| row.number().is_nan()) {
        return (Unknown, format!("{} is NaN", row.name()));
    }
    let lowest = rows.iter().map(Row::number).fold(f64::INFINITY, f64::min);
    let highest = rows.iter().map(Row::number).fold(f64::NEG_INFINITY, f64::max);
    match rows {
        [row] => (Well, format!("{} is {lowest}", row.name())),
        _ => (Well, format!("{} from {lowest} to {highest}", words::count(rows.len(), "row"))),
    }
}

impl Row {
    fn number(&self) -> f64 {
        self.value.as_ref().and_then(|(_, text)| text.parse().ok()).unwrap_or(f64::NAN)
    }

    fn name(&self) -> String {
        if self.metric.is_empty() {
            return "the value".to_owned();
        }
        let labels = self.metric.iter().filter(|(label, _)| *label != "__name__");
        let labels: Vec<_> = labels.map(|(label, value)| format!("{label}={value:?}")).collect();
        quoted(&format!("{}{{{}}}", self.metric.get("__name__").map_or("", String::as_str), labels.join(",")))
    }
}

/// The server's text, fit for one line.
fn quoted(text: &str) -> String {
    text.chars().take(QUOTED_CHARS).map(|character| if character.is_control() { ' ' } else { character }).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn state_of(reply: &Value) -> Option<SignalState> {
        let monitor = json!({
            "name": "m", "min": 1, "max": 5, "advisory": false, "has_credentials": false,
            "created_at": "2026-01-01T00:00:00Z",
        });
        judge(&serde_json::from_value(monitor).unwrap(), reply.to_string().as_bytes()).map(|(state, _)| state)
    }

    fn vector(values: &[&str]) -> Value {
        let rows: Vec<_> = values.iter().map(|value| json!({"metric": {"a": "b"}, "value": [1.5, value]})).collect();
        json!({"status": "success", "data": {"resultType": "vector", "result": rows}})
    }

    #[test]
    fn every_row_must_be_a_number_within_the_bounds() {
        for (values, state) in [
            (&["1", "5"][..], Well),
            (&["3", "5.01"], Harmed),
            (&["-Inf"], Harmed),
            (&["NaN", "9"], Harmed),
            (&["3", "NaN"], Unknown),
            (&["three"], Unknown),
            (&[], Unknown),
        ] {
            assert_eq!(state_of(&vector(values)), Some(state), "{values:?}");
        }
    }

    #[test]
    fn a_partial_answer_is_not_well_and_another_servers_is_no_answer() {
        let mut partial = vector(&["3"]);
        partial["warnings"] = json!(["a store did not answer"]);
        assert_eq!(state_of(&partial), Some(Unknown));
        assert_eq!(state_of(&json!({"status": "ok"})), None);
    }
}
