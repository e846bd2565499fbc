//! Any text with any options cleans to well-formed tokens, and its spans are ordered, lie inside
//! it, and pair with the tokens of the repaired text.

#![no_main]

use tweetsent::text::{Cleaner, Kind, OptionValue, Options, Repairer, Scratch, find_spans};

const ACTIONS: [&str; 4] = ["keep", "mask", "remove", "split"];

libfuzzer_sys::fuzz_target!(|input: (u32, &[u8])| {
    let bits = input.0 as usize;
    let flag = |index: usize| bits >> (18 + index) & 1 == 1;
    let text: String = if flag(8) {
        // Latin-1 decoding makes mojibake reachable.
        input.1.iter().copied().map(char::from).collect()
    } else {
        String::from_utf8_lossy(input.1).into()
    };
    let repair = flag(7);
    let mut options = Options {
        repair,
        lowercase: flag(0),
        max_repeat: flag(1).then_some(2 + usize::from(flag(2))),
        skin_tones: flag(3),
        strip_retweet: flag(4),
        stem: flag(5),
        ..Options::default()
    };
    if flag(6) {
        options.stop_words = vec!["a".into(), "é".into()];
        options.replace = vec![("b".into(), "a C d".into()), (":)".into(), String::new())];
    }
    for (index, (_, name, _)) in Kind::MASKABLE.into_iter().enumerate() {
        // Only hashtags accept "split"; the other kinds then keep their action.
        let action = ACTIONS[bits >> (2 * index) & 3];
        options.set(name, OptionValue::Action(action.into())).ok();
    }

    let mut output = Vec::new();
    let cleaner = Cleaner::new(options).unwrap();
    cleaner.write(&text, &mut Scratch::default(), &mut output);
    let cleaned = str::from_utf8(&output).unwrap();
    assert!(cleaned.is_empty() || cleaned.ends_with(' '));
    assert!(!cleaned.starts_with(' ') && !cleaned.contains("  "));

    let (token_spans, mut end) = (find_spans(&text, repair), 0);
    for span in &token_spans {
        assert!(end <= span.range.start && span.range.start < span.range.end);
        end = span.range.end;
    }
    assert!(end <= text.chars().count());

    if repair {
        let mut repairer = Repairer::default();
        let repaired = repairer.repair(&text);
        assert!(repaired.chars().count() <= text.chars().count());
        assert_eq!(find_spans(repaired, false).len(), token_spans.len());
    }
});
