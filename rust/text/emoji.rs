//! Emoji sequences (UTS #51), matched by their grammar, so that new combinations need no table.

use super::properties::Properties;

const ZERO_WIDTH_JOINER: char = '\u{200d}';
const KEYCAP: char = '\u{20e3}';
pub const EMOJI_SELECTOR: &str = "\u{fe0f}";

pub fn is_emoji(c: char) -> bool {
    Properties::from_char(c).is_emoji()
}

pub fn is_keycap_base(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'#' | b'*')
}

fn is_variation_selector(c: char) -> bool {
    matches!(c, '\u{fe0e}' | '\u{fe0f}')
}

fn is_skin_tone(c: char) -> bool {
    matches!(c, '\u{1f3fb}'..='\u{1f3ff}')
}

fn is_regional_indicator(c: char) -> bool {
    matches!(c, '\u{1f1e6}'..='\u{1f1ff}')
}

/// If `text`, which follows `base`, starts with a keycap, writes the pair and returns the rest.
pub fn consume_keycap<'a>(base: u8, text: &'a str, output: &mut String) -> Option<&'a str> {
    let rest = text.strip_prefix(EMOJI_SELECTOR).unwrap_or(text);
    let rest = rest.strip_prefix(KEYCAP).filter(|_| is_keycap_base(base))?;
    output.pop();
    output.extend([' ', base.into(), '\u{fe0f}', KEYCAP, ' ']);
    Some(rest)
}

/// Writes the sequence that starts `text`, fully qualified and between spaces; returns the rest.
pub fn consume_sequence<'a>(mut text: &'a str, skin_tones: bool, output: &mut String) -> &'a str {
    output.push(' ');
    // Most emoji are one code point, followed by ASCII or by another emoji that is no modifier.
    // The byte pattern is U+1F400..=U+1FFFF, which excludes flags and skin tones.
    if let [0xf0, 0x9f, 0x90..=0xff, _, ref rest @ ..] = *text.as_bytes()
        && matches!(rest, [] | [0..0x80, ..] | [0xf0, 0x9f, 0x90..=0xff, ..])
        && text.starts_with(|c| Properties::from_char(c).has_emoji_presentation())
    {
        output.push_str(&text[..4]);
        output.push(' ');
        return &text[4..];
    }
    if let Some(rest) = (text.strip_prefix(is_regional_indicator))
        .and_then(|t| t.strip_prefix(is_regional_indicator))
    {
        output.push_str(&text[..text.len() - rest.len()]);
        output.push(' ');
        return rest;
    }
    while let Some(base) = text.chars().next() {
        text = text[base.len_utf8()..].trim_start_matches(is_variation_selector);
        let tone = text.chars().next().filter(|&c| is_skin_tone(c));
        text = text[tone.map_or(0, char::len_utf8)..].trim_start_matches(is_variation_selector);
        output.push(base);
        if let Some(tone) = tone.filter(|_| skin_tones) {
            output.push(tone);
        } else if !Properties::from_char(base).has_emoji_presentation() {
            output.push_str(EMOJI_SELECTOR);
        }
        let rest = text.trim_start_matches(|c| matches!(c, '\u{e0020}'..='\u{e007f}'));
        output.push_str(&text[..text.len() - rest.len()]);
        text = rest;
        match text.strip_prefix(ZERO_WIDTH_JOINER) {
            Some(next) if next.starts_with(is_emoji) => text = next,
            _ => break,
        }
        output.push(ZERO_WIDTH_JOINER);
    }
    output.push(' ');
    text
}
