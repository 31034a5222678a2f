//! Every suite, in one binary so that it is linked once. `make test` gives it the gateway and the servers.

mod access;
mod api;
mod apply;
mod cassandra;
mod catalog;
mod chinook;
mod cli;
mod conformance;
mod connections;
mod federation;
mod files;
mod harvest;
mod hdfs;
mod invariants;
mod lab;
mod manual;
mod object_stores;
mod operations;
mod properties;
mod pushdown;
mod results;
mod sql;
mod sqlite;
mod standard;
mod types;
mod upgrade;
