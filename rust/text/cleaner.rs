//! Applies the options to the scanner's tokens. The output is UTF-8, with one space after
//! every token and none inside a token.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use super::chars::PaddedText;
use super::normalize::Normalizer;
use super::options::{Action, Kind, OptionError, Options};
use super::properties::{Class, Properties};
use super::repair::Repairer;
use super::scan::Scanner;
use super::{ascii, hashtag, stem};

#[derive(Clone)]
pub struct Cleaner {
    options: Options,
    /// Both tables are keyed by lowercase tokens.
    stop_words: HashSet<Vec<u8>>,
    replace: HashMap<Vec<u8>, Vec<String>>,
    /// Whether any option applies to individual tokens: `replace`, `stop_words` or `stem`.
    has_token_filters: bool,
}

/// Buffers that one thread reuses from text to text.
#[derive(Default)]
pub struct Scratch {
    repairer: Repairer,
    normalizer: Normalizer,
    word: Vec<u8>,
}

impl Cleaner {
    pub fn new(options: Options) -> Result<Self, OptionError> {
        if let Some(max_repeat @ 0..2) = options.max_repeat {
            return Err(OptionError::MaxRepeat(max_repeat));
        }
        // Table entries are normalized like input text, so that they can match.
        let mut cleaner = Self {
            options: Options {
                max_repeat: options.max_repeat,
                skin_tones: options.skin_tones,
                ..Options::default()
            },
            stop_words: HashSet::new(),
            replace: HashMap::new(),
            has_token_filters: false,
        };
        let normalize_entry = |entry: &str| cleaner.clean(entry).to_lowercase();
        let stop_words = options
            .stop_words
            .iter()
            .map(|word| normalize_entry(word).into_bytes())
            .collect();
        let mut replace = HashMap::new();
        for (key, value) in &options.replace {
            let tokens = normalize_entry(key);
            if tokens.is_empty() || tokens.contains(' ') {
                return Err(OptionError::ReplaceKey {
                    key: key.clone(),
                    tokens,
                });
            }
            let value = if options.lowercase {
                value.to_lowercase()
            } else {
                value.clone()
            };
            replace.insert(
                tokens.into_bytes(),
                value.split_whitespace().map(String::from).collect(),
            );
        }
        cleaner.has_token_filters =
            options.stem || !options.stop_words.is_empty() || !replace.is_empty();
        Ok(Self {
            options,
            stop_words,
            replace,
            ..cleaner
        })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Returns the tokens of `text`, separated by single spaces.
    pub fn clean(&self, text: &str) -> String {
        let mut output = Vec::with_capacity(text.len() + 64);
        self.write(text, &mut Scratch::default(), &mut output);
        String::from_utf8_lossy(output.trim_ascii_end()).into_owned()
    }

    /// Appends the tokens of `text` to `output`, each followed by a space.
    pub fn write(&self, text: &str, scratch: &mut Scratch, output: &mut Vec<u8>) {
        self.write_and_inspect(text, scratch, output, |_, _| {});
    }

    /// Like `write`, and passes each hashtag and mention to `inspect`, before the options apply.
    pub fn write_and_inspect(
        &self,
        text: &str,
        scratch: &mut Scratch,
        output: &mut Vec<u8>,
        mut inspect: impl FnMut(Kind, &str),
    ) {
        let text = if self.options.repair {
            scratch.repairer.repair(text)
        } else {
            text
        };
        let text = scratch.normalizer.normalize(text, self.options.skin_tones);
        let mut writer = Writer {
            cleaner: self,
            text,
            word: &mut scratch.word,
            text_start: output.len(),
            output,
        };
        let keeps_punctuation = self.options.actions[Kind::Punctuation as usize] == Action::Keep;
        for (kind, span) in Scanner::new(text, self.options.strip_retweet) {
            if matches!(kind, Kind::Hashtag | Kind::Mention) {
                inspect(kind, text.0.get(span.clone()).unwrap_or_default());
            }
            // Most tokens are plain words or single marks, which need none of the general checks.
            match kind {
                _ if self.has_token_filters => writer.write_token(kind, span),
                Kind::Plain => writer.write_ascii(span, self.options.lowercase),
                Kind::Punctuation if span.len() == 1 && keeps_punctuation => {
                    writer
                        .output
                        .extend_from_slice(&[text.byte(span.start), b' ']);
                }
                _ => writer.write_token(kind, span),
            }
        }
    }

    /// Whether a cleaned token carries meaning by itself, unlike a URL or a comma.
    pub fn is_content(token: &str, scratch: &mut Scratch) -> bool {
        let text = scratch.normalizer.normalize(token, true);
        Scanner::new(text, false).next().is_some_and(|(kind, _)| {
            let is_content_kind = matches!(
                kind,
                Kind::Plain | Kind::Word | Kind::Hashtag | Kind::Emoji | Kind::Emoticon
            );
            is_content_kind && kind.mask() != Some(token)
        })
    }
}

struct Writer<'a> {
    cleaner: &'a Cleaner,
    text: PaddedText<'a>,
    word: &'a mut Vec<u8>,
    output: &'a mut Vec<u8>,
    /// The offset at which this text starts in `output`.
    text_start: usize,
}

impl Writer<'_> {
    #[inline]
    fn write_ascii(&mut self, span: Range<usize>, lowercase: bool) {
        ascii::append_padded(
            self.text.rest(span.start),
            span.len(),
            lowercase,
            self.output,
        );
        self.output.push(b' ');
    }

    fn write_token(&mut self, kind: Kind, span: Range<usize>) {
        let mask = kind.mask().unwrap_or_default();
        let is_mask = || self.text.byte(span.start) == b'<' && self.text.0[span.clone()] == *mask;
        match self.cleaner.options.actions[kind as usize] {
            Action::Remove => {}
            Action::Keep if !is_mask() => self.write_kept(kind, span),
            Action::Split if !is_mask() => self.write_split_hashtag(span),
            _ => {
                self.output.extend_from_slice(mask.as_bytes());
                self.output.push(b' ');
            }
        }
    }

    fn write_split_hashtag(&mut self, tag: Range<usize>) {
        for word in hashtag::split_words(self.text, tag.start + 1..tag.end) {
            let is_number = self.text.byte(word.start).is_ascii_digit();
            self.write_token(if is_number { Kind::Number } else { Kind::Word }, word);
        }
    }

    #[inline]
    fn write_kept(&mut self, kind: Kind, span: Range<usize>) {
        let options = &self.cleaner.options;
        let start = self.output.len();
        let lowercase = options.lowercase
            && matches!(
                kind,
                Kind::Plain | Kind::Word | Kind::Mention | Kind::Hashtag | Kind::Cashtag
            );
        let (padded, length) = (self.text.rest(span.start), span.len());
        let has_unicode_uppercase =
            lowercase && kind != Kind::Plain && has_non_ascii_uppercase(&self.text.0[span.clone()]);
        if has_unicode_uppercase {
            append_lowercase(&self.text.0[span], self.output);
        } else {
            ascii::append_padded(padded, length, lowercase, self.output);
        }
        self.output.push(b' ');
        if kind != Kind::Plain
            && let Some(max_repeat) = options.max_repeat
        {
            match kind {
                Kind::Word | Kind::Emoticon | Kind::Punctuation
                    if self.output.len() - start > max_repeat + 1
                        && (has_unicode_uppercase || ascii::may_contain_triple(padded, length)) =>
                {
                    truncate_repeats(self.output, start, max_repeat);
                }
                Kind::Emoji if self.exceeds_max_repeat(start, max_repeat) => {
                    return self.output.truncate(start);
                }
                _ => {}
            }
        }
        if self.cleaner.has_token_filters {
            self.filter_tokens(start, matches!(kind, Kind::Plain | Kind::Word));
        }
    }

    /// Whether the token at `start` is directly preceded by `max_repeat` copies of itself.
    fn exceeds_max_repeat(&self, start: usize, max_repeat: usize) -> bool {
        let (mut preceding, token) =
            self.output[self.text_start..].split_at(start - self.text_start);
        (0..max_repeat).all(|_| {
            preceding.strip_suffix(token).is_some_and(|rest| {
                preceding = rest;
                matches!(rest.last(), None | Some(b' '))
            })
        })
    }

    /// Passes the tokens from `start` through the replacements, the stop words and the stemmer.
    fn filter_tokens(&mut self, start: usize, are_words: bool) {
        let Self {
            cleaner,
            word,
            output,
            ..
        } = self;
        let end = output.len();
        let mut offset = start;
        while offset < end {
            let length = memchr::memchr(b' ', &output[offset..]).unwrap_or(end - offset);
            let token = offset..offset + length;
            offset = token.end + 1;
            lowercase_into(&output[token.clone()], word);
            if let Some(replacements) = cleaner.replace.get(word.as_slice()) {
                for replacement in replacements {
                    lowercase_into(replacement.as_bytes(), word);
                    cleaner.write_filtered(word, true, output, |output| {
                        output.extend_from_slice(replacement.as_bytes());
                    });
                }
            } else {
                cleaner.write_filtered(word, are_words, output, |output| {
                    output.extend_from_within(token);
                });
            }
        }
        output.drain(start..end);
    }
}

impl Cleaner {
    /// Drops a stop word, writes the stem of a word, or calls `write_unchanged`.
    fn write_filtered(
        &self,
        lowercase_token: &mut Vec<u8>,
        is_word: bool,
        output: &mut Vec<u8>,
        write_unchanged: impl FnOnce(&mut Vec<u8>),
    ) {
        if self.stop_words.contains(lowercase_token.as_slice()) {
            return;
        }
        if self.options.stem && is_word && lowercase_token.iter().all(u8::is_ascii_lowercase) {
            stem::stem(lowercase_token);
            output.extend_from_slice(lowercase_token);
        } else {
            write_unchanged(output);
        }
        output.push(b' ');
    }
}

fn lowercase_into(token: &[u8], lowercase_token: &mut Vec<u8>) {
    lowercase_token.clear();
    if token.is_ascii() {
        lowercase_token.extend(token.iter().map(u8::to_ascii_lowercase));
    } else {
        lowercase_token.extend_from_slice(String::from_utf8_lossy(token).to_lowercase().as_bytes());
    }
}

#[inline]
fn has_non_ascii_uppercase(token: &str) -> bool {
    !token.is_ascii()
        && token
            .contains(|c: char| !c.is_ascii() && Properties::from_char(c).changes_when_lowercased())
}

fn append_lowercase(token: &str, output: &mut Vec<u8>) {
    if token.contains('Σ') {
        // Its lowercase form depends on its position in the word.
        return output.extend_from_slice(token.to_lowercase().as_bytes());
    }
    for c in token.chars() {
        if let Ok(byte @ ..0x80) = u8::try_from(c) {
            output.push(byte.to_ascii_lowercase());
        } else {
            for lowercase in c.to_lowercase() {
                output.extend_from_slice(lowercase.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
    }
}

/// Truncates each run of one character in `output[start..]` to `max_repeat`, except runs of digits.
fn truncate_repeats(output: &mut Vec<u8>, start: usize, max_repeat: usize) {
    let (mut read, mut written) = (start, start);
    let (mut previous, mut count) = (0, 0);
    while let Some(&lead) = output.get(read) {
        let bytes = read..read + lead.leading_ones().max(1) as usize;
        let packed =
            (output[bytes.clone()].iter()).fold(0, |packed, &byte| packed << 8 | u32::from(byte));
        count = if packed == previous { count + 1 } else { 1 };
        (previous, read) = (packed, bytes.end);
        let is_digit = |bytes: &[u8]| {
            str::from_utf8(bytes)
                .is_ok_and(|c| c.starts_with(|c| Class::from_char(c) == Class::Digit))
        };
        if count <= max_repeat || is_digit(&output[bytes.clone()]) {
            for index in bytes {
                output[written] = output[index];
                written += 1;
            }
        }
    }
    output.truncate(written);
}
