//! The `offkit` library, through its public API.

mod slim;
