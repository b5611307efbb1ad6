//! End-to-end tests: each runs the real binary in a temporary workspace. One module an area.

<<<<<<< HEAD
mod commands;
mod configuration;
mod fixtures;
mod support;
mod translate;
=======
mod query;
mod review;
mod support;
mod sync;
>>>>>>> b42b1db (Add sync, eject, snapshot, review, explain, query and report)
