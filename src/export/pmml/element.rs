//! An XML element, built as a value and then written by `quick-xml`, which does all the escaping.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::base::{Budget, Error, Reservation, Result};
use crate::export::SMALL_BYTES;

#[derive(Clone, Debug)]
pub struct Element {
    name: &'static str,
    attributes: Vec<(&'static str, String)>,
    children: Vec<Element>,
    text: Option<String>,
    is_streamed: bool,
}

/// The children of the one streamed element, each of which is written before the next is made.
struct Stream<'a> {
    children: &'a mut dyn Iterator<Item = Element>,
    /// Covers the text so far.
    memory: Reservation,
}

impl Element {
    pub fn new(name: &'static str) -> Self {
        Self { name, attributes: Vec::new(), children: Vec::new(), text: None, is_streamed: false }
    }

    pub fn with(mut self, attribute: &'static str, value: impl Into<String>) -> Self {
        self.attributes.push((attribute, value.into()));
        self
    }

    pub fn child(self, child: Self) -> Self {
        self.children([child])
    }

    pub fn children(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    pub fn text(self, text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..self }
    }

    /// Its children are those that are given to [`Self::to_document`].
    pub fn streamed(self) -> Self {
        Self { is_streamed: true, ..self }
    }

    pub fn to_document(&self, mut streamed: impl Iterator<Item = Self>, memory: &Budget) -> Result<String> {
        let mut writer = Writer::new_with_indent(Vec::new(), b' ', 1);
        writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        self.write(&mut writer, &mut Stream { children: &mut streamed, memory: memory.empty_reservation() })?;
        Ok(String::from_utf8(writer.into_inner()).map_err(Error::internal)? + "\n")
    }

    fn write(&self, writer: &mut Writer<Vec<u8>>, stream: &mut Stream) -> io::Result<()> {
        let attributes = self.attributes.iter().map(|(name, value)| (*name, value.as_str()));
        let start = writer.create_element(self.name).with_attributes(attributes);
        match &self.text {
            Some(text) => start.write_text_content(BytesText::new(text))?,
            None if self.is_streamed => start.write_inner_content(|inner| stream.write(inner))?,
            None if self.children.is_empty() => start.write_empty()?,
            None => start
                .write_inner_content(|inner| self.children.iter().try_for_each(|child| child.write(inner, stream)))?,
        };
        Ok(())
    }
}

impl Stream<'_> {
    fn write(&mut self, writer: &mut Writer<Vec<u8>>) -> io::Result<()> {
        while let Some(child) = self.children.next() {
            child.write(writer, self)?;
            // While the text grows, its old and its new copy both exist.
            let bytes = 2 * writer.get_ref().len() as u64;
            self.memory.grow_to(bytes.saturating_sub(SMALL_BYTES)).map_err(io::Error::other)?;
        }
        Ok(())
    }
}
