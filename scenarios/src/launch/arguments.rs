//! Checks a launch against its kernel, and says what to write in the launch file where they differ.

use super::{Buffer, Element, LaunchError, Plan, Value};
use crate::FileError;
use sim::run::{Argument, Dispatch, Launch, Mismatch, NumericType, Parameter, ParameterKind};

impl Plan {
    /// Checks the arguments and the grid against the kernel, and decodes it.
    ///
    /// # Errors
    /// If the launch contradicts the kernel's descriptor, its metadata or the types in its C++ name.
    pub fn launch(&self) -> Result<Launch<'_>, LaunchError> {
        let arguments = self.arguments.iter().map(|value| match value {
            Value::Buffer(buffer) => Argument::Buffer(&buffer.array.bytes),
            Value::Pointer(pointer) => Argument::Pointer(pointer.address),
            Value::Plain(argument) => argument.clone(),
        });
        let (grid, workgroup, lds_bytes) = (self.grid, self.workgroup, self.lds_bytes);
        let dispatch = Dispatch { grid, workgroup, lds_bytes, arguments: arguments.collect() };
        let named = self.named.iter().map(|named| (&named.buffer.array.bytes[..], named.buffer.placement)).collect();
        let mut launch = Launch::with_buffers(&self.kernel, &dispatch, named).map_err(|mismatch| {
            let advice = advice(&mismatch);
            self.refusal(&mismatch, advice)
        })?;
        if self.is_cooperative {
            launch.cooperate();
        }
        let zeros = self.buffers().enumerate().filter(|(_, (_, buffer))| buffer.array.bytes.is_zeros);
        zeros.for_each(|(place, _)| launch.assume_zeros(place));
        for (index, value) in self.arguments.iter().enumerate() {
            let (buffer, name) = match value {
                Value::Buffer(buffer) => (&**buffer, None),
                Value::Pointer(pointer) => {
                    (&self.named[pointer.buffer].buffer, Some(&*self.named[pointer.buffer].name))
                }
                Value::Plain(_) => continue,
            };
            if !buffer.is_raw {
                self.check_elements(index, &launch.parameters()[index], buffer, name)?;
            }
        }
        Ok(launch)
    }

    fn refusal(&self, mismatch: &Mismatch, advice: Option<String>) -> LaunchError {
        let line = match *mismatch {
            Mismatch::Argument { index, .. } => Some(self.lines[index]),
            Mismatch::PartialWorkgroup { .. } => Some(self.grid_line),
            _ => None,
        };
        let is_about_arguments = matches!(mismatch, Mismatch::Argument { .. } | Mismatch::Count { .. });
        let parameters = self.kernel.parameters().filter(|_| is_about_arguments).unwrap_or_default();
        let expected = (1..).zip(parameters).map(|(number, parameter)| format!("argument {number}: {parameter}"));
        let message = advice.map_or_else(|| mismatch.to_string(), |advice| format!("{mismatch}; {advice}"));
        FileError { expected: expected.collect(), ..FileError::new(&self.path, line, message) }.into()
    }

    /// Refuses an array whose bytes the kernel would take for numbers of another type. A named buffer has its keys in
    /// `[buffers]`.
    fn check_elements(
        &self,
        index: usize,
        parameter: &Parameter,
        Buffer { array, is_table, .. }: &Buffer,
        buffer_name: Option<&str>,
    ) -> Result<(), LaunchError> {
        let (Some(wanted), Some((number, bytes))) = (parameter.numeric_type(), array.number_type()) else {
            return Ok(());
        };
        if array.element == Some(Element::U8) || wanted.takes_array(number, bytes) {
            return Ok(());
        }
        let name = array.element.map_or_else(|| array.descr.clone(), |element| element.to_string());
        let mismatch =
            Mismatch::Argument { index, expected: Box::new(parameter.clone()), given: format!("a buffer of {name}") };
        let place = buffer_name.map(|name| format!("at `{name}` in `[buffers]`, ")).unwrap_or_default();
        let advice = if *is_table {
            Some(format!(
                "`pointers` makes a table of addresses; to pass one buffer, write `{{ pointer = \"NAME\" }}` with its name, \
                 or {place}add `raw = true` to pass the table as it is"
            ))
        } else {
            element_of(wanted).map(|element| {
                let numpy = element.numpy_name();
                format!(
                    "{place}give it {numpy} elements (`dtype = \"{element}\"`, or `astype` in NumPy), \
                     or add `raw = true` to pass its bytes as they are"
                )
            })
        };
        Err(self.refusal(&mismatch, advice))
    }
}

fn element_of(wanted: NumericType) -> Option<Element> {
    let is_same = |element: &Element| {
        let is_unsigned = element.format().is_none() && !element.is_signed();
        (element.kind(), element.size() as u32, is_unsigned) == (wanted.number, wanted.bytes, wanted.is_unsigned)
    };
    Element::ALL.into_iter().find(is_same)
}

/// What to write in place of the mismatch, where its own text doesn't tell.
fn advice(mismatch: &Mismatch) -> Option<String> {
    match mismatch {
        Mismatch::Argument { expected, .. } => Some(format!("write {}", entry_for(expected)?)),
        Mismatch::Workgroup { expected, .. } => Some(format!("write `workgroup = {expected:?}`")),
        Mismatch::Cluster { expected, .. } => Some(format!("write `cluster = {expected:?}`")),
        Mismatch::PartialWorkgroup { grid, workgroup } => {
            let covering = [0, 1, 2].map(|axis| grid[axis].div_ceil(workgroup[axis]));
            let mut advice = format!("`grid` counts work-items: in its place write `workgroups = {covering:?}`");
            if covering != *grid {
                advice += &format!(" to cover them, or `workgroups = {grid:?}` if you were counting workgroups");
            }
            Some(advice)
        }
        _ => None,
    }
}

/// The item of `args` that a parameter takes.
fn entry_for(parameter: &Parameter) -> Option<String> {
    let scalar = parameter.numeric_type().filter(|it| !it.is_vector).and_then(element_of);
    Some(match (&parameter.kind, scalar, parameter.size()) {
        (ParameterKind::Buffer, ..) => "`{ buffer = \"FILE.npy\" }`, or `{ u64 = 0 }` for a null pointer".to_owned(),
        (ParameterKind::Local(_), ..) => "`{ local = BYTES }`".to_owned(),
        (ParameterKind::Value, Some(element), _) => format!("`{{ {element} = ... }}`"),
        (ParameterKind::Value, None, size @ (1 | 2 | 4 | 8)) => {
            format!("a number of that size, such as `{{ u{} = ... }}`, or `{{ bytes = [...] }}`", 8 * size)
        }
        (ParameterKind::Value, None, size) => format!("`{{ bytes = [...] }}` with {size} bytes"),
        (ParameterKind::Other(_), ..) => return None,
    })
}
