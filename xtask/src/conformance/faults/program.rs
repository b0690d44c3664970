//! Takes a program apart into its function bodies, and a module that declares all they need.

use std::sync::LazyLock;

use regex::Regex;

use crate::conformance::sil_text::{function_name, without_comment};

/// A function as `swiftc` printed it.
pub struct Function {
    pub name: String,
    header: String,
    /// The lines between the braces, without comments and blank lines.
    pub body: Vec<String>,
}

impl Function {
    pub fn has_ownership(&self) -> bool {
        self.header.contains("[ossa]")
    }

    /// A function called `name`, with this one's attributes and type, and with `body`.
    pub fn clone_as(&self, name: &str, body: &[String]) -> String {
        let header = self.header.replacen(&format!("@{}", self.name), &format!("@{name}"), 1);
        format!("{header}\n{}\n}}\n\n", body.join("\n"))
    }
}

/// A program in two parts. Any of the functions can be appended to `declarations` under a new name.
pub struct Program {
    pub declarations: String,
    pub functions: Vec<Function>,
}

impl Program {
    pub fn split(text: &str) -> Self {
        // Swift wants a body for every function that is not public.
        static LINKAGE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new("^sil (hidden|private|shared|public_external|non_abi) ")
                .expect("the regex is valid")
        });
        let mut program = Self { declarations: String::new(), functions: Vec::new() };
        let mut lines = text.lines().map(without_comment).filter(|line| !line.is_empty());
        while let Some(line) = lines.next() {
            let Some(name) = function_name(line) else {
                program.declarations.extend([line, "\n"]);
                continue;
            };
            let body: Vec<_> =
                lines.by_ref().take_while(|&line| line != "}").map(String::from).collect();
            // A declaration with a list of effects has braces too, and is kept as it is.
            if body.iter().all(|line| line.starts_with('[')) {
                program.declarations += &format!("{line}\n{}\n}}\n", body.join("\n"));
                continue;
            }
            let declaration = LINKAGE.replace(line.trim_end_matches('{'), "sil ");
            program.declarations.extend([&declaration, "\n"]);
            program.functions.push(Function {
                name: name.to_owned(),
                header: line.to_owned(),
                body,
            });
        }
        program
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_leaves_a_public_declaration_behind() {
        let text = "// f\nsil hidden [ossa] @f : $T {\nbb0:\n  unreachable // id: %0\n} // end\n";
        let Program { declarations, functions } = Program::split(text);
        assert_eq!(declarations, "sil [ossa] @f : $T \n");
        let clone = functions[0].clone_as("g", &functions[0].body);
        assert_eq!(clone, "sil hidden [ossa] @g : $T {\nbb0:\n  unreachable\n}\n\n");
    }
}
