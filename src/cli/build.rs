//! `ossa build`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ossa::codegen::{Error, Object, ObjectOptions, Options};
use ossa::ir::{PassManager, Registry};

use super::input::Common;
use super::output::{report, write_to};
use super::pipeline::{refuse_raw, require_valid, run_passes};
use super::status::{Failure, Outcome, Status};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ossa build -O Program.sil -o program")]
pub struct Build {
    /// The SIL file, or - for standard input
    pub file: PathBuf,
    /// The program to write. It is replaced only on success
    #[arg(short, long, value_name = "PROGRAM")]
    output: PathBuf,
    /// Runs the standard pipeline first
    #[arg(short = 'O')]
    optimize: bool,
    /// The function to call. The result of any but `main` is printed
    #[arg(long, value_name = "NAME", default_value = "main")]
    entry: String,
    /// Compiles the module without verifying it
    #[arg(long)]
    no_verify: bool,
    /// Makes the program fail if it ends with objects that no global keeps alive
    #[arg(long)]
    check_leaks: bool,
    /// Counts references atomically, so that threads can share objects
    #[arg(long)]
    atomic: bool,
    /// Takes every object from `malloc`, so that tools such as Valgrind see each
    #[arg(long)]
    no_free_lists: bool,
    /// Writes the object file, and does not link it
    #[arg(short = 'c')]
    no_link: bool,
    /// Passes a file or a flag to the linker
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true, conflicts_with = "no_link")]
    link: Vec<OsString>,
}

impl Build {
    pub fn run(&self, common: &Common, registry: &Registry) -> Outcome {
        let mut module = common.read_whole(&self.file)?;
        module.whole_module = true;
        if self.optimize {
            refuse_raw(&module)?;
        }
        let checks = if self.no_verify { &[] } else { registry.checks() };
        require_valid(&mut module, checks)?;
        // Nothing in the module calls the entry, so the optimizer must be told that it is used.
        if let Some(entry) = module.function_named(self.entry.trim_start_matches('@')) {
            module.header_mut(entry).linkage = Some(ossa::ir::Linkage::Public);
        }
        let pipelines: &[&str] = if self.optimize { &["O", "lower"] } else { &["lower"] };
        let mut manager = PassManager { checks, ..Default::default() };
        run_passes(&mut module, &registry.resolve(pipelines)?, &mut manager)?;

        let (atomic, check_leaks, free_lists) =
            (self.atomic, self.check_leaks, !self.no_free_lists);
        let code = Options { atomic, check_leaks, free_lists, ..Options::default() };
        let options = ObjectOptions { entry: Some(self.entry.clone()), exports: Vec::new(), code };
        let object = Object::compile(&module, &options)?;
        report(&object.warnings);
        if self.no_link {
            write_to(Some(&self.output), |out| out.write_all(&object.bytes))?;
        } else {
            self.write_program(&object)?;
        }
        Ok(Status::Done)
    }

    /// A linker that fails removes its output, so it writes elsewhere first.
    fn write_program(&self, object: &Object) -> Result<(), Failure> {
        let cannot_write =
            |error| Failure::io(format_args!("write {}", self.output.display()), &error);
        let folder = tempfile::tempdir().map_err(cannot_write)?;
        let linked = folder.path().join("program");
        object.link(&linked, &self.link)?;
        write_to(Some(&self.output), |out| io::copy(&mut fs::File::open(&linked)?, out).map(drop))?;
        make_executable(&self.output).map_err(cannot_write)
    }
}

/// Lets whoever may read the file at `path` run it.
fn make_executable(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    if path != Path::new("-") && path.is_file() {
        use std::os::unix::fs::PermissionsExt;
        let mode = fs::metadata(path)?.permissions().mode();
        fs::set_permissions(path, fs::Permissions::from_mode(mode | (mode & 0o444) >> 2))?;
    }
    Ok(())
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Unsupported(diagnostics) => Self { status: Status::Unusable, diagnostics },
            Error::System(message) => Self::message(Status::Unusable, message),
            Error::Internal(message) => Self::message(Status::Internal, message),
        }
    }
}
