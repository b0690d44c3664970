//! `ossa passes`.

use ossa::ir::Registry;

use super::output::write_to;
use super::status::{Outcome, Status};

pub fn run(registry: &Registry) -> Outcome {
    let sections: [(&str, Vec<(&str, &str)>); 4] = [
        (
            "Passes, for `ossa opt --passes`",
            registry.passes().iter().map(|pass| (pass.name(), pass.summary())).collect(),
        ),
        (
            "Pipelines",
            registry.pipelines().iter().map(|pipeline| (pipeline.name, pipeline.summary)).collect(),
        ),
        (
            "Checks, for `ossa verify --checks`",
            registry.checks().iter().map(|check| (check.name, check.summary)).collect(),
        ),
        (
            "Analyses, for `ossa analyze`",
            registry.analyses().iter().map(|analysis| (analysis.name, analysis.summary)).collect(),
        ),
    ];
    let width = sections
        .iter()
        .flat_map(|(_, entries)| entries)
        .map(|(name, _)| name.len())
        .max()
        .unwrap_or(0);
    let section = |(title, entries): &(&str, Vec<(&str, &str)>)| {
        let lines = entries.iter().map(|(name, summary)| format!("  {name:width$}  {summary}\n"));
        format!("{title}:\n{}", lines.collect::<String>())
    };
    write_to(None, |out| {
        out.write_all(sections.iter().map(section).collect::<Vec<_>>().join("\n").as_bytes())
    })?;
    Ok(Status::Done)
}
