use kafconf_openapi::PageQuery;

use crate::support::{Store, cluster, commit, monitor, read};

pub async fn monitors_are_paged_by_name_and_go_with_their_cluster(store: &Store) {
    for name in ["a", "b"] {
        commit!(store, put_cluster(&cluster(name)));
        commit!(store, put_monitor(name, &monitor("lag")));
        commit!(store, put_monitor(name, &monitor("Rate")));
    }
    let first = read!(store, monitor_page("a", &PageQuery::first(1)));
    assert_eq!(first.items, [monitor("Rate")]);
    let rest = read!(store, monitor_page("a", &PageQuery { cursor: first.next_cursor, limit: None }));
    assert_eq!((rest.items, rest.next_cursor), (vec![monitor("lag")], None));

    commit!(store, delete_monitor("b", "Rate"));
    commit!(store, delete_cluster("a"));
    assert_eq!(read!(store, monitors("a")), []);
    assert_eq!(read!(store, monitors("b")), [monitor("lag")]);
}
