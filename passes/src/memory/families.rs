//! How each family controls its caches.

use decoder::Field::{self, Dlc, Glc, Nt, Sc0, Sc1, Slc, Th};
use decoder::Target;

/// How far apart the waves of a scope may be.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// A workgroup on one CU.
    Cu,
    /// A workgroup on several: in WGP or tgsplit mode.
    Split,
    Agent,
    System,
}

/// The values of some cache-policy fields.
pub(super) type Policy = &'static [(Field, u8)];

/// Each array has an entry for each [`Reach`].
pub(super) struct Family {
    /// The policy of an atomic load, an atomic store, and a read-modify-write.
    pub load: [Policy; 4],
    pub store: [Policy; 4],
    pub update: [Policy; 4],
    /// What an acquire invalidates, from the outermost cache in.
    pub invalidate: [&'static [&'static str]; 4],
    /// What a release writes back.
    pub write_back: [Option<&'static str>; 4],
    /// From where on an acquire, and a release, must wait for vector memory.
    pub acquire_waits: Reach,
    pub release_waits: Reach,
    /// For a load and for a store.
    pub volatile: [Policy; 2],
    pub nontemporal: [Policy; 2],
    /// Whether the policy has room for `volatile` and `nontemporal` together.
    pub has_hints: bool,
    /// Whether a plain store at system scope must wait for all earlier accesses.
    pub drains_before_system_store: bool,
    /// Whether invalidates and write-backs may pass the wave's other accesses.
    pub reorders_cache_operations: bool,
}

const NONE: Policy = &[];
const GLC: Policy = &[(Glc, 1)];
const GLC_SLC: Policy = &[(Glc, 1), (Slc, 1)];
const GLC_DLC: Policy = &[(Glc, 1), (Dlc, 1)];
const SC0: Policy = &[(Sc0, 1)];
const SC1: Policy = &[(Sc1, 1)];
const SC0_SC1: Policy = &[(Sc0, 1), (Sc1, 1)];
const SE: Policy = &[(Field::Scope, 1)];
const DEV: Policy = &[(Field::Scope, 2)];
const SYS: Policy = &[(Field::Scope, 3)];

const GFX6: Family = Family {
    load: [NONE, GLC, GLC, GLC],
    store: [NONE; 4],
    update: [NONE; 4],
    invalidate: [&[], &[], &["buffer_wbinvl1"], &["buffer_wbinvl1"]],
    write_back: [None; 4],
    acquire_waits: Reach::Split,
    release_waits: Reach::Split,
    volatile: [GLC, NONE],
    nontemporal: [GLC_SLC; 2],
    has_hints: false,
    drains_before_system_store: false,
    reorders_cache_operations: false,
};

const L1: &[&str] = &["buffer_wbinvl1_vol"];

const GFX7: Family = Family { invalidate: [&[], L1, L1, L1], ..GFX6 };

const GFX90A: Family = Family {
    invalidate: [&[], L1, L1, &["buffer_invl2", "buffer_wbinvl1_vol"]],
    write_back: [None, None, None, Some("buffer_wbl2")],
    ..GFX6
};

const GFX942: Family = Family {
    load: [SC0, SC0, SC1, SC0_SC1],
    store: [SC0, SC0, SC1, SC0_SC1],
    update: [NONE, NONE, NONE, SC1],
    invalidate: [&[], &["buffer_inv sc0"], &["buffer_inv sc1"], &["buffer_inv sc0 sc1"]],
    write_back: [None, None, Some("buffer_wbl2 sc1"), Some("buffer_wbl2 sc0 sc1")],
    volatile: [SC0_SC1; 2],
    nontemporal: [&[(Nt, 1)]; 2],
    ..GFX6
};

const GL1_GL0: &[&str] = &["buffer_gl1_inv", "buffer_gl0_inv"];

const GFX10: Family = Family {
    load: [NONE, GLC, GLC_DLC, GLC_DLC],
    invalidate: [&[], &["buffer_gl0_inv"], GL1_GL0, GL1_GL0],
    release_waits: Reach::Cu,
    volatile: [GLC_DLC, NONE],
    nontemporal: [&[(Slc, 1)], GLC_SLC],
    ..GFX6
};

const GFX11: Family = Family {
    load: [NONE, GLC, GLC, GLC],
    volatile: [GLC_DLC, &[(Dlc, 1)]],
    nontemporal: [&[(Slc, 1), (Dlc, 1)], &[(Glc, 1), (Slc, 1), (Dlc, 1)]],
    ..GFX10
};

const GFX12: Family = Family {
    load: [NONE, SE, DEV, SYS],
    store: [NONE, SE, DEV, SYS],
    update: [NONE, SE, DEV, SYS],
    invalidate: [&[], &["global_inv scope:SCOPE_SE"], &["global_inv scope:SCOPE_DEV"], &["global_inv scope:SCOPE_SYS"]],
    write_back: [None, None, None, Some("global_wb scope:SCOPE_SYS")],
    volatile: [SYS; 2],
    nontemporal: [&[(Th, 1)]; 2],
    has_hints: true,
    drains_before_system_store: true,
    ..GFX10
};

const GFX1250: Family = Family {
    write_back: [None, None, Some("global_wb scope:SCOPE_DEV"), Some("global_wb scope:SCOPE_SYS")],
    acquire_waits: Reach::Cu,
    drains_before_system_store: false,
    reorders_cache_operations: true,
    ..GFX12
};

impl Family {
    pub fn of(target: &Target) -> &'static Family {
        use decoder::Family::*;
        match target.family() {
            Gfx6 => &GFX6,
            Gfx7 | Gfx8 | Vega | Vega20 | Cdna1 => &GFX7,
            Cdna2 => &GFX90A,
            Cdna3 | Cdna4 => &GFX942,
            Rdna1 | Rdna2 => &GFX10,
            Rdna3 | Rdna3_5 | Gfx11_7 => &GFX11,
            Rdna4 => &GFX12,
            Cdna5 | Gfx13 => &GFX1250,
        }
    }
}
