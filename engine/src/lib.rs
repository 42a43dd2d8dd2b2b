//! The use cases of kafconf and its rollout worker.
