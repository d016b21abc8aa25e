//! Target descriptions: which chip code is for, and in which modes it runs.

mod occupancy;
mod processors;

pub use processors::{Features, Generation, PROCESSORS, Processor};
use std::{fmt, str::FromStr};

/// A feature that a target id may fix or leave open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    /// The code must work either way.
    Any,
    /// Off, or absent from the chip.
    Off,
    /// On.
    On,
}

/// The lanes of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaveSize {
    /// 32 lanes: RDNA only.
    Wave32,
    /// 64 lanes.
    Wave64,
}

/// A processor with the modes that change what code means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The chip.
    pub processor: &'static Processor,
    /// Whether memory instructions may be replayed after a page fault.
    pub xnack: Setting,
    /// Whether VGPRs have ECC.
    pub sramecc: Setting,
    /// The wave size.
    pub wave: WaveSize,
    /// The descriptor's MEM_ORDERED: on gfx10 and gfx11, samples and plain loads return in order.
    pub mem_ordered: bool,
}

/// A target id that names no target.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    /// No processor has this name.
    #[error("unknown processor `{0}`; expected a name such as gfx90a, gfx942 or gfx1100")]
    Processor(String),
    /// The text after a colon is not a feature and a sign.
    #[error("unknown target feature `{0}`; expected xnack+, xnack-, sramecc+ or sramecc-")]
    Feature(String),
    /// The chip can't be in that mode.
    #[error("{0} has no {1}")]
    Unsupported(&'static str, &'static str),
}

impl Target {
    /// The processor in its default modes.
    pub fn new(processor: &'static Processor) -> Target {
        let open = |feature| if processor.features.contains(feature) { Setting::Any } else { Setting::Off };
        let always_xnack = processor.features.contains(Features::XNACK_ALWAYS);
        Target {
            processor,
            xnack: if always_xnack { Setting::On } else { open(Features::XNACK) },
            sramecc: open(Features::SRAMECC),
            wave: if processor.generation >= Generation::Gfx10 { WaveSize::Wave32 } else { WaveSize::Wave64 },
            mem_ordered: true,
        }
    }

    /// The same target with another wave size.
    pub fn with_wave(self, wave: WaveSize) -> Result<Target, TargetError> {
        match wave {
            WaveSize::Wave32 if self.generation() < Generation::Gfx10 => {
                Err(TargetError::Unsupported(self.processor.name, "wave32"))
            }
            WaveSize::Wave64 if self.has(Features::GFX1250) => {
                Err(TargetError::Unsupported(self.processor.name, "wave64"))
            }
            _ => Ok(Target { wave, ..self }),
        }
    }

    /// The chip's generation.
    #[inline]
    pub fn generation(&self) -> Generation {
        self.processor.generation
    }

    /// Whether the chip has any of `features`.
    #[inline]
    pub fn has(&self, features: Features) -> bool {
        self.processor.features.intersects(features)
    }

    /// Whether waves have 64 lanes.
    #[inline]
    pub fn is_wave64(&self) -> bool {
        self.wave == WaveSize::Wave64
    }

    /// The lanes of a wave.
    #[inline]
    pub fn lanes(&self) -> u32 {
        if self.is_wave64() { 64 } else { 32 }
    }

    /// Whether the hardware tells a wave where its scratch is.
    pub fn has_architected_scratch(&self) -> bool {
        self.has(Features::GFX942) || self.generation() >= Generation::Gfx11
    }

    /// The unit in which a kernel descriptor counts VGPRs.
    pub fn vgpr_granule(&self) -> u16 {
        if self.has(Features::GFX1250) {
            16
        } else if self.has(Features::UNIFIED_AGPRS) || !self.is_wave64() {
            8
        } else {
            4
        }
    }
}

/// Reads a target id such as `gfx90a:sramecc+:xnack-`.
impl FromStr for Target {
    type Err = TargetError;

    fn from_str(id: &str) -> Result<Target, TargetError> {
        let mut parts = id.split(':');
        let name = parts.next().unwrap_or_default();
        let processor = Processor::named(name).ok_or_else(|| TargetError::Processor(name.to_owned()))?;
        let mut target = Target::new(processor);
        for part in parts {
            let (name, slot, setting) = match part {
                "xnack+" => ("xnack+", &mut target.xnack, Setting::On),
                "xnack-" => ("xnack-", &mut target.xnack, Setting::Off),
                "sramecc+" => ("sramecc+", &mut target.sramecc, Setting::On),
                "sramecc-" => ("sramecc-", &mut target.sramecc, Setting::Off),
                _ => return Err(TargetError::Feature(part.to_owned())),
            };
            if *slot != Setting::Any && *slot != setting {
                return Err(TargetError::Unsupported(processor.name, name));
            }
            *slot = setting;
        }
        Ok(target)
    }
}

/// Writes the target id.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.processor.name)?;
        for (name, feature, setting) in
            [("sramecc", Features::SRAMECC, self.sramecc), ("xnack", Features::XNACK, self.xnack)]
        {
            if self.has(feature) && setting != Setting::Any {
                write!(f, ":{name}{}", if setting == Setting::On { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}
