//! A progress bar for runs that turn out to be long.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use offkit::Options;

const PATIENCE: Duration = Duration::from_millis(400);
const REFRESH: Duration = Duration::from_millis(100);

/// Runs `work`, which uses `options`, and shows its progress if standard error is a terminal.
pub(crate) fn with_progress<T>(options: &Options, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let progress = options.progress();
    let (running, watcher) = mpsc::channel::<()>();
    let watch = move || {
        let is_running_after =
            |pause| watcher.recv_timeout(pause) == Err(RecvTimeoutError::Timeout);
        if is_running_after(PATIENCE) {
            let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {elapsed}");
            let bar = ProgressBar::new(0).with_style(style.expect("the template is valid"));
            while is_running_after(REFRESH) {
                bar.set_length(progress.total());
                bar.set_position(progress.done());
            }
            bar.finish_and_clear();
        }
    };
    thread::scope(|scope| {
        let _running = running;
        scope.spawn(watch);
        work()
    })
}
