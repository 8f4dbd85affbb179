//! Tests of the whole product, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod attach;
mod editor;
mod projects;
mod remote;
mod support;
mod triage;
