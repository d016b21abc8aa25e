//! A kernel's arguments: what its metadata asks for, and whether a launch gives that.

use super::cluster::LARGEST_CLUSTER;
use super::source_type::{Number, NumericType, parameter_types};
use decoder::metadata::{kernels, number, parse, required_workgroup};
use decoder::{Feature, Target};
use rmpv::Value;
use std::fmt;

/// The most that one buffer may hold.
pub const MAX_BUFFER_BYTES: u64 = u32::MAX as u64;
pub const MAX_KERNARG_BYTES: u32 = 1 << 20;

/// One explicit argument of a launch.
#[derive(Clone, Debug)]
pub enum Argument<'a> {
    /// A pointer to a buffer with these contents.
    Buffer(&'a [u8]),
    /// An address in a buffer of the [`Device`](crate::run::Device), or of
    /// [`Launch::with_buffers`](crate::run::Launch::with_buffers).
    Pointer(u64),
    /// A value: a number, or else the bytes of a structure.
    Value(Vec<u8>, Option<Number>),
    /// A pointer to this many bytes of LDS.
    Local(u32),
}

impl Argument<'_> {
    pub(crate) fn size(&self) -> u32 {
        match self {
            Argument::Buffer(_) | Argument::Pointer(_) => 8,
            Argument::Value(bytes, _) => bytes.len().min(MAX_KERNARG_BYTES as usize + 1) as u32,
            Argument::Local(_) => 4,
        }
    }
}

impl fmt::Display for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Argument::Buffer(_) => f.write_str("a buffer"),
            Argument::Pointer(_) => f.write_str("a pointer"),
            Argument::Value(bytes, Some(Number::Integer)) => write!(f, "a {}-byte integer", bytes.len()),
            Argument::Value(bytes, Some(Number::Float)) => write!(f, "a {}-byte float", bytes.len()),
            Argument::Value(_, Some(Number::BFloat)) => f.write_str("a bfloat16"),
            Argument::Value(bytes, None) => write!(f, "a {}-byte value", bytes.len()),
            Argument::Local(_) => f.write_str("local memory"),
        }
    }
}

/// How a kernel takes an argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    /// As a pointer to global memory.
    Buffer,
    /// By value, as a number or a structure.
    Value,
    /// As a pointer to LDS, with this alignment.
    Local(u32),
    /// In the way that the metadata calls this.
    Other(String),
}

/// One argument, as the metadata describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// How it is passed.
    pub kind: ParameterKind,
    /// Its name in the source.
    pub name: Option<String>,
    /// Its type in the source, from the metadata or else from the kernel's C++ name.
    pub type_name: Option<String>,
    pub(crate) offset: u32,
    pub(crate) size: u32,
}

impl Parameter {
    /// Where it starts among the kernel's arguments, in bytes.
    pub fn offset(&self) -> u32 {
        self.offset
    }

    /// Its size in bytes.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The numbers that it is or points to, if its type tells, and agrees with how it is passed.
    pub fn numeric_type(&self) -> Option<NumericType> {
        NumericType::parse(self.type_name.as_deref()?).filter(|found| self.is_passed_as(found))
    }

    fn is_passed_as(&self, found: &NumericType) -> bool {
        match self.kind {
            ParameterKind::Buffer | ParameterKind::Local(_) => found.is_pointer,
            ParameterKind::Value => !found.is_pointer && (found.is_vector || found.bytes == self.size),
            ParameterKind::Other(_) => false,
        }
    }

    fn takes(&self, argument: &Argument<'_>) -> bool {
        let fits = match (&self.kind, argument) {
            (ParameterKind::Buffer, Argument::Buffer(_) | Argument::Pointer(_))
            | (ParameterKind::Local(_), Argument::Local(_)) => true,
            (ParameterKind::Buffer, Argument::Value(null, Some(Number::Integer))) => null.iter().all(|&byte| byte == 0),
            (ParameterKind::Value, Argument::Value(_, number)) => match (*number, self.numeric_type()) {
                // An integer may hold the bits of a whole vector.
                (Some(Number::Integer), Some(wanted)) if wanted.is_vector => true,
                (Some(given), Some(wanted)) => wanted.takes_number(given, self.size),
                _ => true,
            },
            _ => false,
        };
        fits && self.size == argument.size()
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            ParameterKind::Buffer => f.write_str("a buffer")?,
            ParameterKind::Value => write!(f, "a {}-byte value", self.size)?,
            ParameterKind::Local(_) => f.write_str("local memory")?,
            ParameterKind::Other(kind) => write!(f, "an argument of kind `{kind}`, which no launch can give")?,
        }
        let source: Vec<&str> = [&self.type_name, &self.name].into_iter().flatten().map(String::as_str).collect();
        if source.is_empty() { Ok(()) } else { write!(f, " ({})", source.join(" ")) }
    }
}

/// How a launch differs from what its kernel expects.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    /// The number of arguments.
    #[error("the kernel takes {expected} arguments, but the launch gives {given}")]
    Count {
        /// How many it takes.
        expected: usize,
        /// How many there are.
        given: usize,
    },
    /// The kind or size of one.
    #[error("argument {} is {given}, but the kernel expects {expected}", index + 1)]
    Argument {
        /// Its place among the explicit arguments, from 0.
        index: usize,
        /// What it should be.
        expected: Box<Parameter>,
        /// What it is.
        given: String,
    },
    /// The size of all together, for a kernel with no metadata.
    #[error("the arguments take {given} bytes, but the kernel's descriptor says {expected}")]
    Size {
        /// The descriptor's figure.
        expected: u32,
        /// The bytes that the arguments take.
        given: u32,
    },
    /// The shape of a workgroup.
    #[error("the workgroup is {given:?}, but the kernel was compiled for {expected:?}")]
    Workgroup {
        /// The one shape that the kernel allows.
        expected: [u32; 3],
        /// That of the launch.
        given: [u32; 3],
    },
    /// The grid ends in part of a workgroup, and the compiler has assumed that it doesn't.
    #[error("the kernel was compiled for whole workgroups, but the grid {grid:?} is no multiple of {workgroup:?}")]
    PartialWorkgroup {
        /// The work-items of the launch in each dimension.
        grid: [u32; 3],
        /// Those of one workgroup.
        workgroup: [u32; 3],
    },
    /// The shape of a cluster.
    #[error("the cluster is {given:?}, but the kernel was compiled for {expected:?}")]
    Cluster {
        /// The one shape that the kernel allows, in workgroups.
        expected: [u32; 3],
        /// That of the launch.
        given: [u32; 3],
    },
    /// The grid ends in part of a cluster.
    #[error("the grid {grid:?} is no multiple of a cluster, which has {cluster:?} workgroups of {workgroup:?}")]
    PartialCluster {
        /// The work-items of the launch in each dimension.
        grid: [u32; 3],
        /// Those of one workgroup.
        workgroup: [u32; 3],
        /// The workgroups of one cluster.
        cluster: [u32; 3],
    },
    /// A buffer can't have the address that was asked for.
    #[error("no buffer can lie at {0:#x}: it would overlap another or the simulator's own memory, or pass 48 bits")]
    Address(u64),
    /// A dimension is zero.
    #[error("each dimension of the grid and of the workgroup must be at least 1")]
    Empty,
    /// Something is larger than the kernel, the chip or the simulator allows.
    #[error("{what} is {given}, over the limit of {limit}")]
    Limit {
        /// What is too large, in words.
        what: &'static str,
        /// How large it is, in bytes or as a count.
        given: u64,
        /// The most that it may be.
        limit: u64,
    },
}

impl Mismatch {
    pub(crate) fn limit_buffer(bytes: usize) -> Result<(), Mismatch> {
        Mismatch::limit("the size of a buffer", bytes as u64, MAX_BUFFER_BYTES)
    }

    pub(crate) fn limit(what: &'static str, given: impl Into<u64>, limit: impl Into<u64>) -> Result<(), Mismatch> {
        let (given, limit) = (given.into(), limit.into());
        if given > limit { Err(Mismatch::Limit { what, given, limit }) } else { Ok(()) }
    }
}

/// The arguments of one kernel.
#[derive(Clone, Debug)]
pub struct Signature {
    pub explicit: Vec<Parameter>,
    /// Their kinds start with `hidden_`.
    pub hidden: Vec<Parameter>,
    pub kernarg_bytes: u32,
}

/// What a kernel's metadata demands of the grid and the workgroup.
#[derive(Clone, Copy, Debug, Default)]
pub struct LaunchBounds {
    required_workgroup: Option<[u32; 3]>,
    /// The most work-items that one workgroup may have.
    pub(super) largest_workgroup: Option<u32>,
    most_workgroups: [Option<u32>; 3],
    needs_whole_workgroups: bool,
    /// The workgroups of a cluster in each dimension: as the kernel was compiled for, and as a launch asks for.
    required_cluster: Option<[u32; 3]>,
    pub(super) asked_cluster: Option<[u32; 3]>,
}

fn parameter(value: &Value) -> Option<Parameter> {
    let text = |key: &str| value[key].as_str().map(str::to_owned);
    let kind = match value[".value_kind"].as_str()? {
        "global_buffer" => ParameterKind::Buffer,
        "by_value" => ParameterKind::Value,
        "dynamic_shared_pointer" => ParameterKind::Local(number(&value[".pointee_align"]).unwrap_or(16).max(1)),
        other => ParameterKind::Other(other.to_owned()),
    };
    let (offset, size) = (number(&value[".offset"])?, number(&value[".size"])?);
    let parameter = Parameter { kind, name: text(".name"), type_name: text(".type_name"), offset, size };
    (offset.checked_add(size)? <= MAX_KERNARG_BYTES).then_some(parameter)
}

/// What the MessagePack of a code object says of the kernel `name`.
pub(crate) fn read_metadata(metadata: &[u8], name: &str) -> Result<(Option<Signature>, LaunchBounds), String> {
    let root = parse(metadata)?;
    let Some((_, kernel)) = kernels(&root).find(|&(symbol, _)| symbol == name) else {
        return Ok((None, LaunchBounds::default()));
    };
    let mut bounds = LaunchBounds::read(kernel);
    // HIP assumes whole workgroups, but metadata has a key for that only from version 1.2 (code object version 5) on.
    let is_old = number(&root["amdhsa.version"][1]).is_some_and(|minor| minor < 2);
    bounds.needs_whole_workgroups |= is_old && parameter_types(name).is_some();
    Ok((Signature::read(kernel, name)?, bounds))
}

/// Gives the parameters that lack a type the one in the kernel's C++ name. HIP's metadata has no types.
fn add_cpp_types(parameters: &mut [Parameter], symbol: &str) {
    let types = parameter_types(symbol).filter(|types| types.len() == parameters.len());
    for (parameter, name) in parameters.iter_mut().zip(types.into_iter().flatten()) {
        // The demangler misplaces the `*` of a parameter pack, and hand-written code may keep a name that is outdated.
        if NumericType::parse(&name).is_none_or(|found| parameter.is_passed_as(&found)) {
            parameter.type_name.get_or_insert(name);
        }
    }
}

impl Signature {
    /// Hand-written metadata often leaves the arguments out, and then says nothing.
    fn read(kernel: &Value, name: &str) -> Result<Option<Signature>, String> {
        let listed = kernel[".args"].as_array().map_or(&[][..], Vec::as_slice);
        let kernarg_bytes = number(&kernel[".kernarg_segment_size"]).unwrap_or(0);
        if listed.is_empty() && kernarg_bytes > 0 {
            return Ok(None);
        }
        let all: Option<Vec<Parameter>> = listed.iter().map(parameter).collect();
        let all = all.ok_or_else(|| format!("an argument of `{name}` lacks a kind, or a sound offset and size"))?;
        let is_hidden = |it: &Parameter| matches!(&it.kind, ParameterKind::Other(kind) if kind.starts_with("hidden_"));
        let (hidden, mut explicit): (Vec<_>, Vec<_>) = all.into_iter().partition(is_hidden);
        add_cpp_types(&mut explicit, name);
        Ok(Some(Signature { explicit, hidden, kernarg_bytes }))
    }

    /// For a kernel with no metadata: the arguments as C would lay them out, within `stated` bytes if that is not 0.
    pub fn implied(name: &str, arguments: &[Argument<'_>], stated: u32) -> Result<Signature, Mismatch> {
        let mut explicit = Vec::new();
        let mut end = 0_u32;
        for argument in arguments {
            let size = argument.size();
            let offset = end.next_multiple_of(1 << size.trailing_zeros().min(3));
            let kind = match argument {
                Argument::Buffer(_) | Argument::Pointer(_) => ParameterKind::Buffer,
                Argument::Value(..) => ParameterKind::Value,
                Argument::Local(_) => ParameterKind::Local(16),
            };
            explicit.push(Parameter { kind, name: None, type_name: None, offset, size });
            end = offset + size;
            Mismatch::limit("the size of the arguments", end, MAX_KERNARG_BYTES)?;
        }
        if stated != 0 && !(end..=end.next_multiple_of(16)).contains(&stated) {
            return Err(Mismatch::Size { expected: stated, given: end });
        }
        add_cpp_types(&mut explicit, name);
        Ok(Signature { explicit, hidden: Vec::new(), kernarg_bytes: end })
    }

    pub fn check(&self, arguments: &[Argument<'_>]) -> Result<(), Mismatch> {
        if arguments.len() != self.explicit.len() {
            return Err(Mismatch::Count { expected: self.explicit.len(), given: arguments.len() });
        }
        for (index, (parameter, argument)) in self.explicit.iter().zip(arguments).enumerate() {
            if !parameter.takes(argument) {
                let expected = Box::new(parameter.clone());
                return Err(Mismatch::Argument { index, expected, given: argument.to_string() });
            }
        }
        Ok(())
    }
}

impl LaunchBounds {
    fn read(kernel: &Value) -> LaunchBounds {
        let uniform = &kernel[".uniform_work_group_size"];
        let most = [".max_num_workgroups_x", ".max_num_workgroups_y", ".max_num_workgroups_z"];
        let cluster = [0, 1, 2].map(|axis: usize| number(&kernel[".cluster_dims"][axis]).unwrap_or(0));
        LaunchBounds {
            required_cluster: Some(cluster).filter(|shape| !shape.contains(&0)),
            asked_cluster: None,
            required_workgroup: required_workgroup(kernel),
            largest_workgroup: number(&kernel[".max_flat_workgroup_size"]),
            most_workgroups: most.map(|key| number(&kernel[key]).filter(|&most| most > 0)),
            needs_whole_workgroups: number(uniform) == Some(1) || uniform.as_bool() == Some(true),
        }
    }

    /// The workgroups of a cluster in each dimension, for a launch that [`LaunchBounds::check`] would take.
    pub fn cluster(&self, target: &Target, grid: [u32; 3], workgroup: [u32; 3]) -> Result<[u32; 3], Mismatch> {
        let shape = self.asked_cluster.or(self.required_cluster).unwrap_or([1; 3]);
        if let Some(expected) = self.required_cluster.filter(|&expected| expected != shape) {
            return Err(Mismatch::Cluster { expected, given: shape });
        }
        let size = shape.iter().fold(1_u64, |size, &count| size.saturating_mul(count.into()));
        let largest = if target.has(Feature::Clusters) { LARGEST_CLUSTER } else { 1 };
        Mismatch::limit("for this chip, the number of workgroups in a cluster", size, largest)?;
        if size != 1 && (0..3).any(|axis| !grid[axis].is_multiple_of(shape[axis].saturating_mul(workgroup[axis]))) {
            return Err(Mismatch::PartialCluster { grid, workgroup, cluster: shape });
        }
        Ok(shape)
    }

    /// `grid` and `workgroup` count work-items, and have no dimension of zero.
    pub fn check(&self, grid: [u32; 3], workgroup: [u32; 3]) -> Result<(), Mismatch> {
        if let Some(expected) = self.required_workgroup.filter(|&expected| expected != workgroup) {
            return Err(Mismatch::Workgroup { expected, given: workgroup });
        }
        let (items, most) = (workgroup.iter().product::<u32>(), self.largest_workgroup.unwrap_or(u32::MAX));
        Mismatch::limit("for this kernel, the size of a workgroup", items, most)?;
        for axis in 0..3 {
            if self.needs_whole_workgroups && !grid[axis].is_multiple_of(workgroup[axis]) {
                return Err(Mismatch::PartialWorkgroup { grid, workgroup });
            }
            let (count, most) = (grid[axis].div_ceil(workgroup[axis]), self.most_workgroups[axis].unwrap_or(u32::MAX));
            Mismatch::limit("for this kernel, the number of workgroups in one dimension", count, most)?;
        }
        Ok(())
    }
}
