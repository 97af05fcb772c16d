//! One run of a module, within its fuel, memory, output and time.

use std::io;
use std::sync::{Arc, PoisonError, RwLock};

use gcs_contract::{Confinement, Digest, Error, ErrorKind, FileMode, Result, Step, canonical};
use gcs_intermediary::{Connection, Output, Permit};
use serde::{Deserialize, Serialize};
use wasmi::{Config, Engine, Linker, Module, Store, TrapCode, TypedResumableCall};
use wasmi_wasi::wasi_common::pipe::{ReadPipe, WritePipe};
use wasmi_wasi::{WasiCtx, WasiCtxBuilder, WasiDir};

use super::bounds::Bounds;
use super::guarded::Guarded;
use super::read_only::ReadOnly;

/// After so much fuel it looks whether the call is still wanted.
const SLICE: u64 = 1_000_000;
const MAX_ERROR_BYTES: usize = 64 * 1024;
/// WASI's `notsup`.
const NOT_SUPPORTED: i32 = 58;

/// What a contract fixes about a run.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Binding {
    pub(super) module_hash: Digest,
    pub(super) max_fuel: u64,
    pub(super) max_memory_mib: u32,
}

/// A module that is checked and compiled, from which each call makes an instance.
pub(super) struct LoadedModule {
    hash: Digest,
    module: Module,
    linker: Linker<Guest>,
}

impl Connection for LoadedModule {}

struct Guest {
    wasi: WasiCtx,
    bounds: Bounds,
    permit: Permit,
}

/// Keeps what is written, up to one byte beyond its limit.
struct Capture {
    bytes: Vec<u8>,
    limit: usize,
}

impl io::Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.extend(bytes.iter().take(self.limit.saturating_add(1) - self.bytes.len()));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl LoadedModule {
    pub(super) fn new(bytes: &[u8], hash: Digest) -> Result<Self> {
        if Digest::sha256(bytes) != hash {
            return Err(Error::new(
                ErrorKind::Integrity,
                "the module does not have the hash that its manifest pins, so it was not loaded",
            ));
        }
        let unusable = |error: &dyn std::fmt::Display| {
            Error::invalid(format!("the module is not usable: {error}"))
        };
        // A start function would run before anything could interrupt it.
        let engine = Engine::new(
            Config::default()
                .consume_fuel(true)
                .allow_start_fn(false)
                .compilation_mode(wasmi::CompilationMode::Eager),
        );
        let module = Module::new(&engine, bytes).map_err(|error| unusable(&error))?;
        let mut linker = Linker::new(&engine);
        wasmi_wasi::add_to_linker(&mut linker, |guest: &mut Guest| &mut guest.wasi)
            .map_err(|error| unusable(&error))?;
        // A sleep would hold its thread past any deadline.
        let no_sleep = |_: i32, _: i32, _: i32, _: i32| NOT_SUPPORTED;
        linker
            .allow_shadowing(true)
            .func_wrap("wasi_snapshot_preview1", "poll_oneoff", no_sleep)
            .map_err(|error| unusable(&error))?;
        if let Some(import) =
            module.imports().find(|import| import.module() != "wasi_snapshot_preview1")
        {
            return Err(unusable(&format!(
                "it imports from {:?}, and only WASI preview 1 is offered",
                import.module()
            )));
        } else if module.get_export("_start").is_none() {
            return Err(unusable(&"it is no WASI command, since it exports no _start"));
        }
        Ok(Self { hash, module, linker })
    }

    pub(super) fn run(&self, permit: Permit) -> Result<Output> {
        let (binding, limits) = (
            crate::shared::settings::binding_of::<Binding>(permit.contract())?,
            permit.limits().clone(),
        );
        if binding.module_hash != self.hash {
            permit.confirm_not_sent();
            return Err(Error::new(
                ErrorKind::Integrity,
                "the module is not the one that was approved",
            ));
        }
        let [stdout, stderr] = [limits.max_response_bytes, MAX_ERROR_BYTES]
            .map(|limit| Arc::new(RwLock::new(Capture { bytes: Vec::new(), limit })));
        let wasi = context(&permit, [&stdout, &stderr])?;
        let (mut confinement, memory) = (
            Confinement::new("wasmi", ["files", "network", "other_processes", "signals"]),
            u64::from(binding.max_memory_mib) << 20,
        );
        confinement.max_memory_bytes = Some(memory);
        permit.attest_confinement(confinement);

        let bounds = Bounds { max_memory_bytes: usize::try_from(memory).unwrap_or(usize::MAX) };
        let mut store = Store::new(self.module.engine(), Guest { wasi, bounds, permit });
        store.limiter(|guest| &mut guest.bounds);

        let written = Arc::clone(&stdout);
        let has_flooded = move || written.read().is_ok_and(|it| it.bytes.len() > it.limit);
        let is_flooding = has_flooded.clone();
        // Calls of the host cost little fuel, however long they take.
        store.call_hook(move |guest, _| {
            if is_flooding() || guest.permit.check_active().is_err() {
                Err(wasmi::Error::new("stopped"))
            } else {
                Ok(())
            }
        });
        let ended = self.start(&mut store, binding.max_fuel);
        store.data().permit.check_active()?;
        let [stdout, stderr] = [&stdout, &stderr]
            .map(|it| it.read().unwrap_or_else(PoisonError::into_inner).bytes.clone());
        let too_much = |what: &str, setting: &str, most: u64| {
            Error::new(
                ErrorKind::LimitExceeded,
                format!("the module was stopped: it used too much {what} ({setting} is {most})"),
            )
        };
        match ended.as_ref().err().filter(|error| error.i32_exit_status() != Some(0)) {
            _ if has_flooded() => Err(Error::limit(
                "the module's output is too large",
                "max_response_bytes",
                limits.max_response_bytes,
            )),
            None if stdout.trim_ascii().is_empty() => Ok(Output::text("")),
            None => {
                let output =
                    Output::from_json_text(String::from_utf8(stdout).unwrap_or_default(), &limits)?;
                let is_json = output.is_json();
                is_json.then_some(output).ok_or_else(|| {
                    Error::new(ErrorKind::Provider, "the module's output is not JSON")
                })
            }
            Some(error) if error.as_trap_code() == Some(TrapCode::OutOfFuel) => {
                Err(too_much("fuel", "max_fuel", binding.max_fuel))
            }
            Some(error)
                if error.as_trap_code() == Some(TrapCode::GrowthOperationLimited)
                    || error.to_string().contains("resource limiter") =>
            {
                Err(too_much("memory", "max_memory_mib", binding.max_memory_mib.into()))
            }
            Some(error) => Ok(Output::text(format!(
                "{}the module failed: {error}",
                String::from_utf8_lossy(&[stdout, stderr].concat())
            ))
            .into_error()),
        }
    }

    fn start(&self, store: &mut Store<Guest>, mut fuel: u64) -> Result<(), wasmi::Error> {
        let instance = self.linker.instantiate_and_start(&mut *store, &self.module)?;
        let mut call = instance
            .get_typed_func::<(), ()>(&*store, "_start")?
            .call_resumable(&mut *store, ())?;
        loop {
            let paused = match call {
                TypedResumableCall::Finished(()) => return Ok(()),
                TypedResumableCall::HostTrap(trap) => {
                    return Err(trap.host_error().i32_exit_status().map_or_else(
                        || wasmi::Error::new(trap.host_error().to_string()),
                        wasmi::Error::i32_exit,
                    ));
                }
                TypedResumableCall::OutOfFuel(paused) => paused,
            };
            let (left, needed) = (store.get_fuel()?, paused.required_fuel());
            let more = SLICE.max(needed).min(fuel);
            if more + left < needed || store.data().permit.check_active().is_err() {
                return Err(TrapCode::OutOfFuel.into());
            }
            fuel -= more;
            store.set_fuel(left + more)?;
            call = paused.resume(&mut *store)?;
        }
    }
}

/// The guest gets its operation's name as its one argument, no variables, and each folder at `/NAME`.
fn context(permit: &Permit, [stdout, stderr]: [&Arc<RwLock<Capture>>; 2]) -> Result<WasiCtx> {
    let failed = |error: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Internal, format!("cannot set the module up: {error}"))
    };
    let Some(Step::Payload { payload, .. }) = permit.plan().steps.first() else {
        return Err(failed(&"the plan has no input"));
    };
    let mut builder = WasiCtxBuilder::new();
    builder
        .args(&["module".into(), permit.contract().source.name.clone()])
        .map_err(|error| failed(&error))?;
    builder.stdin(Box::new(ReadPipe::from(canonical::to_vec(payload)?)));
    let wasi = builder
        .stdout(Box::new(WritePipe::from_shared(Arc::clone(stdout))))
        .stderr(Box::new(WritePipe::from_shared(Arc::clone(stderr))))
        .build();
    for access in permit.plan().files() {
        // The duplicate belongs to the module's instance, which ends with the call.
        let duplicate = permit.directory(&access.folder)?.handle()?.try_clone();
        let handle = wasmi_wasi::Dir::from_std_file(duplicate.map_err(|error| failed(&error))?);
        let folder: Box<dyn WasiDir> = if access.mode == FileMode::WriteTree {
            Box::new(Guarded::new(handle).map_err(|error| failed(&error))?)
        } else {
            let whole: Box<dyn WasiDir> = Box::new(wasmi_wasi::dir::Dir::from_cap_std(handle));
            Box::new(ReadOnly(whole))
        };
        wasi.push_preopened_dir(folder, format!("/{}", access.folder))
            .map_err(|error| failed(&error))?;
    }
    Ok(wasi)
}
