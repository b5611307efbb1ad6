//! Sets of bytes, as tables: every word of the output is tested against some.

pub struct ByteSet([bool; 256]);

impl ByteSet {
    pub const fn alphanumeric_and(mut others: &[u8]) -> Self {
        let (mut set, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            set[byte as usize] = byte.is_ascii_alphanumeric();
            byte += 1;
        }
        while let [first, rest @ ..] = others {
            set[*first as usize] = true;
            others = rest;
        }
        Self(set)
    }

    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte)]
    }

    pub fn has_all(&self, text: &str) -> bool {
        text.bytes().fold(true, |so_far, byte| so_far & self.has(byte))
    }
}
