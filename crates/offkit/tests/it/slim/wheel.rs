//! Wheels.

use std::io::Write;

use base64::Engine;
use offkit_testdata::read;
use rawzip::{CompressionMethod, DataDescriptorOutput, ZipArchive, ZipArchiveWriter};
use sha2::{Digest, Sha256};

use super::{images, keeping, slimmed};

const RECORD: &str = "demo-1.dist-info/RECORD";

#[derive(Debug, PartialEq)]
struct File {
    name: String,
    mode: u32,
    is_deflated: bool,
    contents: Vec<u8>,
}

fn file(name: &str, mode: u32, is_deflated: bool, contents: Vec<u8>) -> File {
    File { name: name.to_owned(), mode: 0o100_000 | mode, is_deflated, contents }
}

fn record_of(files: &[File]) -> File {
    let row = |File { name, contents, .. }: &File| {
        let hash =
            base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(Sha256::digest(contents));
        format!("\"{name}\",sha256={hash},{}\r\n", contents.len())
    };
    file(
        RECORD,
        0o644,
        true,
        (files.iter().map(row).collect::<String>() + RECORD + ",,\r\n").into(),
    )
}

/// It deflates at a level that slimming does not use.
fn zip(files: &[File]) -> Vec<u8> {
    let mut zip = ZipArchiveWriter::new(Vec::new());
    zip.new_dir("demo/").create().unwrap();
    for File { name, mode, is_deflated, contents } in files {
        let (method, stored) = match is_deflated {
            true => {
                (CompressionMethod::DEFLATE, miniz_oxide::deflate::compress_to_vec(contents, 1))
            }
            false => (CompressionMethod::STORE, contents.clone()),
        };
        let (mut entry, _) =
            zip.new_file(name).unix_permissions(*mode).compression_method(method).start().unwrap();
        entry.write_all(&stored).unwrap();
        entry
            .finish(DataDescriptorOutput::new(rawzip::crc32(contents), contents.len() as u64))
            .unwrap();
    }
    zip.finish().unwrap()
}

fn unzip(data: &[u8]) -> Vec<File> {
    let archive = ZipArchive::from_slice(data).unwrap();
    let unpacked = |record: rawzip::ZipFileHeaderRecord<'_>| {
        let stored = archive.get_entry(record.wayfinder()).unwrap().data();
        let is_deflated = record.compression_method() == CompressionMethod::DEFLATE;
        let contents = if is_deflated {
            miniz_oxide::inflate::decompress_to_vec(stored).unwrap()
        } else {
            stored.to_vec()
        };
        assert_eq!(rawzip::crc32(&contents), record.crc32());
        let name = String::from_utf8(record.file_path().as_ref().to_vec()).unwrap();
        assert!(name.is_ascii() || record.flags().is_utf8());
        File { name, mode: record.external_attributes() >> 16, is_deflated, contents }
    };
    archive.entries().map(Result::unwrap).filter(|record| !record.is_dir()).map(unpacked).collect()
}

fn wheel_of(library: Vec<u8>, fatbin: Vec<u8>) -> Vec<File> {
    let mut files = vec![
        file("demo/__init__.py", 0o644, true, read("cuda/k.ptx")),
        file("demo/libé,1.so", 0o755, true, library),
        file("demo/stored.fatbin", 0o444, false, fatbin),
        file("demo/hip.so", 0o755, true, read("offload/multi-plain.so")),
    ];
    files.push(record_of(&files));
    files
}

#[test]
fn a_wheel_comes_out_with_its_members_slimmed_and_its_record_to_match() {
    let settings = keeping("sm_80").with_compact(true);
    let (library, fatbin) = (read("cuda/libmulti.so"), read("cuda/plain.fatbin"));
    let expected = wheel_of(slimmed(&library, &settings).0, slimmed(&fatbin, &settings).0);
    let wheel = zip(&wheel_of(library, fatbin));
    let (output, report) = slimmed(&wheel, &settings);
    assert!(unzip(&output) == expected);

    let untouched = miniz_oxide::deflate::compress_to_vec(&expected[3].contents, 1);
    assert!(output.windows(untouched.len()).any(|stored| stored == untouched));
    let whole = report.items.last().unwrap();
    assert_eq!((whole.origin.member(), whole.after.size), (None, output.len() as u64));
    assert_eq!(
        (whole.before.images, whole.after.images),
        (images(&wheel).len(), images(&output).len())
    );
    assert!(whole.warnings.is_empty());
}

#[test]
fn a_signature_that_no_longer_holds_is_reported() {
    let mut files = wheel_of(read("cuda/libmulti.so"), Vec::new());
    files.push(file("demo-1.dist-info/RECORD.jws", 0o644, true, b"{}".into()));
    let (_, report) = slimmed(&zip(&files), &keeping("sm_80"));
    assert!(report.items.last().unwrap().warnings[0].contains("RECORD.jws"));
}

#[test]
fn a_wheel_that_is_cut_or_has_nothing_to_lose_is_copied() {
    let wheel = zip(&wheel_of(Vec::new(), Vec::new()));
    assert!(slimmed(&wheel, &keeping("sm_80")).0 == wheel);
    let cut = &wheel[..wheel.len() - 30];
    let (output, report) = slimmed(cut, &keeping("gfx1100"));
    assert!(output == cut && report.problems.len() == 1);
}
