//! Turns the text under `tables/` into the statics of `src/isa/table`.

mod generator;

fn main() -> std::io::Result<()> {
    for input in ["tables", "generator", "src/target"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let folder = std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    generator::write(folder.as_ref())
}
