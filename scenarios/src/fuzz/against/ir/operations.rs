//! What a kernel can compute. Each row has its IR, and beside that its meaning in Rust.

use decoder::{Feature, Target};

/// What an operation sees from one work-item.
#[derive(Clone, Copy)]
pub struct View<'a> {
    /// Its three sources, for the whole workgroup.
    pub sources: [&'a [u32]; 3],
    /// Its place in the workgroup.
    pub item: usize,
    /// The size of a wave.
    pub lanes: usize,
}

impl View<'_> {
    /// A source, in each lane of the wave.
    fn wave(&self, source: usize) -> &[u32] {
        &self.sources[source][self.item - self.item % self.lanes..][..self.lanes]
    }
}

/// An operation on three 32-bit values, with no undefined result.
#[derive(Debug)]
pub struct Operation {
    /// Its instructions, with `;` between. The sources are `%a`, `%b` and `%c`, and the last line is the result.
    pub ir: &'static str,
    /// The result for the sources `a`, `b` and `c`.
    pub value: fn(u32, u32, u32, View) -> u32,
    /// Whether it reads other lanes, so that all must be active.
    pub crosses_lanes: bool,
    /// Whether a target has it.
    pub exists: fn(&Target) -> bool,
}

const fn plain(ir: &'static str, value: fn(u32, u32, u32, View) -> u32) -> Operation {
    Operation { ir, value, crosses_lanes: false, exists: |_| true }
}

const fn across(ir: &'static str, value: fn(u32, u32, u32, View) -> u32, exists: fn(&Target) -> bool) -> Operation {
    Operation { ir, value, crosses_lanes: true, exists }
}

/// The function that one operation calls.
pub const CALLEE: &str = "define internal fastcc i32 @callee(ptr addrspace(1) %in, i32 %a, i32 %b) noinline {
  %index = and i32 %a, 255
  %p = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %word = load i32, ptr addrspace(1) %p
  %sum = add i32 %word, %b
  ret i32 %sum
}\n";

fn has_dpp(target: &Target) -> bool {
    target.has(Feature::Dpp)
}

fn wide(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn folded(value: f64) -> u32 {
    (value.to_bits() >> 16) as u32
}

/// Floats come from integers, so none is a NaN or subnormal, and IEEE 754 fixes every bit of each result.
pub static OPERATIONS: &[Operation] = &[
    plain("add i32 %a, %b", |a, b, _, _| a.wrapping_add(b)),
    plain("sub i32 %a, %b", |a, b, _, _| a.wrapping_sub(b)),
    plain("xor i32 %a, %b", |a, b, _, _| a ^ b),
    plain("%x = and i32 %a, %b; or i32 %x, %c", |a, b, c, _| a & b | c),
    plain("%x = mul i32 %a, %b; add i32 %x, %c", |a, b, c, _| a.wrapping_mul(b).wrapping_add(c)),
    plain("%x = and i32 %b, 15; ashr i32 %a, %x", |a, b, _, _| (a as i32 >> (b & 15)) as u32),
    plain("call i32 @llvm.fshl.i32(i32 %a, i32 %b, i32 %c)", |a, b, c, _| (wide(a, b) << (c % 32) >> 32) as u32),
    plain("call i32 @llvm.smin.i32(i32 %a, i32 %b)", |a, b, _, _| (a as i32).min(b as i32) as u32),
    plain("%x = call i32 @llvm.ctpop.i32(i32 %a); add i32 %x, %b", |a, b, _, _| a.count_ones().wrapping_add(b)),
    plain("%x = icmp ult i32 %a, %b; select i1 %x, i32 %b, i32 %c", |a, b, c, _| if a < b { b } else { c }),
    plain(
        "%x = icmp slt i32 %a, %b; %y = icmp ugt i32 %b, %c; %z = xor i1 %x, %y; select i1 %z, i32 %a, i32 %c",
        |a, b, c, _| if ((a as i32) < b as i32) != (b > c) { a } else { c },
    ),
    plain("%x = lshr i32 %b, 20; %y = or i32 %x, 1; udiv i32 %a, %y", |a, b, _, _| a / (b >> 20 | 1)),
    plain(
        "%x = zext i32 %a to i64; %y = zext i32 %b to i64; %z = sext i32 %c to i64; %p = mul i64 %x, %y; \
         %s = add i64 %p, %z; %h = lshr i64 %s, 24; trunc i64 %h to i32",
        |a, b, c, _| ((u64::from(a) * u64::from(b)).wrapping_add(c as i32 as u64) >> 24) as u32,
    ),
    plain(
        "%x = bitcast i32 %a to <2 x i16>; %y = bitcast i32 %b to <2 x i16>; %s = add <2 x i16> %x, %y; \
         bitcast <2 x i16> %s to i32",
        |a, b, _, _| (a & 0xffff_0000).wrapping_add(b & 0xffff_0000) | a.wrapping_add(b) & 0xffff,
    ),
    plain(
        "%x = uitofp i32 %a to float; %y = sitofp i32 %b to float; %z = uitofp i32 %c to float; \
         %f = call float @llvm.fma.f32(float %x, float %y, float %z); bitcast float %f to i32",
        |a, b, c, _| (a as f32).mul_add(b as i32 as f32, c as f32).to_bits(),
    ),
    plain(
        "%d = or i32 %b, 1; %x = uitofp i32 %a to float; %y = uitofp i32 %d to float; %f = fdiv float %x, %y; \
         bitcast float %f to i32",
        |a, b, _, _| (a as f32 / (b | 1) as f32).to_bits(),
    ),
    plain(
        "%x = uitofp i32 %a to float; %f = call float @llvm.sqrt.f32(float %x); bitcast float %f to i32",
        |a, _, _, _| (a as f32).sqrt().to_bits(),
    ),
    plain(
        "%x = uitofp i32 %a to double; %y = sitofp i32 %b to double; %z = uitofp i32 %c to double; \
         %f = call double @llvm.fma.f64(double %x, double %y, double %z); %w = bitcast double %f to i64; \
         %h = lshr i64 %w, 16; trunc i64 %h to i32",
        |a, b, c, _| folded(f64::from(a).mul_add(f64::from(b as i32), f64::from(c))),
    ),
    plain(
        "%d = or i32 %b, 1; %x = uitofp i32 %a to double; %y = uitofp i32 %d to double; %f = fdiv double %x, %y; \
         %w = bitcast double %f to i64; %h = lshr i64 %w, 16; trunc i64 %h to i32",
        |a, b, _, _| folded(f64::from(a) / f64::from(b | 1)),
    ),
    plain(
        "%i = and i32 %a, 31; %j = and i32 %b, 31; %x = uitofp i32 %i to half; %y = uitofp i32 %j to half; \
         %f = fmul half %x, %y; %k = fptoui half %f to i32; xor i32 %k, %c",
        |a, b, c, _| ((a & 31) * (b & 31)) ^ c,
    ),
    plain("call fastcc i32 @callee(ptr addrspace(1) %IN, i32 %a, i32 %b)", |a, b, _, _| {
        super::input_word(a & 255).wrapping_add(b)
    }),
    across("call i32 @llvm.amdgcn.readfirstlane(i32 %a)", |_, _, _, view| view.wave(0)[0], |_| true),
    across(
        "%x = call i32 @llvm.amdgcn.readfirstlane(i32 %b); %y = and i32 %x, 31; \
         call i32 @llvm.amdgcn.readlane(i32 %a, i32 %y)",
        |_, _, _, view| view.wave(0)[view.wave(1)[0] as usize & 31],
        |_| true,
    ),
    across(
        "%x = icmp ult i32 %a, %b; %m = call i64 @llvm.amdgcn.ballot.i64(i1 %x); \
         %n = call i64 @llvm.ctpop.i64(i64 %m); %k = trunc i64 %n to i32; add i32 %k, %c",
        |_, _, c, view| c.wrapping_add(view.wave(0).iter().zip(view.wave(1)).filter(|(a, b)| a < b).count() as u32),
        |_| true,
    ),
    // RDNA permutes only within 32 lanes.
    across(
        "%x = and i32 %ITEM, 32; %y = and i32 %b, 31; %l = or i32 %x, %y; %p = shl i32 %l, 2; \
         call i32 @llvm.amdgcn.ds.bpermute(i32 %p, i32 %a)",
        |_, b, _, view| view.sources[0][view.item & !31 | b as usize & 31],
        has_dpp,
    ),
    // 177 is quad_perm:[1,0,3,2].
    across(
        "%x = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %a, i32 177, i32 15, i32 15, i1 true); add i32 %x, %b",
        |_, b, _, view| view.sources[0][view.item ^ 1].wrapping_add(b),
        has_dpp,
    ),
    // Element n of a lane's result is its own B times the A of lane n of its four.
    across(
        "%i = and i32 %a, 255; %j = and i32 %b, 255; %x = uitofp i32 %i to float; %y = uitofp i32 %j to float; \
         %m = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %y, <4 x float> zeroinitializer, \
         i32 0, i32 0, i32 0); %f = extractelement <4 x float> %m, i32 2; %k = fptoui float %f to i32; xor i32 %k, %c",
        |_, b, c, view| ((view.sources[0][view.item & !3 | 2] & 255) * (b & 255)) ^ c,
        |target| target.has(Feature::Agprs),
    ),
];

/// A read-modify-write: its name in IR, and the new value for the old one and the operand.
pub type Update = (&'static str, fn(u32, u32) -> u32);

/// `cmpxchg` expects zero.
pub static UPDATES: &[Update] = &[
    ("add", u32::wrapping_add),
    ("xor", |old, value| old ^ value),
    ("umax", u32::max),
    ("nand", |old, value| !(old & value)),
    ("xchg", |_, value| value),
    ("cmpxchg", |old, value| if old == 0 { value } else { old }),
];
