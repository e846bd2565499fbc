use super::*;
use crate::text::Options;

fn build_cleaner() -> Cleaner {
    Cleaner::new(Options::default()).unwrap()
}

fn encode(tokens: &[&str], subwords: bool, text: &str) -> Vec<i32> {
    let vocabulary = Vocabulary::new(tokens.iter().copied(), subwords).unwrap();
    let mut ids = Vec::new();
    vocabulary.encode(&build_cleaner(), text, &mut Buffers::default(), &mut ids);
    ids
}

fn count_tokens(text: &str) -> Counts {
    let mut counts = Counts::default();
    counts.add_text(&build_cleaner(), text, &mut Buffers::default());
    counts
}

#[test]
fn tokens_on_both_sides_of_the_key_length_are_distinct() {
    let alphabet = "abcdefghijklmnopqrstuvwxyz";
    let tokens: Vec<_> = (1..=20).map(|length| &alphabet[..length]).collect();
    let expected: Vec<_> = (2..22).chain([UNKNOWN]).collect();
    assert_eq!(
        encode(&tokens, false, &format!("{} {alphabet}", tokens.join(" "))),
        expected
    );

    let vocabulary = Vocabulary::new(tokens.iter().copied(), false).unwrap();
    assert_eq!(vocabulary.id_count(), 22);
}

#[test]
fn invalid_tokens_are_rejected() {
    let long_token = "abcdefghijklmnopqrstuvwxyz";
    for tokens in [["a", ""], ["a", "b c"], ["a", "a"], [long_token; 2]] {
        assert!(Vocabulary::new(tokens, false).is_err(), "{tokens:?}");
    }
}

#[test]
fn repeats_collapse_to_the_most_frequent_spelling() {
    assert_eq!(encode(&["good", "god"], true, "goooodd"), [2]);
    assert_eq!(encode(&["god", "good"], true, "goooodd"), [2]);
    assert_eq!(encode(&["good"], false, "goooodd"), [UNKNOWN]);
}

#[test]
fn only_long_words_are_segmented() {
    let tokens = ["best", "day", "ever", "bad"];
    assert_eq!(encode(&tokens, true, "bestdayever"), [2, 3, 4]);
    assert_eq!(encode(&tokens, true, "badday"), [UNKNOWN]);
}

#[test]
fn affixes_are_the_longest_that_do_not_overlap() {
    let tokens = ["star##", "start##", "##ling", "##tling"];
    assert_eq!(encode(&tokens, true, "startling"), [3, 4]);
    assert_eq!(encode(&tokens, true, "darling"), [4]);
}

#[test]
fn coverage_counts_content_tokens_only() {
    let vocabulary = Vocabulary::new(["good", "!"], false).unwrap();
    for (text, expected) in [
        ("! , 42", (false, false)),
        ("good x y z", (true, true)),
        ("good w x y z", (true, false)),
        ("good хорошо", (true, false)),
        ("good 🦆🦢", (true, true)),
    ] {
        let mut buffers = Buffers::default();
        let coverage =
            vocabulary.look_up_tokens(&build_cleaner(), text, &mut buffers, |_, _| {}, |_, _| {});
        assert_eq!(
            (coverage.has_content(), coverage.is_sufficient()),
            expected,
            "{text}"
        );
    }
}

#[test]
fn any_script_token_makes_one_known_word_sufficient() {
    let vocabulary = Vocabulary::new(["да", "<any-script>"], false).unwrap();
    for (text, expected) in [("да всё было очень хорошо", true), ("хорошо", false)]
    {
        let mut buffers = Buffers::default();
        let coverage =
            vocabulary.look_up_tokens(&build_cleaner(), text, &mut buffers, |_, _| {}, |_, _| {});
        assert_eq!(coverage.is_sufficient(), expected, "{text}");
    }
}

#[test]
fn tokens_are_selected_by_count_then_code_point() {
    let mut counts = count_tokens("c b a c");
    counts.merge(count_tokens("d b c"));
    assert_eq!(counts.select_tokens(3, 1), ["c", "b", "a"]);
    assert_eq!(counts.select_tokens(9, 2), ["c", "b"]);
}

#[test]
fn affixes_come_from_unselected_words() {
    let counts = count_tokens("the the darling sibling");
    assert_eq!(counts.select_tokens_and_affixes(16, 2), ["the", "##ling"]);
}
