//! The HTTP doors of kafconf: REST, the MSK protocol and the console. Each is a thin layer over the engine.

mod body;
mod console;
mod metrics;
mod msk;
mod problem;
mod rest;
mod server;
mod stall;
mod trace;

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{DefaultBodyLimit, FromRef};
use axum::{Router, middleware};
use kafconf_engine::Engine;
use kafconf_openapi::limits::BODY_BYTES;
use tokio_util::sync::CancellationToken;

pub use crate::console::sign_in_link;
use crate::metrics::Metrics;
use crate::problem::{Failure, Reply};
pub use crate::rest::spec;
pub use crate::server::{Server, Transport, load_tls};

/// What every handler shares. The router clones it several times for each request.
#[derive(Clone)]
pub struct App(Arc<Shared>);

/// The parts of an [`App`].
pub struct Shared {
    engine: Engine,
    metrics: Arc<Metrics>,
    ready: AtomicBool,
    stopping: CancellationToken,
}

impl App {
    /// Cancelling `stopping` ends the requests that are held open.
    pub fn new(engine: Engine, stopping: CancellationToken) -> Self {
        Self(Arc::new(Shared { engine, metrics: Arc::new(Metrics::new()), ready: AtomicBool::default(), stopping }))
    }

    /// Every route of every door.
    pub fn router(&self) -> Router {
        rest::router()
            .nest("/msk", msk::router(self.engine.clone()))
            .merge(console::router(self.engine.clone()))
            .layer((
                middleware::from_fn_with_state(self.metrics.clone(), trace::observe),
                middleware::from_fn(console::guide_strays),
                middleware::map_request(body::pace),
                DefaultBodyLimit::max(BODY_BYTES),
            ))
            .with_state(self.clone())
    }

    /// Until this is called, `/readyz` answers 503.
    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Relaxed);
    }

    fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Relaxed)
    }

    /// Waits for something that may take long, but not through a shutdown.
    async fn unless_stopping<T>(&self, waiting: impl Future<Output = kafconf_engine::Result<T>>) -> Reply<T> {
        let outcome = self.stopping.run_until_cancelled(waiting).await;
        Ok(outcome.ok_or_else(|| Failure::new(503, "stopping", "the service is stopping; try again"))??)
    }
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl FromRef<App> for Engine {
    fn from_ref(app: &App) -> Self {
        app.engine.clone()
    }
}
