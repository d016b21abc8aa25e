//! The ways to launch a kernel.

use crate::host::{self, Address, Pointer};
use crate::runtime::{Runtime, call, complain};
use crate::status::{Failure, Result, Status};
use reports::exec::Notice;
use scenarios::device::Kernel;
use scenarios::exec::BAD_LAUNCH;
use sim::run::{Argument, Dispatch, Parameter, ParameterKind};
use std::cell::RefCell;
use std::mem::ManuallyDrop;

// The keys in the list that a module launch takes in place of an array of arguments.
const BUFFER_POINTER: Address = 1;
const BUFFER_SIZE: Address = 2;

/// A `dim3`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Sizes([u32; 3]);

/// What stands between `<<<` and `>>>`.
#[derive(Clone, Copy)]
struct Configuration {
    workgroups: Sizes,
    workgroup: Sizes,
    lds_bytes: usize,
    stream: Address,
}

thread_local! {
    /// An argument of a launch may make a launch of its own, so they form a stack. It is never dropped, since a program
    /// may launch from a destructor that runs after those of its thread.
    static CONFIGURATIONS: ManuallyDrop<RefCell<Vec<Configuration>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// A launch as the program asks for it.
struct Request {
    function: Address,
    /// In work-items, and perhaps more than a dispatch can hold.
    grid: [u64; 3],
    workgroup: [u32; 3],
    lds_bytes: usize,
    stream: Address,
    /// An array with a pointer to each argument.
    arguments: Address,
    /// In place of that, a list of keys and values that leads to one buffer with all of them.
    extra: Address,
    is_cooperative: bool,
    /// To be recorded before and after it, unless they are null.
    events: [Address; 2],
}

fn mistake(status: Status, kernel: &Kernel, why: &str) -> Failure {
    Failure::Mistake(status, &BAD_LAUNCH, format!("can't launch `{}`: {why}", kernel.function().name))
}

fn argument(parameter: &Parameter, bytes: &[u8]) -> Argument<'static> {
    match (&parameter.kind, bytes.try_into()) {
        (ParameterKind::Buffer, Ok(pointer)) => Argument::Pointer(u64::from_le_bytes(pointer)),
        _ => Argument::Value(bytes.to_vec(), None),
    }
}

impl Request {
    fn new(
        function: Address,
        Configuration { workgroups, workgroup, lds_bytes, stream }: Configuration,
        arguments: Address,
    ) -> Request {
        let (grid, workgroup) =
            ([0, 1, 2].map(|axis| u64::from(workgroups.0[axis]) * u64::from(workgroup.0[axis])), workgroup.0);
        Request {
            function,
            grid,
            workgroup,
            lds_bytes,
            stream,
            arguments,
            extra: 0,
            is_cooperative: false,
            events: [0; 2],
        }
    }

    /// The buffer that `extra` leads to.
    fn packed(&self) -> Option<&'static [u8]> {
        let (list, mut buffer, mut size) = (Pointer::<Address>::at(self.extra), None, None);
        for place in [0, 2] {
            match (list.item(place).get().ok()?, list.item(place + 1).get().ok()?) {
                (BUFFER_POINTER, value) => buffer = Some(value),
                (BUFFER_SIZE, value) => size = Pointer::<usize>::at(value).get().ok(),
                _ => return None,
            }
        }
        if size? == 0 { Some(&[]) } else { host::bytes(buffer?, size?) }
    }

    fn read_arguments(&self, kernel: &Kernel) -> Result<Vec<Argument<'static>>> {
        let wrong = |why: &str| mistake(Status::INVALID_VALUE, kernel, why);
        let packed =
            (self.extra != 0).then(|| self.packed().ok_or_else(|| wrong("`extra` leads to no buffer"))).transpose()?;
        let Some(parameters) = &kernel.parameters else {
            let bytes =
                packed.ok_or_else(|| wrong("it has no metadata on its arguments, so they must come in `extra`"))?;
            return Ok(vec![Argument::Value(bytes.to_vec(), None)]);
        };
        let read = |(index, parameter): (usize, &Parameter)| {
            let (offset, size) = (parameter.offset() as usize, parameter.size() as usize);
            let bytes = match packed {
                Some(packed) => packed.get(offset..offset + size),
                None => {
                    Pointer::at(self.arguments).item(index).get().ok().and_then(|address| host::bytes(address, size))
                }
            };
            Ok(argument(parameter, bytes.ok_or_else(|| wrong(&format!("argument {} is missing", index + 1)))?))
        };
        parameters.iter().enumerate().map(read).collect()
    }

    fn launch(self, runtime: &mut Runtime) -> Result {
        // Few programs ask whether a launch has failed, so each refusal is reported.
        let blaming = |why: &'static str| {
            move |failure| match failure {
                Failure::Plain(status) => Failure::Mistake(status, &BAD_LAUNCH, why.to_owned()),
                reported => reported,
            }
        };
        runtime.check_stream(self.stream).map_err(blaming("its stream has been destroyed, or was never created"))?;
        let kernel = &*runtime.kernel(self.function).map_err(blaming("its function is no kernel that is loaded"))?;
        let [Ok(x), Ok(y), Ok(z)] = self.grid.map(u32::try_from) else {
            return Err(mistake(
                Status::INVALID_CONFIGURATION,
                kernel,
                "its grid has 2^32 work-items or more in one dimension",
            ));
        };
        let (lds_bytes, arguments) = (self.lds_bytes.try_into().unwrap_or(u32::MAX), self.read_arguments(kernel)?);
        let dispatch = Dispatch { grid: [x, y, z], workgroup: self.workgroup, lds_bytes, arguments };
        let record = |runtime: &mut Runtime, event| if event == 0 { Ok(()) } else { runtime.record(event) };
        record(runtime, self.events[0])?;

        let is_measured = runtime.is_measuring();
        let refused = |status| move |cause: scenarios::Error| Failure::Mistake(status, &BAD_LAUNCH, cause.to_string());
        let launch = runtime.device.launch(kernel, dispatch, runtime.allocations.arrays());
        let mut launch = launch.map_err(refused(Status::INVALID_CONFIGURATION))?;
        if self.is_cooperative {
            launch.cooperate().map_err(refused(Status::TOO_LARGE_TO_COOPERATE))?;
        }
        let checked = runtime.monitor.check(&mut launch, is_measured);
        let notice = Notice::of_launch(&runtime.monitor, &launch, &checked);
        launch.commit();

        let printed = &checked.findings.printed;
        if !printed.stdout.is_empty() {
            host::print(&printed.stdout);
        }
        complain(&printed.stderr);
        runtime.tell(notice);
        runtime.microseconds += checked.microseconds.unwrap_or(0.0);
        if checked.findings.stop.is_some() {
            runtime.pending = if printed.stderr.is_empty() { Status::LAUNCH_FAILURE } else { Status::ASSERT };
        }
        record(runtime, self.events[1])
    }
}

/// That of a module launch, which has each size as an argument of its own.
fn configuration(workgroups: [u32; 3], workgroup: [u32; 3], lds_bytes: u32, stream: Address) -> Configuration {
    Configuration { workgroups: Sizes(workgroups), workgroup: Sizes(workgroup), lds_bytes: lds_bytes as usize, stream }
}

entry_points! {
    fn hipLaunchKernel(function: Address, workgroups: Sizes, workgroup: Sizes, arguments: Address, lds_bytes: usize, stream: Address) =
        |runtime| Request::new(function, Configuration { workgroups, workgroup, lds_bytes, stream }, arguments).launch(runtime);
    fn hipExtLaunchKernel(
        function: Address, workgroups: Sizes, workgroup: Sizes, arguments: Address, lds_bytes: usize, stream: Address,
        start: Address, end: Address
    ) = |runtime| {
        let request = Request::new(function, Configuration { workgroups, workgroup, lds_bytes, stream }, arguments);
        Request { events: [start, end], ..request }.launch(runtime)
    };
    fn hipLaunchCooperativeKernel(
        function: Address, workgroups: Sizes, workgroup: Sizes, arguments: Address, lds_bytes: u32, stream: Address
    ) = |runtime| {
        let request = Request::new(function, configuration(workgroups.0, workgroup.0, lds_bytes, stream), arguments);
        Request { is_cooperative: true, ..request }.launch(runtime)
    };
    fn hipModuleLaunchKernel(
        function: Address, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, lds_bytes: u32, stream: Address,
        arguments: Address, extra: Address
    ) = |runtime| {
        let request = Request::new(function, configuration([x, y, z], [width, height, depth], lds_bytes, stream), arguments);
        Request { extra, ..request }.launch(runtime)
    };
    fn hipModuleLaunchCooperativeKernel(
        function: Address, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, lds_bytes: u32, stream: Address,
        arguments: Address
    ) = |runtime| {
        let request = Request::new(function, configuration([x, y, z], [width, height, depth], lds_bytes, stream), arguments);
        Request { is_cooperative: true, ..request }.launch(runtime)
    };
    // Unlike the others, these count the grid in work-items. The long names are those of C++.
    fn hipExtModuleLaunchKernel(
        function: Address, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, lds_bytes: usize, stream: Address,
        arguments: Address, extra: Address, start: Address, end: Address
    ) also hipHccModuleLaunchKernel,
        _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j,
        _Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_ = |runtime| {
        let (grid, workgroup, events) = ([x, y, z].map(u64::from), [width, height, depth], [start, end]);
        Request { function, grid, workgroup, lds_bytes, stream, arguments, extra, is_cooperative: false, events }.launch(runtime)
    };
}

#[unsafe(no_mangle)]
extern "C" fn __hipPushCallConfiguration(
    workgroups: Sizes,
    workgroup: Sizes,
    lds_bytes: usize,
    stream: Address,
) -> Status {
    CONFIGURATIONS.with(|stack| stack.borrow_mut().push(Configuration { workgroups, workgroup, lds_bytes, stream }));
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn __hipPopCallConfiguration(
    workgroups: Pointer<Sizes>,
    workgroup: Pointer<Sizes>,
    lds_bytes: Pointer<usize>,
    stream: Pointer<Address>,
) -> Status {
    call("__hipPopCallConfiguration", |_| {
        let pushed = CONFIGURATIONS.with(|stack| stack.borrow_mut().pop()).ok_or(Status::MISSING_CONFIGURATION)?;
        workgroups.set(pushed.workgroups)?;
        workgroup.set(pushed.workgroup)?;
        lds_bytes.set(pushed.lds_bytes)?;
        stream.set(pushed.stream)
    })
}
