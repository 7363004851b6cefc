//! The ways in which an evaluation ends without a value.

use std::fmt;
use std::rc::Rc;

pub type Outcome<T> = Result<T, Stop>;

#[derive(Clone, Debug)]
pub enum Stop {
    /// The CLI would fail here too, so `try` and `can` catch it.
    Invalid(Gap),
    /// We cannot tell what the CLI would do.
    Unknown(Gap),
    /// A limit has been reached. `try` and `can` do not catch this.
    Spent(Gap),
}

/// Why there is no value, and where. A cause never quotes a value, which could be a secret.
#[derive(Clone, Debug)]
pub struct Gap {
    pub cause: Rc<str>,
    pub place: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The path from the root module's folder.
    pub file: Rc<str>,
    pub line: usize,
}

impl Gap {
    pub fn new(cause: &str) -> Self {
        Self { cause: cause.into(), place: None }
    }

    /// Sets the place, unless the gap has one. The first that it gets is the innermost.
    pub(super) fn at(self, place: impl FnOnce() -> Option<Place>) -> Self {
        Self { place: self.place.or_else(place), ..self }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(Place { file, line }) => write!(f, "{file}, line {line}: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl Stop {
    pub fn into_gap(self) -> Gap {
        let (Self::Invalid(gap) | Self::Unknown(gap) | Self::Spent(gap)) = self;
        gap
    }

    pub(super) fn at(self, place: impl FnOnce() -> Option<Place>) -> Self {
        match self {
            Self::Invalid(gap) => Self::Invalid(gap.at(place)),
            Self::Unknown(gap) => Self::Unknown(gap.at(place)),
            Self::Spent(gap) => Self::Spent(gap.at(place)),
        }
    }
}

pub(super) fn invalid<T>(cause: &str) -> Outcome<T> {
    Err(Stop::Invalid(Gap::new(cause)))
}

pub fn unknown<T>(cause: &str) -> Outcome<T> {
    Err(Stop::Unknown(Gap::new(cause)))
}
