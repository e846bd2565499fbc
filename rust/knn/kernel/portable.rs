//! For any CPU, in loops that the compiler can vectorize.

use super::Kernel;
use crate::knn::projection::Product;
use crate::knn::quantized::{NARROW_GROUPS, PANEL_ROWS};
use crate::knn::scan::{Panel, Probe, Scan};

pub(super) const KERNEL: Kernel = Kernel {
    has_narrow_sums: true,
    scan,
    multiply,
};

fn multiply(product: Product) {
    product.run_tiles::<2>(|a, b, c| a * b + c);
}

fn scan(scan: &mut Scan) {
    scan.run_tiles(filter_tile, filter_tile);
}

#[expect(clippy::cast_precision_loss, reason = "the bound allows for it")]
fn filter_tile(panel: Panel, [probe]: [Probe; 1]) -> [u32; 1] {
    let mut sums = [probe.query.offset; PANEL_ROWS];
    let codes = probe.query.codes.chunks(NARROW_GROUPS);
    for (groups, codes) in panel.groups.chunks(NARROW_GROUPS).zip(codes) {
        let mut pairs = [[0i16; 2]; PANEL_ROWS];
        for (group, codes) in groups.iter().zip(codes) {
            let [a, b, c, d] = codes.map(i16::from);
            let rows: &[[u16; 2]; PANEL_ROWS] = bytemuck::cast_ref(group);
            let multiply_pair = |bytes: u16, first, second| {
                let bytes = u16::from_le(bytes);
                (bytes & 255).cast_signed() * first + (bytes >> 8).cast_signed() * second
            };
            for (pair, row) in pairs.iter_mut().zip(rows) {
                pair[0] += multiply_pair(row[0], a, b);
                pair[1] += multiply_pair(row[1], c, d);
            }
        }
        for (sum, pair) in sums.iter_mut().zip(pairs) {
            *sum += i32::from(pair[0]) + i32::from(pair[1]);
        }
    }
    let mut mask = 0;
    for (row, (sum, bias)) in sums.into_iter().zip(panel.header.biases).enumerate() {
        let bound = sum as f32 * probe.scale + probe.query.weight * bias;
        mask |= u32::from(bound >= probe.threshold) << row;
    }
    [mask]
}
