//! Enums whose variants are spelled as fixed words.

/// Defines an enum with `ALL`, `keyword` and `from_keyword`. A variant is documented by its word.
macro_rules! keyword_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`.")] $(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// How SIL spells it.
            pub const fn keyword(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }

            /// The variant that `word` spells.
            pub fn from_keyword(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)* _ => None }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.keyword())
            }
        }
    };
}
pub(crate) use keyword_enum;

/// The candidate nearest to a misspelled `word`, if any is near enough to suggest.
pub fn nearest_name<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    // The distance is quadratic in the length, and nobody misspells a name this long.
    const LONGEST: usize = 1000;
    if word.len() > LONGEST {
        return None;
    }
    let tolerance = (word.len() / 3).max(2);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= tolerance)
        .filter(|candidate| surplus_letters(word, candidate) <= tolerance)
        .map(|candidate| (strsim::osa_distance(word, candidate), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

/// How many ASCII characters of `word` are not in `other`: a cheap lower bound of their distance.
fn surplus_letters(word: &str, other: &str) -> usize {
    let mut counts = [0i16; 256];
    other.bytes().for_each(|byte| counts[usize::from(byte)] += 1);
    let is_surplus = |&byte: &u8| {
        counts[usize::from(byte)] -= 1;
        counts[usize::from(byte)] < 0
    };
    word.bytes().filter(u8::is_ascii).filter(is_surplus).count()
}
