//! The bits of literals.

use ir_core::{Context, Integer, Name};

use crate::{Error, Layout, Result, Shape};

const EXTENDED_BIAS: i32 = 16383;

/// The bits of an integer literal of the type `layout`, extended with its sign.
pub fn integer(cx: &Context, value: Integer, layout: &Layout) -> Result<u128> {
    let digits = match value {
        Integer::Small(value) => return Ok(value as u128),
        Integer::Big(digits) => &cx[digits],
    };
    let is_literal = layout.align < 16 && matches!(layout.shape, Shape::Int(128));
    let unsigned = || digits.parse::<u128>().ok().filter(|_| !is_literal);
    let bits = digits.parse::<i128>().ok().map(|value| value as u128).or_else(unsigned);
    bits.ok_or_else(|| Error::Unsupported("this literal needs more than 128 bits".to_owned()))
}

/// The bits that a float literal spells.
pub fn float(cx: &Context, bits: Name) -> Option<u128> {
    u128::from_str_radix(cx[bits].trim_start_matches("0x"), 16).ok()
}

/// `value` as a float of 32 or 64 bits.
pub fn encode(value: f64, bits: u32) -> u128 {
    if bits == 32 { (value as f32).to_bits().into() } else { value.to_bits().into() }
}

/// An x87 number, rounded once to a float of `bits` bits.
pub fn narrow_extended(extended: u128, bits: u32) -> u128 {
    let (significand, exponent) = (extended as u64, (extended >> 64) as i32 & 0x7fff);
    let magnitude = match exponent {
        0x7fff if significand << 1 == 0 => f64::INFINITY,
        0x7fff => f64::NAN,
        _ => {
            let rounded =
                if bits == 32 { f64::from(significand as f32) } else { significand as f64 };
            // Two steps, since the whole scale may be out of range where the product is not.
            let scale = exponent - EXTENDED_BIAS - 63;
            rounded * 2f64.powi(scale / 2) * 2f64.powi(scale - scale / 2)
        }
    };
    encode(if extended >> 79 & 1 == 1 { -magnitude } else { magnitude }, bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extended_literals_round_to_the_nearest_float() {
        let tenth = 0x3FFB_CCCC_CCCC_CCCC_CCCD;
        assert_eq!(narrow_extended(tenth, 64), 0.1f64.to_bits().into());
        assert_eq!(narrow_extended(tenth | 1 << 79, 32), (-0.1f32).to_bits().into());
        assert_eq!(narrow_extended(0, 64), 0);
    }
}
