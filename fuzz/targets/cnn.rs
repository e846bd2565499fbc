//! Any file is rejected, or gives a network that runs without a panic, with the same result on
//! every instruction set.

#![no_main]

use tweetsent::batch::Windows;
use tweetsent::cnn::Cnn;
use tweetsent::cpu::InstructionSet;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(cnn) = Cnn::from_onnx(input.to_vec()) else {
        return;
    };
    let ids = [1, 2, 1, 3, 0, 2, 1, 1, 3];
    let windows = Windows::new((1..ids.len()).map(|length| &ids[..length]), 7, &[], &[]);
    let outputs: Vec<_> = cnn.outputs().collect();
    let mut results = InstructionSet::detect_all().map(|instruction_set| {
        let result = cnn.run(&windows.ids, &windows.windows, &outputs, instruction_set);
        let values = result.into_iter().flatten().flatten();
        values.map(f32::to_bits).collect::<Vec<_>>()
    });
    let expected = results.next().unwrap();
    assert!(results.all(|actual| actual == expected));
});
