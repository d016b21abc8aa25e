//! The layout of one diagnostic.

use crate::{Style, printable};
use annotate_snippets::{Element, Group, Level, Renderer};

/// Wide enough that no instruction is cut short.
pub(crate) const WIDTH: usize = 200;

/// A headline, excerpts and notes.
pub(crate) struct Diagnostic {
    level: Level<'static>,
    /// The headline and the place, if the code is disassembly.
    head: Option<Group<'static>>,
    body: Group<'static>,
}

impl Diagnostic {
    pub fn new(level: Level<'static>, id: Option<&'static str>, title: &str) -> Diagnostic {
        let title = level.clone().primary_title(printable(title).into_owned());
        let body = Group::with_title(match id {
            Some(id) => title.id(id),
            None => title,
        });
        Diagnostic { level, head: None, body }
    }

    pub fn showing(mut self, excerpts: Vec<Element<'static>>) -> Diagnostic {
        for excerpt in excerpts {
            let is_place = matches!(excerpt, Element::Origin(_));
            self.body = self.body.element(excerpt);
            // In the same group, the excerpt after a bare place would be marked as another file.
            if is_place {
                self.head = Some(std::mem::replace(&mut self.body, Group::with_level(self.level.clone())));
            }
        }
        self
    }

    /// Adds a line `= name: text` for each of `texts`.
    pub fn notes(self, name: &'static str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Diagnostic {
        let note = |text: &str| Level::NOTE.with_name(name).message(printable(text).into_owned());
        Diagnostic { body: self.body.elements(texts.into_iter().map(|text| note(text.as_ref()))), ..self }
    }

    pub fn render(self, style: &Style) -> String {
        let renderer = if style.color { Renderer::styled() } else { Renderer::plain() }.term_width(WIDTH);
        self.head.into_iter().chain([self.body]).map(|group| renderer.render(&[group]) + "\n").collect()
    }
}
