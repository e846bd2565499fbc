//! The Porter stemmer (Porter 1980), with the three changes in his own implementation: words of
//! two letters are unchanged, `-bli` becomes `-ble`, and `-logi` becomes `-log`.

type Rules = &'static [(&'static str, &'static str)];

const PLURALS: Rules = &[("sses", "ss"), ("ies", "i"), ("ss", "ss"), ("s", "")];
#[rustfmt::skip]
const STEP_2: Rules = &[
    ("ational", "ate"), ("tional", "tion"), ("enci", "ence"), ("anci", "ance"), ("izer", "ize"),
    ("bli", "ble"), ("alli", "al"), ("entli", "ent"), ("eli", "e"), ("ousli", "ous"),
    ("ization", "ize"), ("ation", "ate"), ("ator", "ate"), ("alism", "al"), ("iveness", "ive"),
    ("fulness", "ful"), ("ousness", "ous"), ("aliti", "al"), ("iviti", "ive"), ("biliti", "ble"),
    ("logi", "log"),
];
#[rustfmt::skip]
const STEP_3: Rules = &[
    ("icate", "ic"), ("ative", ""), ("alize", "al"), ("iciti", "ic"), ("ical", "ic"), ("ful", ""),
    ("ness", ""),
];
#[rustfmt::skip]
const STEP_4: Rules = &[
    ("al", ""), ("ance", ""), ("ence", ""), ("er", ""), ("ic", ""), ("able", ""), ("ible", ""),
    ("ant", ""), ("ement", ""), ("ment", ""), ("ent", ""), ("ou", ""), ("ism", ""), ("ate", ""),
    ("iti", ""), ("ous", ""), ("ive", ""), ("ize", ""),
];

/// Stems a word of lowercase ASCII letters in place.
pub fn stem(word: &mut Vec<u8>) {
    if word.len() <= 2 {
        return;
    }
    apply_rules(word, PLURALS, 0);
    strip_inflection(word);
    if let [stem @ .., last @ b'y'] = word.as_mut_slice()
        && has_vowel(stem)
    {
        *last = b'i';
    }
    apply_rules(word, STEP_2, 1);
    apply_rules(word, STEP_3, 1);
    if matches!(word[..], [.., b's' | b't', b'i', b'o', b'n']) {
        apply_rules(word, &[("ion", "")], 2);
    } else {
        apply_rules(word, STEP_4, 2);
    }
    if let Some(stem) = word.strip_suffix(b"e")
        && compute_measure(stem) > usize::from(ends_with_cvc(stem))
    {
        word.pop();
    }
    if word.ends_with(b"ll") && compute_measure(word) > 1 {
        word.pop();
    }
}

/// Applies the first rule whose suffix matches, if the stem is long enough.
fn apply_rules(word: &mut Vec<u8>, rules: Rules, min_measure: usize) {
    let last = word.last().copied();
    let matches = |suffix: &str| suffix.bytes().last() == last && word.ends_with(suffix.as_bytes());
    if let Some((suffix, replacement)) = rules.iter().find(|rule| matches(rule.0)) {
        let stem = word.len() - suffix.len();
        if compute_measure(&word[..stem]) >= min_measure {
            word.truncate(stem);
            word.extend_from_slice(replacement.as_bytes());
        }
    }
}

/// Step 1b: `-eed`, `-ed` and `-ing`.
fn strip_inflection(word: &mut Vec<u8>) {
    if word.ends_with(b"eed") {
        return apply_rules(word, &[("eed", "ee")], 1);
    }
    let stem = word
        .strip_suffix(b"ed")
        .or_else(|| word.strip_suffix(b"ing"));
    let Some(stem) = stem.filter(|stem| has_vowel(stem)) else {
        return;
    };
    word.truncate(stem.len());
    match word[..] {
        [.., b'a', b't'] | [.., b'b', b'l'] | [.., b'i', b'z'] => word.push(b'e'),
        [.., a, b] if a == b && classify_consonants(word).last() == Some(true) => {
            word.truncate(word.len() - usize::from(!b"lsz".contains(&b)));
        }
        _ if compute_measure(word) == 1 && ends_with_cvc(word) => word.push(b'e'),
        _ => {}
    }
}

/// Whether each letter is a consonant; `y` is one unless it follows one.
fn classify_consonants(word: &[u8]) -> impl Iterator<Item = bool> {
    word.iter().scan(false, |consonant, letter| {
        *consonant = match letter {
            b'a' | b'e' | b'i' | b'o' | b'u' => false,
            b'y' => !*consonant,
            _ => true,
        };
        Some(*consonant)
    })
}

fn has_vowel(word: &[u8]) -> bool {
    classify_consonants(word).any(|consonant| !consonant)
}

/// Porter's m: how often a consonant follows a vowel.
fn compute_measure(word: &[u8]) -> usize {
    let step = |(count, previous): (usize, bool), current: bool| {
        (count + usize::from(current && !previous), current)
    };
    classify_consonants(word).fold((0, true), step).0
}

/// Consonant, vowel, consonant other than w, x or y, as in `hop`.
fn ends_with_cvc(word: &[u8]) -> bool {
    matches!(word, [.., _, _, last] if !b"wxy".contains(last))
        && classify_consonants(word)
            .skip(word.len() - 3)
            .eq([true, false, true])
}
