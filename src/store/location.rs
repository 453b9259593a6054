//! A store's URL, taken apart. As in Flink, its path is plain text and not percent-encoded.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Location {
    Local(PathBuf),
    S3(Remote),
    Oss(Remote),
    Hdfs(Remote),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Remote {
    /// A bucket, or a NameNode. Empty for Hadoop's `fs.defaultFS`.
    pub authority: String,
    /// No slash at either end.
    pub path: String,
}

/// What several machines stage must be on S3. A mere `s3-staging/` is a local folder.
pub fn is_s3_url(text: &str) -> bool {
    matches!(text.split_once("://"), Some(("s3" | "s3a" | "s3p", _)))
}

impl Location {
    pub fn parse(text: &str) -> Result<Self> {
        let Some((scheme, rest)) = split_scheme(text) else {
            return local(text, text);
        };
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        if authority.contains('@') || (scheme.starts_with("s3") && authority.contains(':')) {
            let fix = "give keys and endpoints in SET statements, not in the path";
            return Err(Error::invalid(format!("{scheme}://…"), fix));
        }
        match scheme.as_str() {
            "file" if matches!(authority, "" | "localhost") => local(text, path),
            "file" => Err(Error::invalid(text, "a file URL has three slashes, as in file:///data")),
            "s3" | "s3a" | "s3p" => Ok(Self::S3(bucket(text, authority, path)?)),
            "oss" => Ok(Self::Oss(bucket(text, authority, path)?)),
            "hdfs" => Ok(Self::Hdfs(remote(text, authority, path)?)),
            _ => Err(Error::invalid(text, "use s3://, oss://, hdfs://, file:// or a local path")),
        }
    }
}

fn split_scheme(text: &str) -> Option<(String, &str)> {
    let (scheme, rest) = text.split_once(':')?;
    let is_scheme = !scheme.is_empty() && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_scheme && rest.starts_with('/')).then(|| (scheme.to_ascii_lowercase(), rest))
}

fn bucket(text: &str, name: &str, path: &str) -> Result<Remote> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    if name.is_empty() || !name.bytes().all(allowed) {
        return Err(Error::invalid(text, "expected a bucket's name, as in s3://bucket/prefix"));
    }
    remote(text, name, path)
}

fn remote(text: &str, authority: &str, path: &str) -> Result<Remote> {
    let levels: Vec<&str> = path.split('/').filter(|level| !matches!(*level, "" | ".")).collect();
    if levels.contains(&"..") {
        return Err(Error::invalid(text, "write the path without `..`"));
    }
    Ok(Remote { authority: authority.to_owned(), path: levels.join("/") })
}

/// Follows the links that exist, so that two names of one folder are one job.
fn local(text: &str, path: &str) -> Result<Location> {
    if path.is_empty() {
        return Err(Error::Invalid("the path is empty".to_owned()));
    }
    let absolute = std::path::absolute(Path::new(path)).map_err(|e| Error::invalid(text, e))?;
    let mut resolved = PathBuf::new();
    for component in absolute.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    match (resolved.to_str(), resolved.parent()) {
        (None, _) => Err(Error::invalid(text, "the full path is not UTF-8")),
        (_, None) => Err(Error::invalid(text, "name a folder below the root")),
        _ => Ok(Location::Local(resolved)),
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, Remote { authority, path }) = match self {
            Self::Local(path) => return write!(f, "file://{}", path.display()),
            Self::S3(remote) => ("s3", remote),
            Self::Oss(remote) => ("oss", remote),
            Self::Hdfs(remote) => ("hdfs", remote),
        };
        let slash = if path.is_empty() { "" } else { "/" };
        write!(f, "{scheme}://{authority}{slash}{path}")
    }
}

#[cfg(test)]
mod tests {
    use crate::store::StoreSettings;

    fn normalize(location: &str) -> Result<String, String> {
        let settings =
            StoreSettings { entropy: Some(("_entropy_".into(), 4)), ..Default::default() };
        settings.normalize(location).map_err(|error| error.to_string())
    }

    #[test]
    fn every_spelling_of_a_remote_location_gives_one_url() {
        for (given, expected) in [
            ("s3a://lake/people/", "s3://lake/people"),
            ("S3P://lake//a/./b c%20", "s3://lake/a/b c%20"),
            ("s3://lake/", "s3://lake"),
            ("s3://lake/_entropy_/people", "s3://lake/people"),
            ("oss://lake/moves", "oss://lake/moves"),
            ("hdfs://nn:8020/warehouse/", "hdfs://nn:8020/warehouse"),
            ("hdfs:/warehouse", "hdfs:///warehouse"),
        ] {
            assert_eq!(normalize(given).unwrap(), expected);
            assert_eq!(normalize(expected).unwrap(), expected);
        }
    }

    #[test]
    fn every_name_of_a_local_folder_gives_one_url() {
        let folder = tempfile::tempdir().unwrap();
        let real = folder.path().canonicalize().unwrap();
        std::os::unix::fs::symlink(&real, real.join("link")).unwrap();
        let real = real.display();
        for given in
            [format!("{real}/out/"), format!("file:{real}/x/../out"), format!("{real}/link/out")]
        {
            assert_eq!(normalize(&given).unwrap(), format!("file://{real}/out"));
        }
        let here = std::env::current_dir().unwrap();
        assert_eq!(normalize("./a:b").unwrap(), format!("file://{}/a:b", here.display()));
    }

    #[test]
    fn a_location_that_cannot_work_is_refused_with_the_fix() {
        for (given, fix) in [
            ("", "empty"),
            ("gs://lake/a", "use s3://"),
            ("s3:/lake/a", "bucket's name"),
            ("s3://lake/a/../b", "without `..`"),
            ("file://data/out", "three slashes"),
            ("s3://key:se/cret@lake/a", "SET statements"),
        ] {
            let message = normalize(given).unwrap_err();
            assert!(message.contains(fix) && !message.contains("cret"), "{message}");
        }
    }
}
