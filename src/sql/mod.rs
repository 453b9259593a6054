//! Flink SQL's syntax: text to statements, and faults that point back into the text.

pub mod ast;
mod cursor;
mod excerpt;
mod expression;
mod lexer;
mod special;
mod statement;
mod types;

pub use statement::parse;
pub use types::{is_word, quote_name, quote_text, type_name};

/// Expressions, types, subqueries or views inside one another.
pub const MAX_DEPTH: usize = 64;

/// Both count from 1, columns in characters.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// What is wrong with a job, and how to put it right. The message never holds an option's value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub at: Position,
    pub message: String,
}

impl Position {
    pub fn fault(self, message: impl Into<String>) -> Fault {
        Fault { at: self, message: message.into() }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}: {}", self.at.line, self.at.column, self.message)
    }
}

/// The known name that `given` is most likely a slip for.
pub fn closest<'k>(given: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let given = given.to_lowercase();
    let tolerance = (given.len() / 3).clamp(1, 4);
    (known.into_iter())
        .filter(|name| name.len().abs_diff(given.len()) <= tolerance && name.len() <= 200)
        .map(|name| (strsim::osa_distance(&given, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

/// Ends a message about an unknown name with the closest known one, or else with a few of them.
pub fn suggest<'k>(given: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    match closest(given, known.iter().copied()) {
        Some(name) if name.eq_ignore_ascii_case(given) => {
            format!("; letter case matters here: write `{name}`")
        }
        Some(name) => format!("; did you mean `{name}`?"),
        None if (1..=20).contains(&known.len()) => format!("; choose from {}", known.join(", ")),
        None => String::new(),
    }
}
