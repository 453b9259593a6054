//! How `avro-confluent` reaches its schema registry.

use super::Checked;
use super::options::Options;
use crate::format::{RegistryAuth, RegistryOptions};

/// The registry client's own properties, and the options that say the same.
const PROPERTIES: [(&str, &str); 5] = [
    ("basic.auth.credentials.source", "basic-auth.credentials-source"),
    ("basic.auth.user.info", "basic-auth.user-info"),
    ("bearer.auth.credentials.source", "bearer-auth.credentials-source"),
    ("bearer.auth.token", "bearer-auth.token"),
    ("schema.registry.basic.auth.user.info", "basic-auth.user-info"),
];

/// Properties that Confluent's client sends as headers.
const HEADERS: [(&str, &str); 2] = [
    ("bearer.auth.logical.cluster", "target-sr-cluster"),
    ("bearer.auth.identity.pool.id", "Confluent-Identity-Pool-Id"),
];

pub(super) fn read(options: &mut Options<'_>, prefix: &str) -> Checked<RegistryOptions> {
    let key = |name: &str| format!("{prefix}{name}");
    options.respell(|given| {
        let Some(name) = given.strip_prefix(prefix) else { return given.to_owned() };
        let property =
            PROPERTIES.iter().find(|(own, _)| name.strip_prefix("properties.") == Some(own));
        key(property
            .map_or(name.strip_prefix("schema-registry.").unwrap_or(name), |(_, option)| option))
    });
    // silt registers nothing.
    let for_writing =
        ["subject", "properties.auto.register.schemas", "properties.use.latest.version"];
    options.ignore(prefix, &for_writing);
    options.ignore(prefix, &["ssl.truststore.password"]);
    options.only(
        &key("ssl.keystore.location"),
        &[],
        "silt shows the registry no certificate; use basic or bearer auth",
    )?;
    options.only(
        &key("basic-auth.credentials-source"),
        &["USER_INFO", "URL"],
        "expected 'USER_INFO' or 'URL'",
    )?;
    options.only(
        &key("bearer-auth.credentials-source"),
        &["STATIC_TOKEN"],
        "expected 'STATIC_TOKEN'",
    )?;
    let urls =
        options.parsed(&key("url"), "http:// or https:// URLs, with commas between them", urls)?;
    let urls = urls.ok_or_else(|| options.missing(&key("url"), "https://registry:8081"))?;
    let has_colon = |text: &str| text.contains(':').then(|| RegistryAuth::Basic(text.to_owned()));
    let basic = options.parsed(&key("basic-auth.user-info"), "user:password", has_colon)?;
    let bearer = options.text(&key("bearer-auth.token"))?.map(RegistryAuth::Bearer);
    if basic.is_some() && bearer.is_some() {
        return Err(options.fault(&key("bearer-auth.token"), "give basic or bearer auth, not both"));
    }
    let mut headers = Vec::new();
    for (property, header) in HEADERS {
        headers.extend(
            options
                .text(&key(&format!("properties.{property}")))?
                .map(|value| (header.to_owned(), value)),
        );
    }
    let ca_file = options.text(&key("ssl.truststore.location"))?;
    let reader_schema = options.text(&key("schema"))?;
    Ok(RegistryOptions { urls, auth: basic.or(bearer), ca_file, headers, reader_schema })
}

fn urls(text: &str) -> Option<Vec<String>> {
    let is_http =
        |url: &&str| url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    text.split(',').map(|url| Some(url.trim()).filter(is_http).map(str::to_owned)).collect()
}
