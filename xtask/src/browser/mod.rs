//! Uses the pages of `ossa view` as a person would, in headless Chromium.

mod chromium;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use self::chromium::Tab;
use crate::cargo;

#[derive(clap::Args)]
pub struct Options {
    /// The browser
    #[arg(long, default_value = "chromium")]
    chromium: PathBuf,
    /// The program to test [default: a new build]
    #[arg(long)]
    ossa: Option<PathBuf>,
    /// Also opens this module, and its largest function
    #[arg(long, value_name = "FILE")]
    module: Option<PathBuf>,
}

struct Session {
    tab: Tab,
    ossa: PathBuf,
    folder: PathBuf,
}

type Scenario = fn(&mut Session) -> Result<()>;

const SCENARIOS: [(&str, Scenario); 7] = [
    ("a finding and a value", Session::finding),
    ("passes", Session::passes),
    ("a pass on 6,000 instructions", Session::pass_on_a_large_function),
    ("hostile names", Session::hostile_names),
    ("an SVG file", Session::svg_file),
    ("500 blocks", Session::many_blocks),
    ("13,000 functions", Session::many_functions),
];

pub fn run(options: &Options) -> Result<()> {
    let chromium =
        which::which(&options.chromium).context("install Chromium, or use --chromium")?;
    if options.ossa.is_none() {
        cargo::run("build --profile quick", &[])?;
    }
    let ossa = options.ossa.clone().unwrap_or(cargo::target_folder().join("quick/ossa"));
    let folder = cargo::target_folder().join("browser");
    fs::create_dir_all(&folder)?;
    let mut session = Session { tab: Tab::start(&chromium)?, ossa: ossa.canonicalize()?, folder };
    for (name, scenario) in SCENARIOS {
        scenario(&mut session).with_context(|| format!("in the scenario with {name}"))?;
        println!("ok: {name}");
    }
    if let Some(module) = &options.module {
        session.any_module(&module.canonicalize()?)?;
    }
    println!("the pages and screenshots are in {}", session.folder.display());
    Ok(())
}

/// An expression for the texts of the elements of `selector`.
fn texts(selector: &str) -> String {
    format!("[...document.querySelectorAll({})].map((node) => node.textContent)", json!(selector))
}

fn count(selector: &str) -> String {
    format!("{}.length", texts(selector))
}

fn is_visible(selector: &str) -> String {
    format!("document.querySelector('{selector}').getBoundingClientRect().bottom <= innerHeight")
}

/// Whether no row sticks out of its block.
const ROWS_FIT: &str = "[...document.querySelectorAll('.block text')].every((row) => \
    row.getBBox().x + row.getBBox().width < row.parentNode.firstChild.getBBox().width)";

impl Session {
    /// Runs `ossa view`, and opens what it writes.
    fn view(&mut self, file: impl AsRef<Path>, arguments: &[&str], name: &str) -> Result<()> {
        let (page, start) = (self.folder.join(name), Instant::now());
        let mut command = Command::new(&self.ossa);
        command.arg("view").arg(file.as_ref()).args(arguments).arg("-o").arg(&page);
        let output = command.current_dir(cargo::workspace_root()).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let written = start.elapsed();
        self.tab.open(&page)?;
        self.tab.wait_for("!document.body || !!document.body.dataset.shown")?;
        let (size, opened) = (fs::metadata(&page)?.len() >> 10, start.elapsed() - written);
        println!("  {name}: {size} KiB, written in {written:.1?}, opened in {opened:.1?}");
        Ok(())
    }

    fn view_text(&mut self, text: &str, arguments: &[&str], name: &str) -> Result<()> {
        let file = self.folder.join(format!("{name}.sil"));
        fs::write(&file, text)?;
        self.view(file, arguments, &format!("{name}.html"))
    }

    fn wait_until_shown(&mut self, function_and_step: &str) -> Result<()> {
        self.tab.wait_for(&format!("document.body.dataset.shown === {}", json!(function_and_step)))
    }

    fn screenshot(&mut self, name: &str) -> Result<()> {
        self.tab.screenshot(&self.folder.join(name).with_extension("png"))
    }

    fn finding(&mut self) -> Result<()> {
        self.view("examples/use_after_free.sil", &[], "finding.html")?;
        self.tab.expect(&texts("text.error"), ["↑ %node is used after it is consumed"])?;
        self.tab.expect(&texts(".block.path > text:first-of-type > .m"), ["entry", "done"])?;
        self.tab.expect(&count(".edge.path"), 1)?;
        self.tab.expect(ROWS_FIT, true)?;
        self.tab.resize(1240, 660)?;
        self.view("examples/leak.sil", &[], "view.html")?;
        self.tab.expect(&texts("article .badge"), ["leak"])?;
        self.tab.click(".v", "%item")?;
        self.screenshot("view")?;
        self.tab.resize(1280, 720)?;

        self.view("tests/files/view/lifetime.sil", &[], "value.html")?;
        self.tab.click(".v", "%copy")?;
        self.tab.expect(&texts("#selection h3, #selection .badge"), ["%copy", "owned"])?;
        let marks =
            ["definition", "regular", "implicit", "ending"].map(|it| count(&format!("rect.{it}")));
        self.tab.expect(&format!("[{}]", marks.join(",")), [1, 1, 2, 1])?;
        self.tab.expect(&texts("#range"), ["entry head body again keep drop"])?;
        self.tab.expect(&count(".edge.live"), 6)?;
        self.screenshot("value")?;
        self.tab.click(".v", "%borrow")?;
        self.tab.expect(&texts("#range"), ["body"])?;
        self.tab.expect(&count(".edge.live"), 0)
    }

    fn passes(&mut self) -> Result<()> {
        self.view("tests/files/view/passes.sil", &["--passes=semantic-arc-opts,dce"], "pass.html")?;
        self.tab.expect(
            &texts("figcaption"),
            ["before semantic-arc-opts", "after semantic-arc-opts"],
        )?;
        self.tab.expect(&count("rect.removed"), 2)?;
        self.tab.expect(
            &texts("#selection code"),
            ["%1 = copy_value %0", "destroy_value %1", "fix_lifetime %0"],
        )?;
        self.tab.click("#steps a", "input")?;
        self.wait_until_shown("f/0")?;
        self.tab.expect(&count("figure"), 1)?;

        self.view("examples/linked_list.sil", &["-O"], "pipeline.html")?;
        self.tab.type_text("/sum\n")?;
        self.tab.wait_for("document.body.dataset.shown.includes('sum')")?;
        self.tab.expect(ROWS_FIT, true)?;
        self.screenshot("pipeline")?;
        self.tab.type_text("]")?;
        self.tab.wait_for("document.body.dataset.shown.endsWith('/2')")?;
        let scheme =
            |value| json!({ "features": [{ "name": "prefers-color-scheme", "value": value }] });
        self.tab.call("Emulation.setEmulatedMedia", scheme("dark"))?;
        self.screenshot("dark")?;
        self.tab.call("Emulation.setEmulatedMedia", scheme("light")).map(drop)
    }

    /// The pass manager would give a function of this size new ids, if it were let.
    fn pass_on_a_large_function(&mut self) -> Result<()> {
        let mut text = "sil @f : $(Builtin.Int1) -> () {\nbb0(%flag : $Builtin.Int1):\n".to_owned();
        for n in 0..3000 {
            writeln!(text, "%dead{n} = tuple ()\ncond_fail %flag")?;
        }
        self.view_text(&(text + "unreachable\n}"), &["--passes=dce"], "large")?;
        self.tab.expect(&texts("#selection h4"), ["3,000 instructions removed"])
    }

    fn hostile_names(&mut self) -> Result<()> {
        let name = "<script>alert(0)<\\script> \"a\" 'b' &amp;";
        let text =
            fs::read_to_string(cargo::workspace_root().join("tests/files/view/hostile_names.sil"))?;
        let file = self.folder.join(name);
        fs::write(&file, text)?;
        self.view(file, &[], "hostile.html")?;
        self.tab.expect(&texts("h1, title"), [format!("{name} · ossa"), name.to_owned()])?;
        self.tab
            .expect(&texts("h2"), ["</script><script>alert(3)</script> \"quoted\" 'name' <!--"])?;
        self.tab.click(".v", "%constructor")?;
        self.tab.expect(&texts("#selection .badge + code"), ["$`<img src=x onerror=alert(2)>`"])?;
        self.screenshot("hostile")?;
        self.tab.click(".link", "@größe")?;
        self.wait_until_shown("größe/0")?;
        self.tab
            .expect(&texts(".q"), [r#""</script><script>alert(1)</script> \" ' &amp; ]]>""#])?;
        self.tab.expect(&count("img, parsererror, script:not([type])"), 1)
    }

    fn svg_file(&mut self) -> Result<()> {
        self.view("tests/files/view/hostile_names.sil", &["--function=größe"], "hostile.svg")?;
        self.tab.expect(&count("script, parsererror"), 0)?;
        self.view("tests/files/view/lifetime.sil", &[], "lifetime.svg")?;
        self.tab.expect(&count(".block"), 7)?;
        self.tab.expect(ROWS_FIT, true)
    }

    /// A hundred loops in a row, each of which may also leave the function.
    fn many_blocks(&mut self) -> Result<()> {
        let mut text = "sil [ossa] @long : $(@owned Builtin.NativeObject, Builtin.Int1) -> () {
            entry(%object : @owned $Builtin.NativeObject, %flag : $Builtin.Int1):\nbr head0\n"
            .to_owned();
        for n in 0..100 {
            writeln!(
                text,
                "head{n}:\ncond_br %flag, body{n}, next{n}
                body{n}:\nfix_lifetime %object\ncond_br %flag, again{n}, leave{n}
                again{n}:\nbr head{n}\nleave{n}:\nbr head100\nnext{n}:\nbr head{}",
                n + 1
            )?;
        }
        text += "head100:\ndestroy_value %object\n%unit = tuple ()\nreturn %unit\n}";
        self.view_text(&text, &[], "blocks")?;
        self.tab.expect(&count(".block"), 502)?;
        self.tab.expect("graphs[0].width < 1200", true)?;
        self.tab.click(".v", "%object")?;
        self.tab.expect(&texts("#range"), ["502 blocks"])?;
        self.screenshot("blocks")?;
        self.tab.click("#selection .place", "head100")?;
        self.tab.expect(&is_visible("rect.ending"), true)?;
        self.tab.click("#fit", "")?;
        self.tab.expect(&is_visible("svg"), true)
    }

    fn many_functions(&mut self) -> Result<()> {
        let mut text = String::new();
        for n in 0..13_000 {
            writeln!(text, "sil [ossa] @f{n} : $(@guaranteed Builtin.NativeObject) -> () {{")?;
            text += "bb0(%0 : @guaranteed $Builtin.NativeObject):\n";
            for copy in 1..=14 {
                writeln!(text, "%{copy} = copy_value %0\ndestroy_value %{copy}")?;
            }
            let leak = if n == 9000 { "%leaked = copy_value %0" } else { "" };
            writeln!(text, "{leak}\n%unit = tuple ()\nreturn %unit\n}}")?;
        }
        self.view_text(&text, &[], "functions")?;
        self.wait_until_shown("f9000/0")?;
        self.tab.expect(&texts("#count"), ["13,000 functions"])?;
        self.tab.evaluate("location.hash = linkTo(functions.find((it) => it.name === 'f90'))")?;
        self.wait_until_shown("f90/0")?;
        self.tab.expect(&is_visible("#functions [aria-current]"), true)?;
        self.tab.type_text("/f1299")?;
        self.tab.expect(&count("#functions a"), 11)?;
        self.tab.click("#functions a", "f12999")?;
        self.wait_until_shown("f12999/0")?;
        self.screenshot("functions")
    }

    fn any_module(&mut self, file: &Path) -> Result<()> {
        self.view(file, &[], "module.html")?;
        let largest = "functions.reduce((a, b) => (a.steps[0].size < b.steps[0].size ? b : a))";
        let (name, start) = (self.tab.evaluate(&format!("{largest}.name"))?, Instant::now());
        self.tab.evaluate(&format!("location.hash = linkTo({largest})"))?;
        self.wait_until_shown(&format!("{}/0", name.as_str().unwrap_or_default()))?;
        let blocks = self.tab.evaluate(&count(".block"))?;
        println!("  its largest function, of {blocks} blocks, opens in {:.1?}", start.elapsed());
        self.screenshot("module")?;
        self.tab.click("#fit", "")?;
        self.screenshot("module-whole")
    }
}
