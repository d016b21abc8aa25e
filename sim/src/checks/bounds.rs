//! Reports the accesses that the executor has turned away.

use super::FaultLog;
use super::fault::{Detail, Fault, FaultKind, MISALIGNED, OUT_OF_BOUNDS, READ_ONLY};
use crate::execute::memory::{Refusal, RefusalCause};
use crate::execute::{Context, Observer};

pub struct Bounds<'r>(pub &'r FaultLog);

impl Observer for Bounds<'_> {
    #[cold]
    fn refused(&mut self, cx: &Context, refusal: Refusal) {
        let Refusal { cause, lane, purpose, bytes, area, offset, size } = refusal;
        let rule = match cause {
            RefusalCause::OutOfBounds => &OUT_OF_BOUNDS,
            RefusalCause::ReadOnly => &READ_ONLY,
            RefusalCause::Misaligned => &MISALIGNED,
        };
        let fault = self.0.fault(cx, FaultKind::BadAccess, rule, Detail::Access { purpose, bytes, area, offset, size });
        self.0.add(Fault { lane: cx.inst().is_vmem_or_ds().then_some(lane as u8), ..fault });
    }
}
