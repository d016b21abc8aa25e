//! Assembles many small texts in one process, for `tools/check-mc-tests`.
//!
//! Usage: `assemble_each TARGET wave32|wave64`. Form feeds part the texts on standard input. Each gives one line: its
//! code in hexadecimal, or `error:` and the cause.

use decoder::asm::{Options, SourceFile, assemble};
use std::error::Error;
use std::io::{self, BufWriter, Write};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [target, wave] = &arguments[..] else { return Err("usage: assemble_each TARGET wave32|wave64".into()) };
    let options = Options { target: Some(target.parse()?), wave64: wave == "wave64", ..Options::default() };
    let mut out = BufWriter::new(io::stdout().lock());
    for text in io::read_to_string(io::stdin())?.split_terminator('\x0c') {
        match assemble(&SourceFile::new("text.s", text.into()), &options) {
            Ok(assembly) => {
                let code = assembly.module.sections.iter().flat_map(|section| section.bytes.iter());
                writeln!(out, "{}", code.map(|byte| format!("{byte:02x}")).collect::<String>())?;
            }
            Err(error) => writeln!(out, "error: {}", error.cause)?,
        }
    }
    Ok(out.flush()?)
}
