//! A link's command line, read as the linker reads it.

/// Driver options whose value is the next word.
const WITH_VALUE: [&str; 13] = [
    "-o",
    "-z",
    "-u",
    "-T",
    "-L",
    "-l",
    "-framework",
    "-MT",
    "-MF",
    "-isystem",
    "-iquote",
    "-include",
    "-isysroot",
];

/// The same for the linker's own options, without their dashes.
const LINKERS_WITH_VALUE: &str = "z rpath rpath-link soname h version-script dependency-file T script \
    u undefined e entry defsym wrap Map y m L exclude-libs dynamic-list init fini";

fn takes_value(option: &str) -> bool {
    LINKERS_WITH_VALUE.split(' ').any(|name| name == option)
}

/// The options in force at some place of the line.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct State {
    pub whole_archive: bool,
    /// Between `--start-lib` and `--end-lib`, objects are linked as the members of an archive.
    pub in_library: bool,
    pub is_static: bool,
    pub as_needed: bool,
    pub in_group: bool,
}

#[derive(Default)]
pub struct LinkLine {
    /// The files and `-l` options, in order.
    pub inputs: Vec<(String, State)>,
    /// The options whose place among the inputs does not matter. Each is one word, and those for
    /// the linker itself begin with `-Wl,`.
    pub options: Vec<String>,
}

impl LinkLine {
    pub fn parse(words: &[String]) -> Self {
        // Each word has a mark that says whether it is for the linker rather than the driver.
        let mut split: Vec<(bool, &str)> = Vec::new();
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            match word.strip_prefix("-Wl,") {
                Some(list) => split.extend(list.split(',').map(|part| (true, part))),
                None if word == "-Xlinker" => split.extend(words.next().map(|next| (true, next))),
                None => split.push((false, word)),
            }
        }
        let (mut line, mut state, mut saved) = (Self::default(), State::default(), Vec::new());
        let mut words = split.into_iter();
        while let Some((is_linkers, word)) = words.next() {
            let bare = word.trim_start_matches('-');
            let mut value = || words.next().map_or("", |(_, next)| next);
            match bare {
                _ if !word.starts_with('-') => line.inputs.push((word.to_owned(), state)),
                "whole-archive" | "no-whole-archive" => state.whole_archive = bare.starts_with('w'),
                "start-lib" | "end-lib" => state.in_library = bare.starts_with('s'),
                "start-group" | "end-group" => state.in_group = bare.starts_with('s'),
                "as-needed" | "no-as-needed" => state.as_needed = bare.starts_with('a'),
                "Bstatic" | "Bdynamic" => state.is_static = bare == "Bstatic",
                "push-state" => saved.push(state),
                "pop-state" => state = saved.pop().unwrap_or(state),
                "o" => _ = value(),
                "l" => line.inputs.push((format!("-l{}", value()), state)),
                _ if word.starts_with("-l") => line.inputs.push((word.to_owned(), state)),
                _ if is_linkers && takes_value(bare) || word == "-z" => {
                    line.options.push(format!("-Wl,-{bare},{}", value()));
                }
                _ if is_linkers => line.options.push(match bare.split_once('=') {
                    Some((name, value)) if takes_value(name) => {
                        format!("-Wl,-{name},{value}")
                    }
                    _ => format!("-Wl,{word}"),
                }),
                _ if WITH_VALUE.contains(&word) => line.options.push(format!("{word}{}", value())),
                _ => line.options.push(word.to_owned()),
            }
        }
        // One `-rpath` may have several folders.
        let separate = |option: &String| match option.strip_prefix("-Wl,-rpath,") {
            Some(list) => list.split(':').map(|it| format!("-Wl,-rpath,{it}")).collect(),
            None => vec![option.clone()],
        };
        line.options = line.options.iter().flat_map(separate).collect();
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_input_has_the_options_in_force_at_its_place() {
        let text = "-o p -Wl,--push-state,--whole-archive a.a -Wl,--pop-state -l z -z now \
                    -Xlinker -rpath -Xlinker x:y -Wl,-Bstatic,-lq,--version-script=v";
        let line = LinkLine::parse(&text.split(' ').map(String::from).collect::<Vec<_>>());
        let inputs: Vec<_> = line
            .inputs
            .iter()
            .map(|(name, it)| (&**name, it.whole_archive, it.is_static))
            .collect();
        assert_eq!(inputs, [("a.a", true, false), ("-lz", false, false), ("-lq", false, true)]);
        let options = ["-Wl,-z,now", "-Wl,-rpath,x", "-Wl,-rpath,y", "-Wl,-version-script,v"];
        assert_eq!(line.options, options);
    }
}
