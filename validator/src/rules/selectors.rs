//! Documents with selectors. The other rules run on what each node would get.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::format::{EMPTY_DOCUMENT, too_large};
use crate::config::Config;
use crate::finding::{Draft, quote};
use crate::parser::Entry;
use crate::selector::{self, Member, Nodes, Selector};
use crate::{Severity, value};

rules! {
    /// A key begins like a selector and is none, or has a selector where none is read.
    ///
    /// Write `%broker.`, `%controller.`, `%node-ID.` or `%cluster-NAME.` before the key; the last may stand before one
    /// of the others. MSK gives all brokers one document, so it takes only `%cluster-`. Kafka itself reads no selector,
    /// so in a node's own file this is a warning.
    BAD_SELECTOR = "bad-selector", Error;

    /// `%broker.` and `%controller.` give different values to a node that is both.
    ///
    /// A plan finds this, as only the cluster says which roles its nodes have. Give that node a value with `%node-ID.`,
    /// or make the two agree.
    SELECTOR_TIE = "selector-tie", Error;
}

/// The most entries that are checked over all the kinds of node that a document tells apart.
const MOST_WORK: usize = 200_000;

/// The nodes of the cluster that a document is checked for.
#[derive(Clone, Copy)]
pub(crate) struct Audience<'a> {
    pub cluster: &'a str,
    pub members: &'a [Member],
}

/// One kind of node, and the selectors that it answers to, weakest first.
#[derive(Clone)]
struct View<'a> {
    /// As in "for node 3". Empty for a node that no selector names.
    whose: String,
    layers: Vec<Selector<'a>>,
    /// Selectors that it may or may not answer to, whose keys therefore have no known value.
    doubtful: Vec<Selector<'a>>,
}

/// The entries of each selector, with the selector taken off their keys.
type Groups<'a> = BTreeMap<Selector<'a>, Vec<Entry>>;

/// Whether any key begins like a selector.
pub(crate) fn are_used(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| looks_selected(&entry.key))
}

/// Checks a document that has selectors: for the nodes of the `audience`, or else for every kind of node that it names.
pub(crate) fn run(config: &Config, audience: Option<Audience>) -> Vec<Draft> {
    let (groups, mut drafts) = group(config);
    let views = match audience {
        Some(audience) => {
            drafts.extend(ties(config, &groups, audience));
            views_of(audience)
        }
        None => views_named_in(&groups),
    };
    // Each finding, with the number of kinds of node that have it, and the first of them.
    let (mut found, mut places) = (Vec::<(Draft, View, usize)>::new(), HashMap::new());
    let (mut checked, mut work) = (HashSet::new(), 0);
    for view in views {
        let selectors = view.layers.iter().chain(&view.doubtful);
        work += 1 + selectors.filter_map(|selector| groups.get(selector)).map(Vec::len).sum::<usize>();
        if work > MOST_WORK {
            return vec![too_large("200,000 entries over all the nodes that its selectors tell apart")];
        }
        let entries = entries_in(&view, &groups);
        if !checked.insert(entries.iter().map(|entry| entry.span.start).collect::<Vec<_>>()) {
            continue;
        }
        for draft in super::run(&mut Config::new(config.options, config.bytes, config.source, &entries)) {
            let place = *places.entry((draft.rule, draft.span.clone(), draft.message.clone())).or_insert(found.len());
            match found.get_mut(place) {
                Some((.., kinds)) => *kinds += 1,
                None => found.push((draft, view.clone(), 1)),
            }
        }
    }
    for (draft, mut view, kinds) in found.into_iter().filter(|(draft, ..)| draft.rule != EMPTY_DOCUMENT.name) {
        if kinds == checked.len() {
            // It holds for all, so to name one would mislead.
            view.whose.clear();
        }
        drafts.push(with_selector(draft, &view, config));
    }
    drafts
}

/// `%name.`, as against a comment that somebody has begun with a percent sign.
fn looks_selected(key: &str) -> bool {
    let word = key.strip_prefix('%').and_then(|rest| Some(rest.split_once('.')?.0));
    word.is_some_and(|word| word.starts_with(|first: char| first.is_ascii_alphabetic()))
}

/// Sorts the entries by their selectors. One whose selector is wrong gets a finding, and is for nobody.
fn group<'a>(config: &Config<'a>) -> (Groups<'a>, Vec<Draft>) {
    let (mut groups, mut drafts) = (Groups::new(), Vec::new());
    for entry in config.all {
        let (selector, bare) = selector::split(&entry.key);
        if let Some(draft) = refusal(config, entry, selector, bare) {
            drafts.push(draft);
            continue;
        }
        let key_span = entry.key_span.start + (entry.key.len() - bare.len())..entry.key_span.end;
        let bare = Entry { key: bare.to_owned(), key_span, nodes: selector.nodes, ..entry.clone() };
        groups.entry(selector).or_default().push(bare);
    }
    (groups, drafts)
}

fn refusal(config: &Config, entry: &Entry, selector: Selector, bare: &str) -> Option<Draft> {
    if !looks_selected(&entry.key) {
        return None;
    }
    // The key is not quoted, since a separator that only looks like one makes a secret part of it.
    let refuse = |message: &str, help: &str| Some(BAD_SELECTOR.at(entry.key_span.clone(), message).help(help));
    if config.is_node() {
        let help = "selectors belong in a revision; here, write the key alone";
        let draft = refuse("Kafka reads no selector, and would ignore this line", help)?;
        return Some(draft.severity(Severity::Warning));
    }
    let is_plain = config.source.text[entry.key_span.clone()].starts_with(&selector.to_string());
    if bare.starts_with('%') || !is_plain {
        let help = "write `%broker.`, `%controller.`, `%node-3.` or `%cluster-prod.` before the key; the last may stand \
                    before one of the others";
        return refuse("this begins like a selector, and is none", help);
    }
    if config.on_msk() && selector.nodes != Nodes::All {
        let help = "take the selector off, or use `--platform kafka` for a cluster of your own";
        return refuse("MSK gives all brokers one document, so it takes only `%cluster-`", help);
    }
    None
}

fn layers_of<'a>(cluster: Option<&'a str>, nodes: impl IntoIterator<Item = Nodes>) -> Vec<Selector<'a>> {
    let mut layers = Vec::new();
    for nodes in nodes {
        layers.push(Selector { cluster: None, nodes });
        layers.extend(cluster.map(|name| Selector { cluster: Some(name), nodes }));
    }
    layers
}

fn views_of(Audience { cluster, members }: Audience) -> Vec<View> {
    let view = |member: &Member| {
        let all = [Nodes::All, Nodes::Controllers, Nodes::Brokers, Nodes::One(member.id)];
        let layers = layers_of(Some(cluster), all.into_iter().filter(|nodes| nodes.include(*member)));
        View { whose: format!("node {}", member.id), layers, doubtful: Vec::new() }
    };
    members.iter().map(view).collect()
}

fn views_named_in<'a>(groups: &Groups<'a>) -> Vec<View<'a>> {
    let clusters: BTreeSet<Option<&str>> = groups.keys().map(|selector| selector.cluster).chain([None]).collect();
    let mut views = Vec::new();
    for cluster in clusters {
        let named = groups.range(..=Selector { cluster: None, nodes: Nodes::One(i32::MAX) });
        let named_here =
            groups.range(Selector { cluster, nodes: Nodes::All }..).take_while(|it| it.0.cluster == cluster);
        let kinds: BTreeSet<Nodes> = named.chain(named_here).map(|(it, _)| it.nodes).chain([Nodes::All]).collect();
        for nodes in kinds {
            let whose = Selector { cluster, nodes }.to_string().trim_end_matches('.').to_owned();
            // Only a cluster tells which roles a node has.
            let roles = [Nodes::Brokers, Nodes::Controllers].into_iter().filter(|_| matches!(nodes, Nodes::One(_)));
            let layers = layers_of(cluster, BTreeSet::from([Nodes::All, nodes]));
            views.push(View { whose, layers, doubtful: layers_of(cluster, roles) });
            if views.len() > MOST_WORK {
                return views;
            }
        }
    }
    views
}

/// The entries that count for one kind of node, in the order of their lines.
fn entries_in<'a>(view: &View<'a>, groups: &Groups<'a>) -> Vec<Entry> {
    let of = |selector: &Selector<'a>| groups.get(selector).into_iter().flatten();
    let mut strongest: HashMap<&str, &Selector> = HashMap::new();
    let (for_all, for_it) = view.layers.split_at(view.layers.partition_point(|it| it.nodes == Nodes::All));
    for selector in for_all.iter().chain(&view.doubtful).chain(for_it) {
        strongest.extend(of(selector).map(|entry| (value::main_key(&entry.key), selector)));
    }
    let mut entries = Vec::new();
    for selector in &view.layers {
        entries.extend(of(selector).filter(|entry| strongest[value::main_key(&entry.key)] == selector).cloned());
    }
    entries.sort_by_key(|entry| entry.span.start);
    entries
}

/// Gives a finding the key as it is written, and says whom it concerns where its line does not.
fn with_selector(mut draft: Draft, view: &View, config: &Config) -> Draft {
    let Some(span) = &draft.span else { return draft };
    let Some(entry) = config.all.get(config.all.partition_point(|entry| entry.span.end < span.start)) else {
        return draft;
    };
    let (selector, bare) = selector::split(&entry.key);
    if draft.key.as_deref() == Some(bare) {
        draft.key = Some(entry.key.clone());
    }
    let is_about_the_value = span.start >= entry.value_span.start;
    if selector == Selector::default() && is_about_the_value && !view.whose.is_empty() {
        draft.message += &format!(" (for {})", view.whose);
    }
    draft
}

fn ties<'a>(config: &Config, groups: &Groups<'a>, audience: Audience<'a>) -> Vec<Draft> {
    let values_for = |nodes| {
        let view = View { whose: String::new(), layers: layers_of(Some(audience.cluster), [nodes]), doubtful: vec![] };
        let by_main_key = |entry: Entry| (value::main_key(&entry.key).to_owned(), entry);
        entries_in(&view, groups).into_iter().map(by_main_key).collect::<BTreeMap<_, _>>()
    };
    let meaning = |entry: &Entry| value::canonical(config.release, &entry.key, entry.value());
    let (of_brokers, mut differing) = (values_for(Nodes::Brokers), values_for(Nodes::Controllers));
    differing.retain(|key, entry| of_brokers.get(key).is_some_and(|other| meaning(other) != meaning(entry)));

    let mut drafts = Vec::new();
    for member in audience.members.iter().filter(|member| member.broker && member.controller) {
        let own = values_for(Nodes::One(member.id));
        for (key, entry) in differing.extract_if(.., |key, _| !own.contains_key(key)) {
            let id = member.id;
            let message = format!("node {id} is a broker and a controller, and the two differ in {}", quote(&key));
            let help = format!("make them agree, or give each such node its own value, as with `%node-{id}.`");
            drafts.push(SELECTOR_TIE.at_value(&entry, message).help(help));
        }
    }
    drafts
}
