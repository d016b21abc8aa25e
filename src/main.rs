//! The `wavesim` command.

fn main() {}
