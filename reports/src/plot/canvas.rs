//! A plotters backend that draws an SVG and a bitmap at once, so that the two never differ.

use ab_glyph::{Font, FontRef, ScaleFont, point};
use plotters::backend::{BitMapBackend, SVGBackend};
use plotters::style::{Color, RGBAColor};
use plotters_backend::text_anchor::{HPos, VPos};
use plotters_backend::{BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind};
use std::io;

/// The bitmap's pixels for each unit of the SVG.
pub(super) const SCALE: u32 = 2;
/// plotters gives the size of a font as that of a line, which is this many ems.
pub(super) const LINE_EMS: f64 = 1.24;
/// The width of a character, in Hack and in the monospace fonts of browsers.
pub(super) const ADVANCE_EMS: f64 = 0.61;
/// The height of a capital.
const CAPITAL_EMS: f32 = 0.73;

type Done<E = io::Error> = Result<(), DrawingErrorKind<E>>;

pub(super) struct Canvas<'a> {
    svg: SVGBackend<'a>,
    bitmap: BitMapBackend<'a>,
    font: FontRef<'static>,
}

impl<'a> Canvas<'a> {
    /// `pixels` has three bytes for each pixel of the bitmap.
    pub fn new(svg: &'a mut String, pixels: &'a mut [u8], size: (u32, u32)) -> Canvas<'a> {
        Canvas {
            svg: SVGBackend::with_string(svg, size),
            bitmap: BitMapBackend::with_buffer(pixels, (size.0 * SCALE, size.1 * SCALE)),
            font: FontRef::try_from_slice(epaint_default_fonts::HACK_REGULAR).expect("the font is built in"),
        }
    }

    fn stroke(&mut self, from: BackendCoord, to: BackendCoord, style: &impl BackendStyle) -> Done {
        let (from, to, width) = (scaled(from), scaled(to), style.stroke_width() * SCALE);
        let half = width as i32 / 2;
        let (across, along) = match (from.0 == to.0, from.1 == to.1) {
            (true, _) => (half, 0),
            (_, true) => (0, half),
            _ => return checked(self.bitmap.draw_line(from, to, &Color::stroke_width(&ink(style), width))),
        };
        let upper_left = (from.0.min(to.0) - across, from.1.min(to.1) - along);
        let bottom_right = (from.0.max(to.0) + across, from.1.max(to.1) + along);
        checked(self.bitmap.draw_rect(upper_left, bottom_right, &ink(style), true))
    }
}

fn scaled((x, y): BackendCoord) -> BackendCoord {
    (x * SCALE as i32, y * SCALE as i32)
}

fn ink(style: &impl BackendStyle) -> RGBAColor {
    let BackendColor { rgb: (red, green, blue), alpha } = style.color();
    RGBAColor(red, green, blue, alpha)
}

fn checked<E: std::error::Error + Send + Sync + 'static>(result: Done<E>) -> Done {
    result.map_err(|cause| DrawingErrorKind::DrawingError(io::Error::other(cause)))
}

impl DrawingBackend for Canvas<'_> {
    type ErrorType = io::Error;

    fn get_size(&self) -> (u32, u32) {
        self.svg.get_size()
    }

    fn ensure_prepared(&mut self) -> Done {
        Ok(())
    }

    fn present(&mut self) -> Done {
        self.svg.present()
    }

    fn draw_pixel(&mut self, (x, y): BackendCoord, color: BackendColor) -> Done {
        self.draw_rect((x, y), (x + 1, y + 1), &color, true)
    }

    fn draw_line<S: BackendStyle>(&mut self, from: BackendCoord, to: BackendCoord, style: &S) -> Done {
        self.svg.draw_line(from, to, style)?;
        self.stroke(from, to, style)
    }

    fn draw_rect<S: BackendStyle>(&mut self, from: BackendCoord, to: BackendCoord, style: &S, fill: bool) -> Done {
        self.svg.draw_rect(from, to, style, fill)?;
        checked(self.bitmap.draw_rect(scaled(from), scaled(to), style, fill))
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(&mut self, path: I, style: &S) -> Done {
        let path = Vec::from_iter(path);
        self.svg.draw_path(path.iter().copied(), style)?;
        path.array_windows().try_for_each(|&[from, to]| self.stroke(from, to, style))
    }

    fn draw_circle<S: BackendStyle>(&mut self, centre: BackendCoord, radius: u32, style: &S, fill: bool) -> Done {
        self.svg.draw_circle(centre, radius, style, fill)?;
        checked(self.bitmap.draw_circle(scaled(centre), radius * SCALE, style, fill))
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(&mut self, corners: I, style: &S) -> Done {
        let corners = Vec::from_iter(corners);
        self.svg.fill_polygon(corners.iter().copied(), style)?;
        checked(self.bitmap.fill_polygon(corners.into_iter().map(scaled), style))
    }

    // plotters' own rasterizer drops each glyph's left bearing, and takes its fonts from a global table.
    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, at: BackendCoord) -> Done {
        self.svg.draw_text(text, style, at)?;
        let em = (style.size() / LINE_EMS) as f32 * SCALE as f32;
        let font = self.font.as_scaled(em * self.font.height_unscaled() / self.font.units_per_em().unwrap_or(1.0));
        let advance = font.h_advance(font.glyph_id('0'));
        let width = advance * text.chars().count() as f32;
        let left = match style.anchor().h_pos {
            HPos::Left => 0.0,
            HPos::Center => -width / 2.0,
            HPos::Right => -width,
        };
        let baseline = match style.anchor().v_pos {
            VPos::Top => CAPITAL_EMS * em,
            VPos::Center => CAPITAL_EMS * em / 2.0,
            VPos::Bottom => -em / 4.0,
        };
        let (origin, turn, color) = (scaled(at), style.transform(), style.color());
        let mut pixels = Vec::new();
        for (column, character) in text.chars().enumerate() {
            let mut glyph = font.scaled_glyph(character);
            glyph.position = point(left + advance * column as f32, baseline.round());
            let Some(outline) = font.outline_glyph(glyph) else { continue };
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, cover| pixels.push((corner.x as i32 + x as i32, corner.y as i32 + y as i32, cover)));
        }
        pixels.into_iter().filter(|&(.., cover)| cover > 0.0).try_for_each(|(x, y, cover)| {
            let ((x, y), alpha) = (turn.transform(x, y), f64::from(cover).min(1.0));
            checked(self.bitmap.draw_pixel((origin.0 + x, origin.1 + y), BackendColor { alpha, ..color }))
        })
    }
}
