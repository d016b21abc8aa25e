//! What a page is made of. Users' text enters only as [`Prose`], which the template escapes.

use crate::{SIGNATURE, printable};
use askama::Template;

/// Text with code and links in it.
#[derive(Clone, Default, Template)]
#[template(path = "prose.html")]
pub(super) struct Prose {
    spans: Vec<Span>,
}

#[derive(Clone)]
enum Span {
    Plain(String),
    Code(String),
    Link { to: String, text: String },
    Tag(&'static str),
}

impl askama::filters::HtmlSafe for Prose {}

impl Prose {
    /// Our own words, in which backquotes stand around code.
    pub fn new(words: impl AsRef<str>) -> Prose {
        Prose::default().words(words)
    }

    pub fn words(self, words: impl AsRef<str>) -> Prose {
        let parts = words.as_ref().split('`').enumerate();
        parts.fold(self, |prose, (nth, part)| if nth % 2 == 1 { prose.code(part) } else { prose.plain(part) })
    }

    /// Text that is shown as it is.
    pub fn plain(self, text: &str) -> Prose {
        if text.is_empty() { self } else { self.with(Span::Plain(printable(text).into_owned())) }
    }

    pub fn code(self, text: &str) -> Prose {
        self.with(Span::Code(printable(text).into_owned()))
    }

    pub fn link(self, to: impl Into<String>, text: &str) -> Prose {
        self.with(Span::Link { to: to.into(), text: printable(text).into_owned() })
    }

    /// A verdict or a severity, in its colour.
    pub fn tag(self, name: &'static str) -> Prose {
        self.with(Span::Tag(name))
    }

    pub fn then(mut self, more: Prose) -> Prose {
        self.spans.extend(more.spans);
        self
    }

    pub fn join(parts: impl IntoIterator<Item = Prose>, between: &str) -> Prose {
        parts.into_iter().reduce(|all, next| all.plain(between).then(next)).unwrap_or_default()
    }

    fn with(mut self, span: Span) -> Prose {
        self.spans.push(span);
        self
    }
}

#[derive(Default)]
pub(super) struct Cell {
    pub prose: Prose,
    /// What it is sorted by, if not by its text.
    pub key: Option<u64>,
    /// The percentage of its width that a bar fills.
    pub bar: u8,
}

impl From<Prose> for Cell {
    fn from(prose: Prose) -> Cell {
        Cell { prose, ..Cell::default() }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Cell {
        Prose::default().plain(&text).into()
    }
}

#[derive(Default)]
pub(super) struct Row {
    pub id: Option<String>,
    pub class: Option<&'static str>,
    /// A single cell spans the table.
    pub cells: Vec<Cell>,
}

impl Row {
    pub fn new(cells: impl Into<Vec<Cell>>) -> Row {
        Row { cells: cells.into(), ..Row::default() }
    }

    pub fn across(class: &'static str, prose: Prose) -> Row {
        Row { class: Some(class), ..Row::new([prose.into()]) }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Column {
    Text(&'static str),
    /// Text that stays on one line.
    Word(&'static str),
    Number(&'static str),
}

impl Column {
    fn title(&self) -> &'static str {
        let (Column::Text(title) | Column::Word(title) | Column::Number(title)) = self;
        title
    }

    fn class(&self) -> &'static str {
        match self {
            Column::Text(_) => "t",
            Column::Word(_) => "w",
            Column::Number(_) => "n",
        }
    }
}

pub(super) struct Table {
    /// `sortable` makes its headings buttons.
    pub class: &'static str,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

/// A headline figure.
pub(super) struct Tile {
    pub value: String,
    pub caption: Prose,
}

impl Tile {
    pub fn new(value: impl Into<String>, caption: impl AsRef<str>) -> Tile {
        Tile { value: value.into(), caption: Prose::new(caption) }
    }
}

pub(super) enum Block {
    Text(Prose),
    /// What the reader must know before trusting the rest, with its severity.
    Alert(&'static str, Prose),
    /// A heading within a section, and its id.
    Heading(String, Prose),
    List(Vec<Prose>),
    Tiles(Vec<Tile>),
    Table(Table),
    /// Printable lines, as a command prints them.
    Terminal(String),
    /// `svg` is markup.
    Plot {
        name: &'static str,
        title: String,
        svg: String,
    },
}

impl Block {
    /// A paragraph of our own words, as for [`Prose::new`].
    pub fn words(words: impl AsRef<str>) -> Block {
        Block::Text(Prose::new(words))
    }
}

pub(super) struct Section {
    pub id: &'static str,
    pub title: &'static str,
    pub blocks: Vec<Block>,
}

#[derive(Template)]
#[template(path = "page.html", whitespace = "minimize")]
pub(super) struct Page {
    /// The title, which must be printable already.
    pub title: String,
    /// The lines below the title.
    pub about: Vec<Prose>,
    pub sections: Vec<Section>,
}

impl Page {
    pub fn bytes(&self) -> Vec<u8> {
        self.render().expect("memory takes every write").into_bytes()
    }
}
