//! twint's `<Emoji: Pouting face>`, which holds the label that Twitter's pages gave the emoji:
//! its Unicode character name or its CLDR name.

use std::sync::LazyLock;

use hashbrown::HashMap;

use super::editor::Editor;
use crate::text::emoji;

const PREFIX: &str = "<Emoji: ";
const MAX_NAME_BYTES: usize = 100;

/// Longer names come first, because "medium light" ends in "light".
const SKIN_TONES: [(&str, char); 5] = [
    ("mediumlightskintone", '\u{1f3fc}'),
    ("mediumdarkskintone", '\u{1f3fe}'),
    ("lightskintone", '\u{1f3fb}'),
    ("mediumskintone", '\u{1f3fd}'),
    ("darkskintone", '\u{1f3ff}'),
];

/// Keyed by `normalize_name`. Where the two kinds of name collide, the Unicode name wins.
static EMOJI_BY_NAME: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
    let cldr_names =
        emojis::iter().map(|emoji| (emoji.name().replace("flag: ", "flag of "), emoji));
    let unicode_names = emojis::iter().filter_map(|emoji| {
        let c = emoji
            .as_str()
            .trim_end_matches(emoji::EMOJI_SELECTOR)
            .parse();
        Some((unicode_names2::name(c.ok()?)?.to_string(), emoji))
    });
    (cldr_names.chain(unicode_names))
        .map(|(name, emoji)| (normalize_name(&name), emoji.as_str()))
        .chain([("heavyredheart".into(), "❤\u{fe0f}")])
        .collect()
});

/// An unknown name is kept as words, without the brackets and the prefix.
pub fn decode_emoji_names(editor: &mut Editor) {
    let text = editor.text();
    for start in memchr::memchr_iter(b'<', text.as_bytes()) {
        let Some(rest) = text[start..].strip_prefix(PREFIX) else {
            continue;
        };
        let window = &rest.as_bytes()[..rest.len().min(MAX_NAME_BYTES + 1)];
        let is_closed = |&length: &usize| length > 0 && window[length] == b'>';
        let Some(length) = memchr::memchr2(b'<', b'>', window).filter(is_closed) else {
            continue;
        };
        let end = start + PREFIX.len() + length + 1;
        if let Some(emoji) = find_emoji(&rest[..length]) {
            editor.replace(start..end, &emoji);
        } else {
            editor.replace(start..start + PREFIX.len(), " ");
            editor.replace(end - 1..end, " ");
        }
    }
}

fn find_emoji(name: &str) -> Option<String> {
    let name = normalize_name(name);
    let (base_name, tone) = (SKIN_TONES.iter())
        .find_map(|&(suffix, tone)| Some((name.strip_suffix(suffix)?, Some(tone))))
        .unwrap_or((&name, None));
    let mut chars = EMOJI_BY_NAME.get(base_name)?.chars();
    let mut sequence: String = chars.next().into_iter().chain(tone).collect();
    // A skin tone takes the position of the variation selector.
    let rest = chars.as_str();
    sequence.push_str(tone.map_or(rest, |_| rest.trim_start_matches(emoji::EMOJI_SELECTOR)));
    Some(sequence)
}

/// Lowercase ASCII letters and digits only, with `#` and `*` for the keycaps.
fn normalize_name(name: &str) -> String {
    let is_significant = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '#' | '*');
    (name.chars().filter(is_significant))
        .map(|c| c.to_ascii_lowercase())
        .collect()
}
