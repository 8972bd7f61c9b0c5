//! A vendor-made cubin with one thing changed, to stand for another build.

/// A cubin for sm_80 from CUDA 12.1, which does not tell spills.
#[derive(Clone)]
pub struct Cubin(pub Vec<u8>);

impl Cubin {
    pub fn sample() -> Self {
        Self(offkit_testdata::read("cuda/cuda121-sm80.cubin"))
    }

    /// Moves the symbols' names to the end of the file, and gives one symbol a new one there.
    pub fn renamed(mut self, kernel: &str, name: &str) -> Self {
        let (symbol, strings) = (self.symbol(kernel), self.section(self.symbol_table_link()));
        let mut names = self.contents(strings).to_vec();
        self.set::<4>(symbol, names.len());
        names.extend(name.bytes().chain([0]));
        self.set::<8>(strings + 24, self.0.len());
        self.set::<8>(strings + 32, names.len());
        self.0.extend(names);
        self
    }

    pub fn with_registers(self, kernel: &str, registers: usize) -> Self {
        self.with_attribute(kernel, 0x2f, registers)
    }

    pub fn with_stack(self, kernel: &str, stack: usize) -> Self {
        self.with_attribute(kernel, 0x12, stack)
    }

    fn with_attribute(mut self, kernel: &str, id: u8, value: usize) -> Self {
        let index = (self.symbol(kernel) - self.get::<8>(self.symbol_table() + 24)) / 24;
        let record = [4, id, 8, 0, index as u8, 0, 0, 0];
        self.set::<4>(self.0.windows(8).position(|window| window == record).unwrap() + 8, value);
        self
    }

    fn symbol(&self, name: &str) -> usize {
        let (table, names) = (self.symbol_table(), self.section(self.symbol_table_link()));
        let (start, name) = (self.get::<8>(table + 24), format!("{name}\0"));
        let has_name = |&symbol: &usize| {
            self.contents(names)[self.get::<4>(symbol)..].starts_with(name.as_bytes())
        };
        (start..start + self.contents(table).len()).step_by(24).find(has_name).unwrap()
    }

    fn symbol_table(&self) -> usize {
        (0..).map(|index| self.section(index)).find(|&at| self.get::<4>(at + 4) == 2).unwrap()
    }

    fn symbol_table_link(&self) -> usize {
        self.get::<4>(self.symbol_table() + 40)
    }

    fn section(&self, index: usize) -> usize {
        self.get::<8>(0x28) + 64 * index
    }

    fn contents(&self, section: usize) -> &[u8] {
        &self.0[self.get::<8>(section + 24)..][..self.get::<8>(section + 32)]
    }

    fn get<const N: usize>(&self, at: usize) -> usize {
        self.0[at..at + N].iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte))
    }

    fn set<const N: usize>(&mut self, at: usize, value: usize) {
        self.0[at..at + N].copy_from_slice(&(value as u64).to_le_bytes()[..N]);
    }
}
