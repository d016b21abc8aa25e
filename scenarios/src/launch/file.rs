//! The text of a launch file.

use super::array::{Array, Element, Number};
use super::generate::{Pattern, fit, generate, size_of_array};
use super::memory::Size;
use super::pointers::{self, Name, PointerText};
use super::{Buffer, LaunchError, Pointer, Tolerance, Value};
use crate::file::{Item, NumberOrList};
use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};
use sim::run::{Argument, MAX_BUFFER_BYTES, MAX_LASTING_BUFFERS, Placement};
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use toml::Spanned;

const KINDS: &str = "buffer, zeros, range, random, pointer, pointers, \
    u32, i32, u64, i64, f32, f64, u8, i8, u16, i16, f16, bf16, bytes or local";
const BUFFER_KINDS: &str = "buffer, zeros, range, random or pointers";

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Number, D::Error> {
        struct Any;
        impl Visitor<'_> for Any {
            type Value = Number;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number")
            }

            fn visit_i64<E>(self, value: i64) -> Result<Number, E> {
                Ok(Number::Integer(value.into()))
            }

            fn visit_u64<E>(self, value: u64) -> Result<Number, E> {
                Ok(Number::Integer(value.into()))
            }

            fn visit_f64<E>(self, value: f64) -> Result<Number, E> {
                Ok(Number::Float(value))
            }
        }
        deserializer.deserialize_any(Any)
    }
}

/// One size, or a list of them.
#[derive(Debug)]
struct Sizes(Vec<u64>);

impl Item for u64 {
    const EXPECTED: &str = "a size such as 1024, or a list of sizes such as [32, 32]";
}

impl<'de> Deserialize<'de> for Sizes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Sizes, D::Error> {
        match NumberOrList::deserialize(deserializer)? {
            NumberOrList::List(sizes) => Ok(Sizes(sizes)),
            NumberOrList::Number(size @ 0..) => Ok(Sizes(vec![size.cast_unsigned()])),
            NumberOrList::Number(size) => Err(de::Error::invalid_value(de::Unexpected::Signed(size), &u64::EXPECTED)),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Text {
    code: PathBuf,
    kernel: String,
    grid: Option<Spanned<Sizes>>,
    workgroups: Option<Spanned<Sizes>>,
    workgroup: Option<Spanned<Sizes>>,
    cluster: Option<Spanned<Sizes>>,
    #[serde(default)]
    lds_bytes: u32,
    #[serde(default)]
    cooperative: bool,
    image: Option<PathBuf>,
    #[serde(default)]
    args: Vec<Spanned<Entry>>,
    #[serde(default)]
    buffers: BTreeMap<Spanned<String>, Entry>,
}

/// One item of `args` or of `[buffers]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { buffer = \"x.npy\" } or { u32 = 1000 }")]
struct Entry {
    buffer: Option<PathBuf>,
    zeros: Option<Sizes>,
    range: Option<Sizes>,
    random: Option<Sizes>,
    pointer: Option<String>,
    pointers: Option<Vec<PointerText>>,
    u32: Option<Number>,
    i32: Option<Number>,
    u64: Option<Number>,
    i64: Option<Number>,
    f32: Option<Number>,
    f64: Option<Number>,
    u8: Option<Number>,
    i8: Option<Number>,
    u16: Option<Number>,
    i16: Option<Number>,
    f16: Option<Number>,
    bf16: Option<Number>,
    bytes: Option<Vec<u8>>,
    local: Option<u32>,
    dtype: Option<Element>,
    raw: Option<bool>,
    address: Option<u64>,
    read_only: Option<bool>,
    offset: Option<u64>,
    start: Option<Number>,
    step: Option<Number>,
    seed: Option<u64>,
    min: Option<Number>,
    max: Option<Number>,
    save: Option<PathBuf>,
    expect: Option<PathBuf>,
    atol: Option<f64>,
    rtol: Option<f64>,
}

enum Source {
    File(PathBuf),
    Generated(Pattern, Vec<u64>),
    Table(Vec<Pointer>),
    Pointer(Pointer),
    Plain(Argument<'static>),
}

impl Source {
    fn is_buffer(&self) -> bool {
        !matches!(self, Source::Pointer(_) | Source::Plain(_))
    }
}

/// An argument or a named buffer whose files are not read yet.
pub(super) struct Given {
    pub line: usize,
    source: Source,
    dtype: Option<Element>,
    is_raw: bool,
    placement: Placement,
    save: Option<PathBuf>,
    expect: Option<PathBuf>,
    tolerance: Tolerance,
}

pub(super) struct LaunchFile {
    pub code: PathBuf,
    pub kernel: String,
    /// In work-items, whichever key gave it.
    pub grid: [u32; 3],
    pub grid_line: usize,
    pub workgroup: [u32; 3],
    /// The workgroups of a cluster, if the file says.
    pub cluster: Option<[u32; 3]>,
    pub lds_bytes: u32,
    pub is_cooperative: bool,
    /// The array that has the code object as it is to lie in memory.
    pub image: Option<PathBuf>,
    /// The arguments, and then one for each of `names`.
    pub entries: Vec<Given>,
    /// The keys of `[buffers]`, in the order of the file.
    pub names: Vec<String>,
}

/// A path of the launch file at `path`. There `-` is a file like any other.
fn beside(path: &Path, named: PathBuf) -> PathBuf {
    let joined = path.parent().unwrap_or(Path::new("")).join(named);
    if joined.as_os_str() == "-" { Path::new(".").join(joined) } else { joined }
}

impl Entry {
    fn sources(&mut self, path: &Path, index: usize, names: &[Name]) -> Result<Vec<Source>, String> {
        use Element::*;
        let numbers = [
            (U32, self.u32),
            (I32, self.i32),
            (U64, self.u64),
            (I64, self.i64),
            (F32, self.f32),
            (F64, self.f64),
            (U8, self.u8),
            (I8, self.i8),
            (U16, self.u16),
            (I16, self.i16),
            (F16, self.f16),
            (Bf16, self.bf16),
        ];
        let mut sources = Vec::new();
        for (element, number) in numbers.into_iter().filter_map(|(element, number)| Some((element, number?))) {
            let bits = element.bits(fit(element, &format!("`{element}`"), number)?);
            let bytes = bits.to_le_bytes()[..element.size()].to_vec();
            sources.push(Source::Plain(Argument::Value(bytes, Some(element.kind()))));
        }
        sources.extend(self.bytes.take().map(|bytes| Source::Plain(Argument::Value(bytes, None))));
        sources.extend(self.local.map(|size| Source::Plain(Argument::Local(size))));
        sources.extend(self.buffer.take().map(|file| Source::File(beside(path, file))));
        if let Some(pointer) = self.pointer.take() {
            let text = PointerText::Inside { pointer, offset: self.offset.unwrap_or(0) };
            sources.push(Source::Pointer(text.resolve(names)?));
        }
        if let Some(listed) = &self.pointers {
            sources.push(Source::Table(listed.iter().map(|it| it.resolve(names)).collect::<Result<_, _>>()?));
        }
        let range = Pattern::Range { start: self.start, step: self.step };
        let random = Pattern::Random { seed: self.seed.unwrap_or(index as u64), min: self.min, max: self.max };
        let generated = [(Pattern::Zeros, &self.zeros), (range, &self.range), (random, &self.random)];
        sources
            .extend(generated.iter().filter_map(|(it, shape)| Some(Source::Generated(*it, shape.as_ref()?.0.clone()))));
        Ok(sources)
    }

    /// `index` is its place in [`LaunchFile::entries`].
    fn check(
        mut self,
        path: &Path,
        index: usize,
        line: usize,
        names: &[Name],
        is_named: bool,
    ) -> Result<Given, String> {
        let source = match <[Source; 1]>::try_from(self.sources(path, index, names)?) {
            Ok([source]) if source.is_buffer() || !is_named => source,
            _ if is_named => return Err(format!("a named buffer needs exactly one of the keys {BUFFER_KINDS}")),
            _ => return Err(format!("an argument needs exactly one of the keys {KINDS}")),
        };
        let (has_range, has_random) = (self.range.is_some(), self.random.is_some());
        let has_buffer_key = self.dtype.is_some() || self.raw.is_some() || self.save.is_some() || self.expect.is_some();
        let dependents = [
            ("`dtype`, `raw`, `save` and `expect`", has_buffer_key, source.is_buffer(), "a buffer"),
            (
                "`address` and `read_only`",
                self.address.is_some() || self.read_only.is_some(),
                is_named,
                "a named buffer",
            ),
            ("offsets", self.offset.is_some(), matches!(source, Source::Pointer(_)), "`pointer`"),
            ("`start` and `step`", self.start.or(self.step).is_some(), has_range, "`range`"),
            ("`seed`, `min` and `max`", self.seed.is_some() || self.min.or(self.max).is_some(), has_random, "`random`"),
            ("`atol` and `rtol`", self.atol.or(self.rtol).is_some(), self.expect.is_some(), "`expect`"),
        ];
        if let Some((keys, .., owner)) =
            dependents.iter().find(|&&(_, is_given, is_allowed, _)| is_given && !is_allowed)
        {
            return Err(format!("{keys} go only with {owner}"));
        }
        let tolerance = Tolerance { absolute: self.atol.unwrap_or(0.0), relative: self.rtol.unwrap_or(0.0) };
        if ![tolerance.absolute, tolerance.relative].iter().all(|bound| (0.0..f64::INFINITY).contains(bound)) {
            return Err("`atol` and `rtol` must be finite, and not negative".to_owned());
        }
        let [save, expect] = [self.save, self.expect].map(|named| Some(beside(path, named?)));
        let placement = Placement { address: self.address, is_read_only: self.read_only == Some(true) };
        Ok(Given {
            line,
            source,
            dtype: self.dtype,
            is_raw: self.raw == Some(true),
            placement,
            save,
            expect,
            tolerance,
        })
    }
}

impl LaunchFile {
    pub fn parse(path: &Path, text: &str) -> Result<LaunchFile, LaunchError> {
        let line_ends: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let line_at = |offset: usize| line_ends.partition_point(|&end| end < offset) + 1;
        let parsed: Text = toml::from_str(text).map_err(|error| {
            let line = error.span().filter(|span| span.end > 0).map(|span| line_at(span.start));
            LaunchError::new(path, line, error.message())
        })?;
        let dimensions = |key: &str, sizes: &Spanned<Sizes>| {
            let given: Option<Vec<u32>> = sizes.get_ref().0.iter().map(|&size| size.try_into().ok()).collect();
            let given =
                given.filter(|given| (1..=3).contains(&given.len()) && !given.contains(&0)).ok_or_else(|| {
                    let message = format!("`{key}` needs one to three sizes, each from 1 to {}", u32::MAX);
                    LaunchError::new(path, Some(line_at(sizes.span().start)), message)
                })?;
            Ok::<_, LaunchError>([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1)))
        };
        let Some(workgroup) = &parsed.workgroup else {
            return Err(LaunchError::new(path, None, "missing field `workgroup`, the work-items of one workgroup"));
        };
        let workgroup = dimensions("workgroup", workgroup)?;
        let cluster = parsed.cluster.as_ref().map(|sizes| dimensions("cluster", sizes)).transpose()?;
        let (grid, grid_line) = match (&parsed.grid, &parsed.workgroups) {
            (Some(grid), None) => (dimensions("grid", grid)?, line_at(grid.span().start)),
            (None, Some(counts)) => {
                let line = line_at(counts.span().start);
                let grid = work_items(dimensions("workgroups", counts)?, workgroup);
                (grid.map_err(|message| LaunchError::new(path, Some(line), message))?, line)
            }
            (_, second) => {
                let message = "a launch needs exactly one of `grid`, which counts work-items, and `workgroups`";
                return Err(LaunchError::new(path, second.as_ref().map(|it| line_at(it.span().start)), message));
            }
        };
        let mut named = Vec::from_iter(parsed.buffers);
        named.sort_by_key(|(name, _)| name.span().start);
        if let Some((name, _)) = named.get(MAX_LASTING_BUFFERS) {
            let message = format!("over the limit of {MAX_LASTING_BUFFERS} named buffers");
            return Err(LaunchError::new(path, Some(line_at(name.span().start)), message));
        }
        let names =
            Vec::from_iter(named.iter().map(|(name, it)| Name { text: name.get_ref().clone(), address: it.address }));
        let argument_count = parsed.args.len();
        let arguments = parsed.args.into_iter().map(|entry| (entry.span().start, entry.into_inner()));
        let named = named.into_iter().map(|(name, entry)| (name.span().start, entry));
        let check = |(index, (start, entry)): (usize, (usize, Entry))| {
            let line = line_at(start);
            let given = entry.check(path, index, line, &names, index >= argument_count);
            given.map_err(|message| LaunchError::new(path, Some(line), message))
        };
        let entries = arguments.chain(named).enumerate().map(check).collect::<Result<_, _>>()?;
        Ok(LaunchFile {
            code: beside(path, parsed.code),
            kernel: parsed.kernel,
            grid,
            grid_line,
            workgroup,
            cluster,
            lds_bytes: parsed.lds_bytes,
            is_cooperative: parsed.cooperative,
            image: parsed.image.map(|file| beside(path, file)),
            entries,
            names: names.into_iter().map(|name| name.text).collect(),
        })
    }
}

/// The grid that has `counts` workgroups in each dimension.
fn work_items(counts: [u32; 3], workgroup: [u32; 3]) -> Result<[u32; 3], String> {
    match [0, 1, 2].map(|axis| counts[axis].checked_mul(workgroup[axis])) {
        [Some(x), Some(y), Some(z)] => Ok([x, y, z]),
        _ => Err(format!("these workgroups are over the limit of {} work-items in a dimension", u32::MAX)),
    }
}

pub(super) fn read_array(path: &Path) -> Result<Array, String> {
    let array = std::fs::File::open(path).map_err(Into::into).and_then(Array::read);
    array.map_err(|cause| format!("{}: {cause}", path.display()))
}

impl Given {
    /// The files that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        let own = if let Source::File(path) = &self.source { Some(path.as_path()) } else { None };
        own.into_iter().chain(self.expect.as_deref())
    }

    /// The pointers that it is or holds.
    pub fn pointers(&self) -> &[Pointer] {
        match &self.source {
            Source::Pointer(pointer) => std::slice::from_ref(pointer),
            Source::Table(pointers) => pointers,
            _ => &[],
        }
    }

    /// The bytes that it takes once it is loaded and a run has copied it. What can't be loaded counts as nothing,
    /// so that [`Given::load`] gets to say why.
    pub fn host_size(&self) -> Size {
        let file_size = |path: &Path| path.metadata().map(|it| it.len()).ok().filter(|&size| size <= MAX_BUFFER_BYTES);
        let own = match &self.source {
            Source::File(path) => file_size(path),
            Source::Generated(_, shape) => self.dtype.and_then(|element| size_of_array(element, shape).ok()),
            Source::Table(pointers) => Some(8 * pointers.len() as u64),
            Source::Pointer(_) | Source::Plain(_) => None,
        };
        let expected = self.expect.as_deref().and_then(file_size);
        let is_zeros = matches!(self.source, Source::Generated(Pattern::Zeros, _));
        let bytes = if is_zeros { 1 } else { 2 } * own.unwrap_or(0) + expected.unwrap_or(0);
        Size { bytes, is_zeros: is_zeros && expected.is_none() }
    }

    pub fn load(self) -> Result<Value, String> {
        let read = |path: &Path| read_array(path).map(|array| array.taken_as(self.dtype));
        let (is_raw, is_table) = (self.is_raw, matches!(self.source, Source::Table(_)));
        let array = match self.source {
            Source::Plain(argument) => return Ok(Value::Plain(argument)),
            Source::Pointer(pointer) => return Ok(Value::Pointer(pointer)),
            Source::Table(_) if self.dtype.is_some_and(|dtype| dtype != Element::U64) => {
                return Err("a table of pointers holds u64".to_owned());
            }
            Source::Table(pointers) => pointers::table(&pointers),
            Source::Generated(pattern, shape) => {
                generate(pattern, self.dtype.ok_or("a generated buffer needs a `dtype`, such as \"f32\"")?, shape)?
            }
            Source::File(path) => match (read(&path)?, self.dtype) {
                (array, Some(dtype)) if array.element != self.dtype => {
                    return Err(format!("{} holds {}, not {dtype}", path.display(), array.descr));
                }
                (array, _) => array,
            },
        };
        let expect = self.expect.map(|path| {
            let expected = read(&path)?;
            let sizes = |array: &Array| array.shape.iter().copied().filter(|&size| size != 1).collect::<Vec<_>>();
            let (own, other) = (sizes(&array), sizes(&expected));
            // A flat array stands for any shape of its size.
            let is_alike = array.count() == expected.count() && (own == other || own.len().min(other.len()) < 2);
            if !is_alike || array.element.is_some() != expected.element.is_some() {
                let [own, other] = [&array, &expected].map(|it| format!("{:?} of {}", it.shape, it.descr));
                return Err(format!("{} is {other}, but the buffer is {own}", path.display()));
            }
            Ok((expected, self.tolerance))
        });
        Ok(Value::Buffer(Box::new(Buffer {
            expect: expect.transpose()?,
            array,
            is_raw,
            is_table,
            placement: self.placement,
            save: self.save,
        })))
    }
}
