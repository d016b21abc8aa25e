//! Buffers that a launch file describes in place of naming a file.

use super::array::{Array, Contents, Element, Number};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sim::run::MAX_BUFFER_BYTES;

#[derive(Clone, Copy, Debug)]
pub(super) enum Pattern {
    Zeros,
    Range { start: Option<Number>, step: Option<Number> },
    Random { seed: u64, min: Option<Number>, max: Option<Number> },
}

/// `value`, if an element can hold it.
pub(crate) fn fit(element: Element, key: &str, value: Number) -> Result<Number, String> {
    let range = element.range();
    let is_held = |float: f64| {
        !float.is_finite() || element.number(&element.bits(value).to_le_bytes()[..element.size()]).to_f64().is_finite()
    };
    match (element.format(), value) {
        (Some(_), _) if is_held(value.to_f64()) => Ok(Number::Float(value.to_f64())),
        (Some(_), _) => Err(format!("{key} is too large for {element}")),
        (None, Number::Integer(integer)) if range.contains(&integer) => Ok(value),
        (None, _) => Err(format!("{key} must be an integer from {} to {}", range.start(), range.end())),
    }
}

/// The bytes of an array.
pub(super) fn size_of_array(element: Element, shape: &[u64]) -> Result<u64, String> {
    let size = shape.iter().try_fold(element.size() as u64, |all, &size| all.checked_mul(size));
    let size = size.filter(|&size| size <= MAX_BUFFER_BYTES);
    size.ok_or_else(|| format!("this buffer is over the limit of {MAX_BUFFER_BYTES} bytes"))
}

pub(super) fn generate(pattern: Pattern, element: Element, shape: Vec<u64>) -> Result<Array, String> {
    let size = size_of_array(element, &shape)? as usize;
    let count = size / element.size();
    Ok(match pattern {
        Pattern::Zeros => Array::from_bytes(element, shape, Contents::zeros(size)),
        Pattern::Range { start, step } => {
            let (start, step) = (start.unwrap_or(Number::Integer(0)), step.unwrap_or(Number::Integer(1)));
            let at = move |index: usize| match (start, step) {
                (Number::Integer(start), Number::Integer(step)) => {
                    Number::Integer(start.saturating_add(step.saturating_mul(index as i128)))
                }
                _ => Number::Float(start.to_f64() + step.to_f64() * index as f64),
            };
            fit(element, "the first value of the range", at(0))?;
            fit(element, "the last value of the range", at(count.saturating_sub(1)))?;
            Array::from_numbers(element, shape, (0..count).map(at))
        }
        Pattern::Random { seed, min, max } => {
            let (least, most) = if element.format().is_some() { (-1, 1) } else { element.range().into_inner() };
            let min = fit(element, "`min`", min.unwrap_or(Number::Integer(least)))?;
            let max = fit(element, "`max`", max.unwrap_or(Number::Integer(most)))?;
            if !(min.to_f64() <= max.to_f64() && (max.to_f64() - min.to_f64()).is_finite()) {
                return Err("`min` and `max` must be finite, and `min` at most `max`".to_owned());
            }
            // Only whole words are drawn, so that a stored seed means the same in every release.
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            let draws = (0..count).map(|_| rng.random::<u64>());
            if let (Number::Integer(min), Number::Integer(max)) = (min, max) {
                let integer = |draw| min + ((u128::from(draw) * (max - min + 1).unsigned_abs()) >> 64) as i128;
                return Ok(Array::from_numbers(element, shape, draws.map(integer).map(Number::Integer)));
            }
            let (min, max) = (min.to_f64(), max.to_f64());
            let float = |draw: u64| min + (max - min) * ((draw >> 11) as f64 / (1_u64 << 53) as f64);
            Array::from_numbers(element, shape, draws.map(float).map(Number::Float))
        }
    })
}
