//! A timed AMD GPU wave simulator, and the wait and hazard verifier built on it.

pub mod verify;
