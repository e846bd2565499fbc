"""Hypothesis strategies for texts that exercise every cleaning rule."""

from hypothesis import strategies as st

# Fragments to concatenate in random order, so that each rule is tested next to the others.
FRAGMENTS = [
    *"   aAbDdxXoOtTpPsS0139_-+.,:;'\"`!?@#$%&*()[]<>=/\\|^~\t\n\x00\x7f",
    *"éÉßİΣςñ’“…–´™©❤☺♡中ー한яЖ٣ｆ𝐛²ﬁ·\u0301\u200b\u200d\ufe0f\ufe0e\u20e3\xa0\x85\ufffd",
    *"😀😂👍🏽👩💻🇺🇸🏴\U000e0067",
    *("http://", "HTTPS://", "https", "www.", "t.co/", ".com", ".co", ".uk", ".de/", ".social"),
    *("RT ", "rt", "@bob", "#Tag", "$AB", ":)", ":-(", "<3", "^_^", "ooo", "Loooove", "don't"),
    *("&amp;", "amp;", "&lt;", "&#39;", "&#x1F600;", "&#0;", "&#150;", "&nbsp;", "&notes;"),
    *("<url>", "<user>", "<hashtag>", "<emoji>", "<punct>", "the ", "running ", "lol", "NBAFinals"),
    "a few plain words that fill more than one vector ",
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)

# Fragments of every kind of escaping, and of the correct text that resembles it.
ESCAPED_FRAGMENTS = [
    *"   aAbnNtrxoC:%/\\\\\\\"'<>?.&_5",
    *"ÃÃÂÄÅÐ×ßâéðïí€™œŸ˜…”’“»©¤¸¡½š\x80\x81\x85\x92\x99\x9d\x9f\xa0\xad\ufffd😀",
    *("b'", 'b"', r"\n", r"\t", r"\r", r"\/", r"\'", r"\no", r"\\nas", "C:", "Q:", "word"),
    *(
        r"\u2019",
        r"\ud83d",
        r"\ude0d",
        r"\U0001f60d",
        r"\u00c3",
        r"\xe2",
        r"\x80",
        r"\x99",
        r"\x41",
    ),
    *(r"\303", r"\251", "<U+2764>", "<U+D83D>", "<U+DE0D>", "<U+00A0>", "<U+00BD>", "<ed>", "<92>"),
    *("Ã©", "â€™", "ðŸ˜Š", "Ã¢â‚¬â„¢", "í\xa0½", "í¸¡", "â€", "â™", "ðŸ", "ï¸", "Ð¾"),
    *("<p>", "</p>", "<br />", "<b>", "</b>", "<SPAN class=x>", '<a href="u">', "</a>", "<i so>"),
    *('<img alt="😍">', "<grin>", "&amp;", "&lt;", "&fjlig;", "#", "@"),
    *("<Emoji: Pouting face>", "<Emoji: No such name>"),
]
escaped_texts = st.lists(st.sampled_from(ESCAPED_FRAGMENTS), max_size=20).map("".join)
