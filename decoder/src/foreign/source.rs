//! Tells a user who has given source or IR how to get machine code from it.

use crate::Target;
use crate::asm::SourceFile;
use std::path::Path;

/// A kind of file that a compiler reads.
pub(crate) struct Language {
    name: &'static str,
    extensions: &'static [&'static str],
    /// What only such a file has at the start of a line.
    marks: &'static [&'static str],
    /// The commands, with `FILE` and `CHIP` to fill in.
    commands: &'static str,
}

const LLC: &str = "llc -mtriple=amdgcn-amd-amdhsa -mcpu=CHIP FILE -o - | wavesim verify -";
const TRITON: &str = "TRITON_CACHE_DIR=cache python FILE; wavesim verify cache";

pub(crate) const BITCODE: Language =
    Language { name: "LLVM bitcode or SPIR-V", extensions: &[], marks: &[], commands: LLC };

const LANGUAGES: [Language; 6] = [
    Language {
        name: "LLVM machine IR",
        extensions: &["mir"],
        marks: &["tracksRegLiveness:"],
        commands: "llc -x mir -mtriple=amdgcn-amd-amdhsa -mcpu=CHIP -start-after=PASS FILE -o - | wavesim verify -",
    },
    Language { name: "LLVM IR", extensions: &["ll", "llir"], marks: &["target triple = ", "define "], commands: LLC },
    Language {
        name: "Triton IR",
        extensions: &["ttir", "ttgir"],
        marks: &["tt.func "],
        commands: "TRITON_CACHE_DIR=cache python YOUR_PROGRAM.py; wavesim verify cache",
    },
    Language { name: "Python source", extensions: &["py"], marks: &["@triton.", "import triton"], commands: TRITON },
    Language {
        name: "OpenCL source",
        extensions: &["cl"],
        marks: &["__kernel ", "kernel void "],
        commands: "clang -x cl -target amdgcn-amd-amdhsa -mcpu=CHIP -O3 -S FILE -o - | wavesim verify -",
    },
    Language {
        name: "HIP or C++ source",
        extensions: &["hip", "hipi", "cu", "c", "cc", "cpp", "cxx", "h", "hpp"],
        marks: &["__global__ ", "__device__ ", "extern \"C\" __global__ ", "#include <hip/"],
        commands: "clang++ -x hip --offload-arch=CHIP --cuda-device-only -O3 -S FILE -o - | wavesim verify -",
    },
];

impl Language {
    /// That of text which does not assemble, by its name or else by its lines.
    pub fn of(source: &SourceFile) -> Option<&'static Language> {
        let extension = source.path().extension().unwrap_or_default();
        let is_marked = |language: &&Language| {
            source.text().lines().any(|line| language.marks.iter().any(|mark| line.trim_start().starts_with(mark)))
        };
        let by_name = LANGUAGES.iter().find(|language| language.extensions.iter().any(|it| extension == *it));
        by_name.or_else(|| LANGUAGES.iter().find(is_marked))
    }

    /// The sentence that says what the file at `path` is, and how to check it for `target`.
    pub fn advice(&self, path: &Path, target: Option<Target>) -> String {
        let name = path.to_string_lossy();
        let file = if path == "-" { "FILE".into() } else { shlex::try_quote(&name).unwrap_or("FILE".into()) };
        let chip = target.map_or("gfx942", |target| target.processor.name);
        let commands = self.commands.replace("CHIP", chip).replace("FILE", &file);
        format!("this is {}, not machine code; compile it first: {commands}", self.name)
    }
}
