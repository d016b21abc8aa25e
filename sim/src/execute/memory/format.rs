//! The formats of typed buffer accesses, and their conversions.

use crate::alu::float::{Format, Rules};
use decoder::{Feature, Processor};

/// The widths of the components of each data format, the lowest first. The first format is number 1.
const DATA_FORMATS: [&[u32]; 14] = [
    &[8],
    &[16],
    &[8, 8],
    &[32],
    &[16, 16],
    &[11, 11, 10],
    &[10, 11, 11],
    &[2, 10, 10, 10],
    &[10, 10, 10, 2],
    &[8, 8, 8, 8],
    &[32, 32],
    &[16, 16, 16, 16],
    &[32, 32, 32],
    &[32, 32, 32, 32],
];

/// What the bits of a component stand for, numbered as up to gfx9.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum NumberFormat {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float = 7,
}

use NumberFormat::*;
const NUMBERS: [NumberFormat; 7] = [Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];

/// One element of a typed buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BufferFormat {
    widths: &'static [u32],
    number: NumberFormat,
}

/// How a register holds a component: as 32 bits, or as 16.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Precision {
    Full,
    Half,
}

impl Precision {
    fn rules(self) -> Rules {
        Rules::ieee(if self == Precision::Half { Format::F16 } else { Format::F32 })
    }
}

fn signed(bits: u32, width: u32) -> i32 {
    (bits << (32 - width)) as i32 >> (32 - width)
}

impl BufferFormat {
    /// Up to gfx9 `code` has the number format in bits 6:4. Later chips number the pairs that exist in order.
    pub fn of(code: u32, processor: &Processor) -> Option<BufferFormat> {
        if !processor.has(Feature::UnifiedFormats) {
            let number = NUMBERS.into_iter().find(|&number| number as u32 == code >> 4)?;
            return Some(BufferFormat { widths: DATA_FORMATS.get((code as usize & 15).checked_sub(1)?)?, number });
        }
        let exists = |layout: &BufferFormat| match (layout.widths, layout.number) {
            ([32, ..], number) => matches!(number, Uint | Sint | Float),
            ([16, ..], _) => true,
            ([_, _, _], number) => processor.has(Feature::AllPackedFormats) || number == Float,
            ([2, ..], Uscaled | Sscaled) => processor.has(Feature::AllPackedFormats),
            (_, number) => number != Float,
        };
        let all = DATA_FORMATS.into_iter().flat_map(|widths| NUMBERS.map(|number| BufferFormat { widths, number }));
        all.filter(exists).nth((code as usize).checked_sub(1)?)
    }

    pub fn bytes(self) -> u32 {
        self.widths.iter().sum::<u32>() / 8
    }

    /// Each component's first bit and its width.
    fn fields(self) -> impl Iterator<Item = (u32, u32)> {
        self.widths.iter().scan(0, |at, &width| Some((std::mem::replace(at, *at + width), width)))
    }

    /// Which components a typed instruction loads: those that exist, then zeros, and a one for the fourth.
    pub fn identity(self) -> [u32; 4] {
        std::array::from_fn(|at| if at < self.widths.len() { 4 + at as u32 } else { u32::from(at == 3) })
    }

    /// The register value for one of [`Resource::selects`](super::resource::Resource::selects).
    pub fn read(self, element: u128, select: u32, precision: Precision) -> u32 {
        let float = |value: f64| precision.rules().write(value) as u32;
        let Some((at, width)) = select.checked_sub(4).and_then(|component| self.fields().nth(component as usize))
        else {
            return if matches!(self.number, Uint | Sint) {
                u32::from(select == 1)
            } else {
                float(f64::from(select == 1))
            };
        };
        let most = u32::MAX >> (32 - width);
        let bits = (element >> at) as u32 & most;
        match self.number {
            Uint => bits,
            Sint => signed(bits, width) as u32,
            Uscaled => float(bits.into()),
            Sscaled => float(signed(bits, width).into()),
            Unorm => float(f64::from(bits) / f64::from(most)),
            Snorm => float((f64::from(signed(bits, width)) / f64::from(most >> 1)).max(-1.0)),
            Float if width == 32 && precision == Precision::Full => bits,
            Float if width == 32 => float(Format::F32.value(bits.into())),
            // The floats of 10 and 11 bits are the upper bits of a positive f16.
            Float => float(Format::F16.value(u64::from(bits << 15_u32.saturating_sub(width)))),
        }
    }

    /// The element for the register values of its components.
    pub fn write(self, values: [u32; 4], precision: Precision) -> u128 {
        let convert = |(at, width): (u32, u32), bits: u32| {
            let most = u32::MAX >> (32 - width);
            let (value, top) = (precision.rules().read(bits.into()), f64::from(most >> 1));
            let integer = if precision == Precision::Half { signed(bits, 16) } else { bits as i32 };
            let converted = match self.number {
                Uint => bits.min(most),
                Sint => f64::from(integer).clamp(-top - 1.0, top) as i32 as u32,
                Uscaled => (value as u32).min(most),
                Sscaled => value.clamp(-top - 1.0, top) as i32 as u32,
                Unorm => (value.clamp(0.0, 1.0) * f64::from(most)).round_ties_even() as u32,
                Snorm => (value.clamp(-1.0, 1.0) * top).round_ties_even() as i32 as u32,
                Float if width == 32 && precision == Precision::Full => bits,
                Float if width == 32 => Precision::Full.rules().write(value) as u32,
                Float if width < 16 && value < 0.0 => 0,
                Float => Precision::Half.rules().write(value) as u32 >> 15_u32.saturating_sub(width),
            };
            u128::from(converted & most) << at
        };
        self.fields().zip(values).fold(0, |element, (field, bits)| element | convert(field, bits))
    }
}
