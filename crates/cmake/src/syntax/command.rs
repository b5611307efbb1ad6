//! A call of a command, and how it is laid out.

use super::{Arg, WIDTH, print_indent};

/// The commands whose items run on from the first line, as they do in handwritten CMake.
const RUNNING: [&str; 3] = ["add_compile_options", "target_link_libraries", "unbazel_require"];

/// A call. When it is too long for a line, the head stays on the first. The sections share a second
/// if they fit, and else each gets its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    pub name: &'static str,
    pub head: Vec<Arg>,
    pub sections: Vec<Section>,
    /// The comments of some of its items, a line each.
    pub comments: Vec<(Arg, Vec<String>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub keyword: Option<&'static str>,
    /// Never empty.
    pub items: Vec<Arg>,
    pub items_in_line: usize,
}

impl Command {
    pub fn new(name: &'static str) -> Self {
        Self { name, head: Vec::new(), sections: Vec::new(), comments: Vec::new() }
    }

    pub fn arg(mut self, arg: impl Into<Arg>) -> Self {
        self.head.push(arg.into());
        self
    }

    pub fn args_from(mut self, args: impl IntoIterator<Item = impl Into<Arg>>) -> Self {
        self.head.extend(args.into_iter().map(Into::into));
        self
    }

    pub fn flag(self, keyword: &'static str, present: bool) -> Self {
        if present { self.arg(keyword) } else { self }
    }

    pub fn items(self, items: impl IntoIterator<Item = impl Into<Arg>>) -> Self {
        self.add(None, items.into_iter().map(Into::into).collect(), 1)
    }

    /// A keyword and its items, or nothing if there are none.
    pub fn section(
        self,
        keyword: &'static str,
        items: impl IntoIterator<Item = impl Into<Arg>>,
    ) -> Self {
        self.add(Some(keyword), items.into_iter().map(Into::into).collect(), 1)
    }

    /// A [`section`](Self::section) whose items come in twos.
    pub fn pairs(self, keyword: &'static str, items: impl IntoIterator<Item = Arg>) -> Self {
        self.add(Some(keyword), items.into_iter().collect(), 2)
    }

    /// [`items`](Self::items) that come in twos.
    pub fn in_twos(self, items: impl IntoIterator<Item = Arg>) -> Self {
        self.add(None, items.into_iter().collect(), 2)
    }

    fn add(mut self, keyword: Option<&'static str>, items: Vec<Arg>, items_in_line: usize) -> Self {
        if !items.is_empty() {
            self.sections.push(Section { keyword, items, items_in_line });
        }
        self
    }

    pub fn args(&self) -> impl Iterator<Item = &Arg> {
        self.head.iter().chain(self.sections.iter().flat_map(|section| &section.items))
    }

    pub(super) fn print(&self, indent: usize, out: &mut String) {
        let first_line = out.len();
        print_indent(indent, out);
        out.extend([self.name, "("]);
        print_spaced(&self.head, out);
        let head_end = out.len();
        if self.sections.is_empty() || self.fits_in_line(&self.sections, first_line, out) {
            return out.push_str(")\n");
        }
        out.truncate(head_end);
        let new_line = |deeper, out: &mut String| {
            out.push('\n');
            print_indent(indent + deeper, out);
        };
        if !RUNNING.contains(&self.name) {
            new_line(2, out);
            if self.fits_in_line(&self.sections, head_end + 1, out) && self.name != "foreach" {
                return out.push_str(")\n");
            }
            out.truncate(head_end);
        }
        // The start of the last line, while that has only keywords with one short word each.
        let mut open_line = None;
        // After a list with a line for each item, the parenthesis has its own, so that a new item is one new line.
        let mut ends_with_column = false;
        for section in &self.sections {
            let start = out.len();
            ends_with_column = false;
            let is_short = section.keyword.is_some()
                && matches!(&section.items[..], [only] if only.is_short_word());
            if let Some(line) = open_line.filter(|_| is_short) {
                if self.fits_in_line(std::slice::from_ref(section), line, out) {
                    continue;
                }
                out.truncate(start);
            }
            open_line = is_short.then_some(start + 1);
            if RUNNING.contains(&self.name) {
                let line = match section.keyword {
                    Some(keyword) => {
                        new_line(2, out);
                        out.push_str(keyword);
                        start + 1
                    }
                    None => first_line,
                };
                ends_with_column = self.print_filled(&section.items, Some(line), indent + 2, out);
                continue;
            }
            new_line(2, out);
            let is_single = section.items.len() == 1 && self.comments.is_empty();
            if self.fits_in_line(std::slice::from_ref(section), start + 1, out) || is_single {
                continue;
            }
            out.truncate(start);
            if let Some(keyword) = section.keyword {
                new_line(2, out);
                out.push_str(keyword);
            }
            let deeper = if section.keyword.is_some() { 4 } else { 2 };
            if self.is_filled(section) {
                let line = section.keyword.map(|_| start + 1);
                ends_with_column = self.print_filled(&section.items, line, indent + deeper, out);
                continue;
            }
            ends_with_column = true;
            for line in section.items.chunks(section.items_in_line) {
                self.print_line(line, indent + deeper, out);
            }
        }
        // The body of a loop would look like more of its items.
        if ends_with_column || self.name == "foreach" {
            new_line(0, out);
        }
        out.push_str(")\n");
    }

    /// Whether a section's lines have as many items as fit. Sources get a line each, as people add those most.
    fn is_filled(&self, section: &Section) -> bool {
        const OF_WORDS: [&str; 5] = ["file", "foreach", "list", "set", "target_compile_options"];
        let is_file_set = self.name == "target_sources" && section.keyword.is_some();
        (OF_WORDS.contains(&self.name) && section.items_in_line == 1)
            || is_file_set
            || matches!(section.keyword, Some("ARGS" | "COMMAND" | "RUN" | "TAGS"))
    }

    /// Puts as many items on each line as fit, and one that has a comment on its own. The first go on the line
    /// that begins at `line`, if one is open. Returns whether the last line is such an item's.
    fn print_filled(
        &self,
        items: &[Arg],
        mut line: Option<usize>,
        indent: usize,
        out: &mut String,
    ) -> bool {
        for item in items {
            let end = out.len();
            out.extend((!out.ends_with('(')).then_some(' '));
            item.print(out);
            let is_alone = !self.comment_of(item).is_empty();
            if is_alone || line.is_none_or(|start| out.len() - start > WIDTH) {
                out.truncate(end);
                line = (!is_alone).then_some(end + 1);
                self.print_line(std::slice::from_ref(item), indent, out);
            }
        }
        line.is_none()
    }

    /// Starts a line with some items, and adds the comment of the first.
    fn print_line(&self, items: &[Arg], indent: usize, out: &mut String) {
        let (above, beside) = match self.comment_of(&items[0]) {
            [only] => (&[][..], Some(only)),
            lines => (lines, None),
        };
        for comment in above {
            out.push('\n');
            print_indent(indent, out);
            out.push_str(format!("# {}", comment.trim()).trim_end());
        }
        out.push('\n');
        print_indent(indent, out);
        print_spaced(items, out);
        out.extend(beside.into_iter().flat_map(|comment| [" # ", comment.trim()]));
    }

    fn comment_of(&self, item: &Arg) -> &[String] {
        self.comments.iter().find(|(arg, _)| arg == item).map_or(&[], |(_, lines)| lines)
    }

    /// Adds `sections` to the line that begins at `start`. If they do not fit, it may stop early.
    fn fits_in_line(&self, sections: &[Section], start: usize, out: &mut String) -> bool {
        for Section { keyword, items, .. } in sections {
            out.extend((!out.ends_with(['(', ' '])).then_some(' '));
            out.extend(keyword.iter().flat_map(|keyword| [*keyword, " "]));
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(' '));
                item.print(out);
                if out.len() - start >= WIDTH || !self.comment_of(item).is_empty() {
                    return false;
                }
            }
        }
        !out[start..].contains('\n')
    }
}

fn print_spaced(args: &[Arg], out: &mut String) {
    for (index, arg) in args.iter().enumerate() {
        if index > 0 {
            out.push(' ');
        }
        arg.print(out);
    }
}
