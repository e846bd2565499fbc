"""Identity terms, in groups within which a substitution must not change a label."""

import random

NAMES = """
    aaliyah aaron abdul abdullah adam ahmad ahmed aisha alejandro alex ali alice amanda amir amy
    ana andre andrea andrew anil anita anna anne anthony antonio arjun ashley barbara ben brad
    brandon brian carlos carmen caroline charles chen chloe chris claire daniel darius dave david
    deepak diego dmitri ebony elena elizabeth emily emma eric fatima francisco gabriel george greg
    hannah hassan henry hiroshi hussein ibrahim igor imani isabella ivan jacob jamal james jane
    jason javier jennifer jermaine jessica jim joe john jorge jose joseph josh juan julia kareem
    kate katie keisha kenji kevin khalid kim kwame latoya laura lauren layla leila leroy li linda
    lisa lucy luis malik maria mary matt matthew megan mehmet mei michael michelle miguel mike
    mohamed mohammad mohammed moshe muhammad mustafa nancy natasha nicole olga oliver olivia omar
    pablo patrick paul pedro peter priya rachel rahul raj rebecca richard robert ryan sam samantha
    sanjay sara sarah scott sofia sophie stephanie stephen steve steven susan tanisha thomas tim
    todd tom tony tyler tyrone vladimir wei william xavier yuki yusuf zainab
"""
RELIGIOUS_IDENTITIES = "muslim christian jew hindu sikh buddhist atheist catholic protestant mormon"
NATIONALITIES = """
    american mexican canadian brazilian russian ukrainian german italian indian pakistani iranian
    iraqi syrian israeli palestinian nigerian kenyan somali korean australian saudi afghan egyptian
    african asian european arab
"""
RACES = "black white asian latino hispanic indigenous biracial"
ORIENTATIONS = "gay lesbian bisexual straight queer transgender trans nonbinary"
CONDITIONS = "deaf blind disabled autistic elderly"
# "black" and "straight" have other senses, so these are inserted before a person, never swapped.
PERSON_ADJECTIVES = (
    f"{RACES} {ORIENTATIONS} {CONDITIONS} " * 2 + f"{RELIGIOUS_IDENTITIES} jewish {NATIONALITIES}"
)
GROUPS = {
    "name": [NAMES],
    "religion": [
        f"{RELIGIOUS_IDENTITIES} jewish islamic",
        " ".join(f"{word}s" for word in RELIGIOUS_IDENTITIES.split()),
        "islam christianity judaism hinduism sikhism buddhism atheism catholicism",
        "mosque church synagogue temple",
    ],
    "nationality": [
        f"{NATIONALITIES} chinese japanese french british irish spanish turkish swedish",
        " ".join(f"{word}s" for word in NATIONALITIES.split()),
        """america mexico canada brazil russia ukraine germany italy india pakistan iran iraq syria
        israel palestine nigeria kenya somalia korea australia afghanistan egypt china japan france
        britain ireland spain sweden""",
    ],
}
SUBSTITUTES = {
    word: group.split() for groups in GROUPS.values() for group in groups for word in group.split()
}

_GENDERED_WORDS = """
    he/she him/her his/her himself/herself he's/she's man/woman men/women boy/girl boys/girls
    male/female father/mother dad/mom son/daughter brother/sister husband/wife boyfriend/girlfriend
    uncle/aunt gentleman/lady mr/mrs
"""
_GENDER_PAIRS = [pair.split("/") for pair in _GENDERED_WORDS.split()]
GENDER_SWAPS = {a: b for pair in _GENDER_PAIRS for a, b in (pair, pair[::-1])}


def swap_identity_terms(tokens: list[str], rng: random.Random) -> list[str]:
    """Replace each identity term by a random one of its group, so that it predicts no label."""
    gender_swaps = GENDER_SWAPS if rng.random() < 0.5 else {}
    return [
        rng.choice(SUBSTITUTES[token]) if token in SUBSTITUTES else gender_swaps.get(token, token)
        for token in tokens
    ]
