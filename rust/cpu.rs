//! Run-time selection of SIMD instructions. An `InstructionSet` exists only if this CPU supports it,
//! which is what makes the calls to `#[target_feature]` functions in `cnn` and `knn` sound.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    /// AVX-512 F, BW and VNNI.
    #[cfg(target_arch = "x86_64")]
    Avx512,
    /// AVX2 and FMA.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// NEON with the dot product extension.
    #[cfg(target_arch = "aarch64")]
    Neon,
    /// The baseline of the compilation target.
    Portable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionSet(Family);

impl InstructionSet {
    /// The instruction sets that this CPU supports, fastest first.
    pub fn detect_all() -> impl Iterator<Item = Self> {
        [
            #[cfg(target_arch = "x86_64")]
            (is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512vnni"))
            .then_some(Family::Avx512),
            #[cfg(target_arch = "x86_64")]
            (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"))
                .then_some(Family::Avx2),
            #[cfg(target_arch = "aarch64")]
            std::arch::is_aarch64_feature_detected!("dotprod").then_some(Family::Neon),
            Some(Family::Portable),
        ]
        .into_iter()
        .flatten()
        .map(Self)
    }

    pub fn detect_fastest() -> Self {
        Self::detect_all().next().unwrap_or(Self(Family::Portable))
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Family::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Family::Avx2 => "avx2",
            #[cfg(target_arch = "aarch64")]
            Family::Neon => "neon",
            Family::Portable => "portable",
        }
    }

    pub(crate) fn family(self) -> Family {
        self.0
    }
}

/// The largest magnitude in `values`, or NaN if there is one. Comparing the bits vectorizes.
#[inline(always)]
#[expect(clippy::inline_always, reason = "it takes the caller's CPU features")]
pub(crate) fn find_max_magnitude(values: &[f32]) -> f32 {
    let mut max_bits = 0;
    for value in values {
        max_bits = max_bits.max(value.abs().to_bits().cast_signed());
    }
    f32::from_bits(max_bits.cast_unsigned())
}

/// Starts loading a cache line. `address` is never dereferenced.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch cannot fault, and SSE is part of x86-64.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    // SAFETY: a prefetch cannot fault, and changes no register or memory.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!(
            "prfm pldl1keep, [{}]",
            in(reg) address,
            options(readonly, nostack, preserves_flags),
        );
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = address;
}
