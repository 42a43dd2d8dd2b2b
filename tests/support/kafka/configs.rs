//! The stand-in's settings: every key of Kafka 4.2, with its layers as Kafka lists them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::Cluster;
use super::wire::{Reader, Writer};

const TOPIC: i8 = 2;
const DELETE: i8 = 1;

const FROM_BROKER_OVERRIDE: i8 = 2;
const FROM_CLUSTER_OVERRIDE: i8 = 3;
const FROM_FILE: i8 = 4;
const FROM_DEFAULT: i8 = 5;

struct Key {
    name: &'static str,
    default: Option<&'static str>,
    topic_key: &'static str,
}

static KEYS: LazyLock<Vec<Key>> = LazyLock::new(|| {
    let rows = include_str!("../../../validator/catalog/kafka-4.2.tsv").lines().filter(|row| !row.starts_with('#'));
    let key = |row: &'static str| {
        let cells: Vec<&str> = row.split('\t').collect();
        Key { name: cells[0], default: Some(cells[2]).filter(|cell| !cell.starts_with('(')), topic_key: cells[6] }
    };
    rows.map(key).collect()
});

/// A key, and its value in each layer that has one, the winner first.
type Entry<'a> = (&'a str, Vec<(i8, &'a str)>);

impl Cluster {
    pub fn file(&self, broker: i32) -> BTreeMap<String, String> {
        let (roles, controller_listener) = if broker <= 3 {
            ("broker,controller", format!(",CONTROLLER://127.0.0.1:{broker}"))
        } else {
            ("broker", String::new())
        };
        let file = [
            ("node.id", broker.to_string()),
            ("process.roles", roles.to_owned()),
            ("listeners", format!("PLAINTEXT://127.0.0.1:{}{controller_listener}", self.ports[broker as usize - 1])),
            ("controller.listener.names", "CONTROLLER".to_owned()),
            ("controller.quorum.voters", "1@127.0.0.1:1,2@127.0.0.1:2,3@127.0.0.1:3".to_owned()),
            ("log.dirs", "/var/lib/kafka".to_owned()),
        ];
        file.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }

    pub fn describe_configs(&self, broker: i32, request: &mut Reader, out: &mut Writer) {
        let resources = request.list(|request| (request.i8(), request.text().unwrap(), request.texts()));
        let with_synonyms = request.i8() != 0;
        let overrides = |resource: &str| self.state().overrides.get(resource).cloned().unwrap_or_default();
        let (own, shared, file) = (overrides(&broker.to_string()), overrides(""), self.file(broker));
        let layers = |key: &Key| -> Vec<(i8, &str)> {
            let set = [(FROM_BROKER_OVERRIDE, &own), (FROM_CLUSTER_OVERRIDE, &shared), (FROM_FILE, &file)];
            let set = set.into_iter().filter_map(|(source, layer)| Some((source, layer.get(key.name)?.as_str())));
            set.chain(key.default.map(|default| (FROM_DEFAULT, default))).collect()
        };
        // One request asks for the same keys of each topic.
        let topic_keys = resources.iter().find_map(|(_, _, keys)| keys.as_ref()).into_iter().flatten();
        let of_topic = topic_keys.filter_map(|wanted| KEYS.iter().rfind(|key| key.topic_key == wanted));
        let of_topic: Vec<Entry> = of_topic.map(|key| (key.topic_key, layers(key))).collect();

        out.list(&resources, |out, (kind, name, _)| {
            let entries: Vec<Entry> = if *kind == TOPIC {
                of_topic.clone()
            } else if name.is_empty() {
                shared
                    .iter()
                    .map(|(key, value)| (key.as_str(), vec![(FROM_CLUSTER_OVERRIDE, value.as_str())]))
                    .collect()
            } else {
                KEYS.iter().map(|key| (key.name, layers(key))).collect()
            };
            out.i16(0).text(None).i8(*kind).text(name.as_str());
            out.list(entries, |out, entry| write_entry(out, entry, with_synonyms))
        });
        out.no_tags();
    }

    pub fn alter_configs(&self, request: &mut Reader, out: &mut Writer) {
        let edit = |request: &mut Reader| (request.text().unwrap(), request.i8(), request.text());
        let resources = request.list(|request| (request.i8(), request.text().unwrap(), request.list(edit)));
        let only_validates = request.i8() != 0;
        out.list(&resources, |out, (kind, name, _)| out.i16(0).text(None).i8(*kind).text(name.as_str())).no_tags();
        if only_validates {
            return;
        }
        let mut state = self.state();
        for (_, name, edits) in resources {
            let overrides = state.overrides.entry(name).or_default();
            for (key, operation, value) in edits {
                if operation == DELETE {
                    overrides.remove(&key)
                } else {
                    overrides.insert(key, value.unwrap())
                };
            }
        }
    }
}

fn write_entry<'a>(out: &'a mut Writer, (name, layers): Entry, with_synonyms: bool) -> &'a mut Writer {
    let (source, value) = layers.first().map_or((FROM_DEFAULT, None), |(source, value)| (*source, Some(*value)));
    let (read_only, sensitive, kind, documentation) = (0, 0, 0, None);
    out.text(name).text(value).i8(read_only).i8(source).i8(sensitive);
    let synonyms = if with_synonyms { layers } else { Vec::new() };
    out.list(synonyms, |out, (source, value)| out.text(name).text(value).i8(source)).i8(kind).text(documentation)
}
