//! The integer operations of the network, for each instruction set. All give identical results.
//!
//! The network is written once, generic over `Simd`, and inlined into one `#[target_feature]`
//! function for each instruction set. Closures in it would not inherit the feature, so it calls
//! these operations from plain loops.

use bytemuck::{Pod, Zeroable, cast};
use wide::{i16x32, i32x16};

use crate::cpu::{Family, InstructionSet};

pub const LANES: usize = 32;

/// One cache line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block(pub [i16; LANES]);

/// A value of an implementing type exists only if the CPU supports its instructions.
pub trait Simd: Copy {
    /// A `Block` in registers.
    type Vector: Pod;

    /// Wraps on overflow.
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn min(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a >> 8`.
    fn extract_high_bytes(self, a: Self::Vector) -> Self::Vector;
    /// In each lane, the dot product of the two signed bytes and a pair of `multipliers`. Both pairs
    /// must be equal, and must be zero except at `byte_index`.
    fn scale_bytes(self, a: Self::Vector, multipliers: [u8; 4], byte_index: usize) -> Self::Vector;
    /// Adds the dot product of `pair` and each pair of `weights` to 16 `sums` of type `i32`.
    fn add_products(
        self,
        sums: Self::Vector,
        weights: Self::Vector,
        pair: [i16; 2],
    ) -> Self::Vector;
}

/// A computation that is compiled for each instruction set. `run` must be `#[inline(always)]`.
pub trait Computation {
    type Output;

    fn run(self, simd: impl Simd) -> Self::Output;
}

pub fn dispatch<C: Computation>(instruction_set: InstructionSet, computation: C) -> C::Output {
    match instruction_set.family() {
        // SAFETY: `instruction_set` proves that the CPU has the features.
        #[cfg(target_arch = "x86_64")]
        Family::Avx512 => unsafe { x86::Avx512::run(computation) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Family::Avx2 => unsafe { x86::Avx2::run(computation) },
        #[cfg(target_arch = "aarch64")]
        Family::Neon => computation.run(Baseline),
        Family::Portable => computation.run(Baseline),
    }
}

/// What `wide` selects at compile time: NEON on aarch64, SSE2 on x86-64, otherwise scalar code.
#[derive(Clone, Copy)]
struct Baseline;

impl Simd for Baseline {
    type Vector = i16x32;

    #[inline(always)]
    fn add(self, a: i16x32, b: i16x32) -> i16x32 {
        a + b
    }

    #[inline(always)]
    fn max(self, a: i16x32, b: i16x32) -> i16x32 {
        a.max(b)
    }

    #[inline(always)]
    fn min(self, a: i16x32, b: i16x32) -> i16x32 {
        a.min(b)
    }

    #[inline(always)]
    fn extract_high_bytes(self, a: i16x32) -> i16x32 {
        a >> 8
    }

    #[inline(always)]
    fn scale_bytes(self, a: i16x32, multipliers: [u8; 4], byte_index: usize) -> i16x32 {
        let high = if byte_index == 0 { a << 8 } else { a };
        self.extract_high_bytes(high) * i16x32::splat(multipliers[byte_index].into())
    }

    #[inline(always)]
    fn add_products(self, sums: i16x32, weights: i16x32, pair: [i16; 2]) -> i16x32 {
        let products = weights.dot(cast(i32x16::splat(cast(pair))));
        cast(cast::<_, i32x16>(sums) + products)
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64 as arch;

    use bytemuck::cast;

    use super::{Computation, Simd};

    /// Defines methods that apply an expression of intrinsics to each register of a `Vector`.
    macro_rules! define_methods {
        ($($name:ident($first:ident $(, $other:ident)? $(; $($scalar:ident: $type:ty),+)?) = $body:expr;)*) => {$(
            #[inline(always)]
            fn $name(
                self,
                mut $first: Self::Vector,
                $($other: Self::Vector,)?
                $($($scalar: $type,)+)?
            ) -> Self::Vector {
                for index in 0..$first.len() {
                    $first[index] = {
                        let $first = $first[index];
                        $(let $other = $other[index];)?
                        // SAFETY: only `run`, which has the CPU features, constructs `self`.
                        unsafe { $body }
                    };
                }
                $first
            }
        )*};
    }

    #[derive(Clone, Copy)]
    pub struct Avx2(());

    impl Avx2 {
        #[target_feature(enable = "avx2")]
        pub fn run<C: Computation>(computation: C) -> C::Output {
            computation.run(Self(()))
        }
    }

    impl Simd for Avx2 {
        type Vector = [arch::__m256i; 2];

        define_methods! {
            add(a, b) = arch::_mm256_add_epi16(a, b);
            max(a, b) = arch::_mm256_max_epi16(a, b);
            min(a, b) = arch::_mm256_min_epi16(a, b);
            extract_high_bytes(a) = arch::_mm256_srai_epi16::<8>(a);
            scale_bytes(a; multipliers: [u8; 4], _byte_index: usize) =
                arch::_mm256_maddubs_epi16(arch::_mm256_set1_epi32(cast(multipliers)), a);
            add_products(sums, weights; pair: [i16; 2]) = arch::_mm256_add_epi32(
                sums,
                arch::_mm256_madd_epi16(weights, arch::_mm256_set1_epi32(cast(pair))),
            );
        }
    }

    #[derive(Clone, Copy)]
    pub struct Avx512(());

    impl Avx512 {
        #[target_feature(enable = "avx512f,avx512bw")]
        pub fn run<C: Computation>(computation: C) -> C::Output {
            computation.run(Self(()))
        }
    }

    impl Simd for Avx512 {
        type Vector = [arch::__m512i; 1];

        define_methods! {
            add(a, b) = arch::_mm512_add_epi16(a, b);
            max(a, b) = arch::_mm512_max_epi16(a, b);
            min(a, b) = arch::_mm512_min_epi16(a, b);
            extract_high_bytes(a) = arch::_mm512_srai_epi16::<8>(a);
            scale_bytes(a; multipliers: [u8; 4], _byte_index: usize) =
                arch::_mm512_maddubs_epi16(arch::_mm512_set1_epi32(cast(multipliers)), a);
            add_products(sums, weights; pair: [i16; 2]) = arch::_mm512_add_epi32(
                sums,
                arch::_mm512_madd_epi16(weights, arch::_mm512_set1_epi32(cast(pair))),
            );
        }
    }
}
