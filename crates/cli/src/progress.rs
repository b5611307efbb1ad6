//! The progress bar. It is drawn on standard error, and only if that is a terminal.

use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use unbazel_bazel::Progress;

use crate::timings;

/// A progress bar that is erased when it is dropped.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} [{bar:30}] {pos}/{len} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::no_length().with_style(style.progress_chars("=> "));
        if !bar.is_hidden() {
            bar.set_message("reading the workspace");
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    pub fn listener(&self) -> Arc<dyn Fn(Progress) + Send + Sync> {
        let bar = self.0.clone();
        let is_hidden = bar.is_hidden();
        Arc::new(move |progress| {
            match progress {
                Progress::Loading { done: 0, .. } => timings::begin("loading"),
                Progress::Analysing { done: 0, .. } => timings::begin("analysis"),
                _ if is_hidden => return,
                _ => {}
            }
            let (doing, done, total) = match progress {
                Progress::Fetching(name) => return bar.set_message(format!("fetching {name}")),
                Progress::Loading { done, total } => ("loading packages", done, total),
                Progress::Analysing { done, total } => ("analysing targets", done, total),
            };
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(doing);
        })
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
