//! Every instruction set that this CPU has, against a naive float64 network. The data is seeded.

use fastrand::Rng;
use prost::Message;

use super::onnx::{Attribute, Element, Graph, Model, Node, Tensor, ValueInfo};
use super::*;
use crate::batch::Windows;

const ID_COUNT: u8 = 50;

#[derive(Clone, Copy, Debug)]
struct Shape {
    embedding_width: usize,
    filter_width: usize,
    left_padding: usize,
    filter_count: usize,
    hidden_width: usize,
}

const SMALL: Shape = Shape {
    embedding_width: 5,
    filter_width: 3,
    left_padding: 1,
    filter_count: 40,
    hidden_width: 9,
};

/// Each task's output name, hidden layer and class count. Two tasks share a hidden layer.
const TASKS: [(&str, &str, usize); 3] = [
    ("logits", "h0", 3),
    ("second", "h1", 17),
    ("third", "h0", 1),
];

fn make_tensor<T: Element>(name: &str, shape: &[usize], values: &[T]) -> Tensor {
    Tensor {
        dims: shape.iter().map(|&n| n.try_into().unwrap()).collect(),
        data_type: T::DATA_TYPE,
        name: name.into(),
        raw_data: bytemuck::cast_slice(values).to_vec().into(),
    }
}

fn make_node(operator: &str, inputs: &[&str], output: &str) -> Node {
    let transposed = (operator == "Gemm").then(|| Attribute {
        name: "transB".into(),
        integer: 1,
        integers: Vec::new(),
    });
    Node {
        inputs: inputs.iter().map(|&name| name.into()).collect(),
        outputs: vec![output.into()],
        operator: operator.into(),
        attributes: transposed.into_iter().collect(),
    }
}

/// The nodes and initializers of a format 3 graph that the kernel reads.
fn make_graph(shape: Shape, rng: &mut Rng) -> Graph {
    let width = shape.embedding_width;
    let mut table = vec![0; width];
    table.resize_with(usize::from(ID_COUNT) * width, || rng.i8(..));
    let pads = [0, shape.left_padding, 0, 0, shape.filter_width - 1, 0];
    let mut initializers = vec![
        make_tensor("embedding.weight", &[ID_COUNT.into(), width], &table),
        make_tensor::<i64>("filters.pads", &[6], &pads.map(|n| n.try_into().unwrap())),
    ];
    let mut add_random = |name: &str, shape: &[usize], limit: f32| {
        let values = (0..shape.iter().product()).map(|_: usize| limit * (2.0 * rng.f32() - 1.0));
        initializers.push(make_tensor(name, shape, &values.collect::<Vec<_>>()));
    };
    add_random("embedding.scale", &[width], 0.01);
    let filters_shape = [shape.filter_width * width, shape.filter_count];
    add_random("filters.weight", &filters_shape, 1.0);
    let mut nodes = vec![
        make_node("Relu", &["convolved"], "x"),
        make_node("ReduceMax", &["x"], "maxima"),
        make_node("ReduceSum", &["x", "axes"], "sums"),
        make_node("Div", &["sums", "counts"], "means"),
        make_node("Concat", &["maxima", "means"], EMBEDDING_OUTPUT),
    ];
    let mut add_linear = |input: &str, output: &str, shape: [usize; 2]| {
        let (weights, bias) = (format!("{output}.weight"), format!("{output}.bias"));
        add_random(&weights, &shape, 0.3);
        add_random(&bias, &shape[..1], 1.0);
        nodes.push(make_node("Gemm", &[input, &weights, &bias], output));
        nodes.push(make_node("Relu", &[output], &format!("{output}.relu")));
    };
    for hidden in ["h0", "h1"] {
        let hidden_shape = [shape.hidden_width, 2 * shape.filter_count];
        add_linear(EMBEDDING_OUTPUT, hidden, hidden_shape);
    }
    for (name, hidden, class_count) in TASKS {
        let input = format!("{hidden}.relu");
        add_linear(&input, name, [class_count, shape.hidden_width]);
    }
    let describe = |name: &str| ValueInfo { name: name.into() };
    let output_names = TASKS.iter().map(|task| task.0).chain([EMBEDDING_OUTPUT]);
    Graph {
        nodes,
        initializers,
        inputs: vec![describe("ids")],
        outputs: output_names.map(describe).collect(),
    }
}

fn replace_tensor(graph: &mut Graph, tensor: Tensor) {
    graph.initializers.retain(|other| other.name != tensor.name);
    graph.initializers.push(tensor);
}

fn serialize_graph(graph: &Graph) -> Vec<u8> {
    let graph = Some(graph.clone());
    Model { graph }.encode_to_vec()
}

fn load_graph(graph: &Graph) -> Cnn {
    Cnn::from_onnx(serialize_graph(graph)).unwrap()
}

fn make_ids(length: usize, rng: &mut Rng) -> Vec<i32> {
    (0..length).map(|_| rng.u8(1..ID_COUNT).into()).collect()
}

/// Every output for one text, in the order of `Cnn::outputs`.
#[expect(clippy::cast_precision_loss, reason = "fewer than 2^52 tokens")]
fn run_naive(graph: &Graph, shape: Shape, ids: &[i32]) -> Vec<Vec<f64>> {
    let (table, _) = graph.read_tensor::<i8, 2>("embedding.weight").unwrap();
    let (scales, _) = graph.read_tensor::<f32, 1>("embedding.scale").unwrap();
    let (filters, _) = graph.read_tensor::<f32, 2>("filters.weight").unwrap();
    let (width, filter_count) = (shape.embedding_width, shape.filter_count);
    let mut inputs = vec![0.0; shape.left_padding * width];
    for &id in ids {
        let row = table[usize::try_from(id).unwrap() * width..].iter();
        inputs.extend((row.zip(&scales)).map(|(&a, &b)| f64::from(a) * f64::from(b)));
    }
    inputs.resize(inputs.len() + (shape.filter_width - 1) * width, 0.0);
    let compute_dot = |a: &[f64], b: &[f32], step| -> f64 {
        (a.iter().zip(b.iter().step_by(step)))
            .map(|(a, &b)| a * f64::from(b))
            .sum()
    };
    let mut embedding = vec![0.0f64; 2 * filter_count];
    for position in inputs.windows(shape.filter_width * width).step_by(width) {
        for filter in 0..filter_count {
            let activation = compute_dot(position, &filters[filter..], filter_count).max(0.0);
            embedding[filter] = embedding[filter].max(activation);
            embedding[filter_count + filter] += activation / ids.len() as f64;
        }
    }
    let apply_linear = |name: &str, x: &[f64]| -> Vec<f64> {
        let (weights, [_, _]) = graph.read_tensor(&format!("{name}.weight")).unwrap();
        let (bias, _) = (graph.read_tensor::<f32, 1>(&format!("{name}.bias"))).unwrap();
        (weights.chunks(x.len()).zip(bias))
            .map(|(row, bias)| compute_dot(x, row, 1) + f64::from(bias))
            .collect()
    };
    let logits = TASKS.map(|(name, hidden, _)| {
        let hidden = apply_linear(hidden, &embedding).into_iter();
        apply_linear(name, &hidden.map(|x| x.max(0.0)).collect::<Vec<_>>())
    });
    logits.into_iter().chain([embedding]).collect()
}

fn run_all_outputs(cnn: &Cnn, texts: &[Vec<i32>], set: InstructionSet) -> Vec<Vec<f32>> {
    let windows = Windows::new(texts.iter().map(Vec::as_slice), usize::MAX, &[], &[]);
    let outputs: Vec<_> = cnn.outputs().collect();
    (cnn.run(&windows.ids, &windows.windows, &outputs, set)).unwrap()
}

/// Compares with the naive network, and requires the same bits from every instruction set.
fn assert_matches_naive(graph: &Graph, shape: Shape, texts: &[Vec<i32>]) {
    let weights = Weights::read(serialize_graph(graph).into()).unwrap();
    let expected: Vec<_> = texts
        .iter()
        .map(|ids| run_naive(graph, shape, ids))
        .collect();
    for (precision, tolerance) in [(Precision::Int8, 1e-2), (Precision::Int16, 2e-3)] {
        // A new `Cnn` each time, so that each instruction set folds its own table.
        let mut results = InstructionSet::detect_all()
            .map(|set| run_all_outputs(&Cnn::new(&weights, precision).unwrap(), texts, set));
        let actual = results.next().unwrap();
        assert!(results.all(|other| other == actual), "{shape:?}");
        for (row, expected) in expected.iter().enumerate() {
            let case = (precision, shape, texts[row].len());
            let magnitude = (expected.iter().flatten()).fold(1.0, |max, x| x.abs().max(max));
            for (actual, expected) in actual.iter().zip(expected) {
                assert_eq!(actual.len(), texts.len() * expected.len());
                for (&actual, expected) in actual[row * expected.len()..].iter().zip(expected) {
                    let error = (f64::from(actual) - expected).abs() / magnitude;
                    assert!(error < tolerance, "{actual} != {expected}: {case:?}");
                }
            }
        }
    }
}

#[test]
fn a_network_that_amplifies_rounding_errors_gets_an_int16_table() {
    let mut graph = make_graph(SMALL, &mut Rng::with_seed(0));
    assert_eq!(load_graph(&graph).precision(), Precision::Int8);
    replace_tensor(&mut graph, make_tensor("third.weight", &[1, 9], &[9f32; 9]));
    assert_eq!(load_graph(&graph).precision(), Precision::Int16);
}

#[test]
fn every_layer_width_matches_the_naive_network() {
    let rng = &mut Rng::with_seed(0);
    for filter_count in 1..=135 {
        let filter_width = 1 + filter_count % 7;
        let shape = Shape {
            embedding_width: 1 + filter_count % 19,
            filter_width,
            left_padding: rng.usize(..filter_width),
            filter_count,
            hidden_width: 1 + filter_count % 35,
        };
        let texts: Vec<_> = (0..=filter_count % 9)
            .map(|_| make_ids(rng.usize(1..30), rng))
            .collect();
        assert_matches_naive(&make_graph(shape, rng), shape, &texts);
    }
}

#[test]
fn every_text_length_matches_the_naive_network() {
    let rng = &mut Rng::with_seed(0);
    for filter_width in [1, 3, 30] {
        let shape = Shape {
            filter_width,
            left_padding: filter_width - 1,
            ..SMALL
        };
        let lengths = (1..=60).chain(250..=260).chain(510..=515);
        let texts: Vec<_> = lengths.map(|length| make_ids(length, rng)).collect();
        assert_matches_naive(&make_graph(shape, rng), shape, &texts);
    }
}

#[test]
fn the_largest_sums_do_not_overflow() {
    let mut graph = make_graph(SMALL, &mut Rng::with_seed(0));
    let table = [[0; 5], [i8::MIN; 5], [i8::MAX; 5]];
    for tensor in [
        make_tensor("embedding.weight", &[3, 5], table.as_flattened()),
        make_tensor("embedding.scale", &[5], &[1f32; 5]),
        make_tensor("filters.weight", &[15, 40], &[-1f32; 600]),
        make_tensor("h0.weight", &[9, 80], &[1f32; 720]),
    ] {
        replace_tensor(&mut graph, tensor);
    }
    assert_matches_naive(&graph, SMALL, &[vec![1; 1_000_000], vec![2; 300]]);
}

#[test]
fn results_are_independent_of_batch_and_thread() {
    let rng = &mut Rng::with_seed(0);
    let graph = make_graph(SMALL, rng);
    let texts: Vec<_> = (1..=23).map(|length| make_ids(length, rng)).collect();
    let set = InstructionSet::detect_fastest();
    let (cnn, mut expected) = (load_graph(&graph), vec![Vec::new(); 4]);
    for text in texts.chunks(1) {
        for (expected, row) in expected.iter_mut().zip(run_all_outputs(&cnn, text, set)) {
            expected.extend(row);
        }
    }
    // `from_onnx` would fold every row of so small a table.
    let weights = Weights::read(serialize_graph(&graph).into()).unwrap();
    let load_cold = || Cnn::new(&weights, cnn.precision()).unwrap();
    for _ in 0..20 {
        let (cnn, barrier) = (load_cold(), std::sync::Barrier::new(4));
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    barrier.wait();
                    assert_eq!(run_all_outputs(&cnn, &texts, set), expected);
                });
            }
        });
    }
}

#[test]
fn rows_that_are_never_published_give_the_same_results() {
    let rng = &mut Rng::with_seed(0);
    let (graph, texts) = (make_graph(SMALL, rng), [make_ids(200, rng)]);
    let (mut cnn, set) = (load_graph(&graph), InstructionSet::detect_fastest());
    let expected = run_all_outputs(&cnn, &texts, set);
    cnn.convolution.table.claim_all_rows();
    assert_eq!(run_all_outputs(&cnn, &texts, set), expected);
}

#[test]
fn an_id_outside_the_table_is_an_error() {
    let cnn = load_graph(&make_graph(SMALL, &mut Rng::with_seed(0)));
    for id in [-1, ID_COUNT.into()] {
        let windows = Windows::new([[id].as_slice()].into_iter(), 1, &[], &[]);
        let set = InstructionSet::detect_fastest();
        let result = cnn.run(&windows.ids, &windows.windows, &[], set);
        assert!(matches!(result, Err(Error::IdOutOfRange { .. })));
    }
}

#[test]
fn an_invalid_initializer_is_named_in_the_error() {
    let valid = make_graph(SMALL, &mut Rng::with_seed(0));
    let scale = "embedding.scale";
    for (tensor, expected) in [
        (make_tensor(scale, &[1 << 60], &[1f32]), "4 bytes"),
        (make_tensor::<f32>(scale, &[0], &[]), "0 bytes"),
        (make_tensor(scale, &[4], &[1f32; 4]), "has 4 values"),
        (make_tensor(scale, &[5], &[1i8; 5]), "type f32"),
        (make_tensor(scale, &[5], &[f32::NAN; 5]), "NaN"),
        (make_tensor("embedding.weight", &[1, 5], &[1i8; 5]), "id 0"),
        (make_tensor("filters.pads", &[2], &[1i64, 1]), "[1, 1]"),
        (make_tensor("h1.weight", &[9, 1], &[1f32; 9]), "[9, 80]"),
    ] {
        let mut graph = valid.clone();
        replace_tensor(&mut graph, tensor);
        let error = Cnn::from_onnx(serialize_graph(&graph)).err().unwrap();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_corrupt_graph_is_rejected_or_runs_without_a_panic() {
    let rng = &mut Rng::with_seed(0);
    let shape = Shape {
        filter_count: 2,
        hidden_width: 1,
        ..SMALL
    };
    let format_2 = include_bytes!("../../tests/fixtures/released-0.1.0/cnn/model.onnx");
    for valid in [&serialize_graph(&make_graph(shape, rng)), &format_2[..]] {
        let mut rejected_count = 0;
        for index in 0..valid.len().min(2000) {
            let mut corrupt = valid.to_vec();
            corrupt[index] = rng.u8(..);
            match Cnn::from_onnx(corrupt) {
                Ok(cnn) => _ = run_all_outputs(&cnn, &[vec![1]], InstructionSet::detect_fastest()),
                Err(_) => rejected_count += 1,
            }
        }
        assert!(rejected_count > 100);
    }
}
