//! Patterns over names, as a shell writes them: `*`, `?` and `{a,b}`.

/// A pattern with its choices spelled out.
pub struct Pattern(Vec<String>);

impl Pattern {
    pub fn new(text: &str) -> Pattern {
        let Some(close) = text.find('}') else { return Pattern(vec![text.to_owned()]) };
        let open = text[..close].rfind('{').unwrap_or_else(|| panic!("`{text}` has no `{{`"));
        let spell = |choice| Pattern::new(&format!("{}{choice}{}", &text[..open], &text[close + 1..])).0;
        let mut choices: Vec<String> = text[open + 1..close].split(',').flat_map(spell).collect();
        choices.sort();
        choices.dedup();
        Pattern(choices)
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|choice| matches(choice.as_bytes(), name.as_bytes()))
    }
}

fn matches(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| matches(rest, &name[skipped..])),
        ([wanted, rest @ ..], [found, name @ ..]) => (*wanted == b'?' || wanted == found) && matches(rest, name),
        _ => pattern.is_empty() && name.is_empty(),
    }
}
