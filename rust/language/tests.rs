use super::codes::{CHINESE, ENGLISH, HINDI};
use super::*;

fn detect_iso_code(text: &str) -> Option<&'static str> {
    let language = detect(text, &mut Buffers::default()).language?;
    Some(ISO_CODES[usize::from(language.code()) - 1])
}

#[test]
fn named_codes_match_the_list() {
    let iso_codes = [ENGLISH, HINDI, CHINESE].map(|code| ISO_CODES[code - 1]);
    assert_eq!(iso_codes, ["en", "hi", "zh"]);
}

#[test]
fn a_set_with_an_unlisted_language_is_no_filter() {
    assert_eq!(LanguageSet::from_iso_codes(["en", "eu"]), None);
    let set = LanguageSet::from_iso_codes(["km", "en"]).unwrap();
    assert_eq!(set.codes().collect::<Vec<_>>(), [1, 63]);
}

#[test]
fn only_words_are_evidence() {
    for token in ["don't", "2day", "café", "日本", "हिंदी"] {
        assert!(word::is_word(token.as_bytes()), "{token}");
    }
    for token in ["", "'", "42", "٤٢", "<url>", "@sam", "café.fr", ":p", "😀"] {
        assert!(!word::is_word(token.as_bytes()), "{token}");
    }
}

#[test]
fn the_first_pass_decides_clear_texts_only() {
    let decide = |text: &str| {
        let mut costs = TextCosts::default();
        for token in split_tokens(text.as_bytes()) {
            costs.add(&TokenCosts::compute(token));
        }
        costs.decide().map(|detection| detection.language)
    };
    assert_eq!(decide("! 42"), Some(None));
    assert_eq!(
        decide("the train is late"),
        Some(Language::from_iso_code("en"))
    );
    assert_eq!(
        decide("je ne sais pas pourquoi le train est toujours en retard"),
        Some(Language::from_iso_code("fr"))
    );
    assert_eq!(decide("die die die die die"), None);
}

#[test]
fn sums_do_not_overflow() {
    assert_eq!(
        detect_iso_code(&"it is a nice day ".repeat(50_000)),
        Some("en")
    );
    assert_eq!(
        detect_iso_code(&"ik weet het niet ".repeat(50_000)),
        Some("nl")
    );
    assert_eq!(detect_iso_code(&"ありがとう".repeat(50_000)), Some("ja"));
    // One token that is a word of no language, so only its script is certain.
    let cyrillic = detect_iso_code(&"спасибо".repeat(50_000));
    assert!(matches!(cyrillic, Some("ru" | "uk" | "bg" | "sr")));
}
