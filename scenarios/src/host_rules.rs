//! The rules for a program's calls to HIP.

hardware::citations! {
    pub BAD_COPY = "bad-copy",
        "a copy or a fill must lie inside one allocation that has not been freed, or inside the host's memory",
        "the documentation of HIP's runtime";
    pub BAD_FREE = "bad-free",
        "memory is freed once, by the address at which it starts",
        "the documentation of HIP's runtime";
    pub BAD_LAUNCH = "bad-launch",
        "a launch must keep to the arguments and the bounds of its kernel, and to the limits of the chip",
        "the documentation of HIP's runtime; the kernel's metadata";
    pub NO_CODE_FOR_CHIP = "no-code-for-chip",
        "a program needs a code object for the chip's target, such as `--offload-arch` adds",
        "the documentation of HIP's runtime";
}

/// The rules that the host's side of a program can break.
pub fn cited() -> impl Iterator<Item = &'static hardware::Citation> {
    CITED.iter().copied()
}
