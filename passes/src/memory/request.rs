//! What can be asked of the memory model, and its spelling.

use decoder::{Descriptor, Feature, Target};
use std::{fmt, str::FromStr};

/// Why a request can't be lowered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe them")]
pub enum Error {
    #[error("unknown {what} `{}`; expected one of {expected}", .word.escape_debug())]
    Unknown { what: &'static str, word: String, expected: String },
    #[error("expected `{0}`")]
    Syntax(&'static str),
    #[error("`{0}` is given twice")]
    Repeated(&'static str),
    #[error("{0} can't be `{1}`; it can be {2}")]
    Order(&'static str, Order, &'static str),
    #[error("`{0}` is no load, store or atomic of vector memory or LDS")]
    NoAccess(&'static str),
    #[error("the memory model has no place for {0}")]
    Outside(&'static str),
    #[error("an atomic can be `volatile` or `nontemporal` only together with `sync(ORDER, SCOPE)`")]
    UnorderedAtomic,
    #[error("{0} has no {1} mode")]
    Mode(&'static str, Mode),
}

macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident, $what:literal { $($(#[$each:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$each])* $variant,)* }

        impl $name {
            /// Every value, in order.
            pub const ALL: &[$name] = &[$($name::$variant),*];
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $($name::$variant => $word),* })
            }
        }

        /// Takes either case of letters.
        impl FromStr for $name {
            type Err = Error;

            fn from_str(word: &str) -> Result<$name, Error> {
                let (word, names) = (word.trim(), [$($word),*]);
                let found = names.iter().position(|name| name.eq_ignore_ascii_case(word));
                let unknown = || Error::Unknown { what: $what, word: word.to_owned(), expected: names.join(", ") };
                found.map(|at| $name::ALL[at]).ok_or_else(unknown)
            }
        }
    };
}

keywords! {
    /// How an atomic access or a fence orders the wave's other accesses.
    Order, "ordering" {
        /// It orders nothing, as LLVM's `monotonic`.
        Relaxed = "relaxed",
        /// Later accesses stay after it.
        Acquire = "acquire",
        /// Earlier accesses stay before it.
        Release = "release",
        /// It is an acquire and a release.
        AcqRel = "acq_rel",
        /// It is an acquire and a release, and all such operations have one order.
        SeqCst = "seq_cst",
    }
}

keywords! {
    /// The waves for which an ordering holds.
    Scope, "scope" {
        /// Only the wave that executes it.
        Wavefront = "wavefront",
        /// The waves of that wave's workgroup.
        Workgroup = "workgroup",
        /// All waves of the device.
        Agent = "agent",
        /// Other devices and the host too.
        System = "system",
    }
}

keywords! {
    /// An address space that a fence may be limited to.
    Space, "address space" {
        /// Global memory, which vector memory instructions reach through the caches.
        Global = "global",
        /// LDS, which the waves of one workgroup share.
        Local = "local",
    }
}

keywords! {
    /// Where the waves of one workgroup may run.
    Mode, "mode" {
        /// On one CU, with one vector cache.
        Cu = "cu",
        /// On both CUs of a workgroup processor: gfx10 to gfx12.
        Wgp = "wgp",
        /// On any CUs: gfx90a, gfx942 and gfx950.
        TgSplit = "tgsplit",
    }
}

impl Order {
    /// Whether it keeps later accesses after the operation.
    pub fn acquires(self) -> bool {
        matches!(self, Order::Acquire | Order::AcqRel | Order::SeqCst)
    }

    /// Whether it keeps earlier accesses before the operation.
    pub fn releases(self) -> bool {
        self >= Order::Release
    }
}

/// Whether the text of a fence or a suffix names a release wider than a workgroup. See
/// [`Legalizer::without_relays`](super::Legalizer::without_relays).
pub fn names_a_relay(text: &str) -> bool {
    let words = || text.split([',', '(', ')', ' ', '\t']);
    words().any(|word| word.parse().is_ok_and(Order::releases))
        && words().any(|word| word.parse().is_ok_and(|scope: Scope| scope > Scope::Workgroup))
}

impl Mode {
    /// The modes that a target has. The first is that of code with no descriptor.
    pub fn on(target: &Target) -> &'static [Mode] {
        match () {
            _ if target.has(Feature::WgpMode) => &[Mode::Wgp, Mode::Cu],
            _ if target.has(Feature::TgSplit) => &[Mode::Cu, Mode::TgSplit],
            _ => &[Mode::Cu],
        }
    }

    /// The mode that a kernel's descriptor selects.
    pub fn of(target: &Target, descriptor: Option<&Descriptor>) -> Mode {
        match descriptor {
            None => Mode::on(target)[0],
            Some(descriptor) if descriptor.is_wgp_mode(target) => Mode::Wgp,
            Some(descriptor) if descriptor.is_tg_split(target) => Mode::TgSplit,
            Some(_) => Mode::Cu,
        }
    }
}

/// An ordering of the accesses around it, with no access of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fence {
    /// Any but [`Order::Relaxed`].
    pub order: Order,
    /// The waves for which the ordering holds.
    pub scope: Scope,
    /// The one address space that it orders, or `None` for all.
    pub space: Option<Space>,
}

/// Reads the operands: `release, agent` or `acquire, workgroup, local`.
impl FromStr for Fence {
    type Err = Error;

    fn from_str(operands: &str) -> Result<Fence, Error> {
        match &operands.split(',').collect::<Vec<_>>()[..] {
            [order, scope, space @ ..] if space.len() < 2 => Ok(Fence {
                order: order.parse()?,
                scope: scope.parse()?,
                space: space.first().map(|space| space.parse()).transpose()?,
            }),
            _ => Err(Error::Syntax("fence ORDER, SCOPE[, SPACE]")),
        }
    }
}

/// What is asked of one access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// Makes it atomic, and then decides its cache policy alone.
    pub sync: Option<(Order, Scope)>,
    /// It goes to memory, and is complete before the next access.
    pub volatile: bool,
    /// Its data is not worth keeping in a cache.
    pub nontemporal: bool,
}

impl Request {
    /// A volatile access.
    pub const VOLATILE: Request = Request { sync: None, volatile: true, nontemporal: false };
    /// A nontemporal access.
    pub const NONTEMPORAL: Request = Request { sync: None, volatile: false, nontemporal: true };

    /// An atomic access.
    pub fn sync(order: Order, scope: Scope) -> Request {
        Request { sync: Some((order, scope)), ..Request::default() }
    }

    /// Adds one suffix: `volatile`, `nontemporal` or `sync(acquire, agent)`.
    ///
    /// # Errors
    /// If it is none of those, or the request has it already.
    pub fn with_suffix(mut self, suffix: &str) -> Result<Request, Error> {
        let (name, was_given) = match suffix.to_ascii_lowercase().as_str() {
            "volatile" => ("volatile", std::mem::replace(&mut self.volatile, true)),
            "nontemporal" => ("nontemporal", std::mem::replace(&mut self.nontemporal, true)),
            other => {
                let operands = other.strip_prefix("sync").and_then(|rest| rest.trim_start().strip_prefix('('));
                let pair = operands.and_then(|operands| operands.strip_suffix(')')?.split_once(','));
                let (order, scope) = pair.ok_or(Error::Syntax("sync(ORDER, SCOPE)"))?;
                ("sync", self.sync.replace((order.parse()?, scope.parse()?)).is_some())
            }
        };
        if was_given { Err(Error::Repeated(name)) } else { Ok(self) }
    }
}
