//! HTML fragments, such as Mastodon's `content`, to plain text.
//!
//! An HTML tokenizer accepts any input, and would read `I <a great deal <br>` as one tag. So it
//! only sees candidates with a known element name, each cut at the next `<`.

use std::ops::Range;

use html5gum::{DefaultEmitter, Token, Tokenizer};

use super::editor::Editor;
use crate::text::entity;

/// Elements whose tags become a line break.
#[rustfmt::skip]
const BLOCK_ELEMENTS: [&str; 24] = [
    "p", "br", "div", "blockquote", "pre", "ul", "ol", "li", "hr", "h1", "h2", "h3", "h4", "h5",
    "h6", "table", "thead", "tbody", "tr", "td", "th", "dl", "dt", "dd",
];
/// Elements whose tags are deleted: Mastodon splits mentions and URLs across several.
#[rustfmt::skip]
const INLINE_ELEMENTS: [&str; 21] = [
    "a", "span", "b", "i", "u", "s", "em", "strong", "code", "del", "ins", "strike", "sub", "sup",
    "small", "mark", "abbr", "font", "img", "html", "body",
];
const _: () = assert!(BLOCK_ELEMENTS.len() + INLINE_ELEMENTS.len() <= u64::BITS as usize);

struct Tag {
    range: Range<usize>,
    /// An index into `BLOCK_ELEMENTS` followed by `INLINE_ELEMENTS`.
    element: usize,
    is_end: bool,
    /// Whether this tag alone shows that the text is HTML.
    is_conclusive: bool,
    /// The `alt` text of an image, which is often an emoji.
    alt_text: Option<String>,
}

/// Removes the tags and decodes the entities, if the text is HTML: `a <b> c` is not.
pub fn strip_markup(editor: &mut Editor) {
    let text = editor.text();
    let tags: Vec<Tag> = memchr::memchr_iter(b'<', text.as_bytes())
        .filter_map(|start| parse_tag(text, start))
        .collect();
    if !is_html(&tags) {
        return;
    }
    // Tags before and after all the content leave no line break.
    let (mut content_start, mut content_end) = (0, text.len());
    for (first, last) in tags.iter().zip(tags.iter().rev()) {
        if first.range.start == content_start && first.alt_text.is_none() {
            content_start = first.range.end;
        }
        if last.range.end == content_end && last.alt_text.is_none() {
            content_end = last.range.start;
        }
    }
    for tag in &tags {
        decode_entities(editor, tag.range.start);
        let is_line_break = tag.element < BLOCK_ELEMENTS.len()
            && (content_start..content_end).contains(&tag.range.start);
        let default = if is_line_break { "\n" } else { "" };
        editor.replace(
            tag.range.clone(),
            tag.alt_text.as_deref().unwrap_or(default),
        );
    }
    decode_entities(editor, text.len());
}

/// True if a tag is conclusive, or closes an earlier one.
fn is_html(tags: &[Tag]) -> bool {
    let mut opened = 0u64;
    tags.iter().any(|tag| {
        opened |= u64::from(!tag.is_end) << tag.element;
        tag.is_conclusive || (tag.is_end && opened >> tag.element & 1 == 1)
    })
}

/// Decodes the entities between the last replacement and `end`.
fn decode_entities(editor: &mut Editor, end: usize) {
    let text = &editor.text()[..end];
    while let Some(offset) = text[editor.consumed()..].find('&') {
        let start = editor.consumed() + offset;
        let (decoded, length) = entity::decode_first(&text[start..]);
        editor.replace(start..start + length, &decoded);
    }
}

fn parse_tag(text: &str, start: usize) -> Option<Tag> {
    let after_bracket = &text[start + 1..];
    let name = after_bracket.strip_prefix('/').unwrap_or(after_bracket);
    let name = name.split(|c: char| !c.is_ascii_alphanumeric()).next()?;
    let (element, &name) = (BLOCK_ELEMENTS.iter().chain(&INLINE_ELEMENTS).enumerate())
        .find(|(_, known)| known.eq_ignore_ascii_case(name))?;
    let end = start + 1 + after_bracket.find('<').unwrap_or(after_bracket.len());
    let emitter = DefaultEmitter::<usize>::new_with_span();
    // A parse error is emitted before its tag, so a malformed tag stays text.
    let Ok(token) = Tokenizer::new_with_emitter(&text[start..end], emitter).next()?;
    let (length, attributes) = match token {
        Token::StartTag(tag) if *tag.name == name.as_bytes() => {
            (tag.span.end, Some(tag.attributes))
        }
        Token::EndTag(tag) if *tag.name == name.as_bytes() => (tag.span.end, None),
        _ => return None,
    };
    let is_end = attributes.is_none();
    let attributes = attributes.unwrap_or_default();
    let has_values = attributes.values().any(|value| !value.is_empty());
    if !attributes.is_empty() && !has_values {
        // `<i love this>` is prose.
        return None;
    }
    let alt_text = (attributes.get(b"alt".as_slice())).filter(|_| name == "img");
    Some(Tag {
        range: start..start + length,
        element,
        is_end,
        is_conclusive: has_values || name == "br" || (name == "p" && start == 0 && !is_end),
        alt_text: alt_text.map(|value| String::from_utf8_lossy(value).into_owned()),
    })
}
