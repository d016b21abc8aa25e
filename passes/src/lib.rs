//! Wait insertion and hazard padding for AMD GPU machine code.
