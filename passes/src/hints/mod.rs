//! Keeps the hints `s_clause` and `s_delay_alu` true, since they count the instructions around them.

pub(crate) mod clauses;
pub(crate) mod delays;

use crate::plan::Plan;
use analysis::flow::Graph;

/// Adds to a plan of the caller's own what keeps each `s_clause` and `s_delay_alu` true.
pub fn mend_hints(graph: &Graph, plan: &mut Plan) {
    clauses::mend(graph, plan);
    delays::mend(graph, plan);
}
