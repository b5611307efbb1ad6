//! Turns values into bytes and back.
//!
//! The IR shares its names and its conditions, and a condition that is unfolded can be exponentially
//! large. serde has no place for the tables that keep such values shared, so this passes its own.
//! Only the build of unbazel that wrote the bytes reads them, so the format has no version.

mod shared;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use unbazel_ir::trace::{Key, Trace};
use unbazel_ir::{Condition, List};

pub(crate) trait Code: Sized {
    fn put(&self, writer: &mut Writer);

    /// `None` if the bytes are not such a value.
    fn get(reader: &mut Reader) -> Option<Self>;
}

#[derive(Default)]
pub(crate) struct Writer {
    pub bytes: Vec<u8>,
    /// The texts that messages and addresses of repositories have.
    pub sensitive: Vec<String>,
    indexes: shared::Indexes,
}

pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    tables: shared::Tables,
}

impl Writer {
    pub fn appending(bytes: Vec<u8>) -> Self {
        Self { bytes, ..Self::default() }
    }

    /// Seven bits to a byte, since most numbers are small.
    pub fn number(&mut self, mut number: usize) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    pub fn slice(&mut self, bytes: &[u8]) {
        self.number(bytes.len());
        self.bytes.extend_from_slice(bytes);
    }

    pub fn all<'a, T: Code + 'a>(&mut self, items: impl ExactSizeIterator<Item = &'a T>) {
        self.number(items.len());
        items.for_each(|item| item.put(self));
    }
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, tables: Default::default() }
    }

    pub fn number(&mut self) -> Option<usize> {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = *self.bytes.split_off_first()?;
            number |= usize::from(byte & 0x7f).checked_shl(shift)?;
            if byte < 0x80 {
                return Some(number);
            }
            shift += 7;
        }
    }

    /// A number of items. Each takes a byte, so a wrong one cannot ask for much memory.
    fn count(&mut self) -> Option<usize> {
        self.number().filter(|count| *count <= self.bytes.len())
    }

    pub fn slice(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?;
        self.bytes.split_off(..length)
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.slice()?).ok()
    }
}

/// Codes the fields of each struct. Those after a `;` are not stored. A field that is not named
/// here does not compile.
macro_rules! structs {
    ($($name:ident { $($field:ident)* $(; $($skipped:ident)*)? })*) => {$(
        impl Code for $name {
            fn put(&self, writer: &mut Writer) {
                $(self.$field.put(writer);)*
            }

            fn get(reader: &mut Reader) -> Option<Self> {
                Some(Self { $($field: Code::get(reader)?,)* $($($skipped: Default::default(),)*)? })
            }
        }
    )*};
}
pub(crate) use structs;

/// Codes a type as the expression that `put` makes of it, which `get` reads.
macro_rules! code {
    ([$($generics:tt)*] $name:ty, |$this:ident, $writer:ident| $put:expr, |$reader:ident| $get:expr) => {
        impl<$($generics)*> Code for $name {
            fn put(&self, $writer: &mut Writer) {
                let $this = self;
                $put;
            }

            fn get($reader: &mut Reader) -> Option<Self> {
                $get
            }
        }
    };
}
use code;

code!([] bool, |it, to| to.number(usize::from(*it)), |from| Some(from.number()? != 0));
code!([] u8, |it, to| to.bytes.push(*it), |from| from.bytes.split_off_first().copied());
code!([] u32, |it, to| to.number(*it as usize), |from| from.number()?.try_into().ok());
code!([] usize, |it, to| to.number(*it), |from| from.number());
code!([] u64, |it, to| to.bytes.extend_from_slice(&it.to_le_bytes()), |from| {
    Some(u64::from_le_bytes(from.bytes.split_off(..8)?.try_into().ok()?))
});
code!([] String, |it, to| to.slice(it.as_bytes()), |from| from.text().map(str::to_owned));
code!([] &'static str, |it, to| to.slice(it.as_bytes()), |from| Some(String::get(from)?.leak()));
code!([] Key, |it, to| it.0.put(to), |from| u64::get(from).map(Key));
code!([T: Code] Box<T>, |it, to| T::put(it, to), |from| T::get(from).map(Box::new));
code!([T: Code, const N: usize] [T; N], |it, to| to.all(it.iter()), |from| {
    Vec::get(from)?.try_into().ok()
});
code!([T: Code + Ord] BTreeSet<T>, |it, to| to.all(it.iter()), |from| {
    (0..from.count()?).map(|_| T::get(from)).collect()
});
code!([A: Code, B: Code] (A, B), |it, to| (it.0.put(to), it.1.put(to)), |from| {
    Some((A::get(from)?, B::get(from)?))
});
code!([A: Code, B: Code, C: Code] (A, B, C), |it, to| (it.0.put(to), it.1.put(to), it.2.put(to)), |from| {
    Some((A::get(from)?, B::get(from)?, C::get(from)?))
});

impl<T: Code> Code for Option<T> {
    fn put(&self, writer: &mut Writer) {
        writer.all(self.iter());
    }

    fn get(reader: &mut Reader) -> Option<Self> {
        if bool::get(reader)? { T::get(reader).map(Some) } else { Some(None) }
    }
}

impl<T: Code> Code for Vec<T> {
    fn put(&self, writer: &mut Writer) {
        writer.all(self.iter());
    }

    fn get(reader: &mut Reader) -> Option<Self> {
        let count = reader.count()?;
        let mut items = Vec::with_capacity(count);
        for _ in 0..count {
            items.push(T::get(reader)?);
        }
        Some(items)
    }
}

impl<K: Code + Ord, V: Code> Code for BTreeMap<K, V> {
    fn put(&self, writer: &mut Writer) {
        writer.number(self.len());
        self.iter().for_each(|(key, value)| _ = (key.put(writer), value.put(writer)));
    }

    fn get(reader: &mut Reader) -> Option<Self> {
        (0..reader.count()?).map(|_| Code::get(reader)).collect::<Option<_>>()
    }
}

impl<T: Code> Code for List<T> {
    fn put(&self, writer: &mut Writer) {
        writer.number(self.len());
        self.iter().for_each(|item| _ = (item.when.put(writer), item.value.put(writer)));
    }

    fn get(reader: &mut Reader) -> Option<Self> {
        let (count, mut list) = (reader.count()?, List::new());
        if count > 0 {
            list.reserve(count);
        }
        for _ in 0..count {
            list.push(Condition::get(reader)?, T::get(reader)?);
        }
        Some(list)
    }
}

impl Code for Trace {
    fn put(&self, writer: &mut Writer) {
        writer.number(self.keys().len());
        self.keys().for_each(|key| key.put(writer));
    }

    fn get(reader: &mut Reader) -> Option<Self> {
        let length = reader.count()?.checked_mul(8)?;
        let (keys, _) = reader.bytes.split_off(..length)?.as_chunks();
        Some(keys.iter().map(|key| Key(u64::from_le_bytes(*key))).collect())
    }
}
