//! The built-in tests: each shape, in each mode, scope and placement of a target.

use super::file::PLACEMENTS;
use super::{Error, Test};
use decoder::{Feature, Processor, Target};
use passes::memory::{Mode, Scope};
use sim::caches::{Distance, Hierarchy, L2};

/// A chip of each family that has its own caches or its own lowering.
pub fn targets() -> Vec<Target> {
    let names = ["gfx600", "gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1200", "gfx1250"];
    names.into_iter().filter_map(Processor::named).map(Target::new).collect()
}

/// The name of a shape, its waves with `|` between statements, and an outcome.
///
/// `@order` is `sync(order, SCOPE)`, and `@@order` is the same at workgroup scope. A wave that starts with `+` is on
/// the CU of the wave before. The outcome is forbidden, unless it starts with `?` or the scope is too narrow.
type Shape = (&'static str, &'static [&'static str], &'static str);

#[rustfmt::skip]
const SHAPES: &[Shape] = &[
    ("message-passing/release-acquire",
        &["store x, 1 | store y, 1 @release", "load r0, y @acquire | load r1, x"], "r0=1 r1=0"),
    ("message-passing/seq_cst", &["store x, 1 | store y, 1 @seq_cst", "load r0, y @seq_cst | load r1, x"], "r0=1 r1=0"),
    ("message-passing/fences",
        &["store x, 1 | fence release | store y, 1 @relaxed", "load r0, y @relaxed | fence acquire | load r1, x"],
        "r0=1 r1=0"),
    ("message-passing/atomics",
        &["store x, 1 | swap y, 1 @acq_rel", "add r0, y, 1 @acq_rel | load r1, x"], "r0=1 r1=0"),
    ("message-passing/no-result",
        &["store x, 1 | store y, 1 @release", "add y, 1 @acquire | load r1, x"], "y=2 r1=0"),
    ("message-passing/data-in-lds",
        &["store lds, 1 | store y, 1 @release", "load r0, y @acquire | load r1, lds"], "r0=1 r1=0"),
    ("message-passing/flag-in-lds",
        &["store x, 1 | fence release | store lds, 1 @relaxed", "load r0, lds @relaxed | fence acquire | load r1, x"],
        "r0=1 r1=0"),
    ("message-passing/relayed",
        &["store x, 1 | store y, 1 @@release", "+load r0, y @@acquire | store z, 1 @release",
          "load r1, z @acquire | load r2, x"], "r0=1 r1=1 r2=0"),
    ("message-passing/relayed-by-fence",
        &["store x, 1 | store y, 1 @@release", "+load r0, y @@relaxed | fence acq_rel | store z, 1 @relaxed",
          "load r1, z @acquire | load r2, x"], "r0=1 r1=1 r2=0"),
    ("message-passing/passed-on",
        &["store x, 1 | store y, 1 @release", "load r0, y @acquire | store z, 1 @@release",
          "+load r1, z @@acquire | load r2, x"], "r0=1 r1=1 r2=0"),
    ("message-passing/relaxed",
        &["store x, 1 | store y, 1 @relaxed", "load r0, y @relaxed | load r1, x"], "?r0=1 r1=0"),
    ("message-passing/no-release",
        &["store x, 1 | store y, 1 @relaxed", "load r0, y @acquire | load r1, x"], "?r0=1 r1=0"),
    ("message-passing/no-acquire",
        &["store x, 1 | store y, 1 @release", "load r0, y @relaxed | load r1, x"], "?r0=1 r1=0"),
    ("message-passing/volatile-flag",
        &["store x, 1 nontemporal | store y, 1 volatile", "load r0, y volatile | load r1, x nontemporal"], "?r0=1 r1=0"),
    ("message-passing/volatile",
        &["store x, 1 volatile | store y, 1 volatile", "load r0, y volatile | load r1, x volatile"], "r0=1 r1=0"),
    ("message-passing/flat",
        &["store x, 1 flat | store y, 1 flat @release", "load r0, y flat @acquire | load r1, x flat"], "r0=1 r1=0"),
    ("message-passing/flat-data-in-lds",
        &["store lds, 1 flat | swap y, 1 flat @release", "add r0, y, 1 flat @acquire | load r1, lds flat"],
        "r0=1 r1=0"),
    ("message-passing/flat-flag-in-lds",
        &["store x, 1 | store lds, 1 flat @release", "load r0, lds flat @acquire | load r1, x"], "r0=1 r1=0"),
    ("message-passing/flat-relaxed",
        &["store x, 1 flat | store y, 1 flat @relaxed", "load r0, y flat @relaxed | load r1, x flat"], "?r0=1 r1=0"),
    ("barrier/fences", &["store x, 1 | fence release | barrier", "barrier | fence acquire | load r0, x"], "r0=0"),
    ("barrier/data-in-lds",
        &["store lds, 1 | fence release | barrier", "barrier | fence acquire | load r0, lds"], "r0=0"),
    ("barrier/reuse-of-lds",
        &["load r0, lds flat | fence release | barrier", "barrier | fence acquire | store lds, 1"], "r0=1"),
    ("barrier/copy",
        &["store x, 1 | copy lds, x | fence release | barrier", "barrier | fence acquire | load r0, lds"], "r0=0"),
    ("barrier/relayed",
        &["store x, 1 | fence release, workgroup | barrier",
          "+barrier | fence acquire, workgroup | store y, 1 @release", "load r0, y @acquire | load r1, x"],
        "r0=1 r1=0"),
    ("barrier/relayed-and-read",
        &["load r0, x | fence release, workgroup | barrier",
          "+barrier | fence acquire, workgroup | store y, 1 @release", "load r1, y @acquire | store x, 1"],
        "r0=1 r1=1"),
    ("barrier/bare", &["store x, 1 | barrier", "barrier | load r0, x"], "?r0=0"),
    ("store-buffering/seq_cst",
        &["store x, 1 @seq_cst | load r0, y @seq_cst", "store y, 1 @seq_cst | load r1, x @seq_cst"], "r0=0 r1=0"),
    ("store-buffering/fences",
        &["store x, 1 @relaxed | fence seq_cst | load r0, y @relaxed",
          "store y, 1 @relaxed | fence seq_cst | load r1, x @relaxed"], "r0=0 r1=0"),
    ("store-buffering/one-in-lds",
        &["store lds, 1 @seq_cst | load r0, y @seq_cst", "store y, 1 @seq_cst | load r1, lds @seq_cst"], "r0=0 r1=0"),
    ("store-buffering/volatile",
        &["store x, 1 volatile | load r0, y volatile", "store y, 1 volatile | load r1, x volatile"], "r0=0 r1=0"),
    ("store-buffering/flat",
        &["store lds, 1 flat @seq_cst | load r0, y flat @seq_cst",
          "store y, 1 flat @seq_cst | load r1, lds flat @seq_cst"], "r0=0 r1=0"),
    ("store-buffering/release-acquire",
        &["store x, 1 @release | load r0, y @acquire", "store y, 1 @release | load r1, x @acquire"], "?r0=0 r1=0"),
    ("load-buffering/release-acquire",
        &["load r0, x | store y, 1 @release", "load r1, y @acquire | store x, 1"], "r0=1 r1=1"),
    ("load-buffering/relayed",
        &["load r0, x | store y, 1 @@release", "+load r1, y @@acquire | store z, 1 @release",
          "load r2, z @acquire | store x, 1"], "r0=1 r1=1 r2=1"),
    ("load-buffering/relaxed",
        &["load r0, x @relaxed | store y, 1 @relaxed", "load r1, y @relaxed | store x, 1 @relaxed"], "?r0=1 r1=1"),
    ("write-to-read/release-acquire",
        &["store x, 1 @relaxed", "load r0, x @relaxed | store y, 1 @release",
          "load r1, y @acquire | load r2, x @relaxed"], "r0=1 r1=1 r2=0"),
    ("write-to-read/relaxed",
        &["store x, 1 @relaxed", "load r0, x @relaxed | store y, 1 @relaxed",
          "load r1, y @relaxed | load r2, x @relaxed"], "?r0=1 r1=1 r2=0"),
    ("iriw/seq_cst",
        &["store x, 1 @seq_cst", "load r0, x @seq_cst | load r1, y @seq_cst",
          "load r2, y @seq_cst | load r3, x @seq_cst", "store y, 1 @seq_cst"], "r0=1 r1=0 r2=1 r3=0"),
    ("iriw/relaxed",
        &["store x, 1 @relaxed", "load r0, x @relaxed | load r1, y @relaxed",
          "load r2, y @relaxed | load r3, x @relaxed", "store y, 1 @relaxed"], "?r0=1 r1=0 r2=1 r3=0"),
    ("coherence/two-reads",
        &["store x, 1 @relaxed | store x, 2 @relaxed", "load r0, x @relaxed | load r1, x @relaxed"], "r0=2 r1=1"),
    ("coherence/write-read",
        &["store x, 1 @relaxed | load r0, x @relaxed", "store x, 2 @relaxed | load r1, x @relaxed"], "r0=2 r1=1"),
    ("coherence/counter", &["add x, 1 @relaxed", "add x, 1 @relaxed"], "x=1"),
    ("spin-lock/release-acquire",
        &["swap r0, y, 1 @acquire until 0 | load r1, x | store x, 1 | store y, 0 @release",
          "swap r2, y, 1 @acquire until 0 | load r3, x | store x, 2 | store y, 0 @release"], "r1=0 r3=0"),
    ("spin-lock/relaxed",
        &["swap r0, y, 1 @relaxed until 0 | load r1, x | store x, 1 | store y, 0 @relaxed",
          "swap r2, y, 1 @relaxed until 0 | load r3, x | store x, 2 | store y, 0 @relaxed"], "?r1=0 r3=0"),
];

/// The tests for one target.
///
/// # Errors
/// If the target can't express one of them.
pub fn suite(target: &Target) -> Result<Vec<Test>, Error> {
    let (hierarchy, mut tests) = (Hierarchy::of(target), Vec::new());
    for &mode in Mode::on(target) {
        // The others are the same as a nearer one.
        let is_distinct = |&(_, distance): &(&str, Distance)| match distance {
            Distance::Workgroup => mode != Mode::Cu,
            Distance::Array => hierarchy.has_gl1,
            Distance::Agent => hierarchy.l2 == L2::PerDie,
            Distance::System => hierarchy.l2 != L2::Coherent,
            Distance::Cu | Distance::Die => true,
        };
        let scopes = [
            (Scope::Workgroup, Distance::Workgroup),
            (Scope::Agent, Distance::Agent),
            (Scope::System, Distance::System),
        ];
        for (scope, reach) in scopes {
            for (placement, distance) in PLACEMENTS.into_iter().filter(is_distinct) {
                for (number, &(shape, waves, outcome)) in SHAPES.iter().enumerate() {
                    let uses_lds = waves[0].contains("lds");
                    // One shape shows what comes of a scope that is too narrow.
                    if !fits(waves, target, mode, scope, distance) || distance > reach && number > 0 {
                        continue;
                    }
                    let is_weak = distance > reach || outcome.starts_with('?');
                    let keyword = if is_weak { "weak" } else { "forbid" };
                    let header = format!("mode {mode}\n{}", if uses_lds { "lds lds\n" } else { "" });
                    let text =
                        header + &body(waves, scope, placement) + keyword + " " + outcome.trim_start_matches('?');
                    let name = format!("{shape}/{}/{mode}/{scope}/{placement}", target.processor.name);
                    tests.push(Test::parse(&name, &text, Some(*target))?);
                }
            }
        }
    }
    Ok(tests)
}

/// Whether a shape can be built, and makes sense, for a scope and with its waves so far apart.
fn fits(waves: &[&str], target: &Target, mode: Mode, scope: Scope, distance: Distance) -> bool {
    let (uses, is_one_group) = (|word| waves[0].contains(word), distance <= Distance::Workgroup);
    let all_meet = waves.iter().all(|wave| wave.contains("barrier"));
    // Only the locations of atomics are in pages that agents can share.
    let is_coherent = Hierarchy::of(target).l2 != L2::ByPage || distance < Distance::System;
    let needs = [
        ("lds", mode != Mode::TgSplit && is_one_group),
        ("flat", target.has(Feature::Flat)),
        // On later chips no fence covers copies.
        ("copy", target.has(Feature::LdsDma)),
        ("barrier", all_meet == is_one_group),
        ("x, 1 volatile", scope == Scope::System && is_coherent),
    ];
    needs.into_iter().all(|(word, is_met)| is_met || !uses(word))
}

fn body(waves: &[&str], scope: Scope, placement: &str) -> String {
    let mut text = String::new();
    for (number, wave) in waves.iter().enumerate() {
        let (placement, wave) = wave.strip_prefix('+').map_or((placement, *wave), |wave| ("same-cu", wave));
        text += &format!("wave {}\n", if number == 0 { "" } else { placement });
        for statement in wave.split(" | ") {
            for word in statement.split(' ') {
                text += &match word.strip_prefix('@') {
                    Some(order) if order.starts_with('@') => format!("sync({}, workgroup) ", &order[1..]),
                    Some(order) => format!("sync({order}, {scope}) "),
                    None => format!("{word} "),
                };
            }
            let lacks_scope = statement.starts_with("fence") && !statement.contains(',');
            text += &if lacks_scope { format!(", {scope}\n") } else { "\n".to_owned() };
        }
    }
    text
}
