//! Conversions with stochastic rounding, and the generator of their random bits.

use super::part::Lane;
use crate::alu::float::{Format, power_of_two, propagate};

/// A flag in the immediate of such a conversion: each word of random bits serves two elements, the low half first.
/// The bits below the flag number the element.
pub const HALF_SEEDS: u32 = 1 << 8;

/// `v_prng_b32`: one step of a linear feedback shift register.
pub fn prng(state: u32) -> u32 {
    (state << 1) ^ ((state >> 31) * 197)
}

/// The random bits of one element, from the top down. The instruction's `seed` is stepped on for the later elements.
fn random_bits(lane: &Lane, seed: u32) -> u32 {
    let element = lane.immediate % HALF_SEEDS;
    let after = |steps: u32| (0..steps).fold(seed, |state, _| prng(state));
    match lane.immediate & HALF_SEEDS {
        0 => after(element),
        _ if element.is_multiple_of(2) => after(element / 2) << 16,
        _ => after(element / 2) & 0xffff_0000,
    }
}

/// Adds random bits just below the result's last place, as many as `source` has there, and cuts the sum off.
pub fn round_stochastically(lane: &Lane, value: f64, source: Format, seed: u32) -> f64 {
    let format = lane.rules.format;
    let dropped = source.fraction() - format.fraction();
    let noise = f64::from(random_bits(lane, seed) >> (32 - dropped)) * power_of_two(-(dropped as i32));
    let last_place = (libm::frexp(value).1 - 1).max(1 - format.bias()) - format.fraction() as i32;
    let places = (value.abs() * power_of_two(-last_place) + noise).floor();
    propagate((places * power_of_two(last_place)).copysign(value), [value])
}
