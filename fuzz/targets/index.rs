//! Any file is rejected, or gives an index that can be searched, added to and projected without
//! a panic.

#![no_main]

use tweetsent::cpu::InstructionSet;
use tweetsent::knn::Index;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    Index::from_bytes(input).ok();
    // With a valid checksum, the corrupt data reaches the code after that check.
    let body = &input[..input.len().saturating_sub(4)];
    let checksummed = [body, &crc32fast::hash(body).to_le_bytes()].concat();
    let Ok(mut index) = Index::from_bytes(&checksummed) else {
        return;
    };
    let vectors: Vec<_> = (0..5 * index.dimensions())
        .map(|i| (i % 7) as f32 - 3.0)
        .collect();
    for _ in 0..2 {
        for (instruction_set, k) in InstructionSet::detect_all().zip([index.row_count(), 1, 2]) {
            if let Ok(hits) = index.search(&vectors, 0, k, 1, instruction_set) {
                assert_eq!(hits.len(), 5 * k);
                assert!(
                    hits.iter()
                        .all(|hit| (hit.row() as usize) < index.row_count())
                );
            }
        }
        index.add(&vectors.repeat(7), 1).unwrap();
        // The second round also scans a projection onto the first dimension.
        let mut axis = vec![0.0; index.dimensions()];
        axis[0] = 1.0;
        if index
            .set_axes(&axis, InstructionSet::detect_fastest())
            .is_ok()
        {
            index.project_rows(usize::MAX, 1).unwrap();
        }
    }
});
