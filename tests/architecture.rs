//! Keeps the structure that docs/architecture.md describes, by reading the sources.

use regex_lite::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// Each crate may use only those of earlier rows. `.` is the command line.
const LAYERS: &[&[&str]] = &[
    &["decoder"],
    &["analysis"],
    &["hardware"],
    &["sim", "passes"],
    &["scenarios"],
    &["reports"],
    &[".", "bindings/python", "bindings/hip"],
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn crates() -> impl Iterator<Item = &'static str> {
    LAYERS.iter().flat_map(|layer| layer.iter().copied())
}

/// Each Rust file below `folder`, with its text apart from comments and unit tests.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(sources(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            found
                .push((path, lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")));
        }
    }
    found
}

#[test]
fn crates_depend_only_on_lower_layers() {
    let layer_of = |name: &str| LAYERS.iter().position(|layer| layer.contains(&name));
    for name in crates() {
        let manifest = fs::read_to_string(root().join(name).join("Cargo.toml")).unwrap();
        let own_part = manifest.split_once("[package]").unwrap().1;
        let keys = own_part.lines().filter_map(|line| line.split(['.', ' ']).next());
        for used in keys.filter(|key| layer_of(key).is_some()) {
            assert!(layer_of(used) < layer_of(name), "{name} depends on {used}");
        }
    }
}

/// The first name of each path that starts at `prefix`: `a` for `prefix::a::B`, and `a` and `c` for `prefix::{a::B, c}`.
fn names_after<'a>(prefix: &str, text: &'a str) -> Vec<&'a str> {
    let first_name =
        |path: &'a str| path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let mut names = Vec::new();
    for found in Regex::new(&format!(r"(^|[^\w:]){prefix}::")).unwrap().find_iter(text) {
        let rest = &text[found.end()..];
        names.push(first_name(rest));
        let mut depth = 0;
        for (at, letter) in rest.char_indices() {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            match (depth, letter) {
                (0, _) => break,
                (1, '{' | ',') => names.push(first_name(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    names
}

/// For each module directly inside `folder`, which is `path` in its crate, the others there that it uses.
fn imports(folder: &Path, path: &str) -> BTreeMap<String, BTreeSet<String>> {
    let is_parent = |name: &str| ["lib", "main", "mod"].contains(&name);
    let mut files = Vec::new();
    let mut owners = BTreeMap::new();
    for (file, text) in sources(folder) {
        let inside = file.strip_prefix(folder).unwrap().with_extension("");
        let module = inside.iter().next().unwrap().to_string_lossy().into_owned();
        if is_parent(&module) {
            // What the parent exports for a module still belongs to that module.
            for export in Regex::new(r"(?m)^pub(?:\(\w+\))? use (\w+)::([^;]+);").unwrap().captures_iter(&text) {
                let names = export[2].split(|c: char| !c.is_alphanumeric() && c != '_').filter(|name| !name.is_empty());
                owners.extend(names.map(|name| (name.to_owned(), export[1].to_owned())));
            }
        } else {
            let depth = inside.iter().count() - usize::from(inside.ends_with("mod"));
            files.push((module, vec!["super"; depth].join("::"), text));
        }
    }
    owners.extend(files.iter().map(|(module, ..)| (module.clone(), module.clone())));
    let mut used: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (module, way_up, text) in &files {
        let names = [path, way_up].into_iter().flat_map(|prefix| names_after(prefix, text));
        let others = names.filter_map(|name| owners.get(name)).filter(|other| *other != module);
        used.entry(module.clone()).or_default().extend(others.cloned());
    }
    used
}

/// Describes the modules that lead to each other: any at the top of a crate, and further down any folders.
fn circles(folder: &Path, path: &str) -> Vec<String> {
    let mut left = imports(folder, path);
    let subfolders: Vec<String> = left.keys().filter(|module| folder.join(module).is_dir()).cloned().collect();
    left.retain(|module, _| path == "crate" || subfolders.contains(module));
    // What uses none of the rest, or is used by none, is on no circle.
    while let Some(outer) = left.keys().find(|&module| {
        !left[module].iter().any(|used| left.contains_key(used)) || !left.values().any(|used| used.contains(module))
    }) {
        left.remove(&outer.clone());
    }
    let describe = |(module, used): (&String, &BTreeSet<String>)| {
        let used: Vec<_> = used.iter().filter(|used| left.contains_key(*used)).collect();
        format!("{}/{module} uses {used:?}", folder.strip_prefix(root()).unwrap().display())
    };
    let below = subfolders.iter().flat_map(|module| circles(&folder.join(module), &format!("{path}::{module}")));
    left.iter().map(describe).chain(below).collect()
}

#[test]
fn the_folders_of_a_crate_form_layers() {
    let found: Vec<String> = crates().flat_map(|name| circles(&root().join(name).join("src"), "crate")).collect();
    assert!(found.is_empty(), "these import each other:\n{}", found.join("\n"));
}

#[test]
fn imports_are_seen_through_groups_and_exports() {
    assert_eq!(names_after("crate", "use crate::{a::{B, C}, d};\nsuper::crate::e; crate::f::g()"), ["", "a", "d", "f"]);
    // `isa` names `Target` through the root of its crate.
    assert!(imports(&root().join("decoder/src"), "crate")["isa"].contains("target"));
}

#[test]
fn only_the_instruction_tables_ask_for_a_generation() {
    let is_table =
        |file: &Path| ["isa", "target"].iter().any(|it| file.starts_with(root().join("decoder/src").join(it)));
    let test = Regex::new(r"Generation::|\.generation\(\)|\.family\(\) [<>=!]").unwrap();
    for (file, text) in crates().flat_map(|name| sources(&root().join(name).join("src"))) {
        assert!(is_table(&file) || !test.is_match(&text), "{} should ask for a Feature", file.display());
    }
}
