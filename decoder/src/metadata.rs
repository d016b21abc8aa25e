//! The MessagePack metadata of an HSA code object, and what it says of each kernel's workgroups.

use crate::{Module, WorkgroupSize};
use hashbrown::HashMap;
use rmpv::{Value, ValueRef};

const MAX_DEPTH: usize = 64;

const KERNELS: &str = "amdhsa.kernels";
const SYMBOL: &str = ".symbol";
const MAX_SIZE: &str = ".max_flat_workgroup_size";
const REQUIRED_SIZE: &str = ".reqd_workgroup_size";

impl WorkgroupSize {
    fn read(kernel: &Value) -> Option<WorkgroupSize> {
        let most = || number(&kernel[MAX_SIZE]).map(WorkgroupSize::AtMost);
        required_workgroup(kernel).map(WorkgroupSize::Exactly).or_else(most).filter(|size| size.is_possible())
    }
}

/// Decodes the bytes of a metadata note.
///
/// # Errors
/// If they are no MessagePack.
pub fn parse(mut metadata: &[u8]) -> Result<Value, String> {
    rmpv::decode::read_value_with_max_depth(&mut metadata, MAX_DEPTH).map_err(|error| error.to_string())
}

/// Decodes only what gives the sizes of workgroups. To copy the rest, which is mostly about arguments, takes much longer.
fn parse_sizes(mut metadata: &[u8]) -> Option<Value> {
    let mut root = rmpv::decode::read_value_ref_with_max_depth(&mut metadata, MAX_DEPTH).ok()?;
    keep_only_sizes(&mut root);
    Some(root.to_owned())
}

fn keep_only_sizes(value: &mut ValueRef) {
    const KEYS: [&str; 4] = [KERNELS, SYMBOL, MAX_SIZE, REQUIRED_SIZE];
    match value {
        ValueRef::Array(items) => items.iter_mut().for_each(keep_only_sizes),
        ValueRef::Map(entries) => {
            entries.retain(|(key, _)| KEYS.iter().any(|&kept| *key == ValueRef::from(kept)));
            entries.iter_mut().for_each(|(_, value)| keep_only_sizes(value));
        }
        _ => {}
    }
}

/// A value that is an integer of 32 bits.
pub fn number(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

/// Each kernel's name, and its part of the metadata.
pub fn kernels(root: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let all = root[KERNELS].as_array().into_iter().flatten();
    all.filter_map(|kernel| Some((kernel[SYMBOL].as_str()?.strip_suffix(".kd")?, kernel)))
}

/// The only size of workgroup that one kernel's part of the metadata allows, if it has one.
pub fn required_workgroup(kernel: &Value) -> Option<[u32; 3]> {
    let size = |axis: usize| number(&kernel[REQUIRED_SIZE][axis]).filter(|&size| size > 0);
    Some([size(0)?, size(1)?, size(2)?])
}

/// Each kernel whose size of workgroup `metadata` states. Metadata that can't be read says nothing.
pub(crate) fn workgroup_sizes(metadata: &[u8]) -> HashMap<String, WorkgroupSize> {
    let root = parse_sizes(metadata).unwrap_or(Value::Nil);
    kernels(&root).filter_map(|(name, kernel)| Some((name.to_owned(), WorkgroupSize::read(kernel)?))).collect()
}

impl Module {
    /// Gives each kernel the size of workgroup that `metadata` states.
    pub(crate) fn read_workgroup_sizes(&mut self, metadata: Option<&[u8]>) {
        let stated = metadata.map(workgroup_sizes).unwrap_or_default();
        for function in self.functions.iter_mut().filter(|function| function.is_entry) {
            function.workgroup = stated.get(&function.name).copied().unwrap_or_default();
        }
    }

    /// Gives the size that the user has named, if any, to each kernel that allows it.
    pub fn give_workgroup_size(&mut self, extent: Option<[u32; 3]>) {
        let Some(given) = extent.map(WorkgroupSize::Exactly).filter(|size| size.is_possible()) else { return };
        for function in self.functions.iter_mut().filter(|function| function.is_entry) {
            function.workgroup = match function.workgroup {
                WorkgroupSize::Unstated => given,
                WorkgroupSize::AtMost(most) if given.largest() <= Some(most) => given,
                stated => stated,
            };
        }
    }
}
