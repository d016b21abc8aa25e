//! The pages in a browser.

use super::browser::Browser;
use super::{NAME, TARGET, example, hostile};
use crate::{Desk, kernels};
use serde_json::{Value, json};

/// Opens a page, and gives what is wrong with it: in its layout, its links, and what it asks for.
fn problems(browser: &mut Browser, desk: &Desk, page: &str) -> Vec<String> {
    let path = desk.path(page);
    browser.open(&path);
    let found = browser.evaluate(include_str!("inspect.js"));
    let list = |key: &str| found[key].as_array().unwrap().iter().map(|it| it.as_str().unwrap().to_owned()).collect();
    let (mut problems, files): (Vec<String>, Vec<String>) = (list("problems"), list("files"));
    problems.extend(files.into_iter().filter(|file| !path.with_file_name(file).is_file()));
    let traffic = browser.traffic();
    assert!(traffic[0].ends_with(page));
    problems.extend_from_slice(&traffic[1..]);
    problems
}

/// Clicks the heading of a column, and gives the names in their new order.
fn sort_by(browser: &mut Browser, heading: &str) -> Value {
    browser.evaluate(&format!(
        "Array.from(document.querySelectorAll('th button')).find((it) => it.textContent === '{heading}').click();
         Array.from(document.querySelector('.sortable').tBodies[0].rows, (row) => row.cells[1].textContent).join(' ')"
    ))
}

#[test]
#[ignore = "needs Chromium"]
fn pages_fetch_nothing_and_their_links_layout_and_sorting_hold() {
    let (desk, mut browser) = (Desk::with("hostile.s", hostile()), Browser::start());
    desk.put("bare.s", format!("{TARGET}s_endpgm"));
    desk.put("slow.toml", "load = 1000000\nscalar = 1000000");
    // Their sizes sort in another order as text.
    let sized = kernels(3, 0).replacen(".rept 0", ".rept 5", 1).replacen(".rept 0", ".rept 1000", 1);
    desk.put("sized.s", sized.replacen(".rept 0", ".rept 20", 1));
    let reports = [
        (example("two-faults.s"), "index.html"),
        (example("triton/gfx942/attention.amdgcn"), "index.html"),
        (example("launch/matmul.toml"), "index.html"),
        (example("compiled/sgemm-gfx942.s") + " --latency slow.toml --runs 2", "index.html"),
        (example("compiled/calls-gfx1200.s") + " --runs 2", "index.html kernel-1/index.html"),
        ("bare.s".to_owned(), "index.html"),
        ("hostile.s".to_owned(), "index.html kernel-2/index.html kernel-1/index.html"),
    ];
    for (arguments, pages) in reports {
        assert!(desk.run(&format!("report {arguments} -o out")).code <= 1);
        for page in pages.split(' ') {
            assert_eq!(problems(&mut browser, &desk, &format!("out/{page}")), [""; 0], "{page} of {arguments}");
        }
    }
    let title = browser.evaluate("document.querySelector('h1').textContent");
    assert!(title.as_str().unwrap().starts_with(&*scenarios::escape::printable(NAME)));
    let follow = "document.querySelector('.listing .fault a').click(); document.querySelector(':target').id";
    assert_eq!(browser.evaluate(follow), "fault-1");

    desk.run("report sized.s -o out --pages 1 --runs 1").exits(1);
    assert_eq!(problems(&mut browser, &desk, "out/index.html"), [""; 0]);
    let orders = ["Instructions", "Instructions", "Function"].map(|heading| sort_by(&mut browser, heading));
    assert_eq!(json!(orders), json!(["k1 k2 k0", "k0 k2 k1", "k0 k1 k2"]));
    assert!(sort_by(&mut browser, "Rank").as_str().unwrap().starts_with("k1"));

    // The check itself notices a fetch, and links that lead nowhere.
    let spoilt = "<main><img src=\"kernels.png\"><a href=\"#none\"></a><a href=\"none.svg\"></a>";
    desk.put("out/spoilt.html", desk.text("out/index.html").replace("<main>", spoilt));
    let found = problems(&mut browser, &desk, "out/spoilt.html").join("\n");
    assert!(["kernels.png", "#none", "none.svg"].iter().all(|part| found.contains(part)), "{found}");
}
