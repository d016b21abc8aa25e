//! The commands of the README and the tutorial work, and print what those pages show.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// These install or test wavesim, which `.ci/run` does.
const INSTALLING: [&str; 2] = ["pip ", "cargo "];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Each fenced block, with its language.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// Runs one line in a shell, checks its exit code against its comment, and gives its output.
fn run(line: &str, folder: &Path) -> String {
    let own = Path::new(env!("CARGO_BIN_EXE_wavesim")).parent().unwrap().to_owned();
    let path = env::join_paths([own].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    let output = Command::new("sh").args(["-c", line]).env("PATH", path).current_dir(folder).output().unwrap();
    let expected = line.split_once("# exits with ").map_or(0, |(_, code)| code.parse().unwrap());
    assert_eq!(output.status.code(), Some(expected), "{line}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A `text` block shows lines from the output of the `sh` block before it.
fn follow(page: &str) {
    let scratch = tempfile::tempdir().unwrap();
    let (mut folder, mut printed, mut shown) = (scratch.path().to_owned(), String::new(), 0);
    run(&format!("mkdir scenarios && cp -r '{}' scenarios", root().join("scenarios/examples").display()), &folder);
    for (language, text) in blocks(&fs::read_to_string(root().join(page)).unwrap()) {
        if language == "sh" {
            printed.clear();
            for line in text.lines().filter(|line| !INSTALLING.iter().any(|it| line.starts_with(it))) {
                match line.strip_prefix("cd ") {
                    Some(name) => folder.push(name),
                    None => printed += &run(line, &folder),
                }
            }
        } else if language == "text" {
            for line in text.lines().filter(|line| line.trim() != "...") {
                assert!(printed.lines().any(|it| it == line), "{page} shows\n{line}\nand the output is\n{printed}");
                shown += 1;
            }
        }
    }
    assert!(shown > 0, "{page} shows no output");
}

#[test]
fn the_readme_holds() {
    follow("README.md");
}

#[test]
fn the_tutorial_holds() {
    follow("docs/tutorial.md");
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let docs = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages: Vec<PathBuf> = docs.chain(["README.md", "CHANGELOG.md"].map(|name| root().join(name))).collect();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    for page in pages.iter().filter(|page| page.extension().is_some_and(|it| it == "md")) {
        let text = fs::read_to_string(page).unwrap();
        let prose = text.split("```").step_by(2).flat_map(|part| part.split("](").skip(1));
        for link in prose.filter_map(|rest| Some(rest.split_once(')')?.0)).filter(|link| !link.starts_with("http")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let has_heading = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            let is_found =
                if heading.is_empty() { file.exists() } else { fs::read_to_string(file).is_ok_and(has_heading) };
            assert!(is_found, "{}: {link}", page.display());
        }
    }
}
