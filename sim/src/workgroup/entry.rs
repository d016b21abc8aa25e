//! What the registers of a workgroup hold when it starts.

use super::subject::Subject;
use super::symbols::{Birth, Definition, Properties};
use super::tables::{Grain, Table};
use super::values::{Leaf, Value, Values};
use crate::alu::Registers;
use crate::execute::abi::{architected_wave_id, set_work_items, workgroup_info};
use analysis::flow::Graph;
use decoder::descriptor::SystemSgpr;
use decoder::{Feature, Reg, Regs};

/// The trap temporary that holds a wave's number in its workgroup, and those that hold the workgroup's ids.
const WAVE_ID: Reg = Reg(Reg::TTMP0.0 + 8);
const WORKGROUP_IDS: [Reg; 3] = [Reg(Reg::TTMP0.0 + 6), Reg(Reg::TTMP0.0 + 7), Reg(Reg::TTMP0.0 + 9)];

/// The work-items of a workgroup.
#[derive(Clone, Copy)]
pub struct Size {
    pub extent: [u32; 3],
    /// If not, only their number is known, and not their ids.
    pub has_ids: bool,
    /// Bits to set in the packed ids, to see whether they matter.
    pub probed_bits: u32,
}

/// The registers of the slice, by their places.
pub fn registers(subject: &Subject, size: Size) -> (Values, Vec<Value>) {
    let (graph, target) = (subject.graph, &subject.graph.target);
    let lanes = target.lanes();
    let waves = size.extent.iter().product::<u32>().div_ceil(lanes);
    let mut values = Values::new(waves as usize, lanes as usize);
    let given = size.extent.iter().rposition(|&items| items > 1).map_or(1, |axis| axis as u8 + 1);
    let dimensions = graph.descriptor.map_or(given, |descriptor| descriptor.workitem_dimensions());
    let id_registers = Regs::new(Reg::VGPR0, if target.has(Feature::PackedIds) { 1 } else { dimensions.into() });
    let start = |wave| {
        let mut registers = Registers::new(target, id_registers.count, 0);
        set_work_items(&mut registers, target, size.extent, dimensions, wave);
        registers
    };
    let started: Vec<Registers> = (0..waves).map(start).collect();
    let (info, first_by_wave) = system_sgprs(graph);

    let mut initial = |reg: Reg| {
        let mut by_wave = |word: &dyn Fn(u32) -> u32| {
            let words = values.tables.build(Grain::Wave, |_, wave, _| word(wave as u32));
            values.exact(words)
        };
        match reg {
            Reg::EXEC_HI if lanes == 32 => Value::ZERO,
            _ if !graph.is_entry => Value::UNKNOWN,
            Reg::EXEC_LO | Reg::EXEC_HI => by_wave(&|wave| started[wave as usize].scalar(reg)),
            WAVE_ID if target.has(Feature::ArchitectedIds) => by_wave(&architected_wave_id),
            _ if Some(reg) == info => by_wave(&|wave| workgroup_info(target, wave, waves)),
            _ if id_registers.overlaps(Regs::one(reg)) && size.has_ids => {
                let words = values
                    .tables
                    .build(Grain::Lane, |_, wave, lane| started[wave].vector(reg).0[lane] | size.probed_bits);
                values.leaf(Leaf { base: None, words, known: Table::ONES })
            }
            _ if reg.0 < first_by_wave || WORKGROUP_IDS.contains(&reg) && target.has(Feature::ArchitectedIds) => {
                values.symbol(Definition::Entry(reg), Properties::uniform(Birth::ENTRY))
            }
            _ => Value::UNKNOWN,
        }
    };
    let registers = subject.slice.registers.iter().map(|&reg| initial(reg)).collect();
    (values, registers)
}

/// The SGPR that describes the workgroup, and the number of the first that may differ between its waves. In text with no
/// descriptor any may.
fn system_sgprs(graph: &Graph) -> (Option<Reg>, u16) {
    let Some(descriptor) = graph.descriptor else { return (None, 0) };
    let user = descriptor.user_sgprs(&graph.target);
    if graph.target.has(Feature::ArchitectedIds) {
        return (None, user);
    }
    let has = |which| descriptor.has_system_sgpr(&graph.target, which);
    let ids = [SystemSgpr::WorkgroupIdX, SystemSgpr::WorkgroupIdY, SystemSgpr::WorkgroupIdZ];
    let after_ids = user + ids.into_iter().filter(|&id| has(id)).count() as u16;
    (has(SystemSgpr::WorkgroupInfo).then(|| Reg::sgpr(after_ids)), after_ids)
}
