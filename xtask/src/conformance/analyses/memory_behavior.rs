//! Whether an instruction may write an address, against `-dump-mem-behavior`.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::listing::{number, subject};
use super::{Agreement, Measure, Subject, list_field};
use crate::conformance::sil_text::opcode;

pub fn compare(module: &Subject<'_>, agreement: &mut Agreement) -> Result<()> {
    let mut our_writes = HashSet::new();
    module.read_ours(&["memory-behavior", "--all-pairs"], |_, record| {
        let line = record["line"].as_u64()?;
        our_writes.extend(list_field(record, "writes")?.filter_map(number).map(|at| (line, at)));
        Some(())
    })?;

    let (mut function, mut pair) = (String::new(), Vec::new());
    module.read_dump("-dump-mem-behavior", |text| {
        if let Some(name) = text.strip_prefix('@') {
            function = name.to_owned();
        } else if text.starts_with("PAIR #") {
            pair.clear();
        } else if text.starts_with("  r=") {
            let [instruction, address] = pair[..] else { bail!("a malformed pair in @{function}") };
            let (line, definition) =
                (module.line(&function, instruction)?, module.line(&function, address)?);
            let ours = our_writes.contains(&(line.position, address));
            let measures = [Measure::NoWrite, Measure::MayWrite];
            agreement.count_may(measures, text.ends_with("w=1"), ours, || {
                let source = Some(opcode(definition.text)).filter(|opcode| !opcode.is_empty());
                let answers = format_args!("on {} %{address}", source.unwrap_or("argument"));
                module.describe(answers, &function, line)
            });
        } else {
            pair.extend(subject(text));
        }
        Ok(())
    })
}
