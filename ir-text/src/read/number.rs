//! The numbers in the names of values and blocks.

use crate::scanner::is_word_byte;

/// The number that `text` starts with and its length, if it prints back the same and ends a word.
#[inline(always)]
pub(super) fn plain_number(text: &[u8]) -> Option<(u32, usize)> {
    let (number, length) =
        text.first_chunk().and_then(short_number).or_else(|| any_number(text))?;
    let ends_word = !text.get(length).is_some_and(|&next| is_word_byte(next));
    (ends_word && (length == 1 || text[0] != b'0')).then_some((number, length))
}

/// Reads up to three digits without a branch on how many there are.
#[inline(always)]
fn short_number(text: &[u8; 4]) -> Option<(u32, usize)> {
    let values = u32::from_le_bytes(*text) ^ 0x3030_3030;
    let others = (values | ((values & 0x7F7F_7F7F) + 0x7676_7676)) & 0x8080_8080;
    let length = others.trailing_zeros() as usize / 8;
    (1..4).contains(&length).then(|| {
        let [hundreds, tens, ones, _] = (values << (24 - 8 * length)).to_le_bytes().map(u32::from);
        (100 * hundreds + 10 * tens + ones, length)
    })
}

#[inline(never)]
fn any_number(text: &[u8]) -> Option<(u32, usize)> {
    const LONGEST: usize = 9;
    let digits = text.iter().take(LONGEST).take_while(|byte| byte.is_ascii_digit());
    let add = |(number, length), digit: &u8| (10 * number + u32::from(digit - b'0'), length + 1);
    Some(digits.fold((0, 0), add)).filter(|&(_, length)| length > 0)
}

#[cfg(test)]
mod tests {
    use super::plain_number;

    #[test]
    fn a_number_is_plain_if_it_prints_back_the_same() {
        for number in (0..1200).chain([99_999, 999_999_999]) {
            for after in ["", ")", " : $T", "/"] {
                let digits = number.to_string();
                let text = format!("{digits}{after}");
                assert_eq!(plain_number(text.as_bytes()), Some((number, digits.len())));
            }
        }
        for text in ["", "x1  ", "01  ", "007", "1a  ", "12é ", "1234_", "1234567890", ":12 "] {
            assert_eq!(plain_number(text.as_bytes()), None, "{text}");
        }
    }
}
