//! Compose services and Kubernetes containers.

use kafconf_validator::Finding;
use kafconf_validator::embedded::{self, DUPLICATE_NODE_ID};

use super::tree::Node;
use super::{Path, name_of, resource_name};
use crate::document::{Extent, Form, Found, Written};
use crate::template::BLANK;
use crate::variables::{Container, Image, Variable};

/// Where the images look for a whole file of settings.
const CONFIG_PATHS: [&str; 5] =
    ["/bitnami/kafka/config", "/etc/kafka", "/mnt/shared/config", "/opt/bitnami/kafka/config", "/opt/kafka/config"];

pub(super) fn read(node: &Node, path: &Path) -> Option<Found> {
    let is_service = match path {
        [.., (parent, _), _] => parent.text == "services",
        _ => true,
    };
    // Other tools have an `environment` too, such as Ansible and Amazon ECS.
    let form = form_of(node).map(|form| if form == Form::Compose && !is_service { Form::Variables } else { form })?;
    if path.last().is_some_and(|(key, _)| key.text == "initContainers") {
        return None;
    }
    let name = match (form, node.get("name").and_then(Node::scalar), path.last()) {
        (Form::Kubernetes, Some(name), _) => {
            let resource = resource_name(path).map(|resource| format!("{resource}/")).unwrap_or_default();
            Written { text: resource + &name.text, span: name.span.clone() }
        }
        (.., Some((key, _))) => (*key).clone(),
        _ => name_of(path),
    };
    let mut variables = node.get("environment").or_else(|| node.get("env")).map(variables).unwrap_or_default();
    if form == Form::Compose {
        variables.iter_mut().for_each(|variable| unescape(&mut variable.value.text));
    }
    let commands = ["entrypoint", "command", "args"].iter().filter_map(|key| node.get(key));
    let words: Vec<&str> = commands.flat_map(scalars).map(|word| word.text.as_str()).collect();
    let image = node.text(&["image"]).and_then(Image::of);
    let command = (!words.is_empty()).then(|| words.join(" "));

    let mut found = Container { form, name, image, variables, command, gap: gap(node) }.read()?;
    found.is_isolated = form == Form::Compose && node.get("network_mode").is_none();
    let replicas = replicas(form, node, path);
    // A Compose file's controllers are left out later, when its brokers are added up.
    let counts = form == Form::Compose || found.value("process.roles") != Some("controller");
    found.stated.brokers = if counts { replicas } else { None };
    // A command of its own may give each replica another id.
    if let Some(count) = replicas.filter(|count| *count > 1 && words.is_empty() && found.extent == Extent::Node) {
        check_shared_id(count, &mut found);
    }
    Some(found)
}

/// Every replica gets the same variables, so an id that is written out is that of them all.
fn check_shared_id(replicas: u32, found: &mut Found) {
    let Some(id) = found.get("node.id").or_else(|| found.get("broker.id")) else { return };
    let number = id.value.as_deref().and_then(|value| value.parse::<u32>().ok());
    let (Some(number), Some(place)) = (number, id.place.clone()) else { return };
    let message = format!("all {replicas} replicas would have the id {number}, and only one of them can join");
    let help =
        "give each its own, as from the pod's label `apps.kubernetes.io/pod-index`; one that has run must keep its id";
    let finding = Finding { key: Some(id.key.clone()), ..embedded::finding(DUPLICATE_NODE_ID, message, help) };
    found.remarks.push((finding, place));
}

/// A map or a list of variables with no container around it, such as a ConfigMap's or a chart's `extraEnvVars`.
pub(super) fn variables_alone(node: &Node, path: &Path) -> Option<Found> {
    let variables = variables(node);
    if !variables.iter().any(|variable| variable.name.text.starts_with("KAFKA_")) {
        return None;
    }
    Container::bare(name_of(path), variables).read()
}

/// Whether this key has a container's variables.
pub(super) fn holds_variables(node: &Node, key: &str) -> bool {
    matches!(key, "env" | "environment") && form_of(node).is_some()
}

fn form_of(node: &Node) -> Option<Form> {
    let has = |key| node.get(key).is_some();
    let has_image = node.text(&["image"]).is_some();
    if has("environment") || (has_image && has("env_file")) {
        Some(Form::Compose)
    } else if has_image && has("name") && (has("env") || has("envFrom")) {
        Some(Form::Kubernetes)
    } else {
        None
    }
}

/// Variables as a map, as a list of `NAME=value`, or as a list of maps with `name` and `value`.
fn variables(node: &Node) -> Vec<Variable> {
    let variable = |name: &Written, value: Option<&Node>| {
        let from_elsewhere = Written { text: BLANK.to_owned(), span: name.span.end..name.span.end };
        let value = value.filter(|value| value.tag.is_none()).and_then(Node::scalar).cloned();
        Variable { name: name.clone(), value: value.unwrap_or(from_elsewhere), slip: None }
    };
    let in_list = |item: &Node| match (item.scalar(), item.entries()) {
        (Some(line), _) if line.text.contains(['=', ':']) => on_one_line(line),
        (Some(name), _) => Some(variable(name, None)),
        (None, [(name, value)]) if name.text.starts_with("KAFKA_") => Some(Variable {
            slip: Some("is a map inside a list, which Compose refuses"),
            ..variable(name, Some(value))
        }),
        (None, _) => Some(variable(
            item.get("name").or_else(|| item.get("Name"))?.scalar()?,
            item.get("value").or_else(|| item.get("Value")),
        )),
    };
    let in_map = node.entries().iter().map(|(name, value)| variable(name, Some(value)));
    in_map.chain(node.items().iter().filter_map(|item| in_list(item))).collect()
}

/// `NAME=value`, or what was meant as that.
fn on_one_line(line: &Written) -> Option<Variable> {
    let (before, value) = line.text.split_once(['=', ':'])?;
    let name = before.trim_end();
    let is_name = name.bytes().all(|byte| byte.is_ascii_graphic());
    let separator = Some(line.span.start + before.len()).filter(|at| is_name && *at < line.span.end)?;
    let slip = if line.text[before.len()..].starts_with(':') {
        Some("has a colon in place of `=`, so the container does not get it")
    } else {
        (name != before)
            .then_some("has a space before `=`, which becomes part of its name, so the image may not read it")
    };
    Some(Variable {
        name: Written { text: name.to_owned(), span: line.span.start..line.span.start + name.len() },
        value: Written { text: value.to_owned(), span: separator + 1..line.span.end },
        slip,
    })
}

/// Compose reads `$$` as `$`.
fn unescape(value: &mut String) {
    *value = value.replace("$$", "$");
}

/// A scalar, or those of a list.
fn scalars(node: &Node) -> impl Iterator<Item = &Written> {
    node.scalar().into_iter().chain(node.items().iter().filter_map(|item| item.scalar()))
}

/// What gives the container settings that do not stand here.
fn gap(node: &Node) -> Option<String> {
    if let Some(key) = ["env_file", "envFrom", "extends"].iter().find(|key| node.get(key).is_some()) {
        return Some(format!("`{key}`"));
    }
    let mounts =
        ["volumes", "volumeMounts", "configs"].into_iter().filter_map(|key| node.get(key)).flat_map(Node::items);
    let mut targets = mounts.filter_map(|mount| match mount.scalar() {
        Some(short) => short.text.rsplit(':').find(|part| part.starts_with('/')),
        None => mount.text(&["target"]).or_else(|| mount.text(&["mountPath"])),
    });
    let has_settings = |target: &str| {
        let is_file = target.ends_with("/server.properties") || target.ends_with("/kafka.properties");
        is_file || CONFIG_PATHS.contains(&target.trim_end_matches('/'))
    };
    targets.any(has_settings).then(|| "a mounted file".to_owned())
}

/// How many containers there are of this kind. Only a StatefulSet is likely to hold all of a cluster's brokers.
fn replicas(form: Form, node: &Node, path: &Path) -> Option<u32> {
    let count = if form == Form::Compose {
        node.text(&["deploy", "replicas"]).or_else(|| node.text(&["scale"]))
    } else {
        let (_, set) = path.iter().find(|(_, parent)| parent.text(&["kind"]) == Some("StatefulSet"))?;
        set.text(&["spec", "replicas"])
    };
    count?.parse().ok().filter(|count| *count > 0)
}
