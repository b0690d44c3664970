//! Where results and diagnostics go.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use ossa::ir::Diagnostic;

use super::status::{Failure, Status};
use super::{address_space, progress};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For people
    Text,
    /// One object on each line
    Json,
}

/// Writes to standard error, where a failure to write has nowhere to be reported.
pub fn remark(text: impl std::fmt::Display) {
    progress::suspend(|| _ = anstream::stderr().write_all(format!("{text}\n").as_bytes()));
}

/// Shows diagnostics on standard error, in color if that is a terminal.
pub fn report(diagnostics: &[Diagnostic]) {
    if !diagnostics.is_empty() {
        let color = anstream::stderr().current_choice() != anstream::ColorChoice::Never;
        diagnostics.iter().for_each(|diagnostic| remark(diagnostic.render(color) + "\n"));
    }
}

/// Where the result for each of `files` goes: to `output`, or into it under its own name.
pub fn destinations(
    files: &[PathBuf],
    output: Option<&Path>,
) -> Result<Vec<Option<PathBuf>>, Failure> {
    let refuse = |message: String| Err(Failure::message(Status::Unusable, message));
    let Some(folder) = output.filter(|output| output.is_dir()) else {
        return match files {
            [_] => Ok(vec![output.map(Path::to_owned)]),
            _ => refuse("for several files, `-o` must name a folder that exists".to_owned()),
        };
    };
    let mut taken = BTreeSet::new();
    let inside = |file: &PathBuf| match file.file_name().filter(|&name| name != "-") {
        Some(name) if taken.insert(name.to_owned()) => Ok(Some(folder.join(name))),
        Some(name) => Err(format!("two files would be written to {}", folder.join(name).display())),
        None => Err(format!("`{}` has no name to be written under", file.display())),
    };
    files.iter().map(inside).collect::<Result<_, _>>().or_else(refuse)
}

/// Lets `write` write to `path`, or to standard output. A file is replaced only once it is whole.
pub fn write_to(
    path: Option<&Path>,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), Failure> {
    let buffered = |out: &mut (dyn Write + Send)| {
        let mut out = BufWriter::new(out);
        write(&mut out).and_then(|()| out.flush())
    };
    match path.filter(|&path| path != Path::new("-")) {
        None => buffered(&mut io::stdout())
            .map_err(|error| Failure::io(format_args!("write the output"), &error)),
        Some(path) => replace(path, buffered)
            .map_err(|error| Failure::io(format_args!("write {}", path.display()), &error)),
    }
}

fn replace(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    let target = follow_links(path)?;
    if old.as_ref().is_some_and(|old| !old.is_file()) || is_descriptor(&target) {
        // A device, a pipe or a file that the caller holds open cannot be replaced.
        return write(&mut File::options().append(true).open(path)?);
    }
    if old.is_some() {
        // Renaming would also replace a file that may not be written.
        File::options().append(true).open(path)?;
    }
    // Opened like any new file, so that it gets the usual permissions.
    let file = tempfile::Builder::new()
        .make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))?;
    address_space::while_unfinished(file.path(), || write(&mut file.as_file()))?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(target).map(drop).map_err(|error| error.error)
}

fn is_descriptor(path: &Path) -> bool {
    path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd")
}

/// The file that `path` leads to, which need not exist.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let Some(target) = fs::read_link(&path).ok().filter(|_| !is_descriptor(&path)) else {
            return Ok(path);
        };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}
