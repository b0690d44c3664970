//! `ossa completions`.

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command};
use clap_complete::Shell;
use ossa::ir::Registry;

use super::output::write_to;
use super::status::{Outcome, Status};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ossa completions bash > ~/.local/share/bash-completion/completions/ossa
  ossa completions zsh > ~/.zfunc/_ossa
  ossa completions fish > ~/.config/fish/completions/ossa.fish")]
pub struct Completions {
    /// The shell to print a script for
    shell: Shell,
}

impl Completions {
    pub fn run(&self, mut command: Command, registry: &Registry) -> Outcome {
        // The parser takes any name, so that the registry can suggest the nearest.
        let offer_names = |argument: Arg| {
            let names: Vec<_> = match argument.get_id().as_str() {
                "passes" | "print_after" => registry.passes().iter().map(|it| it.name()).collect(),
                "checks" => registry.checks().iter().map(|it| it.name).collect(),
                "analysis" => registry.analyses().iter().map(|it| it.name).collect(),
                _ => return argument,
            };
            argument.value_parser(PossibleValuesParser::new(names))
        };
        // Subcommands get their options only now.
        command.build();
        let mut command = command.mut_subcommands(|subcommand| subcommand.mut_args(offer_names));
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "ossa", &mut script);
        write_to(None, |out| out.write_all(&script))?;
        Ok(Status::Done)
    }
}
