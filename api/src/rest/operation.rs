//! A handler with its route and its entry in the spec, all from its one attribute.
//!
//! `utoipa_axum`'s own router would build the whole spec at each start, which costs an idle service megabytes.

use axum::handler::Handler;
use axum::routing::MethodRouter;
use utoipa_axum::PathItemExt;
use utoipa_axum::router::UtoipaMethodRouter;

use crate::App;

pub(super) struct Operation {
    pub path: String,
    pub handler: MethodRouter<App>,
    pub describe: fn() -> UtoipaMethodRouter<App>,
}

impl Operation {
    /// `Attribute` is the type that `#[utoipa::path]` makes for the handler.
    pub fn new<Attribute: utoipa::Path, Arguments: 'static>(
        handler: impl Handler<Arguments, App>,
        describe: fn() -> UtoipaMethodRouter<App>,
    ) -> Self {
        let mut router = MethodRouter::new();
        for method in Attribute::methods() {
            router = router.on(method.to_method_filter(), handler.clone());
        }
        Self { path: Attribute::path(), handler: router, describe }
    }
}

/// The [`Operation`] of each handler.
macro_rules! operations {
    ($($handler:ident),* $(,)?) => {
        pastey::paste! {
            vec![$(Operation::new::<[<__path_ $handler>], _>($handler, || utoipa_axum::routes!($handler))),*]
        }
    };
}
pub(super) use operations;
