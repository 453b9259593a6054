//! `${NAME}` and `${secretsmanager:ID}` in an option's value. `$${` is a plain `${`.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::aws::{Aws, Secrets};
use crate::error::{Error, Result};
use crate::sql::is_word;

const SECRET: &str = "secretsmanager:";

/// Gives the value of `${NAME}`, or says why there is none.
pub type Variables<'a> = &'a dyn Fn(&str) -> Result<String, String>;

pub(super) fn fill(mut text: &str, variables: Variables<'_>) -> Result<String, String> {
    let mut filled = String::new();
    while let Some((before, rest)) = text.split_once("${") {
        filled += before;
        if before.ends_with('$') {
            filled.push('{');
            text = rest;
            continue;
        }
        let is_name = |name: &str| name.starts_with(SECRET) || is_word(name);
        let Some((name, after)) = rest.split_once('}').filter(|(name, _)| is_name(name)) else {
            return Err("expected ${NAME} or ${secretsmanager:ID}; for a plain ${ write $${".into());
        };
        filled += &variables(name)?;
        text = after;
    }
    Ok(filled + text)
}

/// Takes variables from the environment and Secrets Manager.
pub struct Filler<'a> {
    secrets: Secrets<'a>,
}

impl<'a> Filler<'a> {
    pub fn new(aws: &'a Aws) -> Self {
        Self { secrets: Secrets::new(aws) }
    }

    /// `key` names the option in an error.
    pub async fn fill(&mut self, key: &str, text: &str) -> Result<String> {
        let filled = self.with_variables(|variables| fill(text, variables)).await?;
        filled.map_err(|why| Error::invalid(format_args!("'{key}'"), why))
    }

    /// Runs `work` again for each secret that it turns out to need, so that no other is fetched.
    pub(super) async fn with_variables<T>(
        &mut self,
        work: impl Fn(Variables<'_>) -> T,
    ) -> Result<T> {
        let mut fetched = HashMap::new();
        loop {
            let reference = match attempt(&fetched, &work) {
                Ok(outcome) => return Ok(outcome),
                Err(reference) => reference,
            };
            let value = self.secrets.get(&reference).await?;
            fetched.insert(reference, value);
        }
    }
}

/// Fails with a secret that has yet to be fetched.
fn attempt<T>(
    fetched: &HashMap<String, String>,
    work: impl Fn(Variables<'_>) -> T,
) -> Result<T, String> {
    let wanted = RefCell::new(None);
    let outcome = work(&|name| match name.strip_prefix(SECRET) {
        Some(reference) => fetched.get(reference).cloned().ok_or_else(|| {
            wanted.replace(Some(reference.to_owned()));
            String::new()
        }),
        None => std::env::var(name).map_err(|_| format!("set the environment variable {name}")),
    });
    wanted.into_inner().map_or(Ok(outcome), Err)
}
