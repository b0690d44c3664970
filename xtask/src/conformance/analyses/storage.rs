//! The kind of storage behind each access, against `-access-storage-dump`.

use anyhow::{Context, Result};

use super::listing::{Number, subject};
use super::{Agreement, Difference, Measure, Subject, ValueFacts, text_field, value_field};

const UNIDENTIFIED: &str = "unidentified";
const KINDS: [&str; 9] =
    ["Box", "Stack", "Global", "Class", "Tail", "Argument", "Yield", "Nested", "Unidentified"];

struct Storage {
    kind: String,
    base: Option<Number>,
}

/// An instruction, and the storage of each address that it accesses.
struct Accessor {
    function: String,
    instruction: Option<Number>,
    accesses: Vec<Storage>,
}

pub fn compare(module: &Subject<'_>, agreement: &mut Agreement) -> Result<()> {
    let mut our_storage = ValueFacts::new();
    module.read_ours(&["access-storage"], |function, record| {
        let storage =
            Storage { kind: text_field(record, "kind")?, base: value_field(record, "base") };
        our_storage.insert(function, record, storage)
    })?;
    for Accessor { function, instruction, accesses } in swift_accessors(module)? {
        let Some(instruction) = instruction.filter(|_| !accesses.is_empty()) else { continue };
        let line = module.line(&function, instruction)?;
        let operands: Vec<_> =
            line.operands().filter_map(|value| our_storage.get(&function, value)).collect();
        for (index, swift) in accesses.iter().enumerate() {
            // The dump does not name the operand. A call's indirect results come first, and are
            // no accesses, so without a common base count from the end.
            let same_base =
                operands.iter().find(|ours| swift.base.is_some() && ours.base == swift.base);
            let in_order = (operands.len() + index).checked_sub(accesses.len());
            // A call also accesses what its closures capture, which is no operand of it.
            let captured = swift.base.filter(|_| line.text.contains("@noescape"));
            let captured = captured.and_then(|base| our_storage.get(&function, base));
            let ours = same_base.copied().or(captured).or(in_order.map(|index| operands[index]));
            let difference = match (swift.kind.as_str(), ours.map_or("nothing", |ours| &ours.kind))
            {
                (UNIDENTIFIED, UNIDENTIFIED) => continue,
                (swift, ours) if swift == ours => {
                    agreement.agree(Measure::StorageKinds);
                    continue;
                }
                (_, "nothing") => Difference::Other,
                (UNIDENTIFIED, _) => Difference::MorePrecise,
                (_, UNIDENTIFIED) => Difference::LessPrecise,
                _ => Difference::Other,
            };
            let ours = ours.map_or("nothing", |ours| &ours.kind);
            let detail =
                module.describe(format_args!("Swift {}, we {ours}", swift.kind), &function, line);
            agreement.differ(Measure::StorageKinds, difference, detail);
        }
    }
    Ok(())
}

/// For each access the dump has a line that starts with its kind, and then one for its base.
fn swift_accessors(module: &Subject<'_>) -> Result<Vec<Accessor>> {
    let (mut function, mut accessors) = (String::new(), Vec::new());
    let mut follows_base = false;
    module.read_dump("-access-storage-dump", |text| {
        let first_word = text.split(' ').next().unwrap_or_default();
        if let Some(name) = text.strip_prefix('@') {
            function = name.to_owned();
        } else if let Some(printed) = text.strip_prefix("###For MemOp:") {
            let instruction = subject(printed);
            accessors.push(Accessor {
                function: function.clone(),
                instruction,
                accesses: Vec::new(),
            });
        } else if let Some(accessor) = accessors.last_mut() {
            if let Some(printed) = text.strip_prefix("Base:") {
                accessor.accesses.last_mut().context("a base without storage")?.base =
                    subject(printed);
            } else if KINDS.contains(&first_word) {
                accessor.accesses.push(Storage { kind: first_word.to_lowercase(), base: None });
            } else if first_word == "INVALID" && !follows_base {
                accessor.accesses.push(Storage { kind: UNIDENTIFIED.to_owned(), base: None });
                follows_base = true;
                return Ok(());
            }
        }
        follows_base = text.starts_with("Base:");
        Ok(())
    })?;
    Ok(accessors)
}
