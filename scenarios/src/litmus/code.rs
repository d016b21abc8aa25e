//! The instructions of a test's statements.

use decoder::{Feature, Inst, Kind, Target, Traits};
use passes::memory::{Lowering, Order, Position, Request, Scope, Step};
use sim::caches::{Access, Update};

/// Farther apart than any cache line is long.
const LOCATION_BYTES: usize = 256;
/// From this register on, a pair holds the flat address of each location.
const FIRST_POINTER: usize = 40;

/// The way of an access to its location.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    Vector,
    Scalar,
    Lds,
    /// To memory or to LDS.
    Flat,
}

/// The job of a step in a lowering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Load,
    Store,
    Atomic,
    Release,
    Acquire,
    /// What stands before a seq_cst load.
    SeqCstLoad,
    /// These three are without `sync`.
    VolatileLoad,
    VolatileStore,
    Nontemporal,
}

/// A step that the legalizer emits wherever it has the same job.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Site {
    pub scope: Option<Scope>,
    pub part: Part,
    pub step: String,
}

/// One line of a wave.
#[derive(Default)]
pub(super) struct Statement {
    /// Instructions that are not the legalizer's.
    pub before: Vec<Inst>,
    pub after: Option<Inst>,
    pub lowering: Option<Lowering>,
    /// One for each step of the lowering.
    pub sites: Vec<Site>,
    /// A copy has two.
    pub accesses: Vec<Access>,
}

impl Statement {
    /// `operation` is none for a fence.
    pub fn lowered(target: &Target, lowering: Lowering, operation: Option<Part>, request: Request) -> Self {
        let (steps, sync) = (lowering.steps(), request.sync);
        let site = |(number, &(place, step)): (usize, &(Position, Step))| {
            let has_invalidated = steps[..=number].iter().any(|it| matches!(it.1, Step::Invalidate(_)));
            let part = match (sync, operation, place) {
                (None, ..) if !request.volatile => Part::Nontemporal,
                (None, Some(Part::Load), _) => Part::VolatileLoad,
                (None, ..) => Part::VolatileStore,
                (_, Some(operation), Position::On) => operation,
                (_, Some(Part::Load), Position::Before) => Part::SeqCstLoad,
                (Some((Order::Acquire, _)), None, _) | (.., Position::After) => Part::Acquire,
                _ if has_invalidated => Part::Acquire,
                _ => Part::Release,
            };
            let position = match step {
                Step::Wait(_) if has_invalidated => " after the invalidate",
                Step::Wait(_) if steps[number..].iter().any(|it| matches!(it.1, Step::WriteBack(_))) => {
                    " before the write-back"
                }
                Step::Wait(_) if part == Part::VolatileStore && place == Position::Before => " before the store",
                _ => "",
            };
            Site { scope: sync.map(|sync| sync.1), part, step: step.name(target) + position }
        };
        let sites = steps.iter().enumerate().map(site).collect();
        Statement { sites, lowering: Some(lowering), ..Statement::default() }
    }

    /// Instructions that stand as they are.
    pub fn plain(before: Vec<Inst>) -> Statement {
        Statement { before, ..Statement::default() }
    }

    /// The workgroup's barrier, with no fence.
    pub fn barrier(target: &Target) -> Statement {
        let is_split = target.has(Feature::SplitBarriers);
        let texts: &[&str] = if is_split { &["s_barrier_signal -1", "s_barrier_wait -1"] } else { &["s_barrier"] };
        Statement::plain(texts.iter().map(|text| fixed(target, text)).collect())
    }

    pub fn is_barrier(&self) -> bool {
        self.before.iter().any(is_barrier)
    }
}

fn is_barrier(inst: &Inst) -> bool {
    matches!(inst.kind(), Kind::Barrier | Kind::BarrierSignal | Kind::BarrierWait)
}

/// The text of a copy from a location into LDS, if the target has such an instruction.
pub(super) fn copy_text(target: &Target, location: usize) -> Option<String> {
    let offset = location * LOCATION_BYTES;
    match () {
        _ if target.has(Feature::AsyncCopies) => {
            Some(format!("global_load_async_to_lds_b32 v2, v0, s[0:1] offset:{offset}"))
        }
        _ if !target.has(Feature::LdsDma) => None,
        _ => Some(format!("buffer_load_dword off, s[0:3], 0 offset:{offset} lds")),
    }
}

/// The text of an access, without policy bits. Its data and its result are in register `number`, and v0 is 0.
pub(super) fn access_text(target: &Target, operation: Part, route: Route, access: &Access, number: usize) -> String {
    let offset = access.location * LOCATION_BYTES;
    let pick = |old, new| if target.has(Feature::BitWidthNames) { new } else { old };
    let (adds, returns) = (matches!(access.update, Update::Add(_)), access.register.is_some());
    let name = match operation {
        Part::Load => pick("load_dword", "load_b32"),
        Part::Store => pick("store_dword", "store_b32"),
        _ if adds => pick("atomic_add", "atomic_add_u32"),
        _ => pick("atomic_swap", "atomic_swap_b32"),
    };
    let result_bit = match () {
        _ if operation != Part::Atomic || !returns => "",
        _ if target.has(Feature::TemporalHints) => " th:TH_ATOMIC_RETURN",
        _ if target.has(Feature::ScopeBits) => " sc0",
        _ => " glc",
    };
    let v = format!("v{number}");
    let head = match (route, operation) {
        (Route::Scalar, _) => {
            let unit = if target.has(Feature::ScalarByteOffsets) { 1 } else { 4 };
            return format!("s_{name} s{number}, s[0:1], {:#x}", offset / unit);
        }
        (Route::Flat, _) => {
            let pointer = FIRST_POINTER + 2 * access.location;
            let result = if returns { format!("{v}, ") } else { String::new() };
            let data = if operation == Part::Load { String::new() } else { format!(", {v}") };
            return format!("flat_{name} {result}v[{pointer}:{}]{data}{result_bit}", pointer + 1);
        }
        (Route::Lds, Part::Load) => format!("{} {v}, v0", pick("ds_read_b32", "ds_load_b32")),
        (Route::Lds, Part::Store) => format!("{} v0, {v}", pick("ds_write_b32", "ds_store_b32")),
        (Route::Lds, _) if !adds => format!("{} {v}, v0, {v}", pick("ds_wrxchg_rtn_b32", "ds_storexchg_rtn_b32")),
        (Route::Lds, _) if returns => format!("ds_add_rtn_u32 {v}, v0, {v}"),
        (Route::Lds, _) => format!("ds_add_u32 v0, {v}"),
        _ if !target.has(Feature::GlobalAndScratch) => format!("buffer_{name} {v}, off, s[0:3], 0"),
        (_, Part::Load) => format!("global_{name} {v}, v0, s[0:1]"),
        _ if returns => format!("global_{name} {v}, v0, {v}, s[0:1]"),
        _ => format!("global_{name} v0, {v}, s[0:1]"),
    };
    format!("{head} offset:{offset}{}", if route == Route::Lds { "" } else { result_bit })
}

/// The code of a wave, with the waits and nops that its registers need.
pub(super) fn lower(
    target: &Target,
    statements: &[Statement],
    omitted: Option<&Site>,
) -> Result<Vec<Inst>, passes::Error> {
    let mut code = Vec::new();
    for Statement { before, after, lowering, sites, .. } in statements {
        let kept = lowering.iter().map(|it| it.retaining(|number| Some(&sites[number]) != omitted));
        code.extend(before.iter().copied().chain(kept.flat_map(|it| it.instructions())).chain(*after));
    }
    code.push(fixed(target, "s_endpgm"));
    // Wait insertion also mends a write-back or a copy that is not awaited, and an LDS access in flight at a barrier.
    // That would hide those faults from a test.
    let is_hidden = |inst: &Inst| inst.is(Traits::WRITE_BACK | Traits::TO_LDS) || is_barrier(inst);
    let stand_in = fixed(target, "s_sleep 0");
    let hidden: Vec<_> = code.iter().map(|inst| if is_hidden(inst) { stand_in } else { *inst }).collect();
    let mut originals = code.into_iter().filter(is_hidden);
    let restore = |inst: Inst| inst.same_opcode(&stand_in).then(|| originals.next()).flatten().unwrap_or(inst);
    Ok(passes::repair(target, &hidden)?.into_iter().map(restore).collect())
}

pub(super) fn fixed(target: &Target, text: &str) -> Inst {
    Inst::parse(target, text).expect("every target has this instruction")
}
