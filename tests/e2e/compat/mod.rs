//! Today's kafconf beside other releases: a newer service, the released programs, and what those have stored.

mod newer_service;
mod released;
mod under_way;
