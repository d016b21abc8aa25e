//! Diagnostics and JSON for wavesim's results.
