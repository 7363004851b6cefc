//! Turns IAM's `NoSuchEntity` into `None`.

use crate::call::ApiResult;

pub(crate) type IamResult<T> = ApiResult<T>;

pub(crate) trait Tolerant<T> {
    /// `None` if IAM says that there is no such thing. No other error, AccessDenied least of all, reads as "gone".
    fn found(self) -> IamResult<Option<T>>;
}

impl<T> Tolerant<T> for IamResult<T> {
    fn found(self) -> IamResult<Option<T>> {
        match self {
            Err(error) if error.is("NoSuchEntity") => Ok(None),
            other => other.map(Some),
        }
    }
}
