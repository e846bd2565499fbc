//! AVX2 with FMA. Widening a sum costs as much as a product, so sums stay narrow for a few groups.

use std::arch::asm;
use std::arch::x86_64::{
    __m256, __m256i, _CMP_GE_OQ, _mm256_add_epi16, _mm256_add_epi32, _mm256_cmp_ps,
    _mm256_cvtepi32_ps, _mm256_fmadd_ps, _mm256_madd_epi16, _mm256_maddubs_epi16,
    _mm256_movemask_ps, _mm256_mul_ps, _mm256_set1_epi16, _mm256_set1_epi32, _mm256_set1_ps,
    _mm256_setzero_si256,
};
use std::array::{from_fn, from_ref};

use bytemuck::{cast, cast_ref};

use super::Kernel;
use crate::knn::projection::Product;
use crate::knn::quantized::{Group, NARROW_GROUPS};
use crate::knn::scan::{Panel, Probe, Scan};

pub(super) const KERNEL: Kernel = Kernel {
    has_narrow_sums: true,
    scan,
    multiply,
};

#[target_feature(enable = "avx2,fma")]
fn multiply(product: Product) {
    product.run_tiles::<4>(f32::mul_add);
}

#[target_feature(enable = "avx2,fma")]
fn scan(scan: &mut Scan) {
    scan.run_tiles(
        |panel, probes| filter_tile::<3, 2>(panel, probes),
        |panel, probes| filter_tile::<1, 4>(panel, probes),
    );
}

/// Takes `P` vectors of eight rows at a time, so that their sums for `Q` queries fit the registers.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn filter_tile<const Q: usize, const P: usize>(panel: Panel, probes: [Probe; Q]) -> [u32; Q] {
    let (chunks, remainder) = panel.groups.as_chunks::<NARROW_GROUPS>();
    let codes: [_; Q] = from_fn(|q| probes[q].query.codes[..panel.groups.len()].as_chunks());
    let biases: [__m256; 4] = cast(panel.header.biases);
    let mut masks = [0; Q];
    for pass in 0..4 / P {
        let first_part = pass * P;
        let mut sums = [[_mm256_setzero_si256(); P]; Q];
        for (sums, probe) in sums.iter_mut().zip(probes) {
            *sums = [_mm256_set1_epi32(probe.query.offset); P];
        }
        for (i, chunk) in chunks.iter().enumerate() {
            add_products(&mut sums, first_part, chunk, from_fn(|q| &codes[q].0[i]));
        }
        for (i, group) in remainder.iter().enumerate() {
            add_products(
                &mut sums,
                first_part,
                from_ref(group),
                from_fn(|q| from_ref(&codes[q].1[i])),
            );
        }
        for (q, probe) in probes.iter().enumerate() {
            for part in 0..P {
                let bias = _mm256_mul_ps(
                    biases[first_part + part],
                    _mm256_set1_ps(probe.query.weight),
                );
                let sum = _mm256_cvtepi32_ps(sums[q][part]);
                let bound = _mm256_fmadd_ps(sum, _mm256_set1_ps(probe.scale), bias);
                let candidates =
                    _mm256_cmp_ps::<_CMP_GE_OQ>(bound, _mm256_set1_ps(probe.threshold));
                masks[q] |=
                    _mm256_movemask_ps(candidates).cast_unsigned() << (8 * (first_part + part));
            }
        }
    }
    masks
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn add_products<const Q: usize, const P: usize, const G: usize>(
    sums: &mut [[__m256i; P]; Q],
    first_part: usize,
    groups: &[Group; G],
    codes: [&[[i8; 4]; G]; Q],
) {
    let mut pairs = [[_mm256_setzero_si256(); P]; Q];
    for (g, group) in groups.iter().enumerate() {
        let rows = &cast_ref::<_, [__m256i; 4]>(group)[first_part..];
        for q in 0..Q {
            let codes = _mm256_set1_epi32(cast(codes[q][g]));
            for part in 0..P {
                let products = _mm256_maddubs_epi16(rows[part], codes);
                let sum = _mm256_add_epi16(pairs[q][part], products);
                // One query's sums fit the registers in any order.
                pairs[q][part] = if Q > 1 { keep_in_register(sum) } else { sum };
            }
        }
    }
    for (sum, &pairs) in sums.as_flattened_mut().iter_mut().zip(pairs.as_flattened()) {
        *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
    }
}

/// An optimization barrier. Without it, the compiler reorders the sums and spills registers.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn keep_in_register(mut value: __m256i) -> __m256i {
    // SAFETY: there is no instruction.
    unsafe {
        asm!("/* {} */", inout(ymm_reg) value, options(nomem, nostack, preserves_flags));
    }
    value
}
