//! The launch files of `kernels/values`. Each states in `expect` what a chip gives, and its kernel names the source.

use crate::{assert_none, complaints, run};
use decoder::asm;
use scenarios::launch::Plan;

#[test]
fn each_launch_gives_what_a_chip_gives() {
    let (mut found, mut launches) = (Vec::new(), 0);
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/values")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "toml") {
            let text = std::fs::read_to_string(&path).unwrap();
            assert!(text.contains("expect ="), "{} expects nothing", path.display());
            let plan = Plan::parse(&path, &text, &asm::Options::default()).unwrap();
            found.extend(complaints(&plan, &run(&plan, 1)));
            launches += 1;
        }
    }
    assert!(launches > 0);
    assert_none(found);
}
