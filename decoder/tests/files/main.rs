//! Files in and out: the assembler, the linker, listings and the readers of binary files.

mod language;
mod listing;
mod llvm;
mod objects;
mod read_everything;
mod saved;
mod support;
mod targets;
