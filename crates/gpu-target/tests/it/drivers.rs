//! NVIDIA's driver releases.

use gpu_target::Driver;

fn driver(text: &str) -> Driver {
    text.parse().unwrap()
}

fn first_for(ptx: &str) -> Driver {
    Driver::first_for_ptx(ptx.parse().unwrap())
}

#[test]
fn a_driver_is_named_by_its_branch_or_its_cuda_version() {
    for text in ["550", "550.54.15", "R550", "12.4", "CUDA 12.4", " 12.4.1\r\n"] {
        assert_eq!(driver(text), Driver::FIRST_WITH_ZSTD, "{text:?}");
    }
    assert_eq!(driver("552.22").to_string(), "552 (CUDA 12.4)");
    for text in ["", "latest", "12,4", "550.", "-550"] {
        assert!(text.parse::<Driver>().is_err(), "{text:?}");
    }
}

#[test]
fn ptx_needs_the_driver_of_the_toolkit_that_wrote_it() {
    assert_eq!(first_for("7.0").to_string(), "450 (CUDA 11.0)");
    assert_eq!(first_for("8.1").to_string(), "530 (CUDA 12.1)");
    assert_eq!(first_for("8.8").to_string(), "575 (CUDA 12.9)");
    assert_eq!(first_for("9.5").to_string(), "CUDA 13.5");
}

#[test]
fn only_a_branch_newer_than_the_table_leaves_the_answer_open() {
    assert_eq!(driver("535").meets(Driver::FIRST_WITH_ZSTD), Some(false));
    assert_eq!(driver("550").meets(Driver::FIRST_WITH_ZSTD), Some(true));
    assert_eq!(driver("900").meets(Driver::FIRST_WITH_ZSTD), Some(true));
    assert_eq!(driver("580").meets(first_for("9.5")), Some(false));
    assert_eq!(driver("13.4").meets(first_for("9.5")), Some(false));
    assert_eq!(driver("13.5").meets(first_for("9.5")), Some(true));
    assert_eq!(driver("900").meets(first_for("9.5")), None);
}
