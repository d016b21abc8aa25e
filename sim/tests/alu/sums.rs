//! The sums of float atomics, which the host computes where it can.

use super::division::operand;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sim::alu::float::{Format, Rules};

#[test]
fn a_sum_of_bits_is_that_of_the_exact_values() {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    for format in [Format::F16, Format::BF16, Format::F32] {
        for _ in 0..200_000 {
            // The other half of a packed pair lies above a number.
            let [a, b] = [(); 2].map(|()| operand(format, &mut random) | random.random::<u64>() << format.width());
            let rules = Rules { flush_results: random.random_ratio(1, 8), ..Rules::ieee(format) };
            let exact = rules.write(rules.add(rules.read(a), rules.read(b)));
            assert_eq!(rules.add_bits(a, b), exact, "{a:#x} + {b:#x} by {rules:?}");
        }
    }
}
