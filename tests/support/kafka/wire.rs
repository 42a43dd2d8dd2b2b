//! The few types that the flexible versions of Kafka's protocol are made of.
//!
//! The server side of `kafka-protocol` would do, but as a feature it would be compiled into the binary that is measured.

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

pub struct Reader<'a>(pub &'a [u8]);

impl Writer {
    pub fn i8(&mut self, number: i8) -> &mut Self {
        self.raw(&number.to_be_bytes())
    }

    pub fn i16(&mut self, number: i16) -> &mut Self {
        self.raw(&number.to_be_bytes())
    }

    pub fn i32(&mut self, number: i32) -> &mut Self {
        self.raw(&number.to_be_bytes())
    }

    pub fn i64(&mut self, number: i64) -> &mut Self {
        self.raw(&number.to_be_bytes())
    }

    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn varint(&mut self, mut number: usize) -> &mut Self {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.raw(&[number as u8])
    }

    pub fn text<'a>(&mut self, text: impl Into<Option<&'a str>>) -> &mut Self {
        match text.into() {
            Some(text) => self.varint(text.len() + 1).raw(text.as_bytes()),
            None => self.varint(0),
        }
    }

    pub fn ids(&mut self, ids: &[i32]) -> &mut Self {
        ids.iter().fold(self.varint(ids.len() + 1), |out, id| out.i32(*id))
    }

    /// A list of structures, none of which has a tagged field.
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        let items: Vec<T> = items.into_iter().collect();
        self.varint(items.len() + 1);
        items.into_iter().fold(self, |out, item| write(out, item).no_tags())
    }

    pub fn empty_list(&mut self) -> &mut Self {
        self.varint(1)
    }

    pub fn no_tags(&mut self) -> &mut Self {
        self.varint(0)
    }
}

impl Reader<'_> {
    pub fn take<const N: usize>(&mut self) -> [u8; N] {
        self.0.split_off(..N).unwrap().try_into().unwrap()
    }

    pub fn i8(&mut self) -> i8 {
        i8::from_be_bytes(self.take())
    }

    pub fn i16(&mut self) -> i16 {
        i16::from_be_bytes(self.take())
    }

    pub fn i32(&mut self) -> i32 {
        i32::from_be_bytes(self.take())
    }

    /// Of a list or a text. `None` stands for null.
    pub fn length(&mut self) -> Option<usize> {
        let mut number = 0;
        for shift in (0..).step_by(7) {
            let [byte] = self.take();
            number |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        number.checked_sub(1)
    }

    pub fn text(&mut self) -> Option<String> {
        let length = self.length()?;
        Some(String::from_utf8(self.0.split_off(..length).unwrap().to_vec()).unwrap())
    }

    pub fn texts(&mut self) -> Option<Vec<String>> {
        (0..self.length()?).map(|_| self.text()).collect()
    }

    /// A list of structures, none of which has a tagged field.
    pub fn list<T>(&mut self, read: impl Fn(&mut Self) -> T) -> Vec<T> {
        let item = |reader: &mut Self| {
            let item = read(reader);
            assert_eq!(reader.take(), [0]);
            item
        };
        (0..self.length().unwrap_or(0)).map(|_| item(self)).collect()
    }
}
