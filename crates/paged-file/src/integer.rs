//! The integer types that can be read.

/// A primitive integer of 8 to 128 bits. This trait is sealed.
pub trait Integer: sealed::FromBytes {}

mod sealed {
    pub trait FromBytes: Sized {
        type Array: AsMut<[u8]> + Default + for<'a> TryFrom<&'a [u8]>;

        fn from_be(bytes: Self::Array) -> Self;
        fn from_le(bytes: Self::Array) -> Self;
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Integer for $integer {}

        impl sealed::FromBytes for $integer {
            type Array = [u8; size_of::<Self>()];

            #[inline]
            fn from_be(bytes: Self::Array) -> Self {
                Self::from_be_bytes(bytes)
            }

            #[inline]
            fn from_le(bytes: Self::Array) -> Self {
                Self::from_le_bytes(bytes)
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128);
