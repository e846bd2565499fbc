//! URLs, e-mail addresses and mentions. Each rule returns the end offset of its match.

use super::chars::{PaddedText, is_name_byte};
use super::options::Kind;
use super::properties::Class;

/// Top-level domains that make a bare `name.tld` a URL. The full list would also match
/// words after a missing space: `.love`, `.fail`, `.sucks`, `.so`, `.it`.
const KNOWN_TLDS: [&str; 17] = [
    "com", "org", "net", "co", "uk", "au", "ca", "edu", "fm", "fr", "gov", "info", "io", "jp",
    "ly", "social", "tv",
];

/// The end of `http://` or `https://` at `offset`.
#[inline]
pub fn match_scheme(text: PaddedText, offset: usize) -> Option<usize> {
    let rest = text.rest(offset);
    if rest[0] | 0x20 != b'h' {
        return None;
    }
    let end = 4 + usize::from(rest[4] | 0x20 == b's');
    (rest[..4].eq_ignore_ascii_case(b"http") && rest[end..].starts_with(b"://"))
        .then_some(offset + end + 3)
}

/// A URL whose scheme ends at `host`. A malformed or truncated one matches too.
pub fn match_url(text: PaddedText, host: usize) -> usize {
    if let Some(end) = match_short_link(text, host) {
        return end;
    }
    let mut end = host;
    loop {
        let label = text.skip(end, |byte| matches!(byte, b'.' | b'-' | b'_'));
        match text.skip_chars(label, |c| Class::from_char(c) != Class::Other) {
            after if after == label => return skip_port_and_path(text, end),
            after => end = after,
        }
    }
}

/// A URL with no scheme, or an e-mail address, at an ASCII letter or digit.
pub fn match_address(text: PaddedText, start: usize) -> Option<(Kind, usize)> {
    // A dotted name is matched only from its first label, which keeps "a.a.a.a" linear.
    match text.byte(start - 1) {
        b'_' | b'@' | b'#' | b'$' => return None,
        b'.' | b'+' | b'-' if is_name_byte(text.byte(start - 2)) => return None,
        _ => {}
    }
    let (end, tld) = match_dotted_name(text, start);
    if text.byte(end) == b'@' {
        let (end, tld) = match_dotted_name(text, end + 1);
        let is_valid = tld.len() >= 2 && tld.iter().all(u8::is_ascii_alphabetic);
        return is_valid.then_some((Kind::Email, end));
    }
    if tld.is_empty() {
        return None;
    }
    if let Some(end) = match_short_link(text, start) {
        return Some((Kind::Url, end));
    }
    let is_country_code = tld.len() == 2 && tld.iter().all(u8::is_ascii_lowercase);
    let is_host = is_known_tld(tld)
        || text.rest(start)[..4].eq_ignore_ascii_case(b"www.")
        || (is_country_code && text.byte(end) == b'/');
    (is_host && !text.class(end).is_spaced_alphanumeric())
        .then(|| (Kind::Url, skip_port_and_path(text, end)))
}

/// A mention at an `@`, unless it is inside a word, as in a censored `f*@k`.
pub fn match_mention(text: PaddedText, offset: usize) -> Option<usize> {
    let previous = text.byte(offset - 1);
    let is_inside_word = is_name_byte(previous) || b"!#$%&*@".contains(&previous);
    let follows_rt = || {
        text.rest(offset - 2)[..2].eq_ignore_ascii_case(b"rt")
            && !is_name_byte(text.byte(offset - 3))
    };
    if is_inside_word && !follows_rt() {
        None
    } else {
        match_handle(text, offset)
    }
}

/// The end of any number of `RT @name:` from `offset`.
pub fn skip_retweet_prefix(text: PaddedText, mut offset: usize) -> usize {
    let skip_spaces =
        |offset: usize| Some(offset + text.rest(offset).iter().position(|&byte| byte != b' ')?);
    let match_prefix = |offset: usize| {
        let rt =
            skip_spaces(offset).filter(|&rt| text.rest(rt)[..2].eq_ignore_ascii_case(b"rt"))?;
        let end = match_handle(
            text,
            skip_spaces(rt + 2).filter(|&at_sign| text.byte(at_sign) == b'@')?,
        )?;
        Some(end + usize::from(text.byte(end) == b':'))
    };
    while let Some(end) = match_prefix(offset) {
        offset = end;
    }
    offset
}

/// `@name`, Bluesky's `@name.bsky.social` or Mastodon's `@name@host.social`.
fn match_handle(text: PaddedText, at_sign: usize) -> Option<usize> {
    let is_at_boundary = |&end: &usize| {
        text.byte(end) != b'@'
            && !text.rest(end).starts_with(b"://")
            && !text.class(end).is_spaced_alphanumeric()
    };
    let match_domain = |start: usize| {
        let (end, tld) = match_dotted_name(text, start);
        is_known_tld(tld).then_some(end).filter(is_at_boundary)
    };
    let name_end = Some(text.skip(at_sign + 1, is_name_byte)).filter(|&end| end > at_sign + 1)?;
    match text.byte(name_end) {
        b'@' => match_domain(name_end + 1),
        b'.' | b'+' | b'-' => match_domain(at_sign + 1).or(Some(name_end)),
        _ => Some(name_end).filter(is_at_boundary),
    }
}

/// The end of names joined by single dots, plus signs or hyphens, and the label after the last dot.
fn match_dotted_name(text: PaddedText<'_>, start: usize) -> (usize, &[u8]) {
    let mut end = text.skip(start, is_name_byte);
    let mut tld = None;
    while end > start
        && matches!(text.byte(end), b'.' | b'+' | b'-')
        && is_name_byte(text.byte(end + 1))
    {
        if text.byte(end) == b'.' {
            tld = Some(end + 1);
        }
        end = text.skip(end + 1, is_name_byte);
    }
    (end, &text.0.as_bytes()[tld.unwrap_or(end)..end])
}

fn is_known_tld(tld: &[u8]) -> bool {
    KNOWN_TLDS
        .iter()
        .any(|known| known.as_bytes().eq_ignore_ascii_case(tld))
}

/// A t.co link, whose slug has letters and digits only: what follows it is text again.
fn match_short_link(text: PaddedText, host: usize) -> Option<usize> {
    let slug = host + "t.co/".len();
    if !text.rest(host).starts_with(b"t.co/") || !text.byte(slug).is_ascii_alphanumeric() {
        return None;
    }
    let end = text.skip(slug, |byte| is_name_byte(byte) && byte != b'_');
    Some(if text.byte(end) == b'?' {
        skip_path(text, end)
    } else {
        end
    })
}

fn skip_port_and_path(text: PaddedText, mut end: usize) -> usize {
    if text.byte(end) == b':' && text.byte(end + 1).is_ascii_digit() {
        end = text.skip(end + 1, |byte| byte.is_ascii_digit());
    }
    if matches!(text.byte(end), b'/' | b'?' | b'#') {
        skip_path(text, end)
    } else {
        end
    }
}

/// A path with its balanced parentheses, excluding trailing sentence punctuation.
fn skip_path(text: PaddedText, start: usize) -> usize {
    let can_end = |c: char| match Class::from_char(c) {
        Class::Other => matches!(c, '#' | '+' | '-' | '/' | '=' | '_'),
        class => class != Class::Wide,
    };
    let can_contain = |c: char| can_end(c) || "!$%&'*,.:;?@[]|~–".contains(c);
    let (mut offset, mut end) = (start, start);
    loop {
        let after = text.skip_chars(text.skip(offset, is_name_byte), can_end);
        if after > offset {
            (offset, end) = (after, after);
        }
        match text.char(offset) {
            '(' => {
                let closing = text.skip_chars(offset + 1, can_contain);
                if closing == offset + 1 || text.byte(closing) != b')' {
                    return end;
                }
                (offset, end) = (closing + 1, closing + 1);
            }
            c if can_contain(c) => offset += c.len_utf8(),
            _ => return end,
        }
    }
}
