//! The wire types of the kafconf API, and its HTTP client.
