//! The retrace, beside what cuda-gdb needs only to open a dump.

use std::ops::Range;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use warpscope::testing::retrace::*;

use crate::Outcome;
use crate::bare::Bare;
use crate::report::{Goal, Report, rounds, timed};
use crate::samples::Samples;
use crate::support::{succeed, warpscope_binary};

const THREADS: u32 = 1 << 20;
/// Where nothing else is in the dump.
const KEYS: Range<u64> = 1 << 44..(1 << 44) + 4 * THREADS as u64;
const BAD_KEY: u64 = THREADS as u64 - 1000;

pub fn triage(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, dump) = (samples.debugger()?, samples.small_dump("field/gather"));
    let (mut ours, mut bare) = (Vec::new(), Vec::new());
    for _ in 0..rounds() {
        samples.empty_cache();
        let mut triage = Command::new(warpscope_binary());
        triage
            .args(["triage", "--json", "--debugger"])
            .args([&debugger, &dump]);
        ours.push(timed(|| {
            assert!(succeed(&mut triage).contains("loaded-index"))
        }));
        let commands = ["-data-disassemble -a $pc -- 0"];
        bare.push(timed(|| drop(Bare::open(&debugger, &dump).ask(&commands))));
    }
    let work = "triage of gather with its reason, empty cache";
    report.row(work, &ours, &bare, Goal::TimesFaster(1.5));
    Ok(())
}

/// The dump of `count`, whose warp has gone, as if launched with a million threads and as many keys.
struct Enlarged(Arc<dyn GpuSource>);

impl GpuSource for Enlarged {
    fn state(&self) -> SourceResult<Arc<GpuState>> {
        let mut state = GpuState::clone(&*self.0.state()?);
        let kernel = &mut state.launches[0].kernel;
        kernel.grid.x = THREADS / kernel.block.x;
        Ok(Arc::new(state))
    }

    fn read(&self, space: AddressSpace, address: u64, length: usize) -> SourceResult<Vec<u8>> {
        match space {
            AddressSpace::Global if KEYS.contains(&address) => {
                let key = |at: u64| {
                    if at == BAD_KEY {
                        -1 << 30
                    } else {
                        at as i32 % 61
                    }
                };
                let keys = ((address - KEYS.start) / 4..).flat_map(|at| key(at).to_le_bytes());
                Ok(keys.take(length).collect())
            }
            AddressSpace::Parameters { .. } => {
                let mut bytes = self.0.read(space, address, length)?;
                bytes[..8].copy_from_slice(&KEYS.start.to_le_bytes());
                bytes[16..].copy_from_slice(&THREADS.to_le_bytes());
                Ok(bytes)
            }
            _ => self.0.read(space, address, length),
        }
    }

    fn exceptions(&self) -> SourceResult<Vec<GpuException>> {
        self.0.exceptions()
    }

    fn layout(&self, kernel: u64) -> SourceResult<KernelLayout> {
        self.0.layout(kernel)
    }

    fn registers(&self, warp: WarpId) -> SourceResult<WarpRegisters> {
        self.0.registers(warp)
    }

    fn stacks(&self, threads: &[GpuThread]) -> SourceResult<Vec<Vec<Frame>>> {
        self.0.stacks(threads)
    }

    fn mapped(&self) -> SourceResult<Vec<Range<u64>>> {
        Ok([vec![KEYS], self.0.mapped()?].concat())
    }

    fn code(&self, kernel: u64, address: u64) -> SourceResult<Arc<[Instruction]>> {
        self.0.code(kernel, address)
    }

    fn image(&self, kernel: u64, address: u64) -> SourceResult<Arc<[u8]>> {
        self.0.image(kernel, address)
    }

    fn lines(&self, kernel: u64, address: u64) -> SourceResult<Vec<Frame>> {
        self.0.lines(kernel, address)
    }
}

pub fn search(samples: &Samples, report: &mut Report) -> Outcome {
    let (debugger, full) = (samples.debugger()?, samples.full_dump()?);
    let dump = samples.small_dump("field/atomic");
    let cpu = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
    let (mut ours, mut bare, mut cores) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..rounds() {
        samples.empty_cache();
        let before = cpu();
        let time = timed(|| {
            let gpu = Arc::new(Enlarged(open_dump(&dump).unwrap()));
            let exception = gpu.exceptions().unwrap().remove(0);
            let question = Question::Access {
                error_pc: exception.error_pc,
                is_misaligned: false,
                warps: Vec::new(),
            };
            let (kernel, never) = (exception.kernel.unwrap(), AtomicBool::new(false));
            let found = Retracer::new(gpu)
                .explain(kernel, &question, &never)
                .unwrap();
            let (thread, reach) = (found.culprits[0].0, found.would_fault.unwrap());
            assert_eq!(u64::from(thread.block.x * 128 + thread.thread.x), BAD_KEY);
            assert!(reach.is_complete() && reach.retraced == u64::from(THREADS));
        });
        cores.push((cpu() - before).div_duration_f64(time));
        ours.push(time);
        bare.push(timed(|| drop(Bare::open(&debugger, &full))));
    }
    let work = "a search of a million threads, empty cache, beside opening the full GPU";
    report.row(work, &ours, &bare, Goal::AtMost(1.0));
    report.amount(
        "cores busy, the wait for nvdisasm included",
        &cores,
        &[],
        None,
    );
    Ok(())
}

/// All that the panel asks of one step. Drawing it is the window's benchmark.
pub fn history(samples: &Samples, report: &mut Report) -> Outcome {
    let gpu = open_dump(&samples.small_dump("field/paged-G"))?;
    let (warp, lanes) = gpu.exceptions().unwrap()[0].warp.unwrap();
    let (thread, never) = (warp.thread(lanes.trailing_zeros()), AtomicBool::new(false));
    let history = Retracer::new(gpu).history(thread, &never)?;
    let step = |at| {
        let read = || {
            (
                history.step(at),
                history.registers(at),
                history.origins(at),
                history.describe(at),
            )
        };
        timed(|| drop(std::hint::black_box(read())))
    };
    let slowest = |_| (0..history.len()).map(step).max().unwrap().as_secs_f64() * 1e3;
    let slowest: Vec<_> = (0..rounds()).map(slowest).collect();
    report.amount(
        "the slowest step of a history, in ms",
        &slowest,
        &[],
        Some(1000.0 / 60.0),
    );
    Ok(())
}
