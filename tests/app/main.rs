//! Tests of the whole product, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod arrays;
mod attach;
mod bad_input;
mod breakpoints;
mod containers;
mod coredump;
mod dump_sessions;
mod dumps;
mod editor;
mod endurance;
mod engine;
mod execution;
mod gpu;
mod grid;
mod harm;
mod history;
mod interrupts;
mod jobs;
mod layering;
mod memory_map;
mod native;
mod output;
mod projects;
mod recorder;
mod remote;
mod retrace;
mod slow_start;
mod story;
mod support;
mod tables;
mod triage;
mod values;
mod walk;
