//! Token kinds and cleaning options. `Options::set` is the only place that maps option names to
//! fields.

use thiserror::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Url,
    Email,
    Mention,
    Hashtag,
    Cashtag,
    Number,
    Emoji,
    Emoticon,
    Punctuation,
    Word,
    /// Several ASCII words separated by single spaces, with no letter three times in a row.
    Plain,
}

impl Kind {
    /// The kinds that have an option, each with the option's name and its mask token.
    pub const MASKABLE: [(Self, &'static str, &'static str); 9] = [
        (Self::Url, "urls", "<url>"),
        (Self::Email, "emails", "<email>"),
        (Self::Mention, "mentions", "<user>"),
        (Self::Hashtag, "hashtags", "<hashtag>"),
        (Self::Cashtag, "cashtags", "<cashtag>"),
        (Self::Number, "numbers", "<number>"),
        (Self::Emoji, "emoji", "<emoji>"),
        (Self::Emoticon, "emoticons", "<emoticon>"),
        (Self::Punctuation, "punctuation", "<punct>"),
    ];

    pub(super) fn mask(self) -> Option<&'static str> {
        Self::MASKABLE.get(self as usize).map(|entry| entry.2)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Action {
    #[default]
    Keep,
    Mask,
    Remove,
    Split,
}

/// `Options::default()` keeps every token unchanged. The user-facing defaults are in the Python
/// package.
#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent flags")]
pub struct Options {
    /// Indexed by `Kind`.
    pub actions: [Action; Kind::Plain as usize + 1],
    pub repair: bool,
    pub lowercase: bool,
    pub max_repeat: Option<usize>,
    pub skin_tones: bool,
    pub strip_retweet: bool,
    pub stop_words: Vec<String>,
    pub stem: bool,
    pub replace: Vec<(String, String)>,
}

/// The value of one option, as a dynamically typed caller passes it.
#[derive(Debug)]
pub enum OptionValue {
    Bool(bool),
    Limit(Option<usize>),
    Action(String),
    List(Vec<String>),
    Pairs(Vec<(String, String)>),
}

impl Options {
    /// Sets the option called `name`.
    pub fn set(&mut self, name: &str, value: OptionValue) -> Result<(), OptionError> {
        match (name, value) {
            ("repair", OptionValue::Bool(value)) => self.repair = value,
            ("lowercase", OptionValue::Bool(value)) => self.lowercase = value,
            ("max_repeat", OptionValue::Limit(value)) => self.max_repeat = value,
            ("skin_tones", OptionValue::Bool(value)) => self.skin_tones = value,
            ("strip_retweet", OptionValue::Bool(value)) => self.strip_retweet = value,
            ("stop_words", OptionValue::List(value)) => self.stop_words = value,
            ("stem", OptionValue::Bool(value)) => self.stem = value,
            ("replace", OptionValue::Pairs(value)) => self.replace = value,
            (_, OptionValue::Action(action)) => return self.set_action(name, &action),
            _ => return Err(OptionError::Unknown(name.into())),
        }
        Ok(())
    }

    fn set_action(&mut self, name: &str, action: &str) -> Result<(), OptionError> {
        let (kind, option, _) = (Kind::MASKABLE.into_iter())
            .find(|entry| entry.1 == name)
            .ok_or_else(|| OptionError::Unknown(name.into()))?;
        let can_split = kind == Kind::Hashtag;
        self.actions[kind as usize] = match action {
            "keep" => Action::Keep,
            "mask" => Action::Mask,
            "remove" => Action::Remove,
            "split" if can_split => Action::Split,
            _ => {
                return Err(OptionError::Action {
                    option,
                    action: action.into(),
                    extra_choices: if can_split { "'split', " } else { "" },
                });
            }
        };
        Ok(())
    }
}

#[derive(Debug, Error)]
pub enum OptionError {
    #[error("'{0}' is not a cleaning option, or its value has the wrong type.")]
    Unknown(String),
    #[error(
        "{option}='{action}' is not a valid action. Use {extra_choices}'keep', 'mask' or 'remove'."
    )]
    Action {
        option: &'static str,
        action: String,
        extra_choices: &'static str,
    },
    #[error("max_repeat={0} would turn 'good' into 'god'. Use 2 or more, or None for no limit.")]
    MaxRepeat(usize),
    #[error(
        "The key '{key}' of `replace` can never match: it is tokenized as '{tokens}', not as one token."
    )]
    ReplaceKey { key: String, tokens: String },
}

#[test]
fn set_rejects_unknown_names_and_mismatched_types() {
    let mut options = Options::default();
    let action = |name: &str| OptionValue::Action(name.into());
    options.set("stem", OptionValue::Bool(true)).unwrap();
    options.set("hashtags", action("split")).unwrap();
    assert!(options.stem);
    assert_eq!(options.actions[Kind::Hashtag as usize], Action::Split);
    assert!(options.set("urls", action("split")).is_err());
    assert!(options.set("stem", action("keep")).is_err());
    assert!(options.set("urls", OptionValue::Bool(true)).is_err());
}
