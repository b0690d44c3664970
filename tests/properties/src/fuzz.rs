//! Checks the properties on one generated program after another. `cargo xtask fuzz` runs this.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io, panic, thread};

use clap::{Parser, ValueEnum};
use fastrand::Rng;
use ir_core::Opcode;
use properties::{Census, Judge, Order, Plant, Property, Trial, Violation, damage};

/// A check that takes this long has hung.
const PATIENCE: Duration = Duration::from_secs(60);
const DAMAGED_TEXTS: usize = 4;
/// As much as the command line gives its threads.
const STACK_BYTES: usize = 16 << 20;

/// Checks the properties on generated programs, and writes each find, reduced, to a file.
#[derive(Parser)]
#[command(bin_name = "cargo xtask fuzz")]
struct Options {
    /// Starts no program after this many seconds.
    #[arg(long, value_name = "N", default_value_t = 60)]
    seconds: u64,
    /// The seed of the first program; the others count up from it [default: by the clock].
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Stops after this many programs.
    #[arg(long, value_name = "N")]
    programs: Option<u32>,
    /// At most about how many statements a function has.
    #[arg(long, value_name = "N", default_value_t = 12)]
    size: u32,
    /// Checks only these properties.
    #[arg(long, value_name = "GROUP,..", value_delimiter = ',')]
    only: Vec<Group>,
    /// Tries only these passes alone, and puts one of them last in each random order.
    #[arg(long, value_name = "NAME,..", value_delimiter = ',')]
    passes: Vec<String>,
    /// Damages also the .sil files under this folder.
    #[arg(long, value_name = "DIR", default_value = "tests/files")]
    corpus: PathBuf,
    /// Where finds go.
    #[arg(long, value_name = "DIR", default_value = "target/fuzz")]
    out: PathBuf,
    /// Prints the program of the seed, and checks nothing.
    #[arg(long)]
    print: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Group {
    /// Programs print and read back, verify and run.
    Programs,
    /// The verifier reports the planted faults that the interpreter hits.
    Planted,
    /// Each pass alone keeps a program valid, and keeps its output.
    Passes,
    /// So does any order of them, and each pipeline.
    Orders,
    /// The number of threads changes nothing.
    Threads,
    /// `infer-ownership` restores stripped programs.
    Inference,
    /// Runs bear out the analyses.
    Analyses,
    /// Damaged text makes nothing panic or hang.
    Damage,
}

/// What is being checked, and since when.
static CURRENT: Mutex<Option<(Instant, String)>> = Mutex::new(None);

fn announce(property: &Property, text: &str) {
    let text = format!("// hangs: {property:?}\n{text}");
    *CURRENT.lock().unwrap_or_else(PoisonError::into_inner) = Some((Instant::now(), text));
}

/// A thread that hangs cannot be stopped, so this ends the process.
fn watch(file: &Path) -> ! {
    loop {
        thread::sleep(Duration::from_secs(1));
        if let Some((start, text)) = &*CURRENT.lock().unwrap_or_else(PoisonError::into_inner)
            && start.elapsed() > PATIENCE
        {
            let written = fs::write(file, text).map_or("cannot write", |()| "see");
            eprintln!("a check has taken over {PATIENCE:?}; {written} {}", file.display());
            std::process::exit(1);
        }
    }
}

fn sil_files(folder: &Path) -> io::Result<Vec<String>> {
    let mut paths = fs::read_dir(folder)?.map(|e| Ok(e?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    let mut texts = Vec::new();
    for path in paths {
        if path.is_dir() {
            texts.extend(sil_files(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "sil") {
            texts.push(String::from_utf8_lossy(&fs::read(path)?).into_owned());
        }
    }
    Ok(texts)
}

struct Fuzzer {
    options: Options,
    judge: Judge,
    /// The passes on trial.
    passes: Vec<&'static str>,
    corpus: Vec<String>,
    seed: u64,
    census: Census,
    covered: BTreeSet<Opcode>,
    /// How often each kind of violation has been seen. Only the first is reduced.
    finds: BTreeMap<String, u32>,
}

impl Fuzzer {
    fn wants(&self, group: Group) -> bool {
        match (&self.options.only[..], &self.options.passes[..]) {
            ([], [_, ..]) => matches!(group, Group::Passes | Group::Orders),
            (only, _) => only.is_empty() || only.contains(&group),
        }
    }

    fn check(&mut self, property: Property, text: &str) -> io::Result<()> {
        announce(&property, text);
        let outcome = self.judge.check(&property, text);
        outcome.or_else(|violation| self.report(&property, text, violation))
    }

    fn report(&mut self, property: &Property, text: &str, violation: Violation) -> io::Result<()> {
        let count = self.finds.entry(violation.kind.clone()).or_default();
        *count += 1;
        if *count > 1 {
            return Ok(());
        }
        let file = self.options.out.join(format!("{}-{}.sil", self.seed, self.finds.len()));
        println!("seed {}: {}; reducing it to {}", self.seed, violation.kind, file.display());
        let find = self.judge.reduce(property, text, violation, &|text| announce(property, text));
        fs::write(file, find.to_string())
    }

    fn random_order(&self, rng: &mut Rng) -> Order {
        let all = self.judge.pass_names();
        let mut passes: Vec<_> = (0..rng.u8(1..12)).filter_map(|_| rng.choice(&all)).collect();
        passes.extend(rng.choice(&self.passes));
        Order { passes: passes.into_iter().copied().collect(), whole_module: rng.bool() }
    }

    fn each_pass_alone(&mut self, text: &str, rng: &mut Rng) -> io::Result<()> {
        for pass in self.passes.clone() {
            let mut changed = false;
            for passes in self.judge.settings_of(pass) {
                let order = Order { passes, whole_module: rng.u8(..4) > 0 };
                let property = Property::Preserved(order.clone());
                announce(&property, text);
                let preserved = panic::AssertUnwindSafe(|| self.judge.preserved(text, &order));
                match panic::catch_unwind(preserved) {
                    Ok(Ok(has_changed)) => changed |= has_changed,
                    _ => self.check(property, text)?,
                }
            }
            *self.census.changed.entry(pass).or_default() += u32::from(changed);
        }
        Ok(())
    }

    fn try_program(&mut self) -> io::Result<()> {
        let module = Trial::new(self.seed, self.options.size).module();
        let text = &ir_text::to_string(&module);
        self.covered.extend(generator::coverage(&module));
        self.census.programs += 1;
        // Each group has its own choices, so that a find comes back when the others are left out.
        let seed = self.seed;
        let rng = || Rng::with_seed(seed);
        if self.wants(Group::Programs) {
            self.check(Property::RoundTrip, text)?;
        }
        if self.judge.check(&Property::Sound, text).is_err() {
            return self.check(Property::Sound, text);
        }
        if self.wants(Group::Planted) {
            for plant in Plant::ALL {
                self.check(Property::Planted(plant, Some(seed)), text)?;
            }
        }
        if self.wants(Group::Passes) {
            self.each_pass_alone(text, &mut rng())?;
        }
        if self.wants(Group::Orders) {
            let rng = &mut rng();
            let mut orders = vec![self.random_order(rng), self.random_order(rng)];
            let pipelines = self.judge.pipelines().filter(|_| self.options.passes.is_empty());
            orders.extend(pipelines.map(|passes| Order { passes, whole_module: rng.bool() }));
            orders
                .into_iter()
                .try_for_each(|order| self.check(Property::Preserved(order), text))?;
        }
        if self.wants(Group::Threads) {
            self.check(Property::Threads(self.random_order(&mut rng())), text)?;
        }
        if self.wants(Group::Inference) {
            let blind = Trial::new(seed, self.options.size).blind_to_lifetimes();
            self.check(Property::Inferred, &blind.text())?;
        }
        if self.wants(Group::Analyses) {
            self.check(Property::Analyses, text)?;
        }
        if self.wants(Group::Damage) {
            let rng = &mut rng();
            for _ in 0..DAMAGED_TEXTS {
                let file = rng.choice(&self.corpus).unwrap_or(text);
                for damaged in [text, file].map(|whole| damage(whole, rng.u64(..))) {
                    self.check(Property::Robust, &damaged)?;
                }
            }
        }
        Ok(())
    }

    fn summarize(&self, first_seed: u64) {
        println!("{} programs from seed {first_seed}", self.census.programs);
        let covered: Vec<_> = self.covered.iter().map(|opcode| opcode.mnemonic()).collect();
        println!("{} of {} instructions: {}", covered.len(), Opcode::ALL.len(), covered.join(" "));
        for (pass, share) in self.census.shares() {
            println!("{share:5.1}% of the programs changed by {pass}");
        }
        for (kind, count) in &self.finds {
            println!("found {count} times: {kind}");
        }
        println!("{} kinds of violation found", self.finds.len());
    }
}

fn fuzz(options: Options) -> Result<bool, Box<dyn Error + Send + Sync>> {
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH)?;
    let first_seed = options.seed.unwrap_or(now.as_millis() as u64);
    if options.print {
        print!("{}", Trial::new(first_seed, options.size).text());
        return Ok(true);
    }
    let judge = Judge::default();
    let passes = match options.passes.is_empty() {
        true => judge.pass_names(),
        false => judge.registry.resolve(&options.passes)?.iter().map(|pass| pass.name()).collect(),
    };
    let corpus = sil_files(&options.corpus)
        .map_err(|error| format!("cannot read {}: {error}", options.corpus.display()))?;
    fs::create_dir_all(&options.out)?;
    let hang_file = options.out.join("hang.sil");
    thread::spawn(move || watch(&hang_file));
    let (census, covered, finds) = Default::default();
    let mut fuzzer =
        Fuzzer { options, judge, passes, corpus, seed: first_seed, census, covered, finds };
    let start = Instant::now();
    while start.elapsed().as_secs() < fuzzer.options.seconds
        && fuzzer.options.programs.is_none_or(|limit| fuzzer.census.programs < limit)
    {
        fuzzer.try_program()?;
        fuzzer.seed = fuzzer.seed.wrapping_add(1);
    }
    fuzzer.summarize(first_seed);
    Ok(fuzzer.finds.is_empty())
}

fn main() -> ExitCode {
    let options = Options::parse();
    // Reducing a panic repeats it thousands of times, so each place speaks only once.
    let (report, seen) = (panic::take_hook(), Mutex::new(BTreeSet::new()));
    panic::set_hook(Box::new(move |info| {
        let place = info.location().map(ToString::to_string);
        if seen.lock().unwrap_or_else(PoisonError::into_inner).insert(place) {
            report(info);
        }
    }));
    // The programs are too small to gain from threads.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(STACK_BYTES).build();
    match pool.map_err(Into::into).and_then(|pool| pool.install(|| fuzz(options))) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
