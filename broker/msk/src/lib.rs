//! Observes and alters Amazon MSK through its API.
