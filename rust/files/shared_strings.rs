//! Measures how far a workbook's shared strings expand, before a reader copies them into every cell.
//! Both scans take linear time, and accept any namespace prefix.

use memchr::{memchr, memchr_iter, memmem};

/// Returns the size with markup of each string that ends in this part of `sharedStrings.xml`.
pub fn measure_strings(markup: &[u8]) -> Vec<usize> {
    let (mut sizes, mut string_start) = (Vec::new(), 0);
    for tag_start in memchr_iter(b'<', markup) {
        let rest = match &markup[tag_start + 1..] {
            [b'/', tag @ ..] => skip_prefix(tag).strip_prefix(b"si>"),
            tag => (skip_prefix(tag).strip_prefix(b"si"))
                .and_then(|rest| rest.trim_ascii_start().strip_prefix(b"/>")),
        };
        if let Some(rest) = rest {
            sizes.push(tag_start - string_start);
            string_start = markup.len() - rest.len();
        }
    }
    sizes
}

/// Returns the sum of `sizes` over the shared-string cells in this part of a sheet.
pub fn sum_cell_sizes(mut markup: &[u8], sizes: &[usize]) -> usize {
    let (finder, mut total) = (memmem::Finder::new(br#"t="s""#), 0usize);
    while let Some(start) = finder.find(markup)
        && let Some(length) = memchr(b'>', &markup[start..])
    {
        markup = &markup[start + length + 1..];
        let size = parse_value(markup).and_then(|index| sizes.get(index));
        total = total.saturating_add(size.copied().unwrap_or(0));
    }
    total
}

/// Parses the number in the `<v>` element that `markup` starts with.
fn parse_value(markup: &[u8]) -> Option<usize> {
    let tag = markup.trim_ascii_start().strip_prefix(b"<")?;
    let value = skip_prefix(tag).strip_prefix(b"v>")?;
    let digit_count = value.iter().take_while(|b| b.is_ascii_digit()).count();
    str::from_utf8(&value[..digit_count]).ok()?.parse().ok()
}

fn skip_prefix(name: &[u8]) -> &[u8] {
    let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    let length = name.iter().take_while(is_in_word).count();
    name[length..].strip_prefix(b":").unwrap_or(name)
}

#[test]
fn strings_end_at_end_tags_and_empty_elements() {
    let markup = b"<si><t>ab</t></si><si/><x:si /><x:si>abc</x:si><si>incomplete";
    assert_eq!(measure_strings(markup), [13, 0, 0, 9]);
}

#[test]
fn only_shared_string_cells_are_summed() {
    let markup = br#"<c t="s"><v>1</v></c><c t="n"><v>0</v></c><x:c t="s" s="2"> <x:v>1</x:v></x:c>
        <c t="s"><v>0</v></c><c t="s"><v>2</v></c><c t="s"/><c t="s""#;
    assert_eq!(sum_cell_sizes(markup, &[1, 10]), 21);
}
