//! The HTTP doors of kafconf: REST, the MSK protocol and the console.
