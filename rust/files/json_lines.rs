//! Takes text fields out of JSON Lines, and appends fields to a record's own bytes.
//!
//! Only the common case is decided here: a path through objects to a string or null. Any other
//! record is reported as unresolved, and the caller parses it in full.

use std::borrow::Cow;
use std::fmt;

use hashbrown::HashMap;
use memchr::memchr2_iter;
use serde_core::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// `serde_json` skips values of any depth, but Python must be able to parse an accepted record.
const MAX_CONTAINER_COUNT: usize = 5_000;
const ROOT: usize = 0;

/// One step of a path.
#[derive(Default)]
struct Node<'a> {
    children: Vec<(&'a str, usize)>,
    /// Whether a field ends here.
    is_field: bool,
    /// The last record that had this key, counted from 1, and its string there.
    record_number: usize,
    text: Option<Cow<'a, str>>,
}

pub struct FieldExtractor<'a> {
    nodes: Vec<Node<'a>>,
    /// For each field, its node as one key and as a dotted path.
    fields: Vec<[usize; 2]>,
    /// The top-level keys of all records so far, with their nodes.
    keys: HashMap<Cow<'a, str>, Option<usize>>,
    has_all_keys: bool,
    record_number: usize,
    is_resolved: bool,
}

impl<'a> FieldExtractor<'a> {
    pub fn new(fields: impl Iterator<Item = &'a str>) -> Self {
        let mut extractor = Self {
            nodes: vec![Node::default()],
            fields: Vec::new(),
            keys: HashMap::new(),
            has_all_keys: true,
            record_number: 0,
            is_resolved: false,
        };
        for field in fields {
            let literal = extractor.add_path(std::iter::once(field));
            let nested = extractor.add_path(field.split('.'));
            extractor.fields.push([literal, nested]);
        }
        extractor
    }

    fn add_path(&mut self, steps: impl Iterator<Item = &'a str>) -> usize {
        let mut node = ROOT;
        for step in steps {
            node = find_child(&self.nodes[node], step).unwrap_or_else(|| {
                let child = self.nodes.len();
                self.nodes.push(Node::default());
                self.nodes[node].children.push((step, child));
                child
            });
        }
        self.nodes[node].is_field = true;
        node
    }

    /// Parses one record, and returns whether it is valid and `get_text` knows all its fields.
    pub fn parse(&mut self, line: &'a str) -> bool {
        self.record_number += 1;
        self.is_resolved = true;
        let mut parser = serde_json::Deserializer::from_str(line);
        let is_valid = !may_be_too_deep(line)
            && (parser.deserialize_map(ValueSeed(self, ROOT)))
                .and_then(|()| parser.end())
                .is_ok();
        self.has_all_keys &= is_valid;
        self.is_resolved &= is_valid;
        self.is_resolved
    }

    /// The last record's text in the field at `index`. A key with dots precedes a path.
    #[inline]
    pub fn get_text(&self, index: usize) -> Option<&str> {
        self.fields[index].iter().find_map(|&node| {
            let node = &self.nodes[node];
            let is_current = self.is_resolved && node.record_number == self.record_number;
            node.text.as_deref().filter(|_| is_current)
        })
    }

    /// The top-level keys of all records, or `None` if a record could not be parsed.
    pub fn get_keys(&self) -> Option<impl Iterator<Item = &str>> {
        (self.has_all_keys).then(|| self.keys.keys().map(AsRef::as_ref))
    }

    fn look_up_key(&mut self, parent: usize, key: Cow<'a, str>) -> Option<usize> {
        let find_node = |key: &Cow<str>| find_child(&self.nodes[parent], key);
        if parent == ROOT {
            *self.keys.entry(key).or_insert_with_key(find_node)
        } else {
            find_node(&key)
        }
    }
}

fn find_child(node: &Node, key: &str) -> Option<usize> {
    let child = node.children.iter().find(|(name, _)| *name == key);
    child.map(|&(_, index)| index)
}

fn may_be_too_deep(line: &str) -> bool {
    line.len() > 2 * MAX_CONTAINER_COUNT
        && memchr2_iter(b'[', b'{', line.as_bytes()).count() > MAX_CONTAINER_COUNT
}

/// Reads the value of a node.
struct ValueSeed<'e, 'a>(&'e mut FieldExtractor<'a>, usize);

#[expect(
    clippy::unnecessary_wraps,
    reason = "each is the result of several visitor methods"
)]
impl<'a> ValueSeed<'_, 'a> {
    fn set_text<E>(self, text: Cow<'a, str>) -> Result<(), E> {
        self.0.nodes[self.1].text = Some(text);
        Ok(())
    }

    /// A field's value that is not a string is left to the caller to convert.
    fn skip_non_string<E>(&mut self) -> Result<(), E> {
        self.0.is_resolved &= !self.0.nodes[self.1].is_field;
        Ok(())
    }
}

impl<'a> DeserializeSeed<'a> for ValueSeed<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        let node = &mut self.0.nodes[self.1];
        // A repeated key replaces the earlier value with all its children.
        self.0.is_resolved &= node.record_number != self.0.record_number;
        (node.record_number, node.text) = (self.0.record_number, None);
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for ValueSeed<'_, 'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key_seed(KeySeed)? {
            match self.0.look_up_key(self.1, key) {
                Some(child) => map.next_value_seed(ValueSeed(self.0, child))?,
                None => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        self.skip_non_string()
    }

    fn visit_seq<A: SeqAccess<'a>>(self, items: A) -> Result<(), A::Error> {
        self.0.is_resolved = false;
        IgnoredAny.visit_seq(items).map(drop)
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<(), E> {
        self.set_text(text.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.set_text(text.to_owned().into())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(mut self, _: bool) -> Result<(), E> {
        self.skip_non_string()
    }

    fn visit_i64<E>(mut self, _: i64) -> Result<(), E> {
        self.skip_non_string()
    }

    fn visit_u64<E>(mut self, _: u64) -> Result<(), E> {
        self.skip_non_string()
    }

    fn visit_f64<E>(mut self, _: f64) -> Result<(), E> {
        self.skip_non_string()
    }
}

/// Reads a key, without a copy unless it has escapes.
struct KeySeed;

impl<'a> DeserializeSeed<'a> for KeySeed {
    type Value = Cow<'a, str>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'a> Visitor<'a> for KeySeed {
    type Value = Cow<'a, str>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_borrowed_str<E>(self, key: &'a str) -> Result<Self::Value, E> {
        Ok(key.into())
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok(key.to_owned().into())
    }
}

/// Appends the JSON `object`, which has no surrounding whitespace, to `output`, with more `fields`.
/// Each is a key and a value, both as JSON text.
pub fn write_extended_object<'a>(
    object: &[u8],
    fields: impl Iterator<Item = (&'a [u8], &'a [u8])>,
    output: &mut Vec<u8>,
) {
    let unclosed = object.strip_suffix(b"}").unwrap_or(object);
    let mut is_empty = unclosed.trim_ascii_end() == b"{";
    output.extend_from_slice(if is_empty { b"{" } else { unclosed });
    for (key, value) in fields {
        if !std::mem::take(&mut is_empty) {
            output.push(b',');
        }
        output.extend_from_slice(key);
        output.push(b':');
        output.extend_from_slice(value);
    }
    output.push(b'}');
}
