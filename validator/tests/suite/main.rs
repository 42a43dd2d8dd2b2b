//! The validator's tests. Those in `agreement` need Java 17 and Maven.

mod agreement;
mod generate;
mod judge;
