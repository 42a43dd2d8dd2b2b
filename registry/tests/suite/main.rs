//! The registry's behaviour. Every case runs on SQLite and on a real PostgreSQL.

mod access;
mod backup;
mod clusters;
mod journal;
mod key_history;
mod monitors;
mod outbox;
#[path = "../../../tests/support/postgres.rs"]
pub mod postgres;
mod replicas;
mod revisions;
mod schema;
mod support;

macro_rules! on_both_databases {
    ($($module:ident::$case:ident,)*) => {
        mod on_sqlite {$(
            #[tokio::test(flavor = "multi_thread")]
            async fn $case() {
                crate::$module::$case(&crate::support::Store::sqlite().await).await;
            }
        )*}

        mod on_postgres {$(
            #[tokio::test(flavor = "multi_thread")]
            async fn $case() {
                crate::$module::$case(&crate::support::Store::postgres().await).await;
            }
        )*}
    };
}

on_both_databases! {
    revisions::bytes_come_back_exactly,
    revisions::an_unchanged_write_stores_nothing,
    revisions::expectations_refuse_stale_writes,
    revisions::concurrent_writers_leave_no_gap,
    revisions::one_of_many_conditional_writers_wins,
    revisions::a_reader_never_sees_less_than_was_acknowledged,
    revisions::pages_cover_a_list_once,
    revisions::a_deleted_name_starts_afresh,
    revisions::a_dropped_transaction_leaves_nothing,
    access::revocation_holds_at_once,
    access::the_audit_log_filters_and_scopes,
    access::history_cannot_be_rewritten,
    clusters::a_rollout_is_updated_by_compare_and_set,
    clusters::a_cluster_has_one_unfinished_rollout,
    clusters::deployments_follow_the_ledger_and_rollouts,
    clusters::only_a_changed_report_wakes_watchers,
    clusters::a_removed_cluster_takes_its_state_along,
    journal::every_version_reads_back_as_it_was_stored,
    journal::a_step_stores_little_and_all_readers_share_one_replay,
    journal::a_version_that_was_not_committed_is_forgotten,
    journal::a_rollout_that_stands_whole_in_its_row_goes_on,
    access::readers_that_come_together_each_get_their_own,
    key_history::a_keys_history_has_reverted_changes_under_either_name,
    key_history::the_log_takes_each_rollout_once_and_survives_a_restore,
    monitors::monitors_are_paged_by_name_and_go_with_their_cluster,
    outbox::letters_keep_their_order_unless_one_is_refused,
    backup::a_backup_restores_into_either_database,
    backup::a_backup_under_writes_is_whole,
    backup::a_damaged_backup_changes_nothing,
    backup::a_backup_with_any_byte_changed_is_refused,
    backup::a_restore_undoes_no_revocation_and_repeats_no_history,
    schema::a_newer_schema_is_refused,
}
