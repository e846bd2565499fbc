"""Groups of synonymous emoticons and emoji, each with a gloss for the teacher's input.

RoBERTa sees only an emoji's name, and classifies "red heart" or "thumbs down" as neutral.
"""

from itertools import groupby

import emoji

EMOTICONS_BY_GLOSS = {
    ":happy smile:": ":) :-) =) (: :] :)) ^_^ ^^ 🙂 😊 ☺️ 😀 😃 😄 😁 😇 🤗 👍 👌 😋 😌 😺",
    ":yay great:": ":D :-D =D xD 😆 😎 🥳 🤩 🎉 🎊 🙌 👏 💪 💯 🔥 🏆",
    ":love it:": "<3 :* ❤️ ♥️ 😍 🥰 😘 😻 💕 💖 💗 💓 💞 💘 💙 💜 💛 💚 🧡 🫶",
    ":so sad:": ":( :-( =( ): :[ :(( :'( </3 D: T_T ;_; 🙁 ☹️ 😞 😔 😟 😢 😥 😰 😩 😫 😣 😖 😿 💔",
    ":ugh annoyed:": ":/ :-/ :\\ -_- -.- >_< 😒 🙄 😑 😕 🤦 🤦‍♂️ 🤦‍♀️ 👎 💩",
    ":ugh so angry:": ">:( 😤 😠 😡 🤬 👿 🤮 🤢 🖕",
}
SKIN_TONES = set("🏻🏼🏽🏾🏿")
GLOSSES = {token: gloss for gloss, group in EMOTICONS_BY_GLOSS.items() for token in group.split()}
SYNONYMOUS_EMOTICONS = {
    token: EMOTICONS_BY_GLOSS[gloss].split() for token, gloss in GLOSSES.items()
}
ALL_EMOTICONS_AND_EMOJI = [
    *GLOSSES,
    *(token for token in emoji.EMOJI_DATA if not SKIN_TONES & set(token)),
]
# In a longer text, the teacher has learned ASCII emoticons from the human labels.
MAX_TOKENS_FOR_ASCII_GLOSSES = 5


def replace_with_glosses(cleaned_text: str) -> str:
    """Replace each run of synonymous emoticons by one copy of their gloss."""
    tokens = cleaned_text.split()
    keeps_ascii = len(tokens) > MAX_TOKENS_FOR_ASCII_GLOSSES
    glossed = (t if keeps_ascii and t.isascii() else GLOSSES.get(t, t) for t in tokens)
    return " ".join(
        token if token in EMOTICONS_BY_GLOSS else " ".join(run) for token, run in groupby(glossed)
    )
