//! Collects figures, lists what they miss, and prints the table.

use std::fmt::Display;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rayon::prelude::*;

/// How many details of a figure go to the terminal. The rest are only in its file.
const DETAILS_SHOWN: usize = 12;
const DETAIL_WIDTH: usize = 400;

/// How many things were checked, and what went wrong.
#[derive(Default)]
pub struct Tally {
    pub total: usize,
    pub failed: usize,
    pub details: Vec<String>,
}

impl Tally {
    /// Checks `items` in parallel.
    pub fn of<T: Sync, N: Display>(
        items: &[T],
        name: impl Fn(&T) -> N + Sync,
        check: impl Fn(&T) -> Result<()> + Sync,
    ) -> Self {
        let failure = |item| check(item).err().map(|error| format!("{}: {error:#}", name(item)));
        let details: Vec<_> = items.par_iter().filter_map(failure).collect();
        Self { total: items.len(), failed: details.len(), details }
    }

    /// Counts one thing, which failed if there is a `failure`.
    pub fn count(&mut self, failure: Option<String>) {
        self.total += 1;
        self.failed += usize::from(failure.is_some());
        self.details.extend(failure);
    }

    fn percent_passed(&self) -> f64 {
        100.0 * (self.total - self.failed) as f64 / self.total.max(1) as f64
    }
}

impl Display for Tally {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // Rounded down, so that 100% means all.
        let percent = (self.percent_passed() * 100.0).floor() / 100.0;
        write!(out, "{} of {} ({percent}%)", self.total - self.failed, self.total)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Met,
    Missed,
    /// There is no target, or no input.
    None,
}

struct Row {
    figure: String,
    measured: String,
    target: String,
    verdict: Verdict,
}

/// The figures so far.
pub struct Report {
    out: PathBuf,
    section: String,
    rows: Vec<Row>,
}

impl Report {
    pub fn new(out: PathBuf) -> Self {
        Self { out, section: String::new(), rows: Vec::new() }
    }

    /// Runs one section. If it cannot finish, that is a miss, and the others still run.
    pub fn section(&mut self, name: &str, run: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        println!("== {name}");
        self.section = name.to_owned();
        let folder = self.out.join(name);
        if folder.is_dir() {
            fs::remove_dir_all(folder)?;
        }
        if let Err(error) = run(self) {
            self.details("the section stopped", &[format!("{error:#}")])?;
            self.bound("the section runs to its end", "no".into(), "yes", false);
        }
        Ok(())
    }

    /// A figure that is met if at least `percent` of the tally passed.
    pub fn share(&mut self, figure: &str, tally: &Tally, percent: f64) -> Result<()> {
        let target = if percent < 100.0 { format!("≥ {percent}%") } else { "all".to_owned() };
        if tally.total == 0 {
            self.push(figure, "no input".into(), &target, Verdict::None);
            return Ok(());
        }
        self.bound(figure, tally.to_string(), &target, tally.percent_passed() >= percent);
        self.details(figure, &tally.details)
    }

    /// A figure with any other target.
    pub fn bound(&mut self, figure: &str, measured: String, target: &str, is_met: bool) {
        self.push(figure, measured, target, if is_met { Verdict::Met } else { Verdict::Missed });
    }

    /// A figure without a target.
    pub fn note(&mut self, figure: &str, measured: String) {
        self.push(figure, measured, "", Verdict::None);
    }

    /// A count without a target, and the things counted.
    pub fn list(&mut self, figure: &str, details: &[String]) -> Result<()> {
        self.note(figure, details.len().to_string());
        self.details(figure, details)
    }

    /// Shows the first of `details`, and writes them all to a file.
    pub fn details(&self, figure: &str, details: &[String]) -> Result<()> {
        if details.is_empty() {
            return Ok(());
        }
        let words = figure.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let name = words.collect::<Vec<_>>().join("-").to_lowercase();
        let path = self.save(&format!("{name}.txt"), &(details.join("\n") + "\n"))?;
        println!("{figure}: {} listed in {}", details.len(), path.display());
        for detail in details.iter().take(DETAILS_SHOWN) {
            println!("  {detail:.DETAIL_WIDTH$}");
        }
        Ok(())
    }

    /// Writes a file into the folder of this section.
    pub fn save(&self, name: &str, text: &str) -> Result<PathBuf> {
        let folder = self.out.join(&self.section);
        fs::create_dir_all(&folder)?;
        let path = folder.join(name.replace('/', "-"));
        fs::write(&path, text)?;
        Ok(path)
    }

    fn push(&mut self, figure: &str, measured: String, target: &str, verdict: Verdict) {
        let figure = format!("{}: {figure}", self.section);
        self.rows.push(Row { figure, measured, target: target.to_owned(), verdict });
    }

    /// Prints the table as Markdown, and fails if a target is missed.
    pub fn finish(self) -> Result<()> {
        let mut table = vec![["Figure", "Measured", "Target", "Met"], ["---"; 4]];
        table.extend(self.rows.iter().map(|row| {
            let met = match row.verdict {
                Verdict::Met => "yes",
                Verdict::Missed => "NO",
                Verdict::None => "",
            };
            [&row.figure, &row.measured, &row.target, met]
        }));
        let [a, b, c, d] = [0, 1, 2, 3]
            .map(|column| table.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
        for [figure, measured, target, met] in table {
            println!("| {figure:a$} | {measured:b$} | {target:c$} | {met:d$} |");
        }
        let missed = self.rows.iter().filter(|row| row.verdict == Verdict::Missed).count();
        ensure!(missed == 0, "targets missed: {missed}");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meets(total: usize, failed: usize, percent: f64) -> bool {
        let mut report = Report::new(PathBuf::new());
        report.share("figure", &Tally { total, failed, details: Vec::new() }, percent).unwrap();
        report.finish().is_ok()
    }

    #[test]
    fn a_share_below_its_target_fails_the_run() {
        assert!(meets(1000, 1, 99.9));
        assert!(!meets(999, 1, 99.9));
        assert!(!meets(10_000_000, 1, 100.0));
    }
}
