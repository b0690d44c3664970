//! Damages text, so that the reader and the verifier meet what no compiler would print.

use fastrand::Rng;

const DEBRIS: [&str; 24] = [
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "<",
    ">",
    "\"",
    "/*",
    "%",
    "@",
    "$",
    "*",
    "#",
    ",",
    ":",
    "\n",
    "\0",
    "τ",
    "undef",
    "bb0",
    "-1",
    "99999999999999999999",
];

/// `text` after a few truncations, shuffles and garblings.
pub fn damage(text: &str, seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut text = text.to_owned();
    for _ in 0..1 << rng.u8(..4) {
        text = match rng.u8(..16) {
            0 => text[..text.floor_char_boundary(rng.usize(..=text.len()))].to_owned(),
            1..6 => shuffle(text.split_inclusive('\n').collect(), &mut rng),
            6..9 => shuffle(text.split_inclusive([' ', '(', ')', ',', '\n']).collect(), &mut rng),
            9..14 => confuse(&text, &mut rng),
            _ => garble(text, &mut rng),
        };
    }
    text
}

/// Swaps, repeats, moves or drops pieces, mostly with one that is near.
fn shuffle(mut pieces: Vec<&str>, rng: &mut Rng) -> String {
    let Some(last) = pieces.len().checked_sub(1) else { return String::new() };
    let one = rng.usize(..=last);
    let other = if rng.bool() { rng.usize(..=last) } else { (one + rng.usize(..12)).min(last) };
    match rng.u8(..4) {
        0 => pieces.swap(one, other),
        1 => pieces.insert(other, pieces[one]),
        2 => _ = pieces.remove(one),
        _ => rng.shuffle(&mut pieces[one..=(one + 5).min(last)]),
    }
    pieces.concat()
}

/// Puts a nearby word that starts alike in the place of another. The text then often still
/// reads, and it is the verifier that has to cope.
fn confuse(text: &str, rng: &mut Rng) -> String {
    let is_separator = |c: char| c.is_whitespace() || "(),:[]<>".contains(c);
    let mut pieces: Vec<&str> = Vec::new();
    for piece in text.split_inclusive(is_separator) {
        let (word, separator) = piece.split_at(piece.trim_end_matches(is_separator).len());
        pieces.extend([word, separator]);
    }
    let words: Vec<usize> = (0..pieces.len()).step_by(2).filter(|&i| pieces[i].len() > 1).collect();
    let Some(position) = rng.choice(0..words.len()) else { return text.to_owned() };
    let victim = words[position];
    let near = &words[position.saturating_sub(100)..words.len().min(position + 100)];
    let is_alike = |other: &&str| {
        *other != pieces[victim] && other.chars().next() == pieces[victim].chars().next()
    };
    let alike: Vec<&str> = near.iter().map(|&index| pieces[index]).filter(is_alike).collect();
    pieces[victim] = rng.choice(alike).unwrap_or("undef");
    pieces.concat()
}

fn garble(mut text: String, rng: &mut Rng) -> String {
    let start = text.floor_char_boundary(rng.usize(..=text.len()));
    let end = text.floor_char_boundary(start + rng.usize(..4));
    let copies = if rng.u8(..8) == 0 { 3000 } else { 1 };
    text.replace_range(start..end, &DEBRIS[rng.usize(..DEBRIS.len())].repeat(copies));
    text
}
