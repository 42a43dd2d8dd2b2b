//! The grid of keys by nodes.

use kafconf_openapi::phrases;
use kafconf_planner::{Layer, NodeId, ValueCell, ValueGrid, ValueRow};
use kafconf_validator::catalog;
use maud::{Markup, html};
use serde::Deserialize;

use super::widgets::{empty, key, value};

/// With more nodes than this, those that agree on every key shown share a column, so that the odd one stands out.
const SEPARATE_NODES: usize = 6;

/// Which keys to show. Without any of these: the keys that something sets.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    /// Text to find in a key or a value.
    q: String,
    differs: Option<String>,
    all: Option<String>,
}

/// Nodes that share a column, and the index of their cell in a row.
struct Column {
    nodes: Vec<NodeId>,
    index: usize,
}

pub fn card(grid: &ValueGrid, filter: &Filter) -> Markup {
    let mut rows: Vec<_> = grid.rows.iter().filter(|row| filter.admits(row)).collect();
    rows.sort_by_key(|row| (!has_drifted(row), !row.differs));
    let columns = columns(&grid.nodes, &rows);
    html! {
        section.card {
            header.row.apart {
                h2 { "Values" }
                form.fields role="search" {
                    input type="search" name="q" value=(filter.q) placeholder="Key or value" aria-label="Key or value";
                    label.tick { input type="checkbox" name="differs" checked[filter.differs.is_some()]; "Only what differs" }
                    label.tick { input type="checkbox" name="all" checked[filter.all.is_some()]; "All keys" }
                    button { "Show" }
                }
            }
            @if rows.is_empty() {
                (nothing(grid, filter))
            } @else {
                div.scroll.grid tabindex="0" role="group" aria-label="Values by key and node" {
                    table {
                        thead { tr {
                            th scope="col" { "Key" }
                            @for column in &columns { th scope="col" { (phrases::nodes(&column.nodes)) } }
                        } }
                        tbody { @for row in &rows { (line(row, &columns)) } }
                    }
                }
                footer { small {
                    (rows.len()) " of " (phrases::count(grid.rows.len(), "key")) ". Under each value is its layer: a broker "
                    "override lies over a cluster override, that over the node's file, and that over Kafka's default."
                } }
            }
        }
    }
}

impl Filter {
    fn admits(&self, row: &ValueRow) -> bool {
        let mut cells = row.cells.iter().flatten();
        let wanted = self.q.trim().to_lowercase();
        if self.differs.is_some() && !row.differs && !has_drifted(row) {
            false
        } else if !wanted.is_empty() {
            let matches = |text: &str| text.to_lowercase().contains(&wanted);
            matches(&row.key) || cells.any(|cell| cell.value.as_deref().is_some_and(matches))
        } else {
            let is_set =
                !catalog::is_identity(&row.key) && cells.any(|cell| cell.source != Layer::Default || cell.selected);
            self.all.is_some() || row.expected.is_some() || row.differs || is_set
        }
    }
}

fn has_drifted(row: &ValueRow) -> bool {
    row.cells.iter().flatten().any(|cell| cell.drifted)
}

fn columns(nodes: &[NodeId], rows: &[&ValueRow]) -> Vec<Column> {
    let mut columns: Vec<Column> = Vec::new();
    for (index, &node) in nodes.iter().enumerate() {
        let agrees = |column: &&mut Column| rows.iter().all(|row| row.cells.get(index) == row.cells.get(column.index));
        match columns.iter_mut().filter(|_| nodes.len() > SEPARATE_NODES).find(agrees) {
            Some(column) => column.nodes.push(node),
            None => columns.push(Column { nodes: vec![node], index }),
        }
    }
    columns
}

fn line(row: &ValueRow, columns: &[Column]) -> Markup {
    let usual = if row.differs { usual_value(row) } else { None };
    let is_selected = row.cells.iter().flatten().any(|cell| cell.selected);
    html! {
        tr {
            th scope="row" {
                (key(&row.key))
                // Said here too, since the marked cell may be scrolled out of view.
                @if has_drifted(row) {
                    small.bad { b { "drifted" } @if !is_selected { " from " (value(&row.key, row.expected.as_deref())) } }
                } @else if is_selected {
                    small { "set by selector" }
                } @else if row.differs {
                    small.warn { b { "differs" } " between nodes" }
                }
            }
            @for column in columns {
                @match row.cells.get(column.index).and_then(Option::as_ref) {
                    None => td.soft { "no value" small { "silent, or unaffected" } },
                    Some(cell) => {
                        @let differs = row.differs && !has_drifted(row) && !is_selected && usual != Some(&cell.value);
                        td.bad[cell.drifted].warn[differs] {
                            (value(&row.key, cell.value.as_deref()))
                            small {
                                @if cell.drifted {
                                    b { "✕ drifted" }
                                    @if is_selected { " from " (value(&row.key, cell.expected.as_deref())) }
                                    " · "
                                } @else if cell.selected {
                                    "by selector · "
                                } @else if differs {
                                    b { "≠ differs" } " · "
                                }
                                (cell.source.name())
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The value that more than half of the nodes have.
fn usual_value(row: &ValueRow) -> Option<&Option<String>> {
    let cells: Vec<&ValueCell> = row.cells.iter().flatten().collect();
    let holders = |value| cells.iter().filter(|cell| &cell.value == value).count();
    cells.iter().map(|cell| &cell.value).find(|&value| 2 * holders(value) > cells.len())
}

fn nothing(grid: &ValueGrid, filter: &Filter) -> Markup {
    let (title, explanation) = if grid.rows.is_empty() {
        ("No values to show", "No node has described its configuration.")
    } else if !filter.q.trim().is_empty() {
        ("Nothing matches", "Try a shorter part of the key, such as “retention”.")
    } else if filter.differs.is_some() {
        ("Nothing differs", "The nodes that answer agree on every key, and none has drifted.")
    } else {
        ("Only defaults", "Tick “All keys” to see them.")
    };
    empty(html! { h3 { (title) } }, html! { p.soft { (explanation) } })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Node 47 differs on one key, and every node has its own id.
    fn sixty_nodes() -> ValueGrid {
        let row = |key: &str, differs, source, value: fn(NodeId) -> i32| ValueRow {
            key: key.to_owned(),
            expected: None,
            differs,
            cells: (1..=60)
                .map(|node| {
                    Some(ValueCell {
                        value: Some(value(node).to_string()),
                        source,
                        drifted: false,
                        expected: None,
                        selected: false,
                    })
                })
                .collect(),
        };
        let rows = vec![
            row("background.threads", false, Layer::Default, |_| 10),
            row("node.id", false, Layer::File, |node| node),
            row("num.io.threads", true, Layer::File, |node| if node == 47 { 16 } else { 8 }),
            row("num.partitions", false, Layer::File, |_| 3),
        ];
        ValueGrid { nodes: (1..=60).collect(), rows }
    }

    #[test]
    fn sixty_nodes_fold_into_those_that_agree_and_the_odd_one() {
        let page = card(&sixty_nodes(), &Filter::default()).into_string();
        assert!(page.contains(">nodes 1-46, 48-60</th><th scope=\"col\">node 47</th></tr>"), "{page}");
        assert_eq!(page.matches("≠ differs").count(), 1);
    }

    #[test]
    fn filters_pick_keys() {
        let keys = |q: &str, differs: bool, all: bool| {
            let filter = Filter { q: q.to_owned(), differs: differs.then(String::new), all: all.then(String::new) };
            sixty_nodes().rows.into_iter().filter(|row| filter.admits(row)).map(|row| row.key).collect::<Vec<_>>()
        };
        assert_eq!(keys("", false, false), ["num.io.threads", "num.partitions"]);
        assert_eq!(keys("", true, true), ["num.io.threads"]);
        assert_eq!(keys(" THREADS", false, false), ["background.threads", "num.io.threads"]);
        assert_eq!(keys("59", false, false), ["node.id"]);
        assert_eq!(keys("", false, true).len(), 4);
    }
}
