//! Turns a file or standard input into text, or says why it is not SIL.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use ossa::ir::{Diagnostic, Source};
use ossa::text::MAX_SOURCE_BYTES;

use super::mapped::MappedText;
use super::output::remark;
use super::status::Failure;

/// How much is looked at before the rest is read, which may be endless.
const HEAD_BYTES: u64 = 4096;
/// From this size on, a file is mapped and not copied.
const MAPPED_BYTES: u64 = 4 << 20;
const KEEP_OWNERSHIP: &str =
    "-Xllvm -sil-disable-pass=ownership-model-eliminator,use-prespecialized,serialize-sil";

/// How many bytes `file` may have. A pipe may have any number.
pub fn size_bound(file: &Path) -> u64 {
    file.metadata().ok().filter(|data| data.is_file()).map_or(u64::MAX, |data| data.len())
}

pub fn load(file: &Path) -> Result<Source, Failure> {
    load_mapping_from(MAPPED_BYTES, file)
}

/// Like [`load`], for a file that may be edited while its text is in use.
pub fn load_copy(file: &Path) -> Result<Source, Failure> {
    load_mapping_from(u64::MAX, file)
}

fn load_mapping_from(mapped_bytes: u64, file: &Path) -> Result<Source, Failure> {
    let is_stdin = file == Path::new("-");
    let name = if is_stdin { "<stdin>".to_owned() } else { file.display().to_string() };
    if file.extension().is_some_and(|extension| extension == "swift") {
        let error =
            Diagnostic::error("usage", format!("{name} is Swift source, and ossa reads SIL"));
        let help = format!("run this first:\n{}", canonical_sil_command(file));
        return Err(Failure::unusable(error.with_help(help)));
    }
    let cannot_read = |error| Failure::io(format_args!("read {name}"), &error);
    let file = (!is_stdin).then(|| File::open(file)).transpose().map_err(cannot_read)?;
    let size = file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |data| data.len());
    let mut input: Box<dyn Read> = match &file {
        Some(file) => Box::new(file),
        None => Box::new(io::stdin().lock()),
    };
    let too_large = || Failure::unusable(ossa::text::too_large(&name));
    let limit = MAX_SOURCE_BYTES as u64;
    if size > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(HEAD_BYTES as usize + 1);
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes).map_err(cannot_read)?;
    refuse_binary(&name, &bytes)?;
    if let Some(text) = file.as_ref().filter(|_| size >= mapped_bytes).and_then(MappedText::of) {
        return Ok(Source::new(name, text));
    }
    if bytes.len() as u64 == HEAD_BYTES {
        let rest = size.saturating_sub(HEAD_BYTES) as usize;
        bytes.try_reserve_exact(rest + 1).map_err(|error| cannot_read(error.into()))?;
        let mut rest = input.take(limit - HEAD_BYTES);
        rest.read_to_end(&mut bytes).map_err(cannot_read)?;
        if rest.limit() == 0 && rest.into_inner().read(&mut [0]).map_err(cannot_read)? > 0 {
            return Err(too_large());
        }
    }
    if bytes.is_empty() {
        remark(format_args!("note: {name} is empty"));
    }
    decode(name, bytes)
}

fn refuse_binary(name: &str, head: &[u8]) -> Result<(), Failure> {
    let error = |what| Diagnostic::error("encoding", format!("{name} is {what}"));
    Err(Failure::unusable(match head {
        [0xE2, 0x9C, 0xA8, 0x0E, ..] => error("a serialized module, and ossa reads text")
            .with_help(format!("this prints it:\nsil-opt {} -module-name NAME", quoted(name))),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => error("UTF-16").with_help("save it as UTF-8"),
        [0, ..] | [_, 0, ..] => error("not UTF-8 text"),
        _ => return Ok(()),
    }))
}

fn decode(name: String, bytes: Vec<u8>) -> Result<Source, Failure> {
    match String::from_utf8(bytes) {
        Ok(text) => Ok(Source::new(name, text)),
        Err(error) => {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let source = Arc::new(Source::new(name, String::from_utf8_lossy(valid).into_owned()));
            let end = source.text().len();
            let error = Diagnostic::error("encoding", "the text is not UTF-8");
            Err(Failure::unusable(error.at(&source, end..end)))
        }
    }
}

/// The command with which Swift prints `file` as canonical SIL with ownership.
pub fn canonical_sil_command(file: &Path) -> String {
    let [source, output] =
        [file, &file.with_extension("sil")].map(|it| quoted(&it.to_string_lossy()));
    format!("swiftc -emit-sil {source} -o {output} {KEEP_OWNERSHIP}")
}

/// `path` as one word of a shell command, which is not taken for an option.
fn quoted(path: &str) -> String {
    let path = if path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
    shlex::try_quote(&path).map_or("FILE".to_owned(), String::from)
}
