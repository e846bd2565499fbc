//! AVX-512 with VNNI, where one instruction adds four dimensions of sixteen rows.

use std::arch::x86_64::{
    __m512, __m512i, _CMP_GE_OQ, _mm512_cmp_ps_mask, _mm512_cvtepi32_ps, _mm512_dpbusd_epi32,
    _mm512_fmadd_ps, _mm512_mul_ps, _mm512_set1_epi32, _mm512_set1_ps, _mm512_setzero_si512,
};
use std::array::from_fn;

use bytemuck::cast;

use super::Kernel;
use crate::knn::projection::Product;
use crate::knn::scan::{Panel, Probe, Scan};

pub(super) const KERNEL: Kernel = Kernel {
    has_narrow_sums: false,
    scan,
    multiply,
};

#[target_feature(enable = "avx512f")]
fn multiply(product: Product) {
    product.run_tiles::<8>(f32::mul_add);
}

#[target_feature(enable = "avx512f,avx512vnni")]
fn scan(scan: &mut Scan) {
    scan.run_tiles::<8>(
        |panel, probes| filter_tile(panel, probes),
        |panel, probes| filter_tile(panel, probes),
    );
}

#[inline]
#[target_feature(enable = "avx512f,avx512vnni")]
fn filter_tile<const Q: usize>(panel: Panel, probes: [Probe; Q]) -> [u32; Q] {
    let mut sums = [[_mm512_setzero_si512(); 2]; Q];
    for (sums, probe) in sums.iter_mut().zip(probes) {
        *sums = [_mm512_set1_epi32(probe.query.offset); 2];
    }
    let codes: [_; Q] = from_fn(|q| &probes[q].query.codes[..panel.groups.len()]);
    for (i, &group) in panel.groups.iter().enumerate() {
        let rows: [__m512i; 2] = cast(group);
        for q in 0..Q {
            let codes = _mm512_set1_epi32(cast(codes[q][i]));
            for part in 0..2 {
                sums[q][part] = _mm512_dpbusd_epi32(sums[q][part], rows[part], codes);
            }
        }
    }

    let biases: [__m512; 2] = cast(panel.header.biases);
    let mut masks = [0; Q];
    for (q, probe) in probes.iter().enumerate() {
        for part in 0..2 {
            let bias = _mm512_mul_ps(biases[part], _mm512_set1_ps(probe.query.weight));
            let sum = _mm512_cvtepi32_ps(sums[q][part]);
            let bound = _mm512_fmadd_ps(sum, _mm512_set1_ps(probe.scale), bias);
            let candidates =
                _mm512_cmp_ps_mask::<_CMP_GE_OQ>(bound, _mm512_set1_ps(probe.threshold));
            masks[q] |= u32::from(candidates) << (16 * part);
        }
    }
    masks
}
