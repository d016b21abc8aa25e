//! Raises what a kernel's descriptor and metadata state to what its spill code needs.

use super::document::{Document, Script};
use super::script::edit_at;
use super::sites::{Site, Sites};
use super::{ChangeKind, FixCause, FixError, Obstacle};
use decoder::asm::{Assembly, Location, Stated, extra_sgprs};
use passes::frame::{Linkage, Lowering, Setup};
use std::collections::BTreeMap;
use std::ops::Range;

const PREFIX: &str = ".amdhsa_";
/// Every `.amdhsa_kernel` block has it, so new directives go beside it.
const REQUIRED: &str = ".amdhsa_next_free_vgpr";
/// If these are left out, the assembler takes enough for them.
const IMPLIED: [&str; 3] = ["user_sgpr_count", "reserve_vcc", "reserve_flat_scratch"];

/// What the descriptor and the metadata of a function state.
fn stated(assembly: &Assembly, function: usize) -> impl Iterator<Item = &Stated> {
    let name = &assembly.module.functions[function].name;
    let blocks = assembly.map.frames().kernels.iter();
    blocks.filter(move |(symbol, _)| symbol.strip_suffix(".kd") == Some(name)).flat_map(|(_, stated)| stated)
}

fn find<'a>(assembly: &'a Assembly, function: usize, name: &str) -> Option<&'a Stated> {
    stated(assembly, function).find(|stated| stated.name == name)
}

pub(super) fn linkage(assembly: &Assembly, index: usize) -> Linkage {
    let function = &assembly.module.functions[index];
    let is_stated_elsewhere = function.descriptor.is_some() || assembly.has_other_setup();
    Linkage {
        is_exported: assembly.exports(&function.name),
        is_fixed: is_stated_elsewhere && find(assembly, index, REQUIRED).is_none(),
        largest_workgroup: find(assembly, index, ".max_flat_workgroup_size").and_then(|it| it.value.try_into().ok()),
    }
}

/// The least value of each directive and key, by its name in the text.
fn least(assembly: &Assembly, setup: &Setup) -> BTreeMap<String, u64> {
    let old = |name: &str| find(assembly, setup.function, name).map(|stated| stated.value);
    let mut least: BTreeMap<_, _> =
        setup.directives.iter().map(|&(name, value)| (format!("{PREFIX}{name}"), value)).collect();
    let growth = |name: &str| least.get(name).zip(old(name)).map_or(0, |(new, old)| new.saturating_sub(old));
    // The metadata counts the special SGPRs too.
    let numbered = old(".amdhsa_next_free_sgpr").unwrap_or(0) + growth(".amdhsa_next_free_sgpr");
    let [vcc, flat_scratch] = [".amdhsa_reserve_vcc", ".amdhsa_reserve_flat_scratch"].map(|it| least.contains_key(it));
    let special = extra_sgprs(&assembly.module.target, vcc, flat_scratch, false);
    let sgprs = (old(".sgpr_count").unwrap_or(0) + growth(".amdhsa_next_free_sgpr")).max(numbered + special);
    let mut keys = vec![(".sgpr_count", sgprs), (".agpr_count", setup.agprs.into())];
    for (key, directive) in
        [(".vgpr_count", REQUIRED), (".private_segment_fixed_size", ".amdhsa_private_segment_fixed_size")]
    {
        keys.extend(least.get(directive).map(|&value| (key, value)));
    }
    least.extend(keys.into_iter().map(|(key, value)| (key.to_owned(), value)));
    least
}

/// The bytes of its line that give a value. Where macro arguments change the line, the location is wider than that.
fn value_span(line: &str, stated: &Stated) -> Range<usize> {
    let span = stated.location.span();
    let Some(name) = line[span.clone()].to_ascii_lowercase().find(&stated.name) else { return span };
    let rest = line[span.start + name + stated.name.len()..span.end].trim_start_matches([' ', '\t', ':', '"', '\'']);
    let length = if stated.name.starts_with(PREFIX) { rest.len() } else { rest.find([',', '}']).unwrap_or(rest.len()) };
    span.end - rest.len()..span.end - rest.len() + length
}

/// What one kernel wants at the place of one value.
#[derive(Clone, PartialEq)]
struct ValueEdit {
    /// None if it stays.
    value: Option<u64>,
    /// Directives to put on the lines before it.
    added: Vec<String>,
}

pub(super) fn raise(sites: &Sites, lowering: &Lowering, script: &mut Script) -> Result<(), FixError> {
    let assembly = &sites.document.assembly;
    let mut edits = BTreeMap::<Location, (&Stated, &Setup, Vec<ValueEdit>)>::new();
    for setup in &lowering.kernels {
        let least = least(assembly, setup);
        let is_missing = |name: &str| {
            !IMPLIED.contains(&name) && find(assembly, setup.function, &format!("{PREFIX}{name}")).is_none()
        };
        let missing = setup.directives.iter().filter(|(name, _)| is_missing(name));
        let missing: Vec<String> = missing.map(|(name, value)| format!("{PREFIX}{name} {value}")).collect();
        for stated in stated(assembly, setup.function) {
            let value = least.get(&stated.name).copied().filter(|&least| least > stated.value);
            let added = if stated.name == REQUIRED { missing.clone() } else { Vec::new() };
            if value.is_some() || !added.is_empty() {
                edits.entry(stated.location).or_insert((stated, setup, Vec::new())).2.push(ValueEdit { value, added });
            }
        }
    }
    let mut uses = BTreeMap::<Location, usize>::new();
    assembly.map.frames().kernels.iter().flat_map(|it| &it.1).for_each(|it| *uses.entry(it.location).or_default() += 1);
    // A line of metadata may have several values. Replacing the last first keeps the places of the others.
    for (&location, (stated, setup, all)) in edits.iter().rev() {
        let refusal = |obstacle| {
            let raised = all[0].value.map(|value| format!("{} {value}", stated.name));
            let text = raised.or_else(|| all[0].added.first().cloned()).unwrap_or_default();
            sites.document.error(Some(setup.entry), FixCause::Unwritable { text, obstacle })
        };
        let site = sites.site(location).map_err(refusal)?;
        if all.len() < uses[&location] || all.iter().any(|edit| *edit != all[0]) {
            return Err(refusal(Obstacle::Shared(sites.document.input_number(site.line))));
        }
        let line = sites.document.source().line(site.line).unwrap_or_default();
        let span = value_span(line, stated);
        // The edit starts with the name, so that the report shows what it changes. A comment may end before that, and
        // a line of metadata may have several names.
        let name = line[..span.start].to_ascii_lowercase().rfind(PREFIX).filter(|_| stated.name.starts_with(PREFIX));
        let start = name.unwrap_or(line.len() - line.trim_start().len());
        let edit = edit_at(script, &Site { line: site.line, span: start..span.end });
        edit.before.extend(all[0].added.iter().cloned());
        if let Some(value) = all[0].value {
            let (text, _) = edit.form.get_or_insert_with(|| (line[edit.span.clone()].to_owned(), ChangeKind::Adjusted));
            text.replace_range(span.start - start..span.end - start, &value.to_string());
        }
    }
    Ok(())
}

/// Refuses if a descriptor in the new text does not state what its kernel needs.
///
/// A value that counts the registers used so far, as `.amdgcn.next_free_vgpr` does, grows with the spill code of
/// earlier kernels too. That may push a kernel's AGPRs past its last register.
pub(super) fn check(document: &Document, lowering: &Lowering) -> Result<(), FixError> {
    for setup in &lowering.kernels {
        let function = document.assembly.module.functions.get(setup.function);
        let start = function.ok_or_else(|| document.error(None, FixCause::SideEffect))?.range.start;
        let value = |name: &str| find(&document.assembly, setup.function, name).map(|stated| stated.value);
        let Some(end) = value(REQUIRED) else { continue };
        let is_met = |&(name, least): &(&str, u64)| {
            value(&format!("{PREFIX}{name}")).map_or(IMPLIED.contains(&name), |value| value >= least)
        };
        let first_agpr = value(".amdhsa_accum_offset").filter(|_| setup.agprs > 0);
        if !setup.directives.iter().all(is_met) || first_agpr.is_some_and(|it| it + u64::from(setup.agprs) > end) {
            return Err(document.error(Some(start), FixCause::SideEffect));
        }
    }
    Ok(())
}

/// For each kernel with a descriptor, the waves that its registers let a SIMD hold.
pub(super) fn occupancies(document: &Document, lowering: &Lowering) -> Vec<Option<u32>> {
    let waves = |setup: &Setup| {
        let function = document.assembly.module.functions.get(setup.function)?;
        Some(hardware::occupancy::waves_by_registers(&function.target, &function.descriptor?))
    };
    lowering.kernels.iter().map(waves).collect()
}

/// Says where occupancy has dropped, and what is needed of descriptors that the file doesn't hold.
pub(super) fn add_notes(document: &mut Document, lowering: &Lowering, before: Vec<Option<u32>>) {
    let mut notes = Vec::new();
    for ((setup, before), now) in lowering.kernels.iter().zip(before).zip(occupancies(document, lowering)) {
        if let Some((before, now)) = before.zip(now).filter(|(before, now)| now < before) {
            let text = format!(
                "occupancy drops from {before} to {now} waves on a SIMD, for the registers that hold its slots"
            );
            notes.push((setup.function, text));
        } else if now.is_none() && !document.assembly.has_other_setup() {
            let needs: Vec<_> =
                setup.directives.iter().map(|(name, value)| format!("`{PREFIX}{name} {value}`")).collect();
            let text = format!("this code has no descriptor; the one for it needs at least {}", needs.join(", "));
            notes.push((setup.function, text));
        }
    }
    for (&function, bytes) in &lowering.stacks {
        let text =
            format!("this function now needs {bytes} bytes of stack, which kernels in other files must allow for");
        notes.push((function, text));
    }
    let bound =
        "a kernel calls this function with no stack pointer, so its spill code is for this file's kernels alone";
    notes.extend(lowering.bound.iter().map(|&function| (function, bound.to_owned())));
    for (function, text) in notes {
        let start = document.assembly.module.functions.get(function).map(|function| function.range.start);
        document.note(start, text);
    }
}
