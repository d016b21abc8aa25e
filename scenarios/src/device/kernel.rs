//! A kernel that a device has decoded, what the verifier says of it, and the arguments that it takes.

use super::Code;
use crate::launch::Element;
use crate::launch::array::Number;
use crate::launch::generate::fit;
use crate::{Error, sweep};
use decoder::Function;
use hardware::occupancy::{Demand, Occupancy};
use hashbrown::HashMap;
use sim::run::{Argument, KernelId, Number as Kind, Parameter, ParameterKind};
use sim::verify::{Options, Report};
use std::sync::{Arc, Mutex, PoisonError};

/// A kernel that is ready for any number of launches.
pub struct Kernel {
    /// What its device calls it.
    pub id: KernelId,
    /// Its code object.
    pub code: Code,
    /// Its explicit arguments, if it has metadata.
    pub parameters: Option<Vec<Parameter>>,
    /// What it takes of a compute unit.
    pub resources: Resources,
    /// What the verifier has found, for each size of workgroup that was asked for.
    pub(super) verified: Mutex<HashMap<Option<[u32; 3]>, Arc<Report>>>,
}

/// What a kernel's descriptor and metadata ask for.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Resources {
    /// The VGPRs and AGPRs of a wave.
    pub vector_registers: u32,
    /// The scratch of a work-item.
    pub scratch_bytes: u32,
    /// The LDS of a workgroup, without what a launch adds.
    pub lds_bytes: u32,
    /// The most work-items that a workgroup may have.
    pub largest_workgroup: u32,
}

impl Resources {
    pub(super) fn of(kernel: &sim::run::Kernel) -> Resources {
        let descriptor = kernel.descriptor();
        Resources {
            vector_registers: descriptor.vector_registers(&kernel.graph().target).into(),
            scratch_bytes: descriptor.private_segment_bytes(),
            lds_bytes: descriptor.group_segment_bytes(),
            largest_workgroup: kernel.largest_workgroup(),
        }
    }
}

/// An argument from a language whose numbers have no size.
#[derive(Clone, Debug)]
pub enum Scalar {
    /// An integer, an address, or the bytes of LDS for a pointer to that.
    Integer(i128),
    /// A float.
    Float(f64),
    /// The address of an array, with the kind and the size in bytes of its numbers, unless it is plain bytes.
    Array(u64, Option<(Kind, u32)>),
    /// One whose kind and size are settled.
    Exact(Argument<'static>),
}

impl Kernel {
    /// Its symbol, addresses and target.
    pub fn function(&self) -> &Function {
        &self.code.input.module().functions[self.id.function]
    }

    /// What the verifier says of it in workgroups of this size, or of any that its metadata allows. That is worked out
    /// once. A kernel with no barrier may be right for one wave, and wrong for two.
    pub fn verify(&self, workgroup: Option<[u32; 3]>) -> Arc<Report> {
        let prove = || {
            let mut module = self.code.input.module().clone();
            module.give_workgroup_size(workgroup);
            Arc::new(sweep::verify_module(&module, self.id.function, &Options::PROOF_ONLY))
        };
        self.verified.lock().unwrap_or_else(PoisonError::into_inner).entry(workgroup).or_insert_with(prove).clone()
    }

    /// How many workgroups of so many work-items, and with so much more LDS, a compute unit holds at once.
    pub fn resident_workgroups(&self, work_items: u32, lds_bytes: u32) -> u32 {
        let Function { target, descriptor: Some(descriptor), .. } = self.function() else { return 0 };
        let (stated, workgroup_waves) = (Demand::stated(target, descriptor), work_items.div_ceil(target.lanes()));
        let demand = Demand { workgroup_waves, lds_bytes: stated.lds_bytes.saturating_add(lds_bytes), ..stated };
        let occupancy = (work_items <= self.resources.largest_workgroup).then(|| Occupancy::of(target, demand));
        occupancy.filter(|it| it.fits).map_or(0, |it| it.workgroups)
    }

    /// Gives each number the size of its parameter. Where the kernel has no metadata, that is four bytes.
    ///
    /// # Errors
    /// If a number doesn't fit, or an array has other elements than the kernel's source says. Other mismatches are left to the launch.
    pub fn arguments(&self, given: impl IntoIterator<Item = Scalar>) -> Result<Vec<Argument<'static>>, Error> {
        let sized = |(index, scalar)| {
            let parameter = self.parameters.as_ref().and_then(|parameters| parameters.get(index));
            argument(scalar, parameter, index).map_err(Error::Usage)
        };
        given.into_iter().enumerate().map(sized).collect()
    }
}

fn argument(scalar: Scalar, parameter: Option<&Parameter>, index: usize) -> Result<Argument<'static>, String> {
    let number = match scalar {
        Scalar::Exact(argument) => return Ok(argument),
        Scalar::Array(address, numbers) => {
            return match (parameter, parameter.and_then(Parameter::numeric_type).zip(numbers)) {
                (Some(parameter), Some((wanted, (kind, bytes)))) if !wanted.takes_array(kind, bytes) => {
                    let element = Argument::Value(vec![0; bytes as usize], Some(kind));
                    let number = index + 1;
                    Err(format!("each element of argument {number} is {element}, but the kernel expects {parameter}"))
                }
                _ => Ok(Argument::Pointer(address)),
            };
        }
        Scalar::Integer(value) => Number::Integer(value),
        Scalar::Float(value) => Number::Float(value),
    };
    let bits = |element: Element| fit(element, &format!("argument {}", index + 1), number).map(|it| element.bits(it));
    Ok(match (parameter.map(|parameter| &parameter.kind), number) {
        (Some(ParameterKind::Buffer), Number::Integer(_)) => Argument::Pointer(bits(Element::U64)?),
        (Some(ParameterKind::Local(_)), Number::Integer(_)) => Argument::Local(bits(Element::U32)? as u32),
        _ => {
            let element = element_for(number, parameter);
            Argument::Value(bits(element)?.to_le_bytes()[..element.size()].to_vec(), Some(element.kind()))
        }
    })
}

/// An integer becomes a float only where the kernel's source says that it takes one.
fn element_for(number: Number, parameter: Option<&Parameter>) -> Element {
    let stated = parameter.and_then(Parameter::numeric_type).filter(|it| !it.is_pointer && !it.is_vector);
    let (kind, is_negative, fallback) = match (number, stated.map(|it| it.number)) {
        (_, Some(kind @ (Kind::Float | Kind::BFloat))) => (kind, false, Element::F32),
        (Number::Float(_), _) => (Kind::Float, false, Element::F32),
        (Number::Integer(value), _) => (Kind::Integer, value < 0, Element::I32),
    };
    let size = parameter.map_or(4, Parameter::size) as usize;
    let fits = |it: &Element| (it.kind(), it.size(), it.is_signed()) == (kind, size, is_negative);
    Element::ALL.into_iter().find(fits).unwrap_or(fallback)
}
