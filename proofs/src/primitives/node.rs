//! A node on the heap, which a check watches from its allocation to its free.

use std::{
    fmt,
    marker::PhantomData,
    panic::Location,
    ptr::{self, NonNull},
};

use pinproof_runtime::Platform;

use super::is_checked;
use crate::checker::nodes;

/// A pointer to a `T` on the heap. Its address is a multiple of 8, so the low three bits are free
/// for a tag.
///
/// Under a check, a use after [`free`](Self::free), a second free, and a use that nothing orders
/// after the allocation or before the free, are findings. A use is a [`get`](Self::get), or an access
/// to an atomic, a cell or a mutex that lies in the node. There every node is dropped when its
/// execution ends and no sooner, so a design that counts on a garbage collector need free nothing.
pub struct Node<P, T>(NonNull<Aligned<T>>, PhantomData<fn() -> P>);

#[repr(C, align(8))]
struct Aligned<T>(T);

// SAFETY: it gives `&T` to any thread, and lets any thread drop the `T`, as an `Arc` does.
unsafe impl<P, T: Send + Sync> Send for Node<P, T> {}
// SAFETY: it is `Copy`, so to share it is to send it.
unsafe impl<P, T: Send + Sync> Sync for Node<P, T> {}

impl<P: Platform, T: Send + 'static> Node<P, T> {
    /// Moves `value` to the heap.
    #[track_caller]
    pub fn new(value: T) -> Self {
        const {
            assert!(
                size_of::<T>() > 0,
                "a node of size 0 has no address of its own"
            )
        };
        let node = NonNull::from(Box::leak(Box::new(Aligned(value))));
        if is_checked::<P>() {
            // SAFETY: it is a box of some size, and under a check `free` leaves it alone.
            unsafe { nodes::adopt(node, Location::caller()) };
        }
        Self(node, PhantomData)
    }

    /// The value.
    ///
    /// # Safety
    ///
    /// It points to a node that is not freed while the reference is in use. A check finds out
    /// whether it is, and there the reference is good until the execution ends.
    #[track_caller]
    pub unsafe fn get<'a>(self) -> &'a T {
        if is_checked::<P>() {
            nodes::follow(self.0.addr().get(), Location::caller(), false);
        }
        // SAFETY: the caller promises that it is a live node.
        unsafe { &self.0.as_ref().0 }
    }

    /// Drops the value, and gives its memory back.
    ///
    /// # Safety
    ///
    /// It points to a node, and every use of that happens before this. A check finds out.
    #[track_caller]
    pub unsafe fn free(self) {
        match is_checked::<P>() {
            true => nodes::follow(self.0.addr().get(), Location::caller(), true),
            // SAFETY: `new` leaked this box, and the caller promises that nobody uses it again.
            false => drop(unsafe { Box::from_raw(self.0.as_ptr()) }),
        }
    }

    /// For an [`AtomicPtr`](super::AtomicPtr).
    pub fn as_ptr(self) -> *mut T {
        self.0.as_ptr().cast()
    }

    /// The inverse of [`as_ptr`](Self::as_ptr). Null is `None`.
    pub fn from_ptr(pointer: *mut T) -> Option<Self> {
        Some(Self(NonNull::new(pointer)?.cast(), PhantomData))
    }

    /// For an atomic word.
    pub fn address(self) -> u64 {
        self.as_ptr().expose_provenance() as u64
    }

    /// The inverse of [`address`](Self::address), once any tag is cleared. 0 is `None`.
    pub fn at(address: u64) -> Option<Self> {
        Self::from_ptr(ptr::with_exposed_provenance_mut(address as usize))
    }
}

impl<P, T> Clone for Node<P, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, T> Copy for Node<P, T> {}

impl<P, T> PartialEq for Node<P, T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<P, T> Eq for Node<P, T> {}

impl<P, T> fmt::Debug for Node<P, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
