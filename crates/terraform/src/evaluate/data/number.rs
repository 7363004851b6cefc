//! Numbers. The CLI computes with 512 bits and we with a double, so a result that could differ is unknown.

use crate::evaluate::outcome::{Outcome, invalid, unknown};

/// Any decimal of this many digits survives a double.
const DIGITS: usize = 15;
const LARGEST: f64 = 1e15;
const TOO_PRECISE: &str = "it needs a number of more than 15 digits, or arithmetic on fractions";

#[derive(Clone, Copy, Debug)]
pub(crate) struct Number {
    value: f64,
    /// False for a quotient such as a third, which can be rounded but not printed.
    is_exact: bool,
}

impl From<usize> for Number {
    fn from(count: usize) -> Self {
        Self { value: count as f64, is_exact: true }
    }
}

impl Number {
    pub(crate) fn parse(text: &str) -> Outcome<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let is_plain = unsigned.bytes().all(|byte| byte.is_ascii_digit() || b".eE+-".contains(&byte));
        let mantissa = unsigned.split(['e', 'E']).next().unwrap_or_default().replace('.', "");
        let digits = mantissa.trim_matches('0').len();
        match text.parse::<f64>() {
            Ok(value) if is_plain && digits <= DIGITS && (digits == 0 || value.abs() >= 1.0 / LARGEST) => {
                Self::checked(value)
            }
            Ok(_) => unknown(TOO_PRECISE),
            // Go also reads a binary exponent, as in `1p4`.
            Err(_) if unsigned.starts_with(|c: char| c.is_ascii_digit()) && unsigned.contains(['p', 'P']) => {
                unknown(TOO_PRECISE)
            }
            Err(_) => invalid("a number is required"),
        }
    }

    /// `value` must be whole, or a literal. A negative zero is not exact: the CLI keeps the sign of a zero, but not
    /// always where a double does.
    pub(crate) fn checked(value: f64) -> Outcome<Self> {
        if value.abs() >= LARGEST {
            return unknown(TOO_PRECISE);
        }
        Ok(Self { value, is_exact: value != 0.0 || value.is_sign_positive() })
    }

    /// The value, even if it is not exact. That is near enough for rounding and sorting.
    pub(crate) fn approximately(self) -> f64 {
        self.value
    }

    pub(crate) fn exactly(self) -> Outcome<f64> {
        if self.is_exact || self.value == 0.0 { Ok(self.value) } else { unknown(TOO_PRECISE) }
    }

    pub(crate) fn whole(self) -> Outcome<i64> {
        if self.value.fract() == 0.0 { Ok(self.value as i64) } else { invalid("a whole number is required") }
    }

    pub(crate) fn text(self) -> Outcome<String> {
        if self.is_exact { Ok(self.value.to_string()) } else { unknown(TOO_PRECISE) }
    }

    pub(crate) fn negated(self) -> Self {
        Self { value: -self.value, is_exact: self.is_exact && self.value != 0.0 }
    }

    /// Addition, subtraction, multiplication or a remainder, which are exact on whole numbers.
    pub(crate) fn combine(self, other: Self, operation: fn(f64, f64) -> f64) -> Outcome<Self> {
        let result = operation(self.value, other.value);
        let are_whole = [self, other].iter().all(|one| one.is_exact && one.value.fract() == 0.0);
        if are_whole && result.is_finite() { Self::checked(result) } else { unknown(TOO_PRECISE) }
    }

    pub(crate) fn divide(self, other: Self) -> Outcome<Self> {
        let quotient = self.combine(other, |a, b| a / b)?;
        let is_short = (self.value * 16.0) % other.value == 0.0 && self.value.abs() < 1e10;
        Ok(Self { is_exact: quotient.is_exact && (is_short || self.value % other.value == 0.0), ..quotient })
    }
}
