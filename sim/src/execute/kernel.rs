//! A kernel as a loader sees it: its code, the data beside it, and its descriptor.

use super::image::Image;
use super::signature::{LaunchBounds, Parameter, Signature, read_metadata};
use analysis::flow::{Exit, Graph};
use decoder::object::{CodeObject, ObjectError};
use decoder::{Descriptor, Module, Target};
use hardware::caches::{Hierarchy, L2, Policy};
use std::ops::Range;
use std::sync::Arc;

/// The race detector packs an instruction's place into this many bits.
pub const INDEX_BITS: u32 = 22;

/// Why a function can't be launched.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// Its file is damaged.
    #[error(transparent)]
    Object(#[from] ObjectError),
    /// It is no HSA kernel of code object version 3 or later.
    #[error("`{0}` has no kernel descriptor (`.amdhsa_kernel`), so nothing says how to start it")]
    NoDescriptor(String),
    /// Its metadata can't be understood.
    #[error("the metadata is malformed: {0}")]
    Metadata(String),
    /// It is past a limit.
    #[error("it is over the limit of {0} {1}")]
    TooLarge(u64, &'static str),
    /// An image that was to replace its own has another size.
    #[error("the image must have {0} bytes, as the code object has in memory")]
    ImageSize(usize),
    /// The host has no memory for its code and data.
    #[error("its code and data take {0} bytes of memory, which can't be allocated")]
    OutOfMemory(u64),
}

/// A kernel, with all that it may call.
pub struct Kernel {
    pub(crate) module: Arc<Module>,
    /// Its symbol, without `.kd`.
    pub(crate) name: String,
    /// Its address in the module.
    pub(crate) start: u64,
    pub(crate) graph: Graph,
    pub(crate) descriptor: Descriptor,
    pub(crate) signature: Option<Signature>,
    pub(crate) bounds: LaunchBounds,
    pub(crate) image: Arc<Image>,
    /// The rules whose hazards give no stale value.
    pub(crate) harmless: Vec<&'static str>,
}

impl Kernel {
    /// Loads a function of `module`, by its index. `object` is the code object that the module stands for.
    ///
    /// # Errors
    /// If the function has no descriptor, the object or its metadata is damaged, or it is too large.
    pub fn load(module: &Module, function: usize, object: &CodeObject<'_>) -> Result<Kernel, LoadError> {
        Kernel::load_in(Arc::new(Image::of(object)?), Arc::new(module.clone()), function, object)
    }

    /// The same, where the image of `object` and its module are shared with other kernels.
    pub(crate) fn load_in(
        image: Arc<Image>,
        module: Arc<Module>,
        function: usize,
        object: &CodeObject<'_>,
    ) -> Result<Kernel, LoadError> {
        let mut kernel = Kernel { image, ..Kernel::decode(module, function)? };
        if let Some(metadata) = object.metadata()? {
            (kernel.signature, kernel.bounds) = read_metadata(metadata, &kernel.name).map_err(LoadError::Metadata)?;
        }
        Ok(kernel)
    }

    /// Loads a function that is in no file. It has no metadata, and can read no data beside its code.
    ///
    /// # Errors
    /// If the function has no descriptor, or too many instructions.
    pub fn from_code(module: &Module, function: usize) -> Result<Kernel, LoadError> {
        Kernel::decode(Arc::new(module.clone()), function)
    }

    fn decode(module: Arc<Module>, function: usize) -> Result<Kernel, LoadError> {
        let name = &module.functions[function].name;
        let descriptor = module.functions[function].descriptor.ok_or_else(|| LoadError::NoDescriptor(name.clone()))?;
        let graph = with_possible_callees(&module, Graph::build(&module, function));
        if graph.insts.len() > 1 << INDEX_BITS {
            return Err(LoadError::TooLarge(1 << INDEX_BITS, "instructions"));
        }
        let (start, name, bounds) = (module.functions[function].range.start, name.clone(), LaunchBounds::default());
        Ok(Kernel {
            module,
            name,
            start,
            graph,
            descriptor,
            signature: None,
            bounds,
            image: Arc::default(),
            harmless: Vec::new(),
        })
    }

    /// Has its launches put this many workgroups, in each dimension, into one cluster. By default its metadata decides.
    pub fn launch_in_clusters(&mut self, shape: [u32; 3]) {
        self.bounds.asked_cluster = Some(shape);
    }

    /// Has an instruction that breaks one of these hazard rules read the new value all the same. It is still a fault.
    pub fn take_for_harmless(&mut self, rules: Vec<&'static str>) {
        self.harmless = rules;
    }

    /// Has its launches start from these bytes, as [`InPlace::changed_image`](crate::run::InPlace::changed_image) gives
    /// them, in place of the data in its code object. Its instructions stay the same.
    ///
    /// # Errors
    /// If the code object has another size in memory.
    pub fn start_from_image(&mut self, bytes: Vec<u8>) -> Result<(), LoadError> {
        let Image { bytes: own, writable, unresolved } = &*self.image;
        if bytes.len() != own.len() {
            return Err(LoadError::ImageSize(own.len()));
        }
        self.image = Arc::new(Image { bytes, writable: writable.clone(), unresolved: unresolved.clone() });
        Ok(())
    }

    /// Its instructions, with all that it may call.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Its registers, LDS and scratch, and how its waves start.
    pub fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    /// The most work-items that one of its workgroups may have.
    pub fn largest_workgroup(&self) -> u32 {
        self.bounds.largest_workgroup.unwrap_or(u32::MAX).min(Target::LARGEST_WORKGROUP)
    }

    /// Its explicit arguments, if it has metadata.
    pub fn parameters(&self) -> Option<&[Parameter]> {
        self.signature.as_ref().map(|signature| signature.explicit.as_slice())
    }

    /// What the bits of its memory instructions mean, in the mode that its descriptor asks for.
    pub(crate) fn cache_policy(&self) -> Policy {
        let (target, hierarchy) = (&self.graph.target, Hierarchy::of(&self.graph.target));
        let splits_workgroups = self.descriptor.is_wgp_mode(target) || self.descriptor.is_tg_split(target);
        Policy { hierarchy, splits_workgroups, has_several_dies: hierarchy.l2 == L2::PerDie }
    }
}

/// Where the graph loses track of a jump, any function that is no kernel may be its target.
fn with_possible_callees(module: &Module, mut graph: Graph) -> Graph {
    if graph.blocks.iter().any(|block| matches!(block.exit, Exit::UnknownCall | Exit::Leave | Exit::Lost)) {
        let mut pooled = vec![false; module.functions.len()];
        for (function, _) in bodies(module, &graph) {
            pooled[function] = true;
        }
        for (index, function) in module.functions.iter().enumerate() {
            if !pooled[index] && !function.is_entry && function.target.wave == graph.target.wave {
                let callee = Graph::build(module, index);
                graph.insts.extend(&callee.insts[..=callee.own as usize]);
                graph.addresses.extend(&callee.addresses[..=callee.own as usize]);
            }
        }
    }
    graph
}

/// Each function that has instructions in `graph`, and their places. The stand-in at its end is left out.
pub fn bodies(module: &Module, graph: &Graph) -> Vec<(usize, Range<usize>)> {
    let mut bodies = Vec::new();
    let mut first = 0;
    while let Some(&address) = graph.addresses.get(first) {
        let function = module.function_at(address);
        let end = function.map_or(address, |function| module.functions[function].range.end);
        let count = graph.addresses[first..].iter().take_while(|&&at| (address..end).contains(&at)).count();
        bodies.extend(function.map(|function| (function, first..first + count)));
        first += count + 1;
    }
    bodies
}
