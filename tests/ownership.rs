//! The ownership check against a naive one, on large functions, and the queries that it shares.

use std::collections::BTreeSet;
use std::fmt::Write;

use ossa::analysis::lifetime::{LifetimeUses, borrow_introducers, enclosing_values};
use ossa::ir::{Module, OperandId, Source, ValueId, View};

/// A module of one function whose parameter `%a` is guaranteed.
fn module_with(body: &str) -> Module {
    let text = format!(
        "sil_stage canonical\nclass C {{ @_hasStorage var next: C {{ get set }} }}\n\
         sil [ossa] @f : $@convention(thin) (@guaranteed C) -> () {{\n\
         entry(%a : @guaranteed $C):\n{body}\n}}\n"
    );
    let reading = ossa::text::read(Source::new("f.sil", text), &Default::default());
    reading.into_result().unwrap_or_else(|errors| panic!("{errors:#?}"))
}

/// The values that the ownership check reports.
fn reported(body: &str) -> BTreeSet<String> {
    let module = module_with(body);
    let check = ossa::registry().check("ownership").unwrap();
    let functions: Vec<_> = module.functions().collect();
    let verdict = ossa::ir::verify(&module, &functions, &[check]).unwrap();
    verdict.diagnostics.into_iter().filter_map(|diagnostic| diagnostic.value).collect()
}

const VALUES: usize = 3;

/// A block that uses (`false`) and destroys (`true`) values made at the entry.
struct Block {
    events: Vec<(usize, bool)>,
    successors: Vec<usize>,
    returns: bool,
}

/// Whether some path uses `value` when it is dead, or returns while it is alive.
fn is_faulty(blocks: &[Block], value: usize) -> bool {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![(0, true)]);
    while let Some((position, mut alive)) = pending.pop() {
        if !seen.insert((position, alive)) {
            continue;
        }
        let block = &blocks[position];
        for &(_, destroys) in block.events.iter().filter(|event| event.0 == value) {
            if !std::mem::replace(&mut alive, !destroys) {
                return true;
            }
        }
        if block.returns && alive {
            return true;
        }
        pending.extend(block.successors.iter().map(|&next| (next, alive)));
    }
    false
}

quickcheck::quickcheck! {
    fn agrees_with_a_search_of_all_paths(seeds: Vec<[u8; 5]>, crosses_words: bool) -> bool {
        let count = seeds.len().min(7);
        if count == 0 {
            return true;
        }
        let block = |seed: &[u8; 5]| {
            let [first, second, shape, left, right] = seed.map(usize::from);
            let events = [first, second].into_iter().filter(|event| event % 16 < 2 * VALUES);
            let fan_out = [0, 0, 1, 2, 2, 2][shape % 6];
            Block {
                events: events.map(|event| (event % 16 / 2, event % 2 == 1)).collect(),
                successors: [left % count, right % count][..fan_out].to_vec(),
                returns: shape % 6 == 0,
            }
        };
        let blocks: Vec<_> = seeds[..count].iter().map(block).collect();
        let mut body = String::new();
        for value in 0..VALUES {
            for filler in 0..if crosses_words { 150 } else { 0 } {
                writeln!(body, "%f{value}_{filler} = copy_value %a\ndestroy_value %f{value}_{filler}").unwrap();
            }
            writeln!(body, "%v{value} = copy_value %a").unwrap();
        }
        body += "br b0\n";
        // The search does not enter blocks that never run, so they are left out.
        let mut reached = BTreeSet::from([0]);
        for _ in 0..count {
            reached.extend(reached.clone().into_iter().flat_map(|at| blocks[at].successors.clone()));
        }
        for (position, block) in reached.into_iter().map(|at| (at, &blocks[at])) {
            writeln!(body, "b{position}:").unwrap();
            for &(value, destroys) in &block.events {
                writeln!(body, "{} %v{value}", if destroys { "destroy_value" } else { "fix_lifetime" }).unwrap();
            }
            body += &match block.successors[..] {
                [only] => format!("br b{only}\n"),
                [left, right] => format!("cond_br undef, b{left}, b{right}\n"),
                _ if block.returns => "return undef : $()\n".to_owned(),
                _ => "unreachable\n".to_owned(),
            };
        }
        let faulty = (0..VALUES).filter(|&value| is_faulty(&blocks, value));
        reported(&body) == faulty.map(|value| format!("%v{value}")).collect()
    }
}

#[test]
fn finds_one_fault_among_many_values_and_branches() {
    let lines = |line: &dyn Fn(usize) -> String| (0..2000).map(line).collect::<String>();
    let body = [
        lines(&|n| format!("%v{n} = copy_value %a\n")),
        lines(&|n| format!("cond_br undef, l{n}, r{n}\nl{n}:\nbr j{n}\nr{n}:\nbr j{n}\nj{n}:\n")),
        lines(&|n| format!("destroy_value %v{n}\n")),
        "return undef : $()".to_owned(),
    ]
    .concat();
    assert_eq!(reported(&body), BTreeSet::new());
    let early = body.replace("\nl900:\n", "\nl900:\ndestroy_value %v1234\n");
    assert_eq!(reported(&early), BTreeSet::from(["%v1234".to_owned()]));
}

const SCOPES: &str = "
  %owner = copy_value %a
  fix_lifetime %owner
  %outer = begin_borrow %owner
  %cast = unchecked_ref_cast %outer to $C
  %field = ref_element_addr %cast, #C.next
  %loaded = load_borrow %field
  end_borrow %loaded
  br next(%outer, %owner)
next(%again : @guaranteed $C, %heir : @owned $C):
  %pair = tuple (%again, %a)
  end_borrow %again
  destroy_value %heir
  return undef : $()";

fn value(view: View<'_>, name: &str) -> ValueId {
    view.all_values().find(|&value| view.value_label(value) == name).unwrap()
}

#[test]
fn uses_are_gathered_through_scopes_and_addresses() {
    let module = module_with(SCOPES);
    let (_, view) = module.bodies().next().unwrap();
    let users = |operands: &[OperandId]| {
        let mnemonics = operands.iter().map(|&operand| view.opcode(view.user(operand)).mnemonic());
        Vec::from_iter(mnemonics.collect::<BTreeSet<_>>()).join(" ")
    };
    let uses = LifetimeUses::of(view, value(view, "%owner"));
    assert_eq!(users(&uses.ending), "br");
    assert_eq!(users(&uses.regular), "begin_borrow fix_lifetime");
    let implicit = "br end_borrow load_borrow ref_element_addr unchecked_ref_cast";
    assert_eq!((users(&uses.implicit).as_str(), uses.escapes), (implicit, false));
}

#[test]
fn scopes_know_their_introducers_and_owners() {
    let module = module_with(SCOPES);
    let (_, view) = module.bodies().next().unwrap();
    let names = |values: &[ValueId]| Vec::from_iter(values.iter().map(|&it| view.value_label(it)));
    assert_eq!(names(&borrow_introducers(view, value(view, "%cast"))), ["%outer"]);
    assert_eq!(names(&borrow_introducers(view, value(view, "%pair"))), ["%a", "%again"]);
    assert_eq!(names(&enclosing_values(view, value(view, "%outer"))), ["%owner"]);
    assert_eq!(names(&enclosing_values(view, value(view, "%again"))), ["%heir"]);
}
