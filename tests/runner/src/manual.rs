//! Finds the commands in the README and in `docs/`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// One command of a code block.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Example {
    /// What is typed, on one line.
    pub command: String,
    /// The lines of its output that are shown.
    pub shown: Vec<String>,
}

/// The blocks of commands in all pages under `root`, each with the name of its page.
pub fn blocks(root: &Path) -> Result<Vec<(String, Vec<Example>)>> {
    let docs = fs::read_dir(root.join("docs"))?.map(|entry| Ok(entry?.path()));
    let mut pages = docs.chain([Ok(root.join("README.md"))]).collect::<Result<Vec<_>>>()?;
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.sort();
    let mut all = Vec::new();
    for page in pages {
        let (text, name) = (fs::read_to_string(&page)?, page.strip_prefix(root)?.display());
        all.extend(blocks_of(&text).map(|block| (name.to_string(), block)));
    }
    Ok(all)
}

/// The arguments of each `cargo xtask` command in them.
pub fn tasks(root: &Path) -> Result<Vec<Vec<String>>> {
    let examples = blocks(root)?.into_iter().flat_map(|(_, block)| block);
    let words = |Example { command, .. }| {
        Some(shlex::split(command.split_once("cargo xtask ")?.1).context("a quote is not closed"))
    };
    examples.filter_map(words).collect()
}

fn blocks_of(text: &str) -> impl Iterator<Item = Vec<Example>> {
    text.split("\n```").skip(1).step_by(2).filter_map(|block| {
        let (language, body) = block.split_once('\n')?;
        let has_prompts = body.starts_with("$ ");
        let mut examples = Vec::<Example>::new();
        for line in body.replace("\\\n", " ").lines() {
            match line.strip_prefix("$ ").or((!has_prompts).then_some(line)) {
                Some(command) => examples.push(Example { command: command.into(), shown: vec![] }),
                None => examples.last_mut()?.shown.push(line.to_owned()),
            }
        }
        (has_prompts || language == "sh").then_some(examples)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn shell_blocks_and_transcripts_hold_commands() {
        let text = "\n```sh\na \\\nb\nc\n```\n```rust\nd\n```\n```console\n$ e\nf\n```\n";
        let found: Vec<_> =
            super::blocks_of(text).flatten().map(|it| (it.command, it.shown)).collect();
        assert_eq!(
            found,
            [("a  b".into(), vec![]), ("c".into(), vec![]), ("e".into(), vec!["f".into()])]
        );
    }
}
