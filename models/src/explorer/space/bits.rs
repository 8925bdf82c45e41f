//! Fields of up to 64 bits, one after another.

/// How many bits hold every value from 0 to `most`.
pub(super) fn bits_for(most: usize) -> u32 {
    usize::BITS - most.leading_zeros()
}

pub(super) struct Writer<'a> {
    bytes: &'a mut Vec<u8>,
    pending: u128,
    count: u32,
}

impl<'a> Writer<'a> {
    pub fn new(bytes: &'a mut Vec<u8>) -> Self {
        Self {
            bytes,
            pending: 0,
            count: 0,
        }
    }

    #[inline]
    pub fn put(&mut self, value: u64, bits: u32) {
        debug_assert!(
            u128::from(value) >> bits == 0,
            "{value} needs more than {bits} bits"
        );
        self.pending |= u128::from(value) << self.count;
        self.count += bits;
        if self.count >= 64 {
            self.bytes.extend((self.pending as u64).to_le_bytes());
            (self.pending, self.count) = (self.pending >> 64, self.count - 64);
        }
    }

    #[inline]
    pub fn finish(self) {
        let bytes = self.pending.to_le_bytes();
        self.bytes.extend(&bytes[..self.count.div_ceil(8) as usize]);
    }
}

pub(super) struct Reader<'a> {
    bytes: std::slice::Iter<'a, u8>,
    pending: u128,
    count: u32,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes: bytes.iter(),
            pending: 0,
            count: 0,
        }
    }

    #[inline]
    pub fn get(&mut self, bits: u32) -> u64 {
        while self.count < bits {
            let byte = self
                .bytes
                .next()
                .expect("as many bits are read as were written");
            self.pending |= u128::from(*byte) << self.count;
            self.count += 8;
        }
        let value = self.pending & ((1 << bits) - 1);
        (self.pending, self.count) = (self.pending >> bits, self.count - bits);
        value as u64
    }
}
