//! The README's examples print what it says they do.

use offkit_testdata::{path, read};

use crate::run::{Run, Scratch, command};

#[test]
fn console_examples_are_true() {
    let readme = String::from_utf8(read("../README.md")).unwrap().replace("\r\n", "\n");
    let blocks = readme.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    let examples: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(examples.len() >= 3);

    for example in examples {
        let (line, expected) = example.split_once('\n').unwrap();
        let scratch = Scratch::new();
        let arguments = line.strip_prefix("offkit ").unwrap().split(' ');
        let arguments = arguments
            .map(|word| word.strip_prefix("/tmp/").map_or(word.into(), |name| scratch.path(name)));
        let run = Run::of(command().args(arguments).current_dir(path("..")));
        let printed = run.stdout.replace(scratch.path("").to_str().unwrap(), "/tmp/");
        assert_eq!(printed.trim_end(), expected.trim_end(), "{line}\n{}", run.stderr);
    }
}
