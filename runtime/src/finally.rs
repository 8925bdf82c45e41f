//! Java's `finally`.

/// Runs a closure when it is dropped, so also while unwinding.
pub(crate) struct Finally<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> Finally<F> {
    #[inline]
    pub fn new(action: F) -> Self {
        Self(Some(action))
    }

    #[inline]
    pub fn cancel(mut self) {
        self.0 = None;
    }
}

impl<F: FnOnce()> Drop for Finally<F> {
    #[inline]
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}
