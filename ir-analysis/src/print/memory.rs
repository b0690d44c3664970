//! Prints the facts about addresses.

use ir_core::{AnalysisOptions, AnalysisPrinter, Record, ValueId, View};
use serde_json::json;

use crate::{Access, Accesses, Offset, Projection, Storage, is_local_initialization};

pub(super) fn addresses(view: View<'_>) -> impl Iterator<Item = ValueId> {
    view.function.all_values().filter(move |&value| view.ty(value).is_address())
}

pub const ACCESS_STORAGE: AnalysisPrinter = AnalysisPrinter::new(
    "access-storage",
    "The storage that each address points into, and its path there",
    |view, options| {
        let accesses = view.analysis::<Accesses>();
        addresses(view).map(|address| storage_record(view, &accesses, address, options)).collect()
    },
)
.computed_by(|view| _ = view.analysis::<Accesses>());

fn storage_record(
    view: View<'_>,
    accesses: &Accesses,
    address: ValueId,
    options: AnalysisOptions,
) -> Record {
    let access = accesses.of(address);
    let storage = if options.stop_at_access { access.innermost_storage() } else { access.storage };
    let (mut base, mut path) = (access.base, path_words(view, accesses, access));
    if let Storage::Nested(scope) = storage {
        base = view.result(scope);
        let outer = path_words(view, accesses, accesses.of(base));
        path = path.strip_prefix(&outer[..]).map_or(vec!["[*]".to_owned()], <[_]>::to_vec);
    }
    let name = match storage {
        Storage::Global(name) | Storage::Class { field: name, .. } => Some(&view.cx()[name]),
        _ => None,
    };
    let object = storage.object().map(|object| view.value_label(object));
    let which = match (&object, name) {
        (Some(object), Some(field)) => format!(" {object}.{field}"),
        (Some(object), None) => format!(" {object}"),
        (None, Some(global)) => format!(" @{global}"),
        (None, None) => String::new(),
    };
    let (value, kind, base) =
        (view.value_label(address), storage.kind().word(), view.value_label(base));
    let initializes = is_local_initialization(view, address);
    let mut text = format!("{value}: {kind}{which}, base {base}");
    if !path.is_empty() {
        text += &format!(", path {}", path.join("."));
    }
    if initializes {
        text += ", local initialization";
    }
    let fields = json!({
        "value": value, "kind": kind, "base": base, "path": path, "object": object, "name": name,
        "local_initialization": initializes,
    });
    Record { text, fields }
}

fn path_words(view: View<'_>, accesses: &Accesses, access: Access) -> Vec<String> {
    let offset = match access.path.offset {
        Offset::Elements(0) => None,
        Offset::Elements(count) => Some(format!("[{count}]")),
        Offset::SomeElements => Some("[?]".to_owned()),
        Offset::Anywhere => Some("[*]".to_owned()),
    };
    let projections = accesses.projections(access.path).map(|projection| match projection {
        Projection::Field(name) | Projection::Payload(name) => view.cx()[name].to_owned(),
        Projection::Element(index) => index.to_string(),
        Projection::Contents => "<contents>".to_owned(),
    });
    offset.into_iter().chain(projections).collect()
}
