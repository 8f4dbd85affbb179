//! The whole GPU at a stop, and expressions across its threads. Both arrive in pieces.

mod barriers;
mod details;
mod lane_columns;
mod lane_values;
mod reader;

pub use lane_values::LaneValuesReader;
pub use reader::GridReader;

/// Enough queries to keep the debugger busy between two frames, and few enough that other
/// panels' questions soon get their turn.
const QUERIES_IN_FLIGHT: usize = 6;
