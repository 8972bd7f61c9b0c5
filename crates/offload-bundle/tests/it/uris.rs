//! Code object URIs.

use offload_bundle::{Location, Uri};

#[test]
fn every_documented_form_is_read() {
    let file = |path: &str| Location::File(path.into());
    for (text, expected) in [
        ("file:///a/b.so#offset=8192&size=4888", Uri::new(file("/a/b.so"), 8192, Some(4888))),
        ("file://b.so?size=010&offset=0X1f", Uri::new(file("b.so"), 31, Some(8))),
        ("file:///a%20b%2fc%C3%A9", Uri::new(file("/a b/cé"), 0, None)),
        ("\u{feff} FILE://b.so#Offset=0\r\n", Uri::new(file("b.so"), 0, None)),
        (
            "memory://77#offset=0x20000&size=3000",
            Uri::new(Location::Memory(77), 1 << 17, Some(3000)),
        ),
    ] {
        assert!(Uri::sniff(text));
        assert_eq!(text.parse(), Ok(expected));
    }
}

#[test]
fn a_fault_is_named_with_its_place() {
    for (text, message) in [
        ("/a/b.so", "not a file:// or memory:// URI at offset 0x0"),
        ("file://a%2", "expected a path in which `%` starts two hex digits at offset 0x7"),
        ("memory://me", "expected a process ID at offset 0x9"),
        ("file://a#offset=-1", "expected a decimal, hex or octal number at offset 0x10"),
        ("file://a#size=1&size=1", "expected `offset=N` or `size=N`, once each at offset 0x10"),
    ] {
        assert_eq!(text.parse::<Uri>().unwrap_err().to_string(), message);
    }
}
