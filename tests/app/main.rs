//! Tests of the whole product, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod arrays;
mod attach;
mod dumps;
mod editor;
mod grid;
mod projects;
mod remote;
mod support;
mod triage;
