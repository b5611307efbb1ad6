//! Compares how each program is linked.

use std::collections::{HashMap, HashSet};

use unbazel_ir::{Kind as TargetKind, Label, Linkage, Target};

use super::{Checked, Comparison, Pair, texts};
use crate::actions::Action;
use crate::arguments::{remove_first, remove_last, without};
use crate::chosen::Order;
use crate::findings::{Findings, Kind};
use crate::toolchain::{Link, link_words};

/// Something that a linker reads. The objects, archives and shared objects that Bazel makes of a
/// library are all that library.
#[derive(Clone, PartialEq, Eq)]
enum Input {
    Library(Label),
    File(String),
}

impl<'a> Comparison<'a> {
    pub(super) fn link(&self, pair: &Pair<'a>, findings: &mut Findings) -> Checked {
        let Pair { label, rule, target, .. } = *pair;
        let binary = match &target.kind {
            TargetKind::CcBinary(binary) => binary,
            TargetKind::CcLibrary(library) if rule.kind == "cc_library" => {
                for (name, ours) in
                    [("alwayslink", &library.alwayslink), ("linkstatic", &library.linkstatic)]
                {
                    let sides = [rule.is_true(name), self.chosen.holds(ours)];
                    let sides = sides.map(|is_on| texts(is_on.then_some(name)));
                    findings.sequence(label, Kind::LinkOptions, "how it is linked", sides);
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        let output = self.names.path(&binary.output.location);
        let Some(action) = self.link_action(pair) else {
            findings.differ(label, Kind::Files, format!("Bazel does not link {output}"));
            return Ok(());
        };
        let link = Link::of(binary.linkshared, self.chosen.holds(&binary.linkstatic));
        let Some(frame) = self.toolchain.link(&pair.features, link) else {
            return Err(format!("`aquery` does not say how the toolchain links {output}"));
        };

        let linked = self.chosen.walk(target, Order::Link, |user| self.libraries(user, true));
        let own_words =
            linked.iter().filter_map(|it| it.kind.cc()).flat_map(|cc| self.words(&cc.linkopts));
        let mut our_words: Vec<String> = own_words.collect();
        our_words.extend(self.project_words("linkopt", &self.chosen.project.baseline.linkopts));
        let (our_inputs, objects) = self.our_inputs(&linked);

        // A target's own options come after the last library and the toolchain's closing arguments.
        let mut words = link_words(action);
        remove_last(&mut words, &frame.after);
        let inputs = self.inputs_by_word(action);
        let input = |word: &String| {
            let path = inputs.get(word).or_else(|| inputs.get(word.rsplit([',', ':']).next()?))?;
            (!our_words.contains(word)
                || word == path && our_inputs.contains(&self.input(path, &objects)))
            .then(|| self.input(path, &objects))
        };
        let mut their_inputs: Vec<Input> = words.iter().filter_map(input).collect();
        let after_inputs =
            words.iter().rposition(|word| input(word).is_some()).map_or(0, |at| at + 1);
        let rest = words.into_iter().skip(after_inputs);
        let their_words: Vec<String> =
            rest.skip_while(|word| frame.before.contains(word)).collect();

        let mut surplus = without(&our_words, &their_words);
        surplus.retain(|word| frame.has(word));
        remove_first(&mut our_words, &surplus);

        let supplies = self.supplies(&linked);
        let foreign: HashSet<String> =
            supplies.iter().flat_map(|it| &it.linkopts).map(|it| self.names.text(it)).collect();
        let owners: HashSet<&Label> = supplies.iter().flat_map(|it| &it.owners).collect();
        let is_compared = |input: &Input| match input {
            Input::Library(library) => {
                library != label
                    && !owners.contains(library)
                    && !self.conversion.is_replaced(library)
            }
            Input::File(path) => {
                let repo = self.names.repo_of(path);
                our_inputs.contains(input) || !owners.iter().any(|owner| *owner.repo() == repo)
            }
        };
        their_inputs.retain(is_compared);
        let name = |input: &Input| match input {
            Input::Library(label) => label.to_string(),
            Input::File(path) => path.clone(),
        };
        let ours = our_inputs.iter().filter(|input| is_compared(input));
        let sides = [texts(their_inputs.iter().map(name)), texts(ours.map(name))];
        // The conversion has its own order for the shared libraries of `dynamic_deps`.
        let compare = match rule.labels("dynamic_deps") {
            [] => Findings::sequence,
            _ => Findings::set,
        };
        compare(findings, label, Kind::LinkOrder, "the libraries that it links", sides);
        let mut sides = [their_words, our_words];
        sides.iter_mut().for_each(|words| words.retain(|word| !foreign.contains(word)));
        findings.sequence(label, Kind::LinkOptions, "the options of its link", sides);
        findings.compared.links += 1;
        Ok(())
    }

    /// The action with which Bazel links a program or a shared object.
    pub(super) fn link_action(&self, pair: &Pair) -> Option<&'a Action> {
        let TargetKind::CcBinary(binary) = &pair.target.kind else { return None };
        let output = self.names.path(&binary.output.location);
        self.actions_of(pair, "CppLink").into_iter().find(|it| it.outputs.contains(&output))
    }

    /// What the conversion links, and the library that each ready-made object belongs to.
    fn our_inputs(&self, linked: &[&Target]) -> (Vec<Input>, HashMap<String, Label>) {
        let (mut inputs, mut objects) = (Vec::new(), HashMap::new());
        for (label, cc) in linked.iter().filter_map(|it| Some((self.owner_of(it), it.kind.cc()?))) {
            let mut has_code = !self.chosen.items(&cc.srcs).is_empty() || !cc.src_globs.is_empty();
            for prebuilt in self.chosen.items(&cc.prebuilt) {
                let path = self.names.path(&prebuilt.file.location);
                if prebuilt.linkage == Linkage::Object {
                    objects.insert(path, label.clone());
                    has_code = true;
                } else {
                    inputs.push(self.input(&path, &objects));
                }
            }
            inputs.extend(has_code.then(|| Input::Library(label.clone())));
        }
        (inputs, objects)
    }

    /// The files that a link reads, by each word that can name them.
    pub(super) fn inputs_by_word(&self, action: &Action) -> HashMap<String, String> {
        let mut inputs = HashMap::new();
        for path in self.actions.inputs(action) {
            let link = self.actions.maker(path).filter(|maker| maker.mnemonic == "SolibSymlink");
            let Some(real) = link.and_then(|link| self.actions.inputs(link).pop()) else {
                // The toolchain's own programs and scripts are inputs too.
                if action.arguments.first().is_none_or(|program| program != path) {
                    inputs.insert(path.to_owned(), path.to_owned());
                }
                continue;
            };
            let name = path.rsplit('/').next().unwrap_or(path);
            let short = name.strip_prefix("lib").and_then(|name| name.rsplit_once('.'));
            let words = [format!("-l:{name}"), path.to_owned()].into_iter();
            let words = words.chain(short.map(|(short, _)| format!("-l{short}")));
            inputs.extend(words.map(|word| (word, real.to_owned())));
        }
        inputs
    }

    /// Whether an action makes a part of a library, as opposed to a file in its own right.
    pub(super) fn is_part(&self, maker: &Action) -> bool {
        match maker.mnemonic.as_str() {
            "CppCompile" | "CppArchive" => true,
            "CppLink" => {
                let kind = self.graph.rule(&maker.owner).map(|rule| rule.kind.as_str());
                !matches!(kind, Some("cc_binary" | "cc_shared_library"))
            }
            _ => false,
        }
    }

    fn input(&self, path: &str, objects: &HashMap<String, Label>) -> Input {
        let maker = self.actions.maker(path).filter(|maker| self.is_part(maker));
        let owner = objects.get(path).or(maker.map(|it| &it.owner));
        owner.map_or_else(|| Input::File(path.to_owned()), |owner| Input::Library(owner.clone()))
    }
}
