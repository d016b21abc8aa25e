//! Figures as SVG and PNG. They need no font or library of the system.
//!
//! All text is monospaced, so its width is known without the font that a browser will choose.

mod axis;
mod canvas;
mod shape;

pub(crate) use axis::{Axis, round_step};
pub(crate) use plotters::style::RGBColor as Colour;
pub(crate) use shape::{Marker, Shape};

use crate::{SIGNATURE, printable};
use canvas::{ADVANCE_EMS, Canvas, LINE_EMS, SCALE};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::io;

const WIDTH: u32 = 1040;
const MARGIN: u32 = 14;
const TEXT_EM: f64 = 12.0;
const TITLE_EM: f64 = 15.0;
const LINE: u32 = 20;
/// Room for the ticks and the title below a panel.
const BELOW: u32 = 42;
/// Room for half of the last tick's label.
const RIGHT: u32 = 40;
const SWATCH: u32 = 18;

type Area<'a> = DrawingArea<Canvas<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, Canvas<'b>, Cartesian2d<Axis, Axis>>;
type Drawn = Result<(), DrawingAreaErrorKind<io::Error>>;

/// Panels under a title and a legend.
pub(crate) struct Figure {
    pub title: String,
    pub legend: Vec<(Key, String)>,
    pub panels: Vec<Panel>,
    /// How many panels stand side by side.
    pub columns: usize,
    /// The height inside each panel's axes.
    pub height: u32,
}

/// What stands before a name in the legend.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Key {
    Fill(Colour),
    Marker(Colour, Marker),
    Rule,
}

/// One pair of axes.
pub(crate) struct Panel {
    /// It may be empty.
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub shapes: Vec<Shape>,
}

/// A figure in both formats.
pub(crate) struct Picture {
    pub svg: String,
    pub png: Vec<u8>,
}

fn font(em: f64) -> TextStyle<'static> {
    ("monospace", em * LINE_EMS).into_font().color(&RGBColor(0x1b, 0x1f, 0x24))
}

/// Outside ASCII a character may be as wide as two.
fn columns(character: char) -> usize {
    if character.is_ascii() { 1 } else { 2 }
}

fn width(text: &str) -> u32 {
    (text.chars().map(columns).sum::<usize>() as f64 * ADVANCE_EMS * TEXT_EM).ceil() as u32
}

/// Users' text as a label of at most `most` columns, with only the characters that XML allows.
pub(crate) fn label(text: &str, most: usize) -> String {
    let text = printable(text).replace('\t', " ").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    if text.chars().map(columns).sum::<usize>() <= most {
        return text;
    }
    let mut used = 0;
    let fits = |&character: &char| {
        used += columns(character);
        used + 3 <= most
    };
    text.chars().take_while(fits).chain("...".chars()).collect()
}

impl Figure {
    /// A figure of one panel.
    pub fn single(title: &str, legend: Vec<(Key, String)>, panel: Panel, height: u32) -> Figure {
        Figure { title: title.to_owned(), legend, panels: vec![panel], columns: 1, height }
    }

    /// `subtitle` says what was simulated, for those who see the picture alone.
    pub fn draw(&self, subtitle: &str) -> Picture {
        let keys = self.place_keys();
        let top = keys.last().map_or(2 * LINE + MARGIN, |&(_, y)| y + LINE);
        let size = (WIDTH, top + self.panels.len().div_ceil(self.columns) as u32 * self.panel_height() + MARGIN / 2);
        let mut svg = format!("<!-- {SIGNATURE} -->\n");
        let mut pixels = vec![0; (3 * size.0 * size.1 * SCALE * SCALE) as usize];
        let root = Canvas::new(&mut svg, &mut pixels, size).into_drawing_area();
        let drawn = self.draw_head(&root, subtitle, &keys).and_then(|()| self.draw_panels(&root, top));
        drawn.and_then(|()| root.present()).expect("memory takes every stroke");
        drop(root);
        Picture { svg, png: encode(&pixels, size).expect("memory takes every write") }
    }

    fn title_height(&self) -> u32 {
        if self.panels.iter().all(|panel| panel.title.is_empty()) { LINE / 2 } else { 3 * LINE / 2 }
    }

    fn panel_height(&self) -> u32 {
        self.title_height() + self.height + BELOW + MARGIN / 2
    }

    /// The upper left corner of each entry of the legend.
    fn place_keys(&self) -> Vec<(u32, u32)> {
        let (mut x, mut y) = (MARGIN, 2 * LINE + MARGIN);
        let place = |(_, name): &(Key, String)| {
            let needed = SWATCH + width(name);
            if x + needed > WIDTH - MARGIN {
                (x, y) = (MARGIN, y + LINE);
            }
            x += needed + LINE;
            (x - needed - LINE, y)
        };
        self.legend.iter().map(place).collect()
    }

    fn draw_head(&self, root: &Area, subtitle: &str, keys: &[(u32, u32)]) -> Drawn {
        let write = |text: &str, style: TextStyle, (x, y): (u32, u32)| {
            root.draw_text(text, &style.pos(Pos::new(HPos::Left, VPos::Center)), (x as i32, (y + LINE / 2) as i32))
        };
        root.fill(&WHITE)?;
        write(&self.title, font(TITLE_EM), (MARGIN, MARGIN / 2))?;
        write(subtitle, font(TEXT_EM).color(&RGBColor(0x57, 0x60, 0x6a)), (MARGIN, MARGIN / 2 + LINE))?;
        for ((key, name), &(left, top)) in self.legend.iter().zip(keys) {
            let (x, y) = (left as i32 + 6, (top + LINE / 2) as i32);
            match *key {
                Key::Fill(fill) => root.draw(&Rectangle::new([(x - 6, y - 6), (x + 6, y + 6)], fill.filled()))?,
                Key::Marker(ink, marker) => marker.draw(root, (x, y), ink)?,
                Key::Rule => shape::dashes(root, (x, y - 7), y + 7)?,
            }
            write(name, font(TEXT_EM), (left + SWATCH, top))?;
        }
        Ok(())
    }

    fn draw_panels(&self, root: &Area, top: u32) -> Drawn {
        // The same margins for all, so that the axes of one column line up.
        let widest = |room: fn(&Panel) -> u32| self.panels.iter().map(room).max().unwrap_or(0);
        let (left, right) = (widest(Panel::left_margin), widest(Panel::right_margin));
        let size = ((WIDTH - 2 * MARGIN) / self.columns as u32, self.panel_height());
        for (number, panel) in self.panels.iter().enumerate() {
            let (row, column) = ((number / self.columns) as u32, (number % self.columns) as u32);
            let area = root.clone().shrink((MARGIN + column * size.0, top + row * size.1), size);
            if !panel.title.is_empty() {
                area.draw_text(&panel.title, &font(TEXT_EM), (left as i32, LINE as i32 / 2))?;
            }
            let mut chart = (ChartBuilder::on(&area).margin_top(self.title_height()).margin_bottom(MARGIN / 2))
                .margin_right(right)
                .x_label_area_size(BELOW)
                .y_label_area_size(left)
                .build_cartesian_2d(panel.x.clone(), panel.y.clone())?;
            let mut mesh = chart.configure_mesh();
            mesh.label_style(font(TEXT_EM)).axis_desc_style(font(TEXT_EM)).x_desc(&panel.x.title);
            mesh.bold_line_style(RGBColor(0xe6, 0xe8, 0xeb)).axis_style(RGBColor(0x6e, 0x77, 0x81));
            mesh.set_all_tick_mark_size(5);
            if !panel.y.title.is_empty() {
                mesh.y_desc(&panel.y.title);
            }
            if !panel.y.has_grid {
                mesh.disable_y_mesh();
            }
            mesh.draw()?;
            panel.shapes.iter().try_for_each(|shape| shape.draw(root, &mut chart))?;
        }
        Ok(())
    }
}

impl Panel {
    fn left_margin(&self) -> u32 {
        let labels = self.y.ticks.iter().map(|tick| width(&tick.1)).max().unwrap_or(0);
        labels + MARGIN + if self.y.title.is_empty() { 0 } else { LINE }
    }

    fn right_margin(&self) -> u32 {
        let note = |shape: &Shape| if let Shape::Note { text, .. } = shape { width(text) + 8 } else { 0 };
        self.shapes.iter().map(note).fold(RIGHT, u32::max)
    }
}

fn encode(pixels: &[u8], size: (u32, u32)) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, size.0 * SCALE, size.1 * SCALE);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.set_filter(png::Filter::Up);
    encoder.add_text_chunk("Comment".to_owned(), SIGNATURE.to_owned())?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    #[test]
    fn labels_fit_and_hold_only_what_xml_allows() {
        assert_eq!(super::label("gemm<float>", 11), "gemm<float>");
        assert_eq!(super::label("gemm<double>", 11), "gemm<dou...");
        assert_eq!(super::label("行列の積の核", 11), "行列の積...");
        assert_eq!(super::label("a\u{1}\u{ffff}", 11), "a\\u{1}\u{fffd}");
    }
}
