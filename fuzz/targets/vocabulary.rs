//! Any token list is rejected or gives ids in range, a fitted list is never rejected, and a text's
//! language does not depend on the vocabulary.

#![no_main]

use tweetsent::encoder::{self, TextEncoder};
use tweetsent::text::{Action, Cleaner, Kind, Options};
use tweetsent::vocab::{self, Counts, Vocabulary};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = String::from_utf8_lossy(input);
    let (token_list, text) = input.split_once('\t').unwrap_or(("", &input));
    let mut options = Options {
        repair: true,
        lowercase: true,
        max_repeat: Some(3),
        strip_retweet: true,
        ..Options::default()
    };
    options.actions[Kind::Hashtag as usize] = Action::Split;
    let cleaner = Cleaner::new(options).unwrap();
    let mut counts = Counts::default();
    counts.add_text(&cleaner, token_list, &mut vocab::Buffers::default());

    let mut buffers = encoder::Buffers::default();
    let expected_language = encoder::screen_text(text, None, &mut buffers).language;
    let mut check_tokens = |tokens: Vec<&str>| {
        let (mut ids, max_id) = (Vec::new(), 1 + tokens.len());
        Vocabulary::new(tokens, true).map(|vocabulary| {
            let encoder = TextEncoder::new(cleaner.clone(), vocabulary);
            let status = encoder.encode(text, &mut buffers, &mut ids);
            assert!(ids.iter().all(|&id| id > 0 && id as usize <= max_id));
            assert_eq!(status.language, expected_language);
        })
    };
    check_tokens(token_list.split('\n').collect()).ok();
    let fitted = counts.select_tokens_and_affixes(16, 1);
    check_tokens(fitted.iter().map(String::as_str).collect()).unwrap();
});
