//! Every kernel that this CPU has, against scoring and sorting all rows. The data is seeded.

use fastrand::Rng;

use super::scan::{Scan, Search};
use super::*;

fn generate_uniform(rng: &mut Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| 2.0 * rng.f32() - 1.0).collect()
}

fn build_index(vectors: &[f32], dimensions: usize, metric: Metric) -> Index {
    let mut index = Index::new(dimensions, metric).unwrap();
    index.add(vectors, 1).unwrap();
    index
}

fn search_naive(index: &Index, queries: &[f32], k: usize) -> Vec<(f32, i64)> {
    let (dimensions, mut normalized) = (index.dimensions(), Vec::new());
    (index
        .metric
        .append_normalized(queries, dimensions, 0, &mut normalized))
    .unwrap();
    let find_best = |query| {
        let rows = index.vectors.chunks(dimensions);
        let scores = rows.map(|row| index.metric.compute_score(query, row));
        let mut hits: Vec<_> = scores.zip(0..).collect();
        hits.sort_by(|a, b| b.0.partial_cmp(&a.0).unwrap());
        hits.into_iter().take(k)
    };
    normalized.chunks(dimensions).flat_map(find_best).collect()
}

fn assert_matches_naive(index: &Index, queries: &[f32], k: usize, case: &str) {
    let expected = search_naive(index, queries, k);
    for instruction_set in InstructionSet::detect_all() {
        let hits = index.search(queries, 0, k, 3, instruction_set).unwrap();
        let hits: Vec<_> = hits.iter().map(|hit| (hit.score(), hit.row())).collect();
        let (name, metric) = (instruction_set.name(), index.metric);
        assert_eq!(hits, expected, "{name}, {metric:?}, {case}");
    }
}

#[test]
fn every_tail_length_matches_the_naive_search() {
    let mut rng = Rng::with_seed(0);
    for dimensions in 1..=80 {
        let (row_count, count) = (100 + dimensions, 1 + dimensions % 19);
        for metric in Metric::ALL {
            let index = build_index(
                &generate_uniform(&mut rng, row_count * dimensions),
                dimensions,
                metric,
            );
            let queries = generate_uniform(&mut rng, count * dimensions);
            for k in [1, 7, row_count] {
                assert_matches_naive(&index, &queries, k, &format!("{dimensions} dimensions"));
            }
        }
    }
}

/// Data on which rounding errors are correlated, or exceed the gaps between scores.
fn generate_adversarial(rng: &mut Rng, base: &[f32], count: usize, kind: u8) -> Vec<f32> {
    let magnitude = 10f32.powi(if rng.bool() { 0 } else { rng.i32(-44..=8) });
    let mut generate_value = |base: f32| match kind {
        0 => 2.0 * rng.f32() - 1.0,
        1 => base * (1.0 + f32::from(rng.i8(-2..=2)) * f32::EPSILON),
        2 => 1000.0 * base + rng.f32(),
        3 if rng.u8(..) == 0 => 1e6 * base,
        3 => rng.f32(),
        4 => f32::from(rng.i8(-1..=1)),
        5 if rng.u8(..16) == 0 => 127.0,
        5 => f32::from(rng.i8(0..2)) + 0.499,
        6 => base.signum() * if rng.u8(..32) == 0 { -1.0 } else { 1.0 },
        _ => 0.0,
    };
    let values = base.iter().cycle().take(count * base.len());
    values
        .map(|&base| magnitude * generate_value(base))
        .collect()
}

#[test]
fn the_bound_holds_for_outliers_near_ties_and_extreme_magnitudes() {
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let dimensions = [1, 2, 3, 8, 17, 64][rng.usize(..6)];
        let base = generate_uniform(rng, dimensions);
        let mut index = Index::new(dimensions, Metric::ALL[rng.usize(..3)]).unwrap();
        for _ in 0..rng.u8(1..4) {
            let (row_count, kind) = (rng.usize(5..150), rng.u8(..8));
            index
                .add(&generate_adversarial(rng, &base, row_count, kind), 1)
                .unwrap();
        }
        let kind = rng.u8(..8);
        let mut queries = generate_adversarial(rng, &base, 8, kind);
        queries.extend(&index.vectors[index.vectors.len() - dimensions..]);
        assert_matches_naive(&index, &queries, rng.usize(1..=5), &format!("seed {seed}"));
    }
}

#[test]
fn the_largest_sums_do_not_overflow() {
    for metric in Metric::ALL {
        let signs = (0..40).map(|row| if row % 2 == 0 { 1.0 } else { -1.0 });
        let values = signs
            .zip(60u8..)
            .map(|(sign, n)| sign * 1e13 * f32::from(n));
        let vectors: Vec<_> = values.flat_map(|x| vec![x; MAX_DIMENSIONS]).collect();
        let index = build_index(&vectors, MAX_DIMENSIONS, metric);
        assert_matches_naive(&index, &vectors[38 * MAX_DIMENSIONS..], 1, "largest");
    }
}

#[test]
fn partitioning_rows_or_queries_matches_the_naive_search() {
    let mut rng = Rng::with_seed(0);
    let mut index = Index::new(256, Metric::L2).unwrap();
    (index.add(&generate_uniform(&mut rng, 4200 * 256).repeat(2), 3)).unwrap();
    for (count, k) in [(5, 9), (5, 99), (25, 9), (25, 99)] {
        assert_matches_naive(
            &index,
            &generate_uniform(&mut rng, count * 256),
            k,
            "threads",
        );
    }
}

#[test]
fn an_unrepresentative_sample_does_not_change_the_results() {
    // The first panel is sampled, and is the best by far for half of these queries.
    let vectors: Vec<_> = (0..3000u16).map(|row| -f32::from(row / 3)).collect();
    for metric in Metric::ALL {
        let index = build_index(&vectors, 1, metric);
        for k in [32, 100, 3000] {
            assert_matches_naive(&index, &[1.0, -500.0, 2.0, -9.0, 0.0], k, "sorted rows");
        }
    }
}

#[test]
fn few_rows_are_rescored_even_far_from_the_origin() {
    let mut rng = Rng::with_seed(0);
    let mut generate_offset = |row_count: usize| -> Vec<_> {
        let centered = generate_uniform(&mut rng, row_count * 64);
        centered.iter().map(|x| x + 2.0).collect()
    };
    for metric in Metric::ALL {
        let (index, mut queries) = (build_index(&generate_offset(8000), 64, metric), Vec::new());
        metric
            .append_normalized(&generate_offset(9), 64, 0, &mut queries)
            .unwrap();
        for instruction_set in InstructionSet::detect_all() {
            let (_, work) = search::find_top_k(
                &index,
                &queries,
                &(0..index.codes.panel_count()),
                5,
                Kernel::new(instruction_set),
            );
            assert!(
                work.rescored_count < 9 * 240,
                "{}: {work:?}",
                instruction_set.name()
            );
        }
    }
}

/// The first rows of a random reflection, with each value multiplied by up to `1 +- noise`.
fn generate_axes(rng: &mut Rng, count: usize, dimensions: usize, noise: f32) -> Vec<f32> {
    let mut normal = generate_uniform(rng, dimensions);
    if rng.bool() {
        // Axes along the coordinates leave many vectors no residual at all.
        normal[..dimensions - 1].fill(0.0);
    }
    let factor = 2.0 / exact::dot(&normal, &normal);
    let values = (0..count * dimensions).map(|index| {
        let (i, j) = (index / dimensions, index % dimensions);
        let value = f32::from(i == j) - factor * normal[i] * normal[j];
        value * (1.0 + noise * (2.0 * rng.f32() - 1.0))
    });
    values.collect()
}

fn choose_instruction_set(rng: &mut Rng) -> InstructionSet {
    rng.choice(InstructionSet::detect_all().collect::<Vec<_>>())
        .unwrap()
}

#[test]
fn a_projection_never_lowers_a_dot_product() {
    let dot = |a: &[f32], b: &[f32]| -> f64 {
        let terms = a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b));
        terms.sum()
    };
    for seed in 0..1000 {
        let rng = &mut Rng::with_seed(seed);
        let dimensions = [1, 2, 15, 16, 17, 64, 131][rng.usize(..7)];
        let (axis_count, noise) = (rng.usize(..=dimensions), [0.0, 2e-4][rng.usize(..2)]);
        let axes = generate_axes(rng, axis_count, dimensions, noise);
        let kernel = Kernel::new(choose_instruction_set(rng));
        let projection = Projection::new(&axes, dimensions, kernel).unwrap();
        let base = generate_uniform(rng, dimensions);
        // The bound is tight for a vector and itself, for near copies, and on an axis.
        let mut vectors = axes[..dimensions * axis_count.min(2)].to_vec();
        for _ in 0..3 {
            let (count, kind) = (rng.usize(1..5), rng.u8(..8));
            vectors.extend(generate_adversarial(rng, &base, count, kind));
        }
        let projected = projection.project_vectors(&vectors);
        let pairs = || (vectors.chunks(dimensions)).zip(projected.chunks(projection.width()));
        for (q, projected_q) in pairs() {
            for (x, projected_x) in pairs() {
                assert!(dot(projected_q, projected_x) >= dot(q, x), "seed {seed}");
            }
        }
    }
}

/// Scans the projected codes directly, since a search would avoid them where their bound is loose.
#[test]
fn projected_codes_select_every_row_that_reaches_the_threshold() {
    for seed in 0..1000 {
        let rng = &mut Rng::with_seed(seed);
        let dimensions = [1, 3, 17, 64][rng.usize(..4)];
        let base = generate_uniform(rng, dimensions);
        let mut index = Index::new(dimensions, Metric::ALL[rng.usize(..3)]).unwrap();
        for addition in 0..rng.u8(1..4) {
            let (row_count, kind) = (rng.usize(32..100), rng.u8(..8));
            (index.add(&generate_adversarial(rng, &base, row_count, kind), 1)).unwrap();
            if addition == 0 {
                let axis_count = rng.usize(..=dimensions);
                let axes = generate_axes(rng, axis_count, dimensions, 1e-5);
                index.set_axes(&axes, choose_instruction_set(rng)).unwrap();
            }
            while index.project_rows(40, 1).unwrap() {}
        }
        let codes = index.projected_codes.as_ref().unwrap();
        assert_eq!(codes.panel_count(), index.row_count() / PANEL_ROWS);
        let rows = &index.vectors[..codes.panel_count() * PANEL_ROWS * dimensions];
        let (kind, mut vectors) = (rng.u8(..8), rows[..2 * dimensions].to_vec());
        let generated = generate_adversarial(rng, &base, 9, kind);
        (index
            .metric
            .append_normalized(&generated, dimensions, 0, &mut vectors))
        .unwrap();
        let rank = rng.usize(..PANEL_ROWS);
        let find_expected_hits = |vector| {
            let scores = rows
                .chunks(dimensions)
                .map(|row| index.metric.compute_score(vector, row));
            let mut hits: Vec<_> = scores
                .zip(0..)
                .map(|(score, row)| Hit::new(score, row))
                .collect();
            hits.sort_by(|a, b| b.cmp(a));
            hits[..=rank].to_vec()
        };
        let expected: Vec<_> = vectors.chunks(dimensions).map(find_expected_hits).collect();

        for kernel in InstructionSet::detect_all().map(Kernel::new) {
            let queries = codes
                .encoder
                .encode_queries(&vectors, kernel.has_narrow_sums);
            let mut results: Vec<_> = expected.iter().map(|_| TopK::new(rank + 1)).collect();
            for (top_k, hits) in results.iter_mut().zip(&expected) {
                top_k.threshold = hits[rank].score().next_down();
            }
            let searches = (vectors.chunks(dimensions).zip(&queries).zip(&mut results)).map(
                |((vector, query), top_k)| Search {
                    vector,
                    query,
                    top_k,
                    candidate_count: 0,
                },
            );
            kernel.scan(&mut Scan {
                index: &index,
                codes,
                panels: (0..codes.panel_count()).step_by(1),
                searches: searches.collect(),
                rescores: true,
            });
            for (top_k, expected) in results.into_iter().zip(&expected) {
                assert!(top_k.is_full(), "seed {seed}");
                assert_eq!(
                    &top_k.into_hits().collect::<Vec<_>>(),
                    expected,
                    "seed {seed}"
                );
            }
        }
    }
}

const WIDE_DIMENSIONS: usize = 128;

/// Vectors with nearly all of their variance in the 15 dimensions from `first_dimension` on.
fn generate_low_rank(rng: &mut Rng, count: usize, first_dimension: usize) -> Vec<f32> {
    let mut values = generate_uniform(rng, count * WIDE_DIMENSIONS);
    for (i, value) in values.iter_mut().enumerate() {
        let is_principal = (first_dimension..first_dimension + 15).contains(&(i % WIDE_DIMENSIONS));
        *value *= if is_principal { 1.0 } else { 0.05 };
    }
    values
}

fn build_projected_index(vectors: &[f32], metric: Metric) -> Index {
    let mut index = build_index(vectors, WIDE_DIMENSIONS, metric);
    let axes = (0..15 * WIDE_DIMENSIONS).map(|i| f32::from(i % (WIDE_DIMENSIONS + 1) == 0));
    (index.set_axes(&axes.collect::<Vec<_>>(), InstructionSet::detect_fastest())).unwrap();
    assert!(!index.project_rows(usize::MAX, 3).unwrap());
    index
}

#[test]
fn a_projected_index_matches_the_naive_search_with_duplicates_and_later_rows() {
    let rng = &mut Rng::with_seed(0);
    for metric in Metric::ALL {
        let vectors = generate_low_rank(rng, 3001, 0).repeat(3);
        let mut index = build_projected_index(&vectors, metric);
        let mut queries = [generate_low_rank(rng, 20, 0), generate_low_rank(rng, 5, 50)].concat();
        queries.extend(&vectors[..3 * WIDE_DIMENSIONS]);
        queries.extend([0.0; WIDE_DIMENSIONS]);
        // The last addition more than doubles the index, which moves the other codes' center.
        for added in [
            Vec::new(),
            queries.clone(),
            generate_low_rank(rng, 9500, 50),
        ] {
            index.add(&added, 3).unwrap();
            for (query_count, k) in [(29, 2), (29, 40), (4, 7), (4, 100)] {
                let queries = &queries[..query_count * WIDE_DIMENSIONS];
                assert_matches_naive(&index, queries, k, "before `project_rows`");
            }
            index.project_rows(5000, 3).unwrap();
            assert_matches_naive(&index, &queries, 5, "after `project_rows`");
        }
    }
}

#[test]
fn a_query_uses_the_projection_only_where_it_saves_work() {
    let rng = &mut Rng::with_seed(0);
    let vectors = generate_low_rank(rng, 16_000, 0);
    let indexes = [
        build_index(&vectors, WIDE_DIMENSIONS, Metric::Dot),
        build_projected_index(&vectors, Metric::Dot),
    ];
    for kernel in InstructionSet::detect_all().map(Kernel::new) {
        // The second queries have nearly all of their norm in the residual.
        for (first_dimension, max_percentage) in [(0, 25), (50, 102)] {
            let queries = generate_low_rank(rng, 9, first_dimension);
            let [full, projected] = (indexes.each_ref())
                .map(|index| search::find_top_k(index, &queries, &(0..500), 5, kernel).1);
            let message = format!("{full:?}, {projected:?}");
            assert!(
                100 * projected.product_count <= max_percentage * full.product_count,
                "{message}"
            );
            assert!(
                projected.rescored_count <= full.rescored_count + 9 * 160,
                "{message}"
            );
        }
    }
}

#[test]
fn axes_that_are_not_orthonormal_are_rejected() {
    let mut index = build_index(&[1.0, 2.0], 2, Metric::Dot);
    let cases: [&[f32]; 4] = [&[1.0], &[1.1, 0.0], &[1.0, 0.0, 0.6, 0.8], &[f32::NAN, 0.0]];
    for axes in cases {
        let result = index.set_axes(axes, InstructionSet::detect_fastest());
        assert!(matches!(result, Err(Error::InvalidAxes)), "{axes:?}");
    }
}
