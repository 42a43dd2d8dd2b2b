//! Tells harm that lasts from harm that passes, by the readings of one subject since the last change.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::assessment::{Outcome, Subject};
use crate::{Reading, SignalState};

/// Harm that comes and goes lasts once it has shown this often, and in a third of the readings.
const REPEATED: u32 = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Track {
    pub subject: Subject,
    pub state: SignalState,
    /// When the first reading in that state began, and the latest.
    since: Timestamp,
    latest: Timestamp,
    /// Since harm first showed: when that was, how many readings there have been, and how many of them were harmed.
    harm: Option<Harm>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Harm {
    first_at: Timestamp,
    readings: u32,
    harmed: u32,
}

impl Track {
    pub fn new(subject: Subject, reading: &Reading) -> Self {
        let (state, at) = (reading.state, reading.began_at);
        let mut track = Self { subject, state, since: at, latest: at, harm: None };
        track.count(reading);
        track
    }

    /// Takes in the latest reading, which may be the same as at the last look. Harm must go on for `lasting` to count.
    pub fn update(&mut self, reading: &Reading, lasting: Duration) -> Outcome {
        if reading.state != self.state {
            (self.state, self.since) = (reading.state, reading.began_at);
        }
        if reading.began_at != self.latest {
            self.latest = reading.began_at;
            self.count(reading);
        }
        match self.state {
            SignalState::Harmed if self.has_lasted(lasting) || self.keeps_coming_back(lasting) => Outcome::LastingHarm,
            SignalState::Harmed => Outcome::Harmed,
            // One good reading among bad ones is no proof that the harm has passed.
            SignalState::Well if self.harm.is_some() && !self.has_lasted(lasting) => Outcome::Pending,
            SignalState::Well => {
                self.harm = None;
                Outcome::Well
            }
            _ => Outcome::Unknown,
        }
    }

    /// Whether its readings have been in their present state for this long.
    pub fn has_lasted(&self, time: Duration) -> bool {
        self.latest > self.since && between(self.since, self.latest) >= time
    }

    fn keeps_coming_back(&self, lasting: Duration) -> bool {
        self.harm.as_ref().is_some_and(|harm| {
            let is_often = harm.harmed >= REPEATED && harm.harmed.saturating_mul(3) >= harm.readings;
            is_often && between(harm.first_at, self.latest) >= lasting.saturating_mul(3)
        })
    }

    fn count(&mut self, reading: &Reading) {
        let is_harmed = reading.state == SignalState::Harmed;
        if is_harmed && self.harm.is_none() {
            self.harm = Some(Harm { first_at: reading.began_at, readings: 0, harmed: 0 });
        }
        if let Some(harm) = &mut self.harm {
            harm.readings = harm.readings.saturating_add(1);
            harm.harmed = harm.harmed.saturating_add(is_harmed.into());
        }
    }
}

pub(super) fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    Duration::try_from(later.duration_since(earlier)).unwrap_or_default()
}
