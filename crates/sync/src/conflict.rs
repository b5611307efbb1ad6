//! An edit by a person that keeps a generated file from being updated.

#[derive(Clone)]
pub(crate) struct Conflict {
    /// A clause about the file, such as "its header is missing".
    pub problem: String,
    /// Whether updating the file could drop text that its header promises to keep.
    pub loses_text: bool,
}

impl Conflict {
    /// An edit to generated text, which `--force` undoes.
    pub fn edit(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), loses_text: false }
    }

    /// A conflict that only a person can resolve.
    pub fn loss(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), loses_text: true }
    }

    pub fn stops_run(&self, force: bool) -> bool {
        self.loses_text || !force
    }
}
