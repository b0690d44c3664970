//! Each builtin on numbers gives the interpreter's bits, at every width and at the edges.

use std::fmt::Write;

use ossa::codegen::{Jit, JitOptions};
use ossa::interp::{RunOptions, Value};

use crate::{call, read};

const WIDTHS: [u32; 8] = [1, 8, 21, 32, 63, 64, 100, 128];

/// A function that makes `%a` and `%b` of four words, and folds what some builtins give into one.
struct Probe {
    body: String,
    count: usize,
}

impl Probe {
    fn new(bits: u32) -> Self {
        let mut probe = Self { body: String::new(), count: 0 };
        probe.line("%v0 = integer_literal $Builtin.Int128, 0");
        probe.line("%half = integer_literal $Builtin.Int128, 64");
        probe.line("%mix = integer_literal $Builtin.Int128, 1099511628211");
        for (name, low, high) in [("a", "%0", "%1"), ("b", "%2", "%3")] {
            let [low, high] =
                [low, high].map(|word| probe.apply("zext_Int64_Int128", &[word], "Int128"));
            let high = probe.apply("shl_Int128", &[&high, "%half"], "Int128");
            let whole = probe.apply("or_Int128", &[&low, &high], "Int128");
            probe.line(&format!("%{name} = builtin \"truncOrBitCast_Int128_Int{bits}\"({whole}) : $Builtin.Int{bits}"));
        }
        probe
    }

    fn line(&mut self, text: &str) {
        writeln!(self.body, "  {text}").unwrap();
    }

    fn define(&mut self, text: &str) -> String {
        let name = format!("%t{}", self.body.len());
        self.line(&format!("{name} = {text}"));
        name
    }

    fn apply(&mut self, builtin: &str, args: &[&str], result: &str) -> String {
        self.define(&format!("builtin \"{builtin}\"({}) : $Builtin.{result}", args.join(", ")))
    }

    fn fold(&mut self, value: &str, bits: u32) {
        let wide = self.apply(&format!("zextOrBitCast_Int{bits}_Int128"), &[value], "Int128");
        let mixed = self.apply("mul_Int128", &[&format!("%v{}", self.count), "%mix"], "Int128");
        self.count += 1;
        self.line(&format!(
            "%v{} = builtin \"add_Int128\"({mixed}, {wide}) : $Builtin.Int128",
            self.count
        ));
    }

    fn plain(&mut self, builtin: &str, args: &[&str], bits: u32) {
        let value = self.apply(builtin, args, &format!("Int{bits}"));
        self.fold(&value, bits);
    }

    fn checked(&mut self, builtin: &str, args: &[&str], bits: u32) {
        let pair = self.define(&format!(
            "builtin \"{builtin}\"({}) : $(Builtin.Int{bits}, Builtin.Int1)",
            args.join(", ")
        ));
        for (index, bits) in [(0, bits), (1, 1)] {
            let part = self.define(&format!("tuple_extract {pair}, {index}"));
            self.fold(&part, bits);
        }
    }

    /// Compares the two ways of running it, on each pair of `numbers` that `is_defined`.
    fn check(mut self, numbers: &[u128], is_defined: impl Fn(u128, u128) -> bool) {
        let whole = format!("%v{}", self.count);
        let high = self.apply("lshr_Int128", &[&whole, "%half"], "Int128");
        let both = self.apply("xor_Int128", &[&whole, &high], "Int128");
        let result = self.apply("trunc_Int128_Int64", &[&both], "Int64");
        let (word, body) = ("Builtin.Int64", &self.body);
        let module = read(&format!(
            "sil @probe : $@convention(thin) ({word}, {word}, {word}, {word}) -> {word} {{
bb0(%0 : ${word}, %1 : ${word}, %2 : ${word}, %3 : ${word}):\n{body}  return {result}\n}}"
        ));
        let mut jit = Jit::compile(&module, JitOptions::entry("probe")).unwrap();
        let pairs = numbers.iter().flat_map(|&a| numbers.iter().map(move |&b| (a, b)));
        let pairs: Vec<_> = pairs.filter(|&(a, b)| is_defined(a, b)).collect();
        assert!(!pairs.is_empty());
        for (a, b) in pairs {
            let words = [a as i64, (a >> 64) as i64, b as i64, (b >> 64) as i64];
            let arguments = words.iter().map(|&word| Value::Int(word.into())).collect();
            let expected =
                ossa::interp::run(&module, &RunOptions { arguments, ..RunOptions::entry("probe") });
            let found = call(&mut jit, "probe", &words).outcome.map(|word| Value::Int(word.into()));
            assert_eq!(found, Ok(expected.outcome.unwrap()), "{a:#x} and {b:#x} in\n{body}");
        }
    }
}

fn edges(bits: u32) -> Vec<u128> {
    let (all, top) = (u128::MAX >> (128 - bits), 1u128 << (bits - 1));
    let pattern = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
    [0, 1, 3, all, all - 1, top, top - 1, 1 << (bits / 2), pattern]
        .map(|number| number & all)
        .into()
}

#[test]
fn integers() {
    for bits in WIDTHS {
        let mut probe = Probe::new(bits);
        let ty = format!("Int{bits}");
        probe.line("%no = integer_literal $Builtin.Int1, 0");
        for name in ["add", "sub", "mul", "and", "or", "xor"] {
            probe.plain(&format!("{name}_{ty}"), &["%a", "%b"], bits);
        }
        for name in ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"] {
            probe.plain(&format!("cmp_{name}_{ty}"), &["%a", "%b"], 1);
        }
        let constants = [-1, 0, 1]
            .map(|number| probe.define(&format!("integer_literal $Builtin.{ty}, {number}")));
        for name in ["sadd", "ssub", "smul", "uadd", "usub", "umul"] {
            for other in constants.iter().map(String::as_str).chain(["%b"]) {
                probe.checked(&format!("{name}_with_overflow_{ty}"), &["%a", other, "%no"], bits);
            }
        }
        for name in ["ctlz", "cttz"] {
            probe.plain(&format!("int_{name}_{ty}"), &["%a", "%no"], bits);
        }
        probe.plain(&format!("int_ctpop_{ty}"), &["%a"], bits);
        if bits % 16 == 0 {
            probe.plain(&format!("int_bswap_{ty}"), &["%a"], bits);
        }
        for other in WIDTHS {
            if other > bits {
                probe.plain(&format!("sext_{ty}_Int{other}"), &["%a"], other);
                continue;
            }
            for name in ["s_to_s", "s_to_u", "u_to_s", "u_to_u"] {
                probe.checked(&format!("{name}_checked_trunc_{ty}_Int{other}"), &["%a"], other);
            }
        }
        for (name, float) in [("sitofp", 32), ("sitofp", 64), ("uitofp", 32), ("uitofp", 64)] {
            let value = probe.apply(
                &format!("{name}_{ty}_FPIEEE{float}"),
                &["%a"],
                &format!("FPIEEE{float}"),
            );
            probe.plain(&format!("bitcast_FPIEEE{float}_Int{float}"), &[&value], float);
        }
        probe.check(&edges(bits), |_, _| true);
    }
}

#[test]
fn division_and_shifts() {
    for bits in WIDTHS.into_iter().skip(1) {
        let (least, minus_one) = (1 << (bits - 1), u128::MAX >> (128 - bits));
        let mut probe = Probe::new(bits);
        let width = probe.define(&format!("integer_literal $Builtin.Int{bits}, {bits}"));
        let distance =
            probe.apply(&format!("urem_Int{bits}"), &["%b", &width], &format!("Int{bits}"));
        for name in ["sdiv", "srem", "udiv", "urem"] {
            probe.plain(&format!("{name}_Int{bits}"), &["%a", "%b"], bits);
        }
        for name in ["shl", "lshr", "ashr"] {
            probe.plain(&format!("{name}_Int{bits}"), &["%a", &distance], bits);
        }
        probe.check(&edges(bits), |a, b| b != 0 && (a, b) != (least, minus_one));
    }
}

#[test]
fn floats() {
    let numbers = [0.0, -0.0, 0.5, 2.5, -7.75, 1e15, f64::INFINITY, f64::NAN];
    for bits in [32, 64] {
        let ty = format!("FPIEEE{bits}");
        let start = || {
            let mut probe = Probe::new(bits);
            let floats = ["%a", "%b"]
                .map(|name| probe.apply(&format!("bitcast_Int{bits}_{ty}"), &[name], &ty));
            (probe, floats)
        };
        let encode =
            |x: f64| if bits == 32 { (x as f32).to_bits().into() } else { u128::from(x.to_bits()) };

        let (mut probe, [a, b]) = start();
        for name in [
            "oeq", "one", "olt", "ole", "ogt", "oge", "ord", "ueq", "une", "ult", "ule", "ugt",
            "uge", "uno",
        ] {
            probe.plain(&format!("fcmp_{name}_{ty}"), &[&a, &b], 1);
        }
        probe.check(&numbers.map(encode), |_, _| true);

        // The bits of a NaN are not fixed, so nothing here makes one.
        let (mut probe, [a, b]) = start();
        let binary = ["fadd", "fsub", "fmul", "fdiv", "frem", "int_copysign"].map(|name| (name, 2));
        let unary = [
            "fneg",
            "int_fabs",
            "int_floor",
            "int_ceil",
            "int_trunc",
            "int_round",
            "int_rint",
            "int_sin",
            "int_exp2",
        ];
        for (name, count) in
            binary.into_iter().chain(unary.map(|name| (name, 1))).chain([("int_fma", 3)])
        {
            let value = probe.apply(&format!("{name}_{ty}"), &[&a, &b, a.as_str()][..count], &ty);
            probe.plain(&format!("bitcast_{ty}_Int{bits}"), &[&value], bits);
        }
        let product = probe.apply(&format!("fmul_{ty}"), &[&a, &b], &ty);
        probe.plain(&format!("fptosi_{ty}_Int64"), &[&a], 64);
        probe.plain(&format!("fptosi_{ty}_Int128"), &[&product], 128);
        probe.check(&[0.5, 2.5, -7.75, 1e15, -3e10].map(encode), |_, _| true);
    }
}
