//! NEON with the dot product extension, which Arm cores have had since about 2018.

use std::arch::aarch64::{
    float32x4_t, int8x16_t, int32x4_t, uint8x16_t, uint32x4_t, vaddvq_u32, vandq_u32, vcgeq_f32,
    vcvtq_f32_s32, vdupq_n_f32, vdupq_n_s32, vdupq_n_u8, veorq_u8, vfmaq_n_f32, vmulq_n_f32,
};
use std::arch::asm;
use std::array::from_fn;

use bytemuck::cast;

use super::Kernel;
use crate::knn::projection::Product;
use crate::knn::quantized::ZERO_POINT;
use crate::knn::scan::{Panel, Probe, Scan};

pub(super) const KERNEL: Kernel = Kernel {
    has_narrow_sums: false,
    scan,
    multiply,
};

#[target_feature(enable = "neon")]
fn multiply(product: Product) {
    product.run_tiles::<4>(f32::mul_add);
}

#[target_feature(enable = "neon,dotprod")]
fn scan(scan: &mut Scan) {
    scan.run_tiles::<3>(
        |panel, probes| filter_tile(panel, probes),
        |panel, probes| filter_tile(panel, probes),
    );
}

#[inline]
#[target_feature(enable = "neon,dotprod")]
fn filter_tile<const Q: usize>(panel: Panel, probes: [Probe; Q]) -> [u32; Q] {
    let mut sums = [[vdupq_n_s32(0); 8]; Q];
    let codes: [_; Q] = from_fn(|q| &probes[q].query.codes[..panel.groups.len()]);
    for (i, &group) in panel.groups.iter().enumerate() {
        for (part, rows) in cast::<_, [uint8x16_t; 8]>(group).into_iter().enumerate() {
            // Both sides are signed here, so the query's offset is not needed.
            let rows = cast(veorq_u8(rows, vdupq_n_u8(ZERO_POINT)));
            for q in 0..Q {
                sums[q][part] =
                    add_dot_products(sums[q][part], rows, cast(vdupq_n_s32(cast(codes[q][i]))));
            }
        }
    }

    let biases: [float32x4_t; 8] = cast(panel.header.biases);
    let bits: uint32x4_t = cast([1u32, 2, 4, 8]);
    let mut masks = [0; Q];
    for (q, probe) in probes.iter().enumerate() {
        for part in 0..8 {
            let bias = vmulq_n_f32(biases[part], probe.query.weight);
            let bound = vfmaq_n_f32(bias, vcvtq_f32_s32(sums[q][part]), probe.scale);
            let candidates = vcgeq_f32(bound, vdupq_n_f32(probe.threshold));
            masks[q] |= vaddvq_u32(vandq_u32(candidates, bits)) << (4 * part);
        }
    }
    masks
}

/// `vdotq_s32`, which is not yet stable.
#[inline]
#[target_feature(enable = "neon,dotprod")]
fn add_dot_products(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // SAFETY: the instruction touches only these registers, and `dotprod` is enabled.
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) sums, in(vreg) a, in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}
