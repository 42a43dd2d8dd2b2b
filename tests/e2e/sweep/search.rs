//! Finds the harmful values among many with few starts of Kafka: in batches, halving one that does harm.

use std::time::Instant;

use kafconf_validator::{KafkaVersion, Options, Platform, Severity, check, value};

use super::application::Application;
use super::bare_kafka::BareKafka;
use super::journal::Journal;

const LARGEST_BATCH: usize = 32;

/// Tries each of `settings` that the journal does not have yet, on a cluster of `nodes`.
pub fn search(settings: &[String], nodes: u16, journal: &mut Journal, application: &mut Application) {
    let open: Vec<_> = settings.iter().filter(|setting| !journal.has(setting)).cloned().collect();
    if open.is_empty() {
        return;
    }
    let kafka = BareKafka::new(nodes);
    assert_eq!(kafka.harm_of(&[], application), None, "the application must work before anything is changed");
    let mut trial = |batch: &[String]| {
        let began = Instant::now();
        let harm = kafka.harm_of(batch, application);
        let seconds = began.elapsed().as_secs();
        println!("{} from {}, {seconds} s: {}", batch.len(), batch[0], harm.as_deref().unwrap_or("no harm"));
        harm
    };
    for batch in batches(open) {
        narrow(&batch, false, &mut trial, journal);
    }
}

/// Records each setting of the batch, and returns whether any does harm. One that `must_harm` is halved untried.
fn narrow(
    batch: &[String],
    must_harm: bool,
    trial: &mut impl FnMut(&[String]) -> Option<String>,
    journal: &mut Journal,
) -> bool {
    if batch.len() == 1 {
        // A busy machine can make a sound node time out once.
        let harm = trial(batch).and_then(|_| trial(batch));
        journal.record(batch, harm.clone());
        return harm.is_some();
    }
    if !must_harm && trial(batch).is_none() {
        journal.record(batch, None);
        return false;
    }
    let (first, second) = batch.split_at(batch.len() / 2);
    let first_harms = narrow(first, false, trial, journal);
    narrow(second, !first_harms, trial, journal) || first_harms
}

/// Batches of settings that `check` has nothing against together, with one value of a key in each.
fn batches(settings: Vec<String>) -> Vec<Vec<String>> {
    let mut batches: Vec<Vec<String>> = Vec::new();
    for setting in settings {
        let fits = |batch: &Vec<String>| {
            batch.len() < LARGEST_BATCH && batch.iter().all(|other| !are_related(other, &setting))
        };
        match batches.iter_mut().find(|batch| fits(batch)) {
            Some(batch) => batch.push(setting),
            None => batches.push(vec![setting]),
        }
    }
    batches
}

/// Whether two settings are of one key, or of keys that Kafka holds against each other. One could then hide the other.
fn are_related(a: &str, b: &str) -> bool {
    let key =
        |setting: &str| value::main_key(setting.split('=').next().unwrap()).replace(".min.", ".").replace(".max.", ".");
    let conflicts = |text: &str| {
        let findings = check(text.as_bytes(), &Options::shared(Platform::Kafka, KafkaVersion::default())).findings;
        findings.iter().filter(|finding| finding.severity != Severity::Note).count()
    };
    key(a) == key(b) || conflicts(&format!("{a}\n{b}")) != conflicts(a) + conflicts(b)
}
