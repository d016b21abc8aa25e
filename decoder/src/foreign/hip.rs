//! The output of `clang -S` for HIP, which has the code of the host and of each target in one file.
//!
//! The old offload driver puts the assembly of each between two comments. The new one writes only the host's, with the
//! finished code objects in a string.

use crate::Target;
use crate::asm::{SourceFile, string_bytes};
use memchr::memmem;

const START: &str = "__CLANG_OFFLOAD_BUNDLE____START__";
const END: &str = "__CLANG_OFFLOAD_BUNDLE____END__";
const SECTIONS: [&str; 2] = [".hip_fatbin", ".llvm.offloading"];

/// The assembly for one target.
pub(crate) struct Part {
    /// The id of its bundle entry, such as `hip-amdgcn-amd-amdhsa--gfx942`.
    pub id: String,
    pub target: Option<Target>,
    /// Its lines, after as many empty ones as stand before it in the file.
    pub text: Vec<u8>,
}

/// The id after a marker in a comment.
fn marked<'a>(line: &'a str, marker: &str) -> Option<&'a str> {
    Some(line.trim_start().strip_prefix(['#', ';'])?.trim_start().strip_prefix(marker)?.trim())
}

/// The parts for AMD GPUs, if `bytes` are a bundle of several texts and nothing else.
pub(crate) fn parts(bytes: &[u8]) -> Option<Vec<Part>> {
    /// Each part has a copy of the lines before it.
    const MOST_PARTS: usize = 256;
    memmem::find(bytes, START.as_bytes())?;
    let source = SourceFile::new("", bytes.to_vec());
    let (mut parts, mut is_inside) = (Vec::<Part>::new(), false);
    for (number, line) in (1..=source.line_count()).filter_map(|number| Some((number, source.line(number)?))) {
        if let Some(id) = marked(line, START) {
            let target = id.find("gfx").and_then(|start| id[start..].parse().ok());
            parts.push(Part { id: id.to_owned(), target, text: vec![b'\n'; number as usize] });
            is_inside = true;
        } else if marked(line, END).is_some() {
            is_inside = false;
        } else if let Some(part) = parts.last_mut().filter(|_| is_inside) {
            part.text.extend(line.bytes().chain([b'\n']));
        } else if !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';']) {
            return None;
        }
        if parts.len() > MOST_PARTS {
            return None;
        }
    }
    let is_several = parts.len() > 1;
    parts.retain(|part| !part.id.starts_with("host-"));
    (is_several && !parts.is_empty()).then_some(parts)
}

/// The container that assembly for the host has in a string, if there is one.
pub(crate) fn embedded(bytes: &[u8]) -> Option<Vec<u8>> {
    SECTIONS.iter().find_map(|name| memmem::find(bytes, name.as_bytes()))?;
    let source = SourceFile::new("", bytes.to_vec());
    let (mut container, mut is_inside) = (Vec::new(), false);
    for line in (1..=source.line_count()).filter_map(|number| source.line(number)) {
        let (directive, operands) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
        let name = operands.split(',').next().unwrap_or_default().trim().trim_matches('"');
        match directive {
            ".section" | ".text" | ".data" | ".bss" => is_inside = SECTIONS.contains(&name),
            ".ascii" | ".asciz" if is_inside => {
                container.extend(string_bytes(operands)?);
                container.extend((directive == ".asciz").then_some(0));
            }
            ".amdgcn_target" => return None,
            _ => {}
        }
    }
    (!container.is_empty()).then_some(container)
}
