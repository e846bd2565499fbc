"""Text repair in plain Python: the part of reference.py that covers the `repair` option.

It knows Unicode's emoji names only, and HTML tags whose attributes are well formed.
"""

import html
import unicodedata
from html.entities import html5
from itertools import pairwise

import regex

MAX_LAYERS = 3
LOW, MEDIUM, HIGH = range(3)

ENTITY = regex.compile(r"&(?:amp;)*(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});")

HEX = "[0-9a-fA-F]"
LETTER_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
BYTES_LITERAL = regex.compile(r"""b(['"])(?:(.*)\1|(?=.*\\x)(.*?))([ \t\n\f\r]*)""", regex.S)
LITERAL_ESCAPE = regex.compile(rf"""\\(x{HEX}{{2}}|[nrt\\'"])""")
UNICODE_ESCAPE = rf"\\\\?(?:u(?P<hex>{HEX}{{4}})|U(?P<hex>00(?:0{HEX}|10){HEX}{{4}}))"
ESCAPES = [
    (HIGH, rf"(?:{UNICODE_ESCAPE})++"),
    (MEDIUM, rf"\\\\?(?P<body>x{HEX}{{2}})"),
    (HIGH, r"\\\\?(?P<body>n)(?![a-z0-9_.])"),
    (LOW, r"\\\\(?P<body>n)|\\(?P<body>n)(?=(?:o|ot|or|othing)(?![A-Za-z]))"),
    (MEDIUM, r"""\\(?P<body>[n'"])"""),
    (LOW, r"\\\\(?P<body>r)(?=\\)"),
    (MEDIUM, r"\\(?P<body>3(?!0[01])[0-7]{2})(?=\\2[0-7]{2})"),
    (MEDIUM, r"(?<=:)\\(?P<body>/)(?=\\/)|(?<=[A-Za-z0-9])\\(?P<body>/)(?=[A-Za-z0-9])"),
    (LOW, r"\\(?P<body>[23][0-7]{2}|[/rt])"),
]
ESCAPE = regex.compile(
    "|".join(f"(?P<rule{i}>{rule})" for i, (_, rule) in enumerate(ESCAPES)) + r"|\\\\?"
)
ALPHANUMERIC = r"[\p{Alphabetic}\p{N}]"
PATH_ROOT = regex.compile(
    rf"(?<=(?<!{ALPHANUMERIC}['’]?)(?![AQ])[A-Za-z]:)|(?<=[A-Za-z]%)"
    r"|(?<![^ ])\\\\[A-Za-z0-9]{2,}\\[a-z]"
)

R_ESCAPE = regex.compile(
    rf"(?:<U\+(?=0*(?:10|{HEX})?{HEX}{{0,4}}>)(?P<hex>{HEX}{{4,8}})>)++"
    r"|(?:(?<=[A-Za-z>\x80-\U0010ffff])|(?=....[A-Za-z<\x80-\U0010ffff]))<(?P<byte>[89a-f][0-9a-f])>"
)
EMOJI_NAME = regex.compile(r"<Emoji: ([^<>]{1,100})>")

BLOCK_ELEMENTS = "p|br|div|blockquote|pre|ul|ol|li|hr|h[1-6]|table|thead|tbody|tr|td|th|dl|dt|dd"
INLINE_ELEMENTS = (
    "a|span|b|i|u|s|em|strong|code|del|ins|strike|sub|sup|small|mark|abbr|font|img|html|body"
)
ELEMENT = rf"(?i:(?P<name>(?P<block>{BLOCK_ELEMENTS})|{INLINE_ELEMENTS}))"
ATTRIBUTE = r"""\s+(?P<key>[a-z-]+)=(?:"(?P<value>[^"<]*)"|(?P<value>[^\s"'<>=`]+))"""
TAG = regex.compile(rf"<(?:(?P<end>/){ELEMENT}\s*|{ELEMENT}(?:{ATTRIBUTE})*\s*/?)>", regex.ASCII)

FROM_C1 = {
    byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(0x80, 0xA0)
}
TO_C1 = {ord(character): byte for byte, character in FROM_C1.items()}
CONTINUATION = r"[\x80-\xbf]"
LOST_BYTE = r"[?\ufffd]?"
LOSSY_SEQUENCES = {
    rf"â{LOST_BYTE}¤": "❤",
    "Â(?= )": "\xa0",
    "Ã(?= )": "à",
    rf"â\x80{LOST_BYTE}": "”",
    rf"ï¸{LOST_BYTE}": "\ufe0f",
    rf"ð\x9f{LOST_BYTE}{CONTINUATION}?{LOST_BYTE}": "\ufffd",
}
SEQUENCE = regex.compile(
    rf"(?P<complete>í[\xa0-\xaf]{CONTINUATION}í[\xb0-\xbf]{CONTINUATION}|[Â-ß]{CONTINUATION}"
    rf"|(?!à[\x80-\x9f])[à-ï]{CONTINUATION}{{2}}|(?!ð[\x80-\x8f]|ô[\x90-\xbf])[ð-ô]{CONTINUATION}{{3}})|"
    + "|".join(LOSSY_SEQUENCES)
)
CLOSING_PUNCTUATION = set("…’”“»«–—\xa0")
PLAUSIBLE_AFTER_LETTER = CLOSING_PUNCTUATION | set("‘›•·¡¿´¨°¬ºª®™©²³ŠšŽž\xad")


def decode_entities(text):
    def decode(match):
        name = match[1]
        if name.startswith("#"):
            # html.unescape drops control characters and noncharacters, unlike the HTML standard.
            number = int(name[2:], 16) if name[1] in "xX" else int(name[1:])
            return html.unescape(f"&{name};") or chr(number)
        return html5.get(f"{name};", f"&{name};")

    return regex.sub(rf"{ENTITY.pattern}|&(?:amp;)+", lambda m: decode(m) if m[1] else "&", text)


def join_surrogates(text):
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def decode_code_points(match):
    return join_surrogates("".join(chr(int(digits, 16)) for digits in match.captures("hex")))


def decode_byte(body, raw_bytes):
    """Return the character for an escape's `body`, and record it in `raw_bytes`."""
    if len(body) == 1:
        return LETTER_ESCAPES.get(body, body)
    raw_bytes.append(int(body[1:], 16) if body[0] == "x" else int(body, 8))
    return chr(raw_bytes[-1])


def decode_bytes_literal(text, raw_bytes):
    if not (match := BYTES_LITERAL.fullmatch(text)):
        return text
    content = match[2] or match[3] or ""
    return LITERAL_ESCAPE.sub(lambda escape: decode_byte(escape[1], raw_bytes), content) + match[4]


def decode_backslash_escapes(text, raw_bytes):
    def get_confidence(match):
        return next((level for i, (level, _) in enumerate(ESCAPES) if match[f"rule{i}"]), None)

    matches = list(ESCAPE.finditer(text))
    has_path = any(
        PATH_ROOT.match(text, match.start())
        or (get_confidence(match) is None and regex.match(r"\\[A-Za-z]{2}", text[match.start() :]))
        for match in matches
    )
    levels = {get_confidence(match) for match in matches} - {None}
    enabled_levels = {HIGH} if has_path else levels if levels - {LOW} else set()

    def decode(match):
        if get_confidence(match) not in enabled_levels:
            return match[0]
        return decode_code_points(match) if match["hex"] else decode_byte(match["body"], raw_bytes)

    return ESCAPE.sub(decode, text)


def strip_markup(text):
    tags = list(TAG.finditer(text))
    names = [(tag["name"].lower(), bool(tag["end"])) for tag in tags]
    if not any(
        tag["value"]
        or name == "br"
        or (name, tag.start(), is_end) == ("p", 0, False)
        or (is_end and (name, False) in names[:index])
        for index, (tag, (name, is_end)) in enumerate(zip(tags, names, strict=True))
    ):
        return text
    parts, end = [], 0
    for tag in tags:
        attributes = dict(zip(tag.captures("key"), tag.captures("value"), strict=True))
        parts.append(decode_entities(text[end : tag.start()]))
        parts.append(None if tag["block"] else attributes.get("alt", ""))
        end = tag.end()
    parts.append(decode_entities(text[end:]))
    content = [index for index, part in enumerate(parts) if part] or [0]
    return "".join(
        "\n" if part is None else part or "" for part in parts[content[0] : content[-1] + 1]
    )


def decode_emoji_name(match):
    try:
        return unicodedata.lookup(match[1])
    except KeyError:
        return f" {match[1]} "


def is_mojibake(text, match, is_adjacent):
    previous, following = text[: match.start()][-1:] or " ", text[match.end() :] + "\0\0"
    lead, continuations = match[0][0], set(match[0][1:].translate(FROM_C1))
    if previous.islower() and "Â" <= lead <= "Ì":
        return True
    if not continuations:
        return (
            lead == "Ã"
            and not previous.isupper()
            and (following[1] == " " or following[1].islower())
        )
    if continuations <= CLOSING_PUNCTUATION:
        if lead == "Â":
            return not previous.isupper() or continuations != {"…"}
        is_inside_word = following[0].isalpha() and not continuations & set("…’\xa0")
        return (lead in "ÃÄÅ" and is_inside_word) or (lead == "Ã" and not previous.isupper())
    if lead in "ÂÃâïð" or (lead in "ÄÅ" and following[0].isalpha()):
        return True
    if lead == "×" or ("Î" <= lead <= "ß" and previous.isalnum()):
        return is_adjacent
    return is_adjacent or not continuations <= PLAUSIBLE_AFTER_LETTER


def decode_sequence(text, match):
    if match["complete"]:
        return join_surrogates(match[0].encode("latin-1").decode("utf-8", "surrogatepass"))
    if match[0].startswith("â\x80") and text.startswith("â™", match.end()):
        return "\u200d"
    return next(
        character
        for pattern, character in LOSSY_SEQUENCES.items()
        if regex.match(pattern, match.string, pos=match.start())
    )


def decode_mojibake(text, has_raw_bytes):
    matches = list(SEQUENCE.finditer(text.translate(TO_C1)))
    joins = {a.end() for a, b in pairwise(matches) if a.end() == b.start()}
    certain = [is_mojibake(text, match, bool(joins & set(match.span()))) for match in matches]
    decode_all = has_raw_bytes or (any(certain) and SEQUENCE.sub("", matches[0].string).isascii())
    parts, end = [], 0
    for match, is_certain in zip(matches, certain, strict=True):
        if decode_all or is_certain:
            parts += [text[end : match.start()], decode_sequence(text, match)]
            end = match.end()
    return "".join(parts) + text[end:]


def repair_text(text):
    if not regex.search(r"^b['\"]|[\\<\x80-\xff]", text):
        return text
    raw_bytes = []
    for _ in range(MAX_LAYERS):
        text = decode_bytes_literal(text, raw_bytes)
    text = strip_markup(decode_backslash_escapes(text, raw_bytes))
    text = R_ESCAPE.sub(
        lambda m: decode_code_points(m) if m["hex"] else decode_byte(f"x{m['byte']}", raw_bytes),
        text,
    )
    text = EMOJI_NAME.sub(decode_emoji_name, text)
    for layer in range(MAX_LAYERS):
        text = decode_mojibake(text, layer == 0 and max(raw_bytes, default=0) >= 0x80)
    return text.translate(FROM_C1)
