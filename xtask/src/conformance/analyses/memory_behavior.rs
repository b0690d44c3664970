//! Whether an instruction may write an address, against `-dump-mem-behavior`.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::harmless::Slots;
use super::listing::{number, subject};
use super::side_effects::{self, functions_without_writes};
use super::{Agreement, Difference, Measure, Subject, list_field};
use crate::conformance::sil_text::opcode;

pub fn compare(module: &Subject<'_>, agreement: &mut Agreement) -> Result<()> {
    let mut our_writes = HashSet::new();
    module.read_ours(&["memory-behavior", "--all-pairs"], |_, record| {
        let line = record["line"].as_u64()?;
        our_writes.extend(list_field(record, "writes")?.filter_map(number).map(|at| (line, at)));
        Some(())
    })?;
    let (_, with_effects) = module.transform(side_effects::PASS)?;
    let harmless = functions_without_writes(&with_effects);

    let (mut function, mut pair) = (String::new(), Vec::new());
    let mut slots = Slots::new(&module.listing, &function);
    module.read_dump("-dump-mem-behavior", |text| {
        if let Some(name) = text.strip_prefix('@') {
            function = name.to_owned();
            slots = Slots::new(&module.listing, name);
        } else if text.starts_with("PAIR #") {
            pair.clear();
        } else if text.starts_with("  r=") {
            let [instruction, value] = pair[..] else { bail!("a malformed pair in @{function}") };
            let (line, source) =
                (module.line(&function, instruction)?, module.line(&function, value)?);
            // Swift also asks about a pointer that is made from an address.
            let pointee =
                source.operands().next().filter(|_| opcode(source.text) == "address_to_pointer");
            let address = pointee.unwrap_or(value);
            let (swift, ours) =
                (text.ends_with("w=1"), our_writes.contains(&(line.position, address)));
            let detail = || {
                let source = Some(opcode(source.text)).filter(|opcode| !opcode.is_empty());
                let answers = format_args!("on {} %{value}", source.unwrap_or("argument"));
                module.describe(answers, &function, line)
            };
            match (swift && !ours).then(|| slots.reason(line, address, &harmless)).flatten() {
                Some(reason) => {
                    agreement.differ(Measure::MayWrite, Difference::Safe(reason), detail())
                }
                None => {
                    agreement.count_may([Measure::NoWrite, Measure::MayWrite], swift, ours, detail)
                }
            }
        } else {
            pair.extend(subject(text));
        }
        Ok(())
    })
}
