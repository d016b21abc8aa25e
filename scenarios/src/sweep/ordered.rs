//! Runs work on several threads, and hands over its results in the order of the input.
//!
//! The input is a stream of units (code objects). Loading one splits it into batches (runs of functions).
//! Workers do both, and take batches before new units, so few units are in memory at a time. The calling
//! thread only lists the units and passes on results; a slow reader of those stalls the workers.

use crossbeam::channel::{Receiver, Sender, bounded, select_biased, unbounded};
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// How many units each worker may be ahead of the output: enough to fill the time of a slow batch.
const UNITS_AHEAD: usize = 4;

/// The two steps of the work.
pub(super) trait Work: Sync {
    type Unit: Send;
    type Loaded: Send + Sync;
    type Batch: Send;
    type Output: Send;

    fn load(&self, unit: Self::Unit) -> (Self::Loaded, Vec<Self::Batch>);
    fn run(&self, loaded: &Self::Loaded, batch: Self::Batch) -> Self::Output;
}

/// Where the output of each batch of a unit will arrive.
type Promises<W> = Vec<Receiver<<W as Work>::Output>>;
type BatchTask<W> = (Arc<<W as Work>::Loaded>, <W as Work>::Batch, Sender<<W as Work>::Output>);
type LoadTask<W> = (<W as Work>::Unit, Sender<Promises<W>>);

/// `each` of every item, in order.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], jobs: usize, each: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let mut results = Vec::with_capacity(items.len());
    let _ = stream(std::iter::once(items.iter().collect()), jobs, each, |result| {
        results.push(result);
        ControlFlow::<()>::Continue(())
    });
    results
}

/// Calls `emit` with `each` of every item in order, until it breaks. Few groups are ahead of the output.
pub(crate) fn stream<T: Send, R: Send, B>(
    groups: impl Iterator<Item = Vec<T>>,
    jobs: usize,
    each: impl Fn(T) -> R + Sync,
    emit: impl FnMut(R) -> ControlFlow<B>,
) -> ControlFlow<B> {
    struct Each<F, T>(F, PhantomData<fn(T)>);
    impl<T: Send, R: Send, F: Fn(T) -> R + Sync> Work for Each<F, T> {
        type Unit = Vec<T>;
        type Loaded = ();
        type Batch = T;
        type Output = R;

        fn load(&self, group: Vec<T>) -> ((), Vec<T>) {
            ((), group)
        }

        fn run(&self, (): &(), item: T) -> R {
            self.0(item)
        }
    }
    run(&Each(each, PhantomData), groups, jobs, emit)
}

/// Calls `emit` for every batch in order, until it breaks. One job, or one batch in all, starts no thread.
pub(super) fn run<W: Work, B>(
    work: &W,
    units: impl Iterator<Item = W::Unit>,
    jobs: usize,
    mut emit: impl FnMut(W::Output) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let mut units = units.peekable();
    while let Some(unit) = units.next() {
        let (loaded, batches) = work.load(unit);
        if jobs > 1 && (batches.len() > 1 || units.peek().is_some()) {
            return in_parallel(work, (loaded, batches), units, jobs, emit);
        }
        batches.into_iter().try_for_each(|batch| emit(work.run(&loaded, batch)))?;
    }
    ControlFlow::Continue(())
}

fn in_parallel<W: Work, B>(
    work: &W,
    first: (W::Loaded, Vec<W::Batch>),
    mut units: impl Iterator<Item = W::Unit>,
    jobs: usize,
    mut emit: impl FnMut(W::Output) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let (batch_sender, batch_receiver) = unbounded::<BatchTask<W>>();
    let (load_sender, load_receiver) = unbounded::<LoadTask<W>>();
    let queue = |(loaded, batches): (W::Loaded, Vec<W::Batch>)| -> Promises<W> {
        let loaded = Arc::new(loaded);
        let promise = |batch| {
            let (sender, receiver) = bounded(1);
            batch_sender.send((Arc::clone(&loaded), batch, sender)).expect("the receiver outlives the workers");
            receiver
        };
        batches.into_iter().map(promise).collect()
    };
    let stopped = AtomicBool::new(false);
    // A failed send means that the output has stopped, and the result is not wanted.
    let worker = || {
        while !stopped.load(Ordering::Relaxed) {
            select_biased! {
                recv(batch_receiver) -> task => match task {
                    Ok((loaded, batch, done)) => drop(done.send(work.run(&loaded, batch))),
                    Err(_) => return,
                },
                recv(load_receiver) -> task => match task {
                    Ok((unit, done)) => drop(done.send(queue(work.load(unit)))),
                    Err(_) => return,
                },
            }
        }
    };

    let flow = crossbeam::scope(|scope| {
        // Dropping this sender, on any way out, is what ends the workers.
        let load_sender = load_sender;
        let mut promises = queue(first);
        for _ in 0..jobs {
            scope.spawn(|_| worker());
        }
        let mut ahead = VecDeque::new();
        loop {
            for unit in units.by_ref().take(jobs * UNITS_AHEAD - ahead.len()) {
                let (sender, receiver) = bounded(1);
                load_sender.send((unit, sender)).expect("the receiver outlives the workers");
                ahead.push_back(receiver);
            }
            let flow = promises.into_iter().try_for_each(|output| emit(output.recv().expect("a worker panicked")));
            match ahead.pop_front() {
                Some(next) if flow.is_continue() => promises = next.recv().expect("a worker panicked"),
                _ => {
                    stopped.store(true, Ordering::Relaxed);
                    return flow;
                }
            }
        }
    });
    flow.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicUsize;
    use std::thread::ThreadId;

    /// Unit `n` has `n % 5` batches.
    #[derive(Default)]
    struct Counting(AtomicUsize);

    impl Work for Counting {
        type Unit = usize;
        type Loaded = usize;
        type Batch = usize;
        type Output = ((usize, usize), ThreadId);

        fn load(&self, unit: usize) -> (usize, Vec<usize>) {
            self.0.fetch_add(1, Ordering::Relaxed);
            (unit, (0..unit % 5).collect())
        }

        fn run(&self, unit: &usize, batch: usize) -> Self::Output {
            ((*unit, batch), std::thread::current().id())
        }
    }

    fn outputs(units: std::ops::Range<usize>, jobs: usize) -> Vec<((usize, usize), ThreadId)> {
        let mut outputs = Vec::new();
        let flow = run(&Counting::default(), units, jobs, |output| {
            outputs.push(output);
            ControlFlow::<()>::Continue(())
        });
        assert!(flow.is_continue());
        outputs
    }

    #[test]
    fn the_order_is_that_of_the_input() {
        let expected: Vec<_> = (0..300).flat_map(|unit| (0..unit % 5).map(move |batch| (unit, batch))).collect();
        for jobs in [1, 2, 7] {
            assert!(outputs(0..300, jobs).iter().map(|output| &output.0).eq(&expected));
        }
    }

    #[test]
    fn only_more_than_one_batch_starts_threads() {
        let here = std::thread::current().id();
        assert_eq!(outputs(1..2, 8), [((1, 0), here)]);
        assert!(outputs(2..3, 8).iter().all(|output| output.1 != here));
    }

    #[test]
    fn loading_stays_close_to_the_output_and_stops_with_it() {
        let work = Counting::default();
        let stop = |((unit, _), _)| if unit == 11 { ControlFlow::Break(unit) } else { ControlFlow::Continue(()) };
        assert_eq!(run(&work, 0.., 2, stop), ControlFlow::Break(11));
        assert!(work.0.into_inner() <= 12 + 2 * UNITS_AHEAD);
    }
}
