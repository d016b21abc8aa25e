//! Writes a launch on a device as a launch file, with its code and its buffers.

use super::Launch;
use crate::Error;
use crate::launch::Array;
use crate::output::OutputError;
use sim::run::{Argument, Number};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use toml::{Table, Value};

const CODE_FILE: &str = "code.hsaco";
const IMAGE_FILE: &str = "image.npy";
/// The part of a name that goes into the name of a file.
const LONGEST_STEM: usize = 64;

/// A buffer of the launch file. It keeps its address, so that any pointer to it holds, wherever that is stored.
struct Saved<'a> {
    name: String,
    address: u64,
    bytes: &'a [u8],
    is_read_only: bool,
}

/// The letters and digits of a name, so that it is safe in a path and as a key.
fn stem(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_").chars().take(LONGEST_STEM).collect()
}

/// Makes `parent/stem`, or if that exists `parent/stem-2` and so on.
fn new_folder(parent: &Path, stem: &str) -> Result<PathBuf, OutputError> {
    fs::create_dir_all(parent).map_err(|cause| OutputError::new(parent, cause))?;
    let (mut folder, mut number) = (parent.join(stem), 1);
    loop {
        match fs::create_dir(&folder) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => number += 1,
            result => return result.map(|()| folder.clone()).map_err(|cause| OutputError::new(&folder, cause)),
        }
        folder = parent.join(format!("{stem}-{number}"));
    }
}

fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), OutputError> {
    let written = File::create_new(path).map(BufWriter::new).and_then(|mut out| contents(&mut out).and(out.flush()));
    written.map_err(|cause| OutputError::new(path, cause))
}

fn entry<const N: usize>(keys: [(&str, Value); N]) -> Value {
    Value::Table(Table::from_iter(keys.map(|(key, value)| (key.to_owned(), value))))
}

impl Saved<'_> {
    fn file(&self) -> String {
        format!("{}.npy", self.name)
    }

    fn entry(&self) -> Value {
        let address = self.address.cast_signed().into();
        entry([("buffer", self.file().into()), ("address", address), ("read_only", self.is_read_only.into())])
    }
}

/// The item of `args` for an argument. A pointer that leads into none of `buffers` gets an empty one.
fn argument_entry(argument: &Argument, buffers: &mut Vec<Saved>) -> Result<Value, Error> {
    Ok(match argument {
        Argument::Pointer(0) => entry([("u64", 0.into())]),
        &Argument::Pointer(address) => {
            let holds = |it: &Saved| (it.address..=it.address + it.bytes.len() as u64).contains(&address);
            let place = buffers.iter().rposition(holds).unwrap_or_else(|| {
                let name = format!("{}-nothing", buffers.len());
                buffers.push(Saved { name, address, bytes: &[], is_read_only: false });
                buffers.len() - 1
            });
            let offset = (address - buffers[place].address).cast_signed();
            entry([("pointer", buffers[place].name.as_str().into()), ("offset", offset.into())])
        }
        Argument::Value(bytes, number) => match (number, <[u8; 4]>::try_from(&bytes[..])) {
            (Some(Number::Integer), Ok(word)) => entry([("i32", i32::from_le_bytes(word).into())]),
            _ => entry([("bytes", bytes.clone().into())]),
        },
        &Argument::Local(bytes) => entry([("local", bytes.into())]),
        Argument::Buffer(_) => {
            return Err(Error::usage("a launch is saved only if its buffers have lasting addresses"));
        }
    })
}

impl Launch<'_> {
    /// Writes it, with memory as it is now, to a new folder in `parent`. It gives the path of the launch file.
    ///
    /// # Errors
    /// If a file can't be written.
    pub fn save(&self, parent: &Path) -> Result<PathBuf, Error> {
        let named = self.in_place.buffers().zip(self.buffers()).filter(|((_, bytes, _), _)| !bytes.is_empty());
        let mut buffers =
            Vec::from_iter(named.enumerate().map(|(number, ((address, bytes, is_read_only), (_, name)))| Saved {
                name: format!("{number}-{}", stem(name.unwrap_or("device"))),
                address,
                bytes,
                is_read_only,
            }));
        let (dispatch, symbol) = (&self.dispatch, &self.kernel.function().name);
        let mut text = format!("code = \"{CODE_FILE}\"\nkernel = {}\n", Value::from(symbol.as_str()));
        text += &format!("grid = {:?}\nworkgroup = {:?}\n", dispatch.grid, dispatch.workgroup);
        let image = self.in_place.changed_image();
        text.extend(image.map(|_| format!("image = \"{IMAGE_FILE}\"\n")));
        text.extend(self.is_cooperative.then_some("cooperative = true\n"));
        text += &format!("lds_bytes = {}\nargs = [\n", dispatch.lds_bytes);
        for argument in &dispatch.arguments {
            text += &format!("  {},\n", argument_entry(argument, &mut buffers)?);
        }
        text += "]\n\n[buffers]\n";
        text.extend(buffers.iter().map(|buffer| format!("{} = {}\n", buffer.name, buffer.entry())));

        let folder = new_folder(parent, &format!("launch-{}", stem(symbol)))?;
        write(&folder.join(CODE_FILE), |out| out.write_all(&self.kernel.code.linked))?;
        let arrays = buffers.iter().map(|buffer| (buffer.file(), buffer.bytes));
        for (file, bytes) in arrays.chain(image.map(|bytes| (IMAGE_FILE.to_owned(), bytes))) {
            write(&folder.join(file), |out| Array::write_bytes(bytes, out))?;
        }
        let file = folder.join("launch.toml");
        write(&file, |out| out.write_all(text.as_bytes()))?;
        Ok(file)
    }
}
