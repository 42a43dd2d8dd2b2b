//! A map, a block or a list of settings, as in Helm values, ConfigMaps and Ansible variables.

use super::tree::{Content, Node};
use super::{Path, name_of};
use crate::document::{Extent, Form, Found, Setting, Written};
use crate::template::{self, BLANK};
use crate::variables::{Image, OFTEN_GIVEN};
use crate::{block, keys};

/// Names under which charts and roles keep broker settings.
const HOLDERS: &[&str] = &[
    "configurationOverrides",
    "extraConfig",
    "extraConfigYaml",
    "kafka_broker_custom_properties",
    "kafka_controller_custom_properties",
    "overrideConfiguration",
    "server.properties",
];

/// Words in the names under which other programs' settings stand.
const OF_OTHERS: &[&str] = &["client", "connect", "consumer", "ksql", "mirror", "producer", "registry", "topic"];

pub(super) fn read(file: &str, node: &Node, path: &Path) -> Option<Found> {
    let mut names = path.iter().rev().map(|(key, _)| key.text.as_str());
    let (holder, parent) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
    let is_brokers = |name: &str| matches!(name, "kafka" | "broker" | "brokers" | "controller");
    let announced = HOLDERS.contains(&holder) || (is_brokers(parent) && holder.to_lowercase().contains("config"));
    let mut found = Found::new(Form::Yaml, name_of(path), Extent::Part, Vec::new());
    match &node.content {
        Content::Mapping(entries) if entries.iter().any(|(key, _)| key.text.contains('.')) => add_map(node, &mut found),
        Content::Scalar { written, .. } if written.text.contains('=') && (announced || written.text.contains('\n')) => {
            block::read(file, written, &mut found);
            if found.states_mode() && found.gap.is_none() && (holder.ends_with(".properties") || holder == "config") {
                found.extent = Extent::Node;
                found.may_be_given(OFTEN_GIVEN);
            }
        }
        Content::Sequence(items) => {
            let lines = items.iter().filter_map(|item| item.scalar()).filter(|line| line.text.contains('='));
            lines.for_each(|line| block::read(file, line, &mut found));
        }
        _ => return None,
    }
    let is_anothers = |name: &str| OF_OTHERS.iter().any(|word| name.to_lowercase().contains(word));
    if found.settings.is_empty()
        || is_anothers(holder)
        || is_anothers(parent)
        || !keys::are_a_brokers(&found.keys(), announced)
    {
        return None;
    }
    if let Some(image) = path.iter().rev().find_map(|(_, parent)| chart_image(parent)) {
        image.state_version(&mut found);
    }
    Some(found)
}

/// Adds the entries of a map from keys to values.
pub(super) fn add_map(map: &Node, found: &mut Found) {
    for (key, node) in map.entries() {
        if template::is_templated(&key.text) {
            found.gap = Some("a templated key".to_owned());
        } else if let Some(value) = value(node) {
            found.settings.push(Setting::written(&key.text, key, &value));
        }
    }
}

/// A value as a chart or a role would write it. None for null, which sets nothing, and for a map.
fn value(node: &Node) -> Option<Written> {
    let text = match &node.content {
        _ if node.tag.is_some() => BLANK.to_owned(),
        Content::Sequence(items) => {
            let items = items.iter().map(|item| item.scalar().map_or(BLANK, |item| &item.text));
            items.collect::<Vec<_>>().join(",")
        }
        // Helm, Ansible and Kubernetes read YAML 1.1, which has more ways to write a switch and a number.
        Content::Scalar { written, is_plain: true } => match written.text.to_ascii_lowercase().as_str() {
            "yes" | "on" => "true".to_owned(),
            "no" | "off" => "false".to_owned(),
            digits if is_grouped_number(digits) => digits.replace('_', ""),
            _ => node.scalar()?.text.clone(),
        },
        _ => node.scalar()?.text.clone(),
    };
    Some(Written { text, span: node.span.clone() })
}

fn is_grouped_number(text: &str) -> bool {
    text.contains('_')
        && text.split('_').all(|group| !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The broker's image, as charts name it beside the settings.
fn chart_image(values: &Node) -> Option<Image> {
    let name = values.text(&["image", "repository"]).or_else(|| values.text(&["image"]))?;
    match values.text(&["image", "tag"]).or_else(|| values.text(&["imageTag"])) {
        Some(tag) => Image::of(&format!("{name}:{tag}")),
        None if name.contains(':') => Image::of(name),
        // The tag is then the chart's own default, which need not be `latest`.
        None => None,
    }
}
