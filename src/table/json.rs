//! Reads the fields of JSON objects in place, for files and for records that are scored.
//!
//! Records repeat their keys and punctuation byte for byte, so those are compared and not parsed again. Anything but a
//! plain number or string is left to serde_json, as is the wording of a syntax error.

mod keys;
mod tokens;

use std::borrow::Cow;

use serde_json::value::RawValue;

use self::keys::{KnownKeys, Lead, REMEMBERED, ShortKey};
use crate::base::limits;
use crate::cell::{Cell, number, trim};

/// The one fault that the reader finds and serde_json's check of syntax does not.
pub const HALF_A_PAIR: &str = "a string has half of a surrogate pair";

/// Where an object's values go.
pub trait Slots {
    /// A key's slot, if it is wanted.
    fn find(&mut self, key: &str) -> Option<usize>;
    /// The [`spelling`] of a slot's key. Keys mostly come in the slots' order, which saves reading and finding them.
    fn spelling(&self, at: usize) -> Option<&[u8]>;
    fn fill(&mut self, at: usize, cell: Cell);
    /// Takes the text of an array, an object or a number beyond a double.
    fn misfit(&mut self, at: usize, text: &str);

    /// Whether any slot has a key such as `applicant.age`, which may be a field of an inner object.
    fn has_nested_keys(&mut self) -> bool;
    /// Whether any field of the object under this key is wanted.
    fn reaches_into(&mut self, key: &str) -> bool;
    /// The object under this key is null, and so are its fields.
    fn null_object(&mut self, _key: &str) {}
}

/// The slots for the fields of an inner object.
struct Inner<'a> {
    slots: &'a mut dyn Slots,
    key: &'a str,
}

impl Inner<'_> {
    fn path(&self, field: &str) -> String {
        [trim(self.key), trim(field)].join(".")
    }
}

impl Slots for Inner<'_> {
    fn find(&mut self, key: &str) -> Option<usize> {
        self.slots.find(&self.path(key))
    }

    fn spelling(&self, _: usize) -> Option<&[u8]> {
        None
    }

    fn fill(&mut self, at: usize, cell: Cell) {
        self.slots.fill(at, cell);
    }

    fn misfit(&mut self, at: usize, text: &str) {
        self.slots.misfit(at, text);
    }

    fn has_nested_keys(&mut self) -> bool {
        true
    }

    fn reaches_into(&mut self, key: &str) -> bool {
        self.slots.reaches_into(&self.path(key))
    }

    fn null_object(&mut self, key: &str) {
        self.slots.null_object(&self.path(key));
    }
}

/// Reads a field again, from the comma before it, if its value is an object or a null whose fields are wanted.
#[cold]
fn inner_fields(field: &str, slots: &mut dyn Slots) -> Option<()> {
    let mut reader = Reader::new(field);
    reader.eat(b',');
    let key = reader.string()?;
    reader.expect(b':')?;
    if !slots.reaches_into(&key) {
        return Some(());
    }
    // No column has a longer name, and each inner key would copy it.
    if key.len() > limits::NAME_BYTES {
        return Some(());
    }
    if reader.eat(b'{') {
        return reader.fields(&mut Inner { slots, key: &key }, false);
    }
    slots.null_object(&key);
    Some(())
}

/// A key as JSON, with its colon.
pub fn spelling(key: &str) -> Box<[u8]> {
    format!("{}:", serde_json::Value::from(key)).into_bytes().into()
}

/// Its methods return `None` where the text is not JSON.
pub struct Reader<'a> {
    text: &'a str,
    pub at: usize,
    /// The leads of the last object's fields, in order.
    earlier: Vec<Lead<'a>>,
    known: KnownKeys,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, earlier: Vec::new(), known: KnownKeys::default() }
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte that is not white space.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        while matches!(self.rest().first()?, b' ' | b'\n' | b'\r' | b'\t') {
            self.at += 1;
        }
        self.rest().first().copied()
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, byte: u8) -> Option<()> {
        if self.eat(byte) { Some(()) } else { None }
    }

    /// Fills `slots` from an object whose brace has been read. To `remember` its keys pays only if more objects follow.
    #[inline(always)]
    pub fn fields(&mut self, slots: &mut impl Slots, remember: bool) -> Option<()> {
        let mut likely_slot = 0;
        let mut place = 0;
        loop {
            if place < self.earlier.len() {
                place += self.usual_fields(slots, place);
            }
            let start = self.at;
            let slot = match self.earlier.get(place) {
                Some(lead) if lead.begins(self.rest()) => {
                    self.at += lead.length;
                    lead.slot
                }
                _ => {
                    if self.eat(b'}') {
                        return Some(());
                    }
                    if place > 0 {
                        self.expect(b',')?;
                    }
                    let slot = self.key(slots, likely_slot, place < self.earlier.len())?;
                    likely_slot = slot.map_or(likely_slot, |slot| slot + 1);
                    let lead = Lead::new(&self.text.as_bytes()[start..], self.at - start, slot);
                    if let Some(earlier) = self.earlier.get_mut(place) {
                        *earlier = lead;
                    } else if remember && place < REMEMBERED {
                        self.earlier.push(lead);
                    }
                    slot
                }
            };
            match slot {
                Some(slot) => self.value(slots, slot)?,
                None => self.skip_value()?,
            }
            let taken = &self.text.as_bytes()[..self.at];
            let may_hold_fields = taken.ends_with(b"}") || slot.is_none() && taken.ends_with(b"null");
            if may_hold_fields && slots.has_nested_keys() {
                inner_fields(&self.text[start..self.at], slots)?;
            }
            place += 1;
        }
    }

    /// Takes fields from `place` on, while they have the last object's keys and short numbers. Returns how many.
    #[inline(always)]
    fn usual_fields(&mut self, slots: &mut impl Slots, place: usize) -> usize {
        let mut rest = self.rest();
        let mut taken = 0;
        for lead in &self.earlier[place..] {
            if !lead.begins(rest) {
                break;
            }
            let Some(number) = tokens::short_number(&rest[lead.length..]) else { break };
            if let Some(slot) = lead.slot {
                slots.fill(slot, Cell::Number(number.value));
            }
            rest = &rest[lead.length + number.length..];
            taken += 1;
        }
        self.at = self.text.len() - rest.len();
        taken
    }

    /// Takes a key, its colon and the white space around them. Gives the key's slot, if it has one.
    /// A key `has_moved` if the last object had another in its place.
    #[inline(always)]
    fn key(&mut self, slots: &mut impl Slots, likely_slot: usize, has_moved: bool) -> Option<Option<usize>> {
        self.peek();
        let short_key = if has_moved { ShortKey::at_start_of(self.rest()) } else { None };
        let slot = if let Some(key) = short_key
            && let Some(slot) = self.known.slot(key)
        {
            self.at += key.length;
            slot
        } else if !has_moved
            && let Some(key) = slots.spelling(likely_slot)
            && keys::starts_with(self.rest(), key)
        {
            self.at += key.len();
            Some(likely_slot)
        } else {
            self.new_key(slots, short_key)?
        };
        self.peek();
        Some(slot)
    }

    fn new_key(&mut self, slots: &mut impl Slots, short_key: Option<ShortKey>) -> Option<Option<usize>> {
        let start = self.at;
        let name = self.string()?;
        self.expect(b':')?;
        let slot = slots.find(&name);
        if let Some(key) = short_key
            && key.length == self.at - start
        {
            self.known.remember(key, slot);
        }
        Some(slot)
    }

    #[inline(always)]
    fn value(&mut self, slots: &mut impl Slots, slot: usize) -> Option<()> {
        match self.plain_number() {
            Some(value) => slots.fill(slot, Cell::Number(value)),
            None => self.other_value(slots, slot)?,
        }
        Some(())
    }

    #[inline(always)]
    fn skip_value(&mut self) -> Option<()> {
        if self.plain_string().is_none() && self.plain_number().is_none() {
            self.any()?;
        }
        Some(())
    }

    /// Takes a number without an exponent, if one is next.
    #[inline(always)]
    fn plain_number(&mut self) -> Option<f64> {
        let number = match tokens::short_number(self.rest()) {
            Some(number) => number,
            None => tokens::long_number(&self.text[self.at..])?,
        };
        self.at += number.length;
        Some(number.value)
    }

    /// Takes a string without escapes, if one is next.
    #[inline(always)]
    fn plain_string(&mut self) -> Option<&'a str> {
        let inside = tokens::plain_string(&self.text[self.at..])?;
        self.at += inside.len() + 2;
        Some(inside)
    }

    fn string(&mut self) -> Option<Cow<'a, str>> {
        self.peek();
        self.plain_string().map(Cow::from).or_else(|| serde_json::from_str::<String>(self.any()?).ok().map(Cow::from))
    }

    /// Takes any value, and returns its text.
    pub fn any(&mut self) -> Option<&'a str> {
        if let Some(word) = tokens::word(&self.text[self.at..]) {
            self.at += word.len();
            return Some(word);
        }
        let mut values = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter::<&RawValue>();
        let value = values.next()?.ok()?;
        self.at += values.byte_offset();
        Some(value.get())
    }

    fn other_value(&mut self, slots: &mut impl Slots, at: usize) -> Option<()> {
        if self.peek()? == b'"' {
            slots.fill(at, Cell::Text(&self.string()?));
            return Some(());
        }
        match self.any()? {
            "null" => slots.fill(at, Cell::Empty),
            text @ ("true" | "false") => slots.fill(at, Cell::Text(text)),
            text => match number::plain(text) {
                Some(value) => slots.fill(at, Cell::Number(value)),
                // The digits of a long whole number, which is a code.
                None if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => {
                    slots.fill(at, Cell::Text(text))
                }
                None => slots.misfit(at, text),
            },
        }
        Some(())
    }
}
