//! One HTML file with a list of functions, and a drawing of each after each pass that changes it.

mod changes;
mod drawing;

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use hashbrown::HashMap;
use ir_core::{Check, Crash, FunctionId, Module, Name, Tier, verify};
use rayon::prelude::*;
use serde_json::{Value, json};

use self::changes::Snapshot;
use crate::listing::Listing;
use crate::svg::{Escaped, STYLE};

/// The browser unpacks so many drawings at a time, and only those that are looked at.
const DRAWINGS_PER_CHUNK: usize = 64;
/// A larger chunk is compressed.
const MAX_PLAIN_BYTES: usize = 256 << 10;

/// A page that is being gathered.
///
/// [`add`](Self::add) the functions as they were read, and again after each pass that changes them.
/// To tell what has changed, it needs [`ir_core::PassManager::keep_ids`].
pub struct Page<'a> {
    title: String,
    checks: &'a [Check],
    functions: Vec<Entry>,
    positions: HashMap<Name, usize>,
    /// The names of the stages, from the input on.
    stages: Vec<String>,
    /// The `script` elements that hold the drawings.
    chunks: Vec<String>,
    errors: usize,
}

/// One function of the list.
struct Entry {
    name: String,
    readable_name: Option<String>,
    steps: Vec<Value>,
    last: Snapshot,
}

/// What the list needs of a drawing.
struct Drawn {
    id: FunctionId,
    snapshot: Snapshot,
    errors: usize,
    warnings: usize,
}

impl<'a> Page<'a> {
    /// An empty page, which will draw the findings of `checks`.
    pub fn new(title: impl Into<String>, checks: &'a [Check]) -> Self {
        Self {
            title: title.into(),
            checks,
            functions: Vec::new(),
            positions: HashMap::new(),
            stages: Vec::new(),
            chunks: Vec::new(),
            errors: 0,
        }
    }

    /// Draws those of `ids` that have a body, as they are at the stage called `stage`.
    pub fn add(&mut self, stage: &str, module: &Module, ids: &[FunctionId]) -> Result<(), Crash> {
        let ids: Vec<_> = ids.iter().copied().filter(|&id| module.body(id).is_some()).collect();
        let chunks = ids.par_chunks(DRAWINGS_PER_CHUNK).map(|ids| {
            let drawings = ids.iter().filter_map(|&id| self.draw(module, id).transpose());
            let (drawn, drawings): (Vec<_>, _) = drawings.collect::<Result<_, _>>()?;
            Ok((drawn, pack(&Value::Array(drawings))))
        });
        // In order, so that the same crash is reported on any number of threads.
        for packed in chunks.collect::<Vec<Result<_, Crash>>>() {
            let (drawn, chunk) = packed?;
            for (position, drawn) in drawn.into_iter().enumerate() {
                self.add_step(module, drawn, position);
            }
            self.chunks.push(chunk);
        }
        self.stages.push(stage.to_owned());
        Ok(())
    }

    /// How many errors have been drawn.
    pub fn errors(&self) -> usize {
        self.errors
    }

    /// Lists the drawing at `position` of the chunk that comes next.
    fn add_step(&mut self, module: &Module, drawn: Drawn, position: usize) {
        let Drawn { id, snapshot, errors, warnings } = drawn;
        let (stage, chunk) = (self.stages.len(), self.chunks.len());
        self.errors += errors;
        let entry = self.entry(module, id);
        entry.steps.push(json!([stage, chunk, position, snapshot.len(), errors, warnings]));
        entry.last = snapshot;
    }

    fn entry(&mut self, module: &Module, id: FunctionId) -> &mut Entry {
        let name = module.header(id).name;
        let position = *self.positions.entry(name).or_insert_with(|| {
            self.functions.push(Entry {
                name: module.cx[name].to_owned(),
                readable_name: module
                    .body(id)
                    .and_then(|view| view.demangled_name())
                    .map(String::from),
                steps: Vec::new(),
                last: Snapshot::default(),
            });
            self.functions.len() - 1
        });
        &mut self.functions[position]
    }

    fn draw(&self, module: &Module, id: FunctionId) -> Result<Option<(Drawn, Value)>, Crash> {
        let Some(view) = module.body(id) else { return Ok(None) };
        let findings = verify(module, &[id], self.checks)?.diagnostics;
        let errors = findings.iter().filter(|finding| finding.is_error()).count();
        let structure: Vec<_> =
            self.checks.iter().copied().filter(|check| check.tier == Tier::Structure).collect();
        let is_sound = errors == 0 || !verify(module, &[id], &structure)?.has_errors();
        let listing = Listing::of(view, &findings);
        let mut drawing = drawing::of(&listing, &findings, is_sound);
        let snapshot = Snapshot::of(&listing);
        if let Some(&position) = self.positions.get(&view.name()) {
            drawing["changes"] = snapshot.since(&self.functions[position].last);
        }
        Ok(Some((Drawn { id, snapshot, errors, warnings: findings.len() - errors }, drawing)))
    }

    /// Writes the page.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let entry = |it: &Entry| json!([it.name, it.readable_name, it.steps]);
        let functions: Vec<_> = self.functions.iter().map(entry).collect();
        let index = json!({ "title": self.title, "stages": self.stages, "functions": functions });
        write!(
            out,
            include_str!("page.html"),
            title = Escaped(&self.title),
            style = [STYLE, include_str!("page.css")].concat(),
            index = in_script(index.to_string()),
        )?;
        self.chunks.iter().try_for_each(|chunk| out.write_all(chunk.as_bytes()))?;
        let script = [include_str!("graph.js"), include_str!("page.js")].concat();
        writeln!(out, "<script>\n{script}</script>\n</body>\n</html>")
    }
}

/// JSON in which nothing can end the element around it.
fn in_script(json: String) -> String {
    json.replace('<', "\\u003c")
}

fn pack(drawings: &Value) -> String {
    let json = drawings.to_string();
    let (format, text) = if json.len() <= MAX_PLAIN_BYTES {
        ("json", in_script(json))
    } else {
        let packed = miniz_oxide::deflate::compress_to_vec_zlib(json.as_bytes(), 3);
        ("zlib", BASE64_STANDARD.encode(packed))
    };
    format!("<script class=\"chunk\" type=\"application/{format}\">{text}</script>\n")
}
