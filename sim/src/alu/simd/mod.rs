//! The host's vector instructions.

mod shuffles;

pub(crate) use shuffles::ByteOrder;

use fearless_simd::Level;

/// The host instructions that execute the lanes of common operations. Every level gives the same bits.
#[derive(Clone, Copy, Debug)]
pub struct Simd(Option<Level>);

/// Work whose best form depends on the host's vectors.
pub(super) trait SizedWork {
    /// One vector has `WORDS` of 32 bits, and `FUSES` tells whether an instruction of the host is an FMA.
    fn run<const WORDS: usize, const FUSES: bool>(self);
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
fearless_simd::kernel!(
    #[inline(always)]
    fn prefetch(_host: Avx2, byte: &u8) {
        #[cfg(target_arch = "x86")]
        use std::arch::x86::{_MM_HINT_T1, _mm_prefetch};
        #[cfg(target_arch = "x86_64")]
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(byte).cast());
    }
);

impl Simd {
    /// One lane at a time, by the general path: the reference for the other levels.
    pub const SCALAR: Simd = Simd(None);

    /// The widest level that this host has.
    pub fn best() -> Simd {
        Simd(Some(Level::new()))
    }

    /// Every level that this host has, [`Simd::SCALAR`] first.
    pub fn available() -> Vec<Simd> {
        let best = Level::new();
        let mut levels = vec![Level::baseline()];
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        levels.extend(best.as_avx2().map(Level::Avx2));
        levels.push(best);
        let mut all: Vec<Simd> =
            [Simd::SCALAR].into_iter().chain(levels.into_iter().map(|one| Simd(Some(one)))).collect();
        all.dedup_by_key(|simd| simd.name());
        all
    }

    /// `scalar`, `baseline` (SSE2 or NEON), `avx2` or `avx512`.
    pub fn name(self) -> &'static str {
        match self.0 {
            None => "scalar",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Some(Level::Avx512(_)) => "avx512",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Some(Level::Avx2(_)) => "avx2",
            Some(_) => "baseline",
        }
    }

    #[inline]
    pub(super) fn is_scalar(self) -> bool {
        self.0.is_none()
    }

    /// Runs a copy of `work` that is compiled for this level. Only what is inlined into `work` gains from that.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[inline(never)]
        fn baseline<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Some(Level::Avx512(level)) => fearless_simd::Simd::vectorize(level, work),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Some(Level::Avx2(level)) => fearless_simd::Simd::vectorize(level, work),
            _ => baseline(work),
        }
    }

    /// Asks the host to bring a byte into its caches, if this level can. Nothing waits for that.
    #[inline(always)]
    pub(crate) fn prefetch(self, #[allow(unused_variables, reason = "only x86 does it")] byte: &u8) {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if let Some(host) = self.0.and_then(Level::as_avx2) {
            prefetch(host, byte);
        }
    }

    /// Does as [`Simd::run`], for work that is told what this level has.
    #[inline(always)]
    pub(super) fn run_sized(self, work: impl SizedWork) {
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Some(Level::Avx512(level)) => fearless_simd::Simd::vectorize(
                level,
                #[inline(always)]
                || work.run::<16, true>(),
            ),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Some(Level::Avx2(level)) => fearless_simd::Simd::vectorize(
                level,
                #[inline(always)]
                || work.run::<8, true>(),
            ),
            _ => work.run::<4, { cfg!(target_arch = "aarch64") }>(),
        }
    }
}
