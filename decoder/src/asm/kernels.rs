//! AMDGPU's own directives: the target, kernel descriptors and metadata.

use super::cursor::Cursor;
use super::descriptor::{self, Directive};
use super::lines::Line;
use super::macros::Body;
use super::map::Origin;
use super::pass::{Fixup, Pass, Slot};
use super::symbols::{Expr, Modifier, Node, Position, SymbolId, Symbols};
use super::{AsmError, Cause, Stated, kernel_code, metadata, target_id};
use crate::Descriptor;
use crate::descriptor::{Bits, ENTRY_OFFSET};
use crate::link::Note;
use crate::object::{Abi, RelocationKind, SymbolKind, Visibility};

const NT_AMD_HSA_ISA_NAME: u32 = 11;
pub(super) const NT_AMD_PAL_METADATA: u32 = 12;
pub(super) const NT_AMDGPU_METADATA: u32 = 32;

/// A block whose fields may use symbols that are defined later.
struct Pending<F> {
    at: Position,
    fields: Vec<(F, Expr, Origin)>,
    origin: Origin,
    /// Whether another build may give it other fields or values, or lack it.
    is_varying: bool,
}

impl<F> Pending<F> {
    /// Whether it may differ in another build, by what is known once the text has ended.
    fn varies(&self, symbols: &Symbols) -> bool {
        self.is_varying || symbols.any_awaits_varying(self.fields.iter().map(|&(_, expr, _)| expr))
    }
}

/// What the directives have said.
#[derive(Default)]
pub(super) struct Kernels {
    descriptors: Vec<(SymbolId, Pending<&'static Directive>)>,
    headers: Vec<Pending<Bits>>,
    pub version: Option<u32>,
    pub notes: Vec<Note>,
}

/// A kernel whose descriptor or header has been built.
pub(super) struct Kernel {
    /// The symbol of the code, for a descriptor.
    pub symbol: Option<SymbolId>,
    /// The descriptor or the header.
    pub at: Position,
    pub origin: Origin,
}

impl Pass<'_> {
    /// Runs one of AMDGPU's directives. False if `name` is none.
    pub fn target_directive(&mut self, name: &str, cursor: &mut Cursor<'_>, origin: Origin) -> Result<bool, Cause> {
        match name {
            ".amdgcn_target" | ".amd_amdgpu_isa" => {
                let id = cursor.quoted()?;
                let (target, abi) = target_id::parse(id)?;
                self.name_target(target)?;
                self.abi = abi;
                self.is_later_llvm |= target_id::is_from_later_llvm(id);
                if name == ".amd_amdgpu_isa" {
                    self.kernels.notes.push(Note { owner: "AMD", kind: NT_AMD_HSA_ISA_NAME, bytes: id.into() });
                }
            }
            ".amdhsa_code_object_version" => {
                self.kernels.version = Some(self.bounded(cursor, "a code object version", 2..=6)? as u32);
            }
            ".amdhsa_kernel" => self.descriptor(cursor, origin)?,
            ".amdgpu_metadata" => self.metadata(".end_amdgpu_metadata")?,
            ".amdgpu_pal_metadata" => {
                self.abi = Abi::Pal;
                self.note_file_setting();
                self.metadata(".end_amdgpu_pal_metadata")?;
            }
            ".amd_amdgpu_pal_metadata" => {
                let mut bytes = (self.constant(cursor)? as u32).to_le_bytes().to_vec();
                while cursor.eat(b',') {
                    bytes.extend((self.constant(cursor)? as u32).to_le_bytes());
                }
                self.kernels.notes.push(Note { owner: "AMD", kind: NT_AMD_PAL_METADATA, bytes });
            }
            ".amdgpu_lds" => {
                self.symbols.named(cursor.name()?).kind = SymbolKind::Common;
                while cursor.eat(b',') {
                    self.constant(cursor)?;
                }
            }
            ".amdgpu_hsa_kernel" => {
                self.symbols.named(cursor.name()?).kind = SymbolKind::KernelHeader;
                self.code.start_kernel(&mut self.symbols)?;
            }
            ".amd_kernel_code_t" => self.header(origin)?,
            ".hsa_code_object_version" => {
                cursor.take_rest();
                self.kernels.version = Some(2);
            }
            ".hsa_code_object_isa" => {
                if cursor.peek().is_some() && self.target.is_none() {
                    let mut number = || self.constant(cursor).inspect(|_| _ = cursor.eat(b','));
                    let name = format!("gfx{}{}{:x}", number()?, number()?, number()?);
                    self.name_target(name.parse()?)?;
                }
                cursor.take_rest();
                self.kernels.version = Some(2);
            }
            ".amd_amdgpu_hsa_metadata" => {
                self.collect(&[], &[".end_amd_amdgpu_hsa_metadata"])?;
                self.kernels.version = Some(2);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads a block with one field a line. `key` reads what comes before the value.
    fn fields<F>(
        &mut self,
        closer: &'static str,
        origin: Origin,
        mut key: impl FnMut(&mut Cursor<'_>) -> Result<F, Cause>,
    ) -> Result<Pending<F>, Cause> {
        let Body { block, lines } = self.collect(&[], &[closer])?;
        let mut fields = Vec::new();
        let mut is_varying = self.statement_varies();
        for line in &block.lines[lines] {
            let at = |line: &Line, cursor: &Cursor<'_>| Origin { location: line.locate(cursor.fault()), ..origin };
            let mut cursor = Cursor::new(block.text(line));
            let mut read = |pass: &mut Self, cursor: &mut Cursor<'_>| {
                let mut ahead = cursor.clone();
                let name = ahead.word().to_ascii_lowercase();
                if pass.conditional(&name, &mut ahead, line, origin)? || pass.is_skipping() || cursor.peek().is_none() {
                    return Ok(());
                }
                fields.push((key(cursor)?, pass.expression(cursor)?, at(line, cursor)));
                cursor.end()
            };
            read(self, &mut cursor).inspect_err(|_| self.blame = Some(at(line, &cursor)))?;
            is_varying |= self.statement_varies();
        }
        Ok(Pending { at: self.here(), fields, origin, is_varying })
    }

    fn descriptor(&mut self, cursor: &mut Cursor<'_>, origin: Origin) -> Result<(), Cause> {
        let name = cursor.name()?;
        let target = self.target()?;
        let mut seen = Vec::new();
        let pending = self.fields(".end_amdhsa_kernel", origin, |cursor| {
            let name = cursor.word().to_ascii_lowercase();
            let directive = Directive::named(&name, &target)?;
            if seen.contains(&directive.name) {
                return Err(Cause::Redefined(name));
            }
            seen.push(directive.name);
            Ok(directive)
        })?;

        let code = self.symbols.id(name);
        let own = self.label(&format!("{name}.kd"), origin)?;
        let (binding, visibility) = (self.symbols.all[code].binding, self.symbols.all[code].visibility);
        let symbol = &mut self.symbols.all[own];
        (symbol.binding, symbol.visibility) = (binding, visibility);
        (symbol.kind, symbol.size) = (SymbolKind::Object, Some((Expr::Const(size_of::<Descriptor>() as i64), origin)));
        // The descriptor holds the distance to the code, so no other file may replace that.
        if visibility == Visibility::Default {
            self.symbols.all[code].visibility = Visibility::Protected;
        }

        let entry = self.symbols.value_of(code);
        let entry = self.symbols.combine(super::expr::Op::Add, entry, Expr::Const(ENTRY_OFFSET as i64))?;
        let expr = self.symbols.node(Node::Modified(Modifier(RelocationKind::Rel64), entry));
        let at = Position { offset: pending.at.offset + ENTRY_OFFSET as u64, ..pending.at };
        self.fixups.push(Fixup { at, slot: Slot::Data(8), expr, origin });
        self.kernels.descriptors.push((code, pending));
        self.emit(&[0; size_of::<Descriptor>()])
    }

    fn header(&mut self, origin: Origin) -> Result<(), Cause> {
        let pending = self.fields(".end_amd_kernel_code_t", origin, |cursor| {
            let name = cursor.word();
            let bits = kernel_code::field(name).ok_or_else(|| Cause::Unknown("field", name.to_owned()))?;
            cursor.expect(b'=', "`=`").map(|()| bits)
        })?;
        self.kernels.headers.push(pending);
        self.map.has_header = true;
        self.emit(&kernel_code::defaults(&self.target()?))
    }

    fn metadata(&mut self, closer: &'static str) -> Result<(), Cause> {
        let Body { block, lines } = self.collect(&[], &[closer])?;
        let lines = &block.lines[lines];
        if let Some(named) = target_id::search(&block, lines).next().filter(|_| self.options.target.is_none()) {
            self.confirm_target(named);
        }
        let text: String = lines.iter().flat_map(|line| [block.text(line), "\n"]).collect();
        let (bytes, kernels) = metadata::from_yaml(&text).map_err(|(cause, number)| {
            let line = lines.get(number.saturating_sub(1)).or(lines.last());
            self.blame = line.map(|line| Origin { location: line.location, expansion: self.expansion });
            cause
        })?;
        for metadata::Kernel { symbol, numbers } in kernels.into_iter().filter(|_| self.options.takes_pseudos) {
            let stated = numbers.into_iter().filter_map(|metadata::Number { key, value, line, columns }| {
                let line = lines.get(line.checked_sub(1)?)?;
                let start = block.text(line).char_indices().nth(columns.start)?.0;
                Some(Stated { name: key, value, location: line.locate(start..start + columns.len()) })
            });
            self.map.frames.kernels.push((symbol, stated.collect()));
        }
        self.kernels.notes.push(Note { owner: "AMDGPU", kind: NT_AMDGPU_METADATA, bytes });
        Ok(())
    }

    /// Fills in the descriptors and headers, once every symbol is known.
    pub fn build_kernels(&mut self) -> Result<Vec<Kernel>, AsmError> {
        let mut kernels = Vec::new();
        for (symbol, pending) in std::mem::take(&mut self.kernels.descriptors) {
            if pending.varies(&self.symbols) {
                self.variations.note_descriptor(&self.symbols.all[symbol].name);
            }
            let Pending { at, fields, origin, .. } = pending;
            let mut given = Vec::new();
            for &(directive, expr, origin) in &fields {
                let value = self.symbols.constant(expr).and_then(|value| directive.check(value));
                given.push((directive.name, value.map_err(|cause| self.error(cause, origin))?));
            }
            if self.options.takes_pseudos {
                let stated = given.iter().zip(&fields).map(|(&(name, value), (.., origin))| Stated {
                    name: format!(".amdhsa_{name}"),
                    value,
                    location: origin.location,
                });
                self.map.frames.kernels.push((format!("{}.kd", self.symbols.all[symbol].name), stated.collect()));
            }
            let built = self.target().and_then(|target| descriptor::build(&target, &given));
            let Descriptor(bytes) = built.map_err(|cause| self.error(cause, origin))?;
            self.sections[at.section].bytes[at.offset as usize..][..bytes.len()].copy_from_slice(&bytes);
            kernels.push(Kernel { symbol: Some(symbol), at, origin });
        }
        for pending in std::mem::take(&mut self.kernels.headers) {
            self.variations.is_everywhere |= pending.varies(&self.symbols);
            let Pending { at, fields, origin, .. } = pending;
            for (bits, expr, origin) in fields {
                let value = self.symbols.constant(expr).map_err(|cause| self.error(cause, origin))?;
                bits.set(&mut self.sections[at.section].bytes[at.offset as usize..], value as u64);
            }
            kernels.push(Kernel { symbol: None, at, origin });
        }
        Ok(kernels)
    }
}
