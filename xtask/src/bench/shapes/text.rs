//! The pieces of SIL that the shapes are made of.

pub const INT: &str = "Builtin.Int64";

/// Functions without a body, which may do anything.
const OPAQUE: [(&str, &str); 8] = [
    ("make", "() -> @owned Node"),
    ("look", "(@guaranteed Node) -> ()"),
    ("take", "(@owned Node) -> ()"),
    ("test", "() -> Builtin.Int1"),
    ("number", "() -> Builtin.Int64"),
    ("show", "(Builtin.Int64) -> ()"),
    ("change", "(@inout Node) -> ()"),
    ("tick", "() -> ()"),
];

/// The text for each number from 1 to `count`.
pub fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (1..=count).map(text).collect()
}

/// The same, with commas between.
pub fn list(count: usize, text: impl Fn(usize) -> String) -> String {
    (1..=count).map(text).collect::<Vec<_>>().join(", ")
}

/// `count` openings, then `middle`, then the closings in reverse.
pub fn bracket(
    count: usize,
    open: impl Fn(usize) -> String,
    middle: &str,
    close: impl Fn(usize) -> String,
) -> String {
    each(count, open) + middle + &each(count, |n| close(count + 1 - n))
}

/// A call of the function `name` of the type `ty`, whose result is `%result`.
pub fn call_typed(result: &str, name: &str, ty: &str, arguments: &str) -> String {
    let function = format!("%{result}_{name}");
    format!(
        "  {function} = function_ref @{name} : $@convention(thin) {ty}\n  \
         %{result} = apply {function}({arguments}) : $@convention(thin) {ty}\n"
    )
}

/// A call of one of the opaque functions.
pub fn call(result: &str, name: &str, arguments: &str) -> String {
    let ty = OPAQUE.iter().find(|opaque| opaque.0 == name).map_or("", |opaque| opaque.1);
    call_typed(result, name, ty, arguments)
}

/// A branch on a condition that is not known.
pub fn branch(on_true: &str, on_false: &str) -> String {
    let condition = format!("to_{on_true}");
    call(&condition, "test", "") + &format!("  cond_br %{condition}, {on_true}, {on_false}\n")
}

/// Runs `then` or not.
pub fn maybe(n: usize, then: &str) -> String {
    branch(&format!("then{n}"), &format!("else{n}"))
        + &format!("then{n}:\n{then}  br join{n}\nelse{n}:\n  br join{n}\njoin{n}:\n")
}

/// `count` branches in a row, each around a call.
pub fn branches(count: usize) -> String {
    each(count, |n| maybe(n, &call(&format!("t{n}"), "tick", "")))
}

/// The start of a loop that tests at its top.
pub fn open_loop(n: usize) -> String {
    let test = branch(&format!("body{n}"), &format!("exit{n}"));
    format!("  br head{n}\nhead{n}:\n{test}body{n}:\n")
}

pub fn close_loop(n: usize) -> String {
    format!("  br head{n}\nexit{n}:\n")
}

/// A function that returns nothing. `head` holds its linkage, attributes and name.
pub fn function(head: &str, ty: &str, parameters: &str, body: &str) -> String {
    format!(
        "sil {head} : $@convention(thin) {ty} {{\nentry({parameters}):\n{body}  \
         %result = tuple ()\n  return %result\n}}\n\n"
    )
}

/// A function that is given the object `%v0`.
pub fn procedure(head: &str, body: &str) -> String {
    function(head, "(@guaranteed Node) -> ()", "%v0 : @guaranteed $Node", body)
}

/// A module of `items`, with the class `Node` and the opaque functions.
pub fn module(items: &str) -> String {
    let declare = |(name, ty)| format!("sil @{name} : $@convention(thin) {ty}\n");
    let opaque: String = OPAQUE.into_iter().map(declare).collect();
    format!(
        "sil_stage canonical\n\nimport Builtin\nimport Swift\n\nclass Node {{}}\n\n{opaque}\n{items}"
    )
}

/// A module of `items` and one large procedure.
pub fn large_with(items: &str, body: &str) -> String {
    module(&(items.to_owned() + &procedure("[ossa] @large", body)))
}

pub fn large(body: &str) -> String {
    large_with("", body)
}
