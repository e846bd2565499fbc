//! A random projection of a text's TF-IDF vector. Each token's hash gives its vector of signs, so
//! the cosine of two sketches estimates that of the TF-IDF vectors, with no stored matrix.
//!
//! Saved KNN models contain sketches, so the hashes and the weights must never change.

use crate::vocab::UNKNOWN;

pub const DIMENSIONS: usize = 512;
/// The rank assumed for an out-of-vocabulary token.
const UNKNOWN_RANK: f32 = 50_000.0;

/// Adds a token. Its id is its frequency rank, whose logarithm is its IDF by Zipf's law.
#[expect(clippy::cast_precision_loss, reason = "a weight need not be exact")]
pub fn add_token(sketch: &mut [f32; DIMENSIONS], token: &[u8], id: i32) {
    let rank = if id == UNKNOWN {
        UNKNOWN_RANK
    } else {
        id as f32
    };
    let weight_bits = (rank / 2.0).ln().to_bits();
    let (blocks, _) = sketch.as_chunks_mut::<32>();
    for (seed, values) in (0..).zip(blocks.as_chunks_mut::<4>().0) {
        let hash = xxhash_rust::xxh3::xxh3_128_with_seed(token, seed);
        for (signs, values) in bytemuck::cast::<_, [u32; 4]>(hash).into_iter().zip(values) {
            for (bit, value) in values.iter_mut().enumerate() {
                let sign = if signs & 1 << bit == 0 { 0 } else { 1 << 31 };
                *value += f32::from_bits(weight_bits | sign);
            }
        }
    }
}
