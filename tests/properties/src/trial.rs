//! One generated program, as quickcheck draws and shrinks it.

use fastrand::Rng;
use generator::Options;
use ir_core::{Module, Release};
use quickcheck::{Arbitrary, Gen, QuickCheck};

/// What makes one program.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    /// The seed of the generator.
    pub seed: u64,
    /// Its other inputs.
    pub options: Options,
}

impl Trial {
    /// The trial that `seed` alone stands for, with functions of at most `max_size` statements.
    pub fn new(seed: u64, max_size: u32) -> Self {
        let mut rng = Rng::with_seed(!seed);
        let release = if rng.u8(..4) == 0 { Release::Swift6_1 } else { Release::Swift6_0 };
        let size = rng.u32(max_size / 4..=max_size);
        Self { seed, options: Options { size, traps: true, observes_lifetimes: true, release } }
    }

    /// A like trial, whose program cannot tell when its objects die.
    #[must_use]
    pub fn blind_to_lifetimes(self) -> Self {
        Self { options: Options { observes_lifetimes: false, ..self.options }, ..self }
    }

    /// The program, as it was built. Every fifth is a functional one.
    pub fn module(&self) -> Module {
        match self.seed % 5 {
            4 => generator::functional_program(self.seed, self.options),
            _ => generator::program(self.seed, self.options),
        }
    }

    /// The program, as SIL.
    pub fn text(&self) -> String {
        ir_text::to_string(&self.module())
    }
}

/// Runs quickcheck on `count` inputs that depend on `seed` alone, with functions of at most `size`
/// statements.
pub fn seeded(seed: u64, count: u64, size: usize) -> QuickCheck {
    QuickCheck::new().rng(Gen::from_size_and_seed(size, seed)).tests(count).max_tests(count)
}

impl Arbitrary for Trial {
    fn arbitrary(source: &mut Gen) -> Self {
        // `u64::arbitrary` favors a few special numbers, which would repeat programs.
        let seed = u64::from_le_bytes(std::array::from_fn(|_| u8::arbitrary(source)));
        Self::new(seed, source.size() as u32)
    }

    fn shrink(&self) -> Box<dyn Iterator<Item = Self>> {
        let Self { seed, options } = *self;
        Box::new(
            options
                .size
                .shrink()
                .map(move |size| Self { seed, options: Options { size, ..options } }),
        )
    }
}
