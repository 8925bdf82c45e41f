//! Atomics of other types, each in one `P::Atomic`.

use std::{any::Any, marker::PhantomData, ptr, sync::atomic::Ordering};

use pinproof_runtime::{Platform, platform::Atomic};

use crate::trace::Format;

/// An atomic `T`, with the methods of its namesake in `std`, but for those that lend its memory.
pub struct AtomicOf<P: Platform, T>(P::Atomic, PhantomData<fn(T) -> T>);

/// `AtomicBool` on the platform `P`.
pub type AtomicBool<P> = AtomicOf<P, bool>;
/// `AtomicPtr` on the platform `P`.
pub type AtomicPtr<P, T> = AtomicOf<P, *mut T>;

/// A type that fits in an atomic word.
#[expect(private_bounds, reason = "no other type can be one")]
pub trait Scalar: Bits + PartialEq {}

/// An integer that fits in an atomic word.
pub trait Integer: Scalar + Ord {}

/// A narrow number takes the high bits, so that the word's own addition wraps where it should.
trait Bits: Copy {
    const FORMAT: Format;
    fn pack(self) -> u64;
    fn unpack(bits: u64) -> Self;
}

macro_rules! integers {
    ($($atomic:ident $integer:ident $format:ident,)*) => {$(
        #[doc = concat!("`", stringify!($atomic), "` on the platform `P`.")]
        pub type $atomic<P> = AtomicOf<P, $integer>;

        impl Scalar for $integer {}
        impl Integer for $integer {}

        impl Bits for $integer {
            const FORMAT: Format = Format::$format { shift: 64 - Self::BITS };

            #[inline]
            fn pack(self) -> u64 {
                (self as u64) << (64 - Self::BITS)
            }

            #[inline]
            fn unpack(bits: u64) -> Self {
                (bits >> (64 - Self::BITS)) as Self
            }
        }
    )*};
}

integers! {
    AtomicU8 u8 Unsigned,
    AtomicU16 u16 Unsigned,
    AtomicU32 u32 Unsigned,
    AtomicU64 u64 Unsigned,
    AtomicUsize usize Unsigned,
    AtomicI8 i8 Signed,
    AtomicI16 i16 Signed,
    AtomicI32 i32 Signed,
    AtomicI64 i64 Signed,
    AtomicIsize isize Signed,
}

impl Scalar for bool {}

impl Bits for bool {
    const FORMAT: Format = Format::Bool;

    #[inline]
    fn pack(self) -> u64 {
        self.into()
    }

    #[inline]
    fn unpack(bits: u64) -> Self {
        bits != 0
    }
}

impl<T> Scalar for *mut T {}

impl<T> Bits for *mut T {
    const FORMAT: Format = Format::Pointer;

    fn pack(self) -> u64 {
        self.expose_provenance() as u64
    }

    fn unpack(bits: u64) -> Self {
        ptr::with_exposed_provenance_mut(bits as usize)
    }
}

/// Methods that are the word's own.
macro_rules! forward {
    ($operand:ty => $value:ty: $($method:ident $($inner:ident)?),*) => {$(
        #[inline]
        #[track_caller]
        pub fn $method(&self, value: $operand, order: Ordering) -> $value {
            Bits::unpack(forward!(@call self, $($inner)? $method, value.pack(), order))
        }
    )*};
    (@call $self:ident, $method:ident $($outer:ident)?, $($argument:expr),*) => {
        $self.0.$method($($argument),*)
    };
}

macro_rules! exchange {
    ($($method:ident),*) => {$(
        #[track_caller]
        pub fn $method(&self, old: T, new: T, set: Ordering, fetch: Ordering) -> Result<T, T> {
            unpack(self.0.$method(old.pack(), new.pack(), set, fetch))
        }
    )*};
}

#[expect(missing_docs, reason = "they are those of `std`")]
impl<P: Platform, T: Scalar> AtomicOf<P, T> {
    forward!(T => T: swap);
    exchange!(compare_exchange, compare_exchange_weak);

    #[track_caller]
    pub fn new(value: T) -> Self {
        let word = P::Atomic::new(value.pack());
        if let Some(checked) = (&word as &dyn Any).downcast_ref::<crate::Atomic>() {
            checked.show_as(T::FORMAT);
        }
        Self(word, PhantomData)
    }

    pub fn into_inner(self) -> T {
        T::unpack(self.0.into_inner())
    }

    #[track_caller]
    pub fn load(&self, order: Ordering) -> T {
        T::unpack(self.0.load(order))
    }

    #[track_caller]
    pub fn store(&self, value: T, order: Ordering) {
        self.0.store(value.pack(), order);
    }

    #[track_caller]
    pub fn try_update(
        &self,
        set: Ordering,
        fetch: Ordering,
        mut change: impl FnMut(T) -> Option<T>,
    ) -> Result<T, T> {
        unpack((self.0).try_update(set, fetch, |bits| change(T::unpack(bits)).map(T::pack)))
    }

    #[track_caller]
    pub fn fetch_update(
        &self,
        set: Ordering,
        fetch: Ordering,
        change: impl FnMut(T) -> Option<T>,
    ) -> Result<T, T> {
        self.try_update(set, fetch, change)
    }

    #[track_caller]
    pub fn update(&self, set: Ordering, fetch: Ordering, mut change: impl FnMut(T) -> T) -> T {
        T::unpack((self.0).update(set, fetch, |bits| change(T::unpack(bits)).pack()))
    }

    #[track_caller]
    fn modify(&self, order: Ordering, change: impl Fn(T) -> T) -> T {
        T::unpack((self.0).modify(order, |bits| change(T::unpack(bits)).pack()))
    }
}

fn unpack<T: Scalar>(result: Result<u64, u64>) -> Result<T, T> {
    result.map(T::unpack).map_err(T::unpack)
}

#[expect(missing_docs, reason = "they are those of `std`")]
impl<P: Platform, T: Integer> AtomicOf<P, T> {
    forward!(T => T: fetch_add, fetch_sub, fetch_and, fetch_or, fetch_xor);

    #[track_caller]
    pub fn fetch_nand(&self, value: T, order: Ordering) -> T {
        self.modify(order, |old| T::unpack(!(old.pack() & value.pack())))
    }

    #[track_caller]
    pub fn fetch_max(&self, value: T, order: Ordering) -> T {
        self.modify(order, |old| old.max(value))
    }

    #[track_caller]
    pub fn fetch_min(&self, value: T, order: Ordering) -> T {
        self.modify(order, |old| old.min(value))
    }
}

#[expect(missing_docs, reason = "they are those of `std`")]
impl<P: Platform> AtomicBool<P> {
    forward!(bool => bool: fetch_and, fetch_or, fetch_xor);

    #[track_caller]
    pub fn fetch_not(&self, order: Ordering) -> bool {
        self.fetch_xor(true, order)
    }

    #[track_caller]
    pub fn fetch_nand(&self, value: bool, order: Ordering) -> bool {
        self.modify(order, |old| !(old & value))
    }
}

#[expect(missing_docs, reason = "they are those of `std`")]
impl<P: Platform, T> AtomicPtr<P, T> {
    forward!(usize => *mut T: fetch_and, fetch_or, fetch_xor, fetch_byte_add fetch_add, fetch_byte_sub fetch_sub);
}

impl<P: Platform, T: Scalar + Default> Default for AtomicOf<P, T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}
