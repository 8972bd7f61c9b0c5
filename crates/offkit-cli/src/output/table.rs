//! Tables with aligned columns.

use std::fmt::Display;
use std::io::{self, Write};

use super::printable;

#[derive(Debug)]
pub(crate) struct Table {
    right_aligned: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with these headings. A leading `>` aligns a column to the right.
    pub(crate) fn new<S: AsRef<str>>(headings: impl IntoIterator<Item = S>) -> Self {
        let column = |heading: S| match heading.as_ref().strip_prefix('>') {
            Some(heading) => (true, heading.to_owned()),
            None => (false, heading.as_ref().to_owned()),
        };
        let (right_aligned, headings) = headings.into_iter().map(column).unzip();
        Self { right_aligned, rows: vec![headings] }
    }

    /// Adds a row, escaping control characters.
    pub(crate) fn row<D: Display>(&mut self, cells: impl IntoIterator<Item = D>) {
        let cells = cells.into_iter().map(|cell| printable(&cell.to_string()).into_owned());
        self.rows.push(cells.collect());
    }

    /// Writes the table, leaving out the columns in which every cell is empty.
    pub(crate) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let cells = |column: usize| self.rows.iter().filter_map(move |row| row.get(column));
        let is_used = |&column: &usize| cells(column).skip(1).any(|cell| !cell.is_empty());
        let width = |column| cells(column).map(|cell| cell.chars().count()).max().unwrap_or(0);
        // The last column may hold very long names, and needs no padding on its right.
        let is_padded =
            |column: usize| self.right_aligned[column] || column + 1 < self.right_aligned.len();
        let columns: Vec<_> = (0..self.right_aligned.len())
            .filter(|column| self.rows.len() == 1 || is_used(column))
            .map(|column| (column, if is_padded(column) { width(column) } else { 0 }))
            .collect();

        let mut line = String::new();
        for row in &self.rows {
            line.clear();
            for &(column, width) in &columns {
                let cell = row.get(column).map_or("", String::as_str);
                let padding = " ".repeat(width - cell.chars().take(width).count());
                let [first, second] =
                    if self.right_aligned[column] { [&padding, cell] } else { [cell, &padding] };
                line.extend([first, second, "  "]);
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
