//! A paged file against a plain byte vector, with tiny pages and budgets, from several threads.

use std::io::{self, BufRead, Read, Seek, SeekFrom};

use paged_file::{Options, PagedFile};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{ACCESSES, file_of};

const MAX_LEN: usize = 400;

#[derive(Debug, Clone)]
enum Step {
    Integers(u64),
    Copy(u64, usize),
    Hold(u64, usize),
    Release,
    Chunks(u64, usize),
    Seek(SeekFrom),
    Read(usize),
    ReadExact(usize),
    ReadUntil(u8),
}

fn step() -> impl Strategy<Value = Step> {
    let offset = || prop_oneof![20 => 0..MAX_LEN as u64, 1 => u64::MAX - 20..=u64::MAX];
    let (len, delta) = (|| 0..70usize, || -200..200i64);
    prop_oneof![
        offset().prop_map(Step::Integers),
        (offset(), len()).prop_map(|(offset, len)| Step::Copy(offset, len)),
        (offset(), len()).prop_map(|(offset, len)| Step::Hold(offset, len)),
        Just(Step::Release),
        (offset(), len()).prop_map(|(offset, len)| Step::Chunks(offset, len)),
        prop_oneof![
            offset().prop_map(SeekFrom::Start),
            delta().prop_map(SeekFrom::End),
            delta().prop_map(SeekFrom::Current),
        ]
        .prop_map(Step::Seek),
        len().prop_map(Step::Read),
        len().prop_map(Step::ReadExact),
        any::<u8>().prop_map(Step::ReadUntil),
    ]
}

fn slice(data: &[u8], offset: u64, len: usize) -> Option<&[u8]> {
    data.get(usize::try_from(offset).ok()?..)?.get(..len)
}

fn array<const N: usize>(data: &[u8], offset: u64) -> Option<[u8; N]> {
    slice(data, offset, N)?.try_into().ok()
}

fn check_integers(file: &PagedFile, data: &[u8], at: u64) {
    assert_eq!(file.read_be(at).ok(), array(data, at).map(u8::from_be_bytes));
    assert_eq!(file.read_le(at).ok(), array(data, at).map(i16::from_le_bytes));
    assert_eq!(file.read_be(at).ok(), array(data, at).map(i32::from_be_bytes));
    assert_eq!(file.read_be(at).ok(), array(data, at).map(u64::from_be_bytes));
    assert_eq!(file.read_le(at).ok(), array(data, at).map(u64::from_le_bytes));
    assert_eq!(file.read_le(at).ok(), array(data, at).map(u128::from_le_bytes));
}

fn play(file: &PagedFile, data: &[u8], steps: &[Step]) {
    let (mut cursor, mut model) = (file.cursor(), io::Cursor::new(data));
    let mut held = Vec::new();
    for step in steps {
        match *step {
            Step::Integers(offset) => check_integers(file, data, offset),
            Step::Copy(offset, len) => {
                let mut buffer = vec![0; len];
                let read = file.read_exact_at(offset, &mut buffer);
                assert_eq!(read.ok().map(|()| &*buffer), slice(data, offset, len));
            }
            Step::Hold(offset, len) => {
                let (bytes, expected) = (file.bytes(offset, len).ok(), slice(data, offset, len));
                assert_eq!(bytes.as_deref(), expected);
                if let Some((bytes, expected)) = bytes.zip(expected) {
                    let room = file.page_size() - offset as usize % file.page_size();
                    assert_eq!(bytes.is_borrowed(), len <= room);
                    held.push((bytes, expected));
                }
            }
            Step::Release => held.clear(),
            Step::Chunks(offset, len) => {
                let Some(end) = offset.checked_add(len as u64) else { continue };
                let chunks = file.chunks(offset..end).map(|chunk| Ok(chunk?.to_vec()));
                let joined = chunks.collect::<io::Result<Vec<_>>>().ok().map(|all| all.concat());
                let expected = if len == 0 { Some(&[][..]) } else { slice(data, offset, len) };
                assert_eq!(joined.as_deref(), expected);
            }
            Step::Seek(target) => assert_eq!(cursor.seek(target).ok(), model.seek(target).ok()),
            Step::Read(len) => {
                let (mut found, mut expected) = (Vec::new(), Vec::new());
                (&mut cursor).take(len as u64).read_to_end(&mut found).unwrap();
                (&mut model).take(len as u64).read_to_end(&mut expected).unwrap();
                assert_eq!(found, expected);
            }
            Step::ReadExact(len) => {
                let (mut found, mut expected) = (vec![0; len], vec![0; len]);
                let mut trial = model.clone();
                let fits = trial.read_exact(&mut expected).is_ok();
                assert_eq!(cursor.read_exact(&mut found).is_ok(), fits);
                if fits {
                    assert_eq!(found, expected);
                    model = trial;
                }
            }
            Step::ReadUntil(byte) => {
                let (mut found, mut expected) = (Vec::new(), Vec::new());
                cursor.read_until(byte, &mut found).unwrap();
                model.read_until(byte, &mut expected).unwrap();
                assert_eq!(found, expected);
            }
        }
        assert_eq!(cursor.position(), model.position());
        assert!(held.iter().all(|(bytes, expected)| **bytes == **expected));
    }
}

proptest! {
    #[test]
    fn threads_read_what_a_vector_holds(
        data in vec(any::<u8>(), 0..MAX_LEN),
        page_size in 1..48usize,
        budget in prop_oneof![4 => 0..100u64, 1 => 0..2 * MAX_LEN as u64],
        access in prop::sample::select(&ACCESSES[..]),
        scripts in vec(vec(step(), 0..40), 1..5),
    ) {
        let options = Options::new().page_size(page_size).budget(budget).access(access);
        let file = options.open_file(file_of(&data)).unwrap();
        let start = std::sync::Barrier::new(scripts.len());
        std::thread::scope(|scope| {
            for steps in &scripts {
                scope.spawn(|| {
                    start.wait();
                    play(&file, &data, steps);
                });
            }
        });
    }

    #[test]
    fn the_budget_holds_when_no_page_is_in_use(
        page_size in 1..48usize,
        budget in 0..200u64,
        access in prop::sample::select(&ACCESSES[..]),
        offsets in vec(0..MAX_LEN as u64 - 8, 0..50),
    ) {
        let options = Options::new().page_size(page_size).budget(budget).access(access);
        let file = options.open_file(file_of(&[7; MAX_LEN])).unwrap();
        for offset in offsets {
            file.read_le::<u64>(offset).unwrap();
            prop_assert!((1..=budget.max(page_size as u64)).contains(&file.resident()));
        }
    }
}
