//! What is read is printed back, however the file was saved.

use ir_core::display::OperandTypes;
use ir_core::{Module, Opcode, Source};

const INSTRUCTIONS: &str = include_str!("samples/instructions.sil");
const ENTITIES: &str = include_str!("samples/entities.sil");

fn read(text: &str) -> Module {
    let reading = ir_text::read(Source::new("sample.sil", text.to_owned()), &Default::default());
    reading.into_result().unwrap_or_else(|errors| panic!("{}", errors[0]))
}

fn assert_same_lines(printed: &str, expected: &str) {
    for (printed, expected) in printed.lines().zip(expected.lines()) {
        assert_eq!(printed, expected);
    }
    assert_eq!(printed.lines().count(), expected.lines().count());
}

#[test]
fn every_instruction_is_printed_as_it_was_read() {
    let module = read(INSTRUCTIONS);
    assert_same_lines(&ir_text::to_string(&module), INSTRUCTIONS);
    let (_, body) = module.bodies().next().unwrap();
    for &opcode in Opcode::ALL {
        let inst = body.all_insts().find(|&inst| body.opcode(inst) == opcode);
        let inst = inst.unwrap_or_else(|| panic!("the sample has no `{opcode}`"));
        assert!(body.decode(inst).is_some(), "`{opcode}` lacks a field of its row");
    }
}

/// The second line of a pattern is not read in full, so each must come out as if it were.
#[test]
fn a_repeated_instruction_keeps_its_own_values_and_blocks() {
    let numbered = |first: usize| {
        let (mut names, mut pieces) = (Vec::new(), INSTRUCTIONS.split('%'));
        let mut text = pieces.next().unwrap().replacen('@', &format!("@from_{first}_"), 1);
        for piece in pieces {
            let (name, rest) =
                piece.split_at(piece.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap());
            if name.is_empty() {
                // An index of a key path.
                text.extend(["%", rest]);
                continue;
            }
            names.push(name);
            text += &format!("%{}{rest}", first + names.iter().position(|&it| it == name).unwrap());
        }
        text.replace("\nbb", &format!("\nbb{first}")).replace(" bb", &format!(" bb{first}"))
    };
    let text = numbered(1) + &numbered(700);
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert_same_lines(&ir_text::to_string(&one_thread.install(|| read(&text))), &text);
}

#[test]
fn a_known_line_may_go_on_below_or_hide_a_name_in_a_string() {
    let function =
        |body: &str| format!("sil @f : $@convention(thin) () -> () {{\nbb0:\n{body}}}\n\n");
    let lines = "  %0 = alloc_stack $T\n  %1 = alloc_stack $T<U>\n  %2 = alloc_stack $T, let\n  \
        cond_fail %0, \"%0 // a\"\n  cond_fail %1, \"%2 // a\"\n  dealloc_stack %1\n  \
        dealloc_stack %2 : $*T\n  dealloc_stack undef : $*T\n  unreachable\n";
    let broken = lines.replace(", let", "\n , let").replace("%2 : ", "%2 // a\n : ");
    assert_eq!(ir_text::to_string(&read(&function(&broken))), function(lines));
}

#[test]
fn every_entity_is_printed_as_it_was_read() {
    assert_same_lines(&ir_text::to_string(&read(ENTITIES)), ENTITIES);
}

#[test]
fn what_tables_and_text_name_counts_as_used() {
    let module = read(ENTITIES);
    let named: Vec<&str> =
        module.functions_named_at_top_level().into_iter().map(|name| &module.cx[name]).collect();
    for name in [
        "replaced",
        "area",
        "destroy",
        "witness",
        "default_area",
        "close",
        "getter",
        "covered",
        "original",
        "derivative",
    ] {
        assert!(named.contains(&name), "{name}");
    }
    assert!(!named.contains(&"effects_only"));
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    for sample in [INSTRUCTIONS, ENTITIES] {
        let saved = [
            sample.replace('\n', "\r\n"),
            sample.replace('\n', "\r"),
            format!("\u{FEFF}{sample}"),
            sample.trim_end().to_owned(),
        ];
        for text in saved {
            assert_same_lines(&ir_text::to_string(&read(&text)), sample);
        }
    }
    let tabbed =
        INSTRUCTIONS.replace("\n  ", "\n\t").replace(" : $", "\t:\t$").replace(" -> ", "\t->\t");
    assert_same_lines(&ir_text::to_string(&read(&tabbed)), INSTRUCTIONS);
}

#[test]
fn operand_types_can_be_left_out_and_worked_out_again() {
    let print = |text: &str, operand_types| {
        let mut out = Vec::new();
        ir_text::print(&read(text), operand_types, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    };
    let typed = print(ENTITIES, OperandTypes::Always);
    assert!(typed.contains("load [trivial] %1 : $*Int, scope 1"), "{typed}");
    assert!(print(&typed, OperandTypes::Never).contains("load [trivial] %1, scope 1"));
}

#[test]
fn a_cut_anywhere_is_read_or_refused() {
    for (end, _) in ENTITIES.char_indices().step_by(3) {
        let reading =
            ir_text::read(Source::new("cut.sil", ENTITIES[..end].to_owned()), &Default::default());
        for error in reading.diagnostics {
            assert!(error.to_string().contains("cut.sil:"), "{error}");
        }
    }
}
