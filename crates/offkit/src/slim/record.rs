//! A wheel's `RECORD`: a CSV row of path, hash and size for each of its files.

use std::collections::HashMap;

use base64::Engine;
use sha2::{Digest, Sha256};

pub(super) fn is_record(name: &[u8]) -> bool {
    name.strip_suffix(b".dist-info/RECORD").is_some_and(|package| !package.contains(&b'/'))
}

/// The hash and size fields for a file, whose parts go to `visit` once they are read.
pub(super) fn fields(contents: &[u8], mut visit: impl FnMut(&[u8])) -> String {
    let mut hasher = Sha256::new();
    for chunk in contents.chunks(1 << 20) {
        hasher.update(chunk);
        visit(chunk);
    }
    let hash = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(hasher.finalize());
    format!("sha256={hash},{}", contents.len())
}

/// `record` with new [`fields`] for the `changed` paths. All else stays byte for byte.
pub(super) fn updated(record: &[u8], changed: &HashMap<&[u8], &str>) -> Vec<u8> {
    let mut out = Vec::new();
    for line in record.split_inclusive(|&byte| byte == b'\n') {
        // Only the path can hold a comma.
        let row = line.trim_ascii_end();
        let path = row.rsplitn(3, |&byte| byte == b',').nth(2);
        match path.and_then(|path| Some((path, changed.get(unquoted(path).as_slice())?))) {
            Some((path, fields)) => {
                out.extend([path, b",", fields.as_bytes(), &line[row.len()..]].concat())
            }
            None => out.extend(line),
        }
    }
    out
}

fn unquoted(field: &[u8]) -> Vec<u8> {
    match field.strip_prefix("\u{feff}".as_bytes()).unwrap_or(field) {
        [b'"', inner @ .., b'"'] => {
            String::from_utf8_lossy(inner).replace("\"\"", "\"").into_bytes()
        }
        plain => plain.to_vec(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_changed_rows_change() {
        let fields = fields(b"", |_| ());
        assert_eq!(fields, "sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU,0");
        let changed = HashMap::from([(&b"a,\"b\".so"[..], "new,1"), (b"c.so", "new,2")]);
        let record = b"\"a,\"\"b\"\".so\",old,9\r\nxc.so,old,9\r\nRECORD,,\r\nc.so,old,9";
        let expected = b"\"a,\"\"b\"\".so\",new,1\r\nxc.so,old,9\r\nRECORD,,\r\nc.so,new,2";
        assert_eq!(updated(record, &changed), expected);
    }
}
