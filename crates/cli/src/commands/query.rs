//! `unbazel query`.

use serde_json::{Value, json};
use unbazel_bazel::Workspace;
use unbazel_ir::{Diagnostic, Label};

use crate::config::Config;
use crate::exit::{Exit, Failure};
use crate::paths::Paths;
use crate::query::{self, Graph, Node, Targets};
use crate::{pipeline, terminal};

const EXAMPLES: &str = "\
Examples:
  unbazel query 'deps(//app:server)'
  unbazel query 'kind(cc_test, rdeps(//..., //base))' --output label_kind
  unbazel query 'allpaths(//app:server, //base)' --output graph | dot -Tsvg > paths.svg";

/// Answer a Bazel query, like `bazel query --noimplicit_deps`
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The query; several words are joined with spaces
    #[arg(value_name = "EXPR", required = true)]
    words: Vec<String>,

    /// How to print the targets
    #[arg(long, value_enum, default_value = "label")]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Label,
    #[value(name = "label_kind", alias = "kind")]
    LabelKind,
    Json,
    #[value(alias = "dot")]
    Graph,
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit, Failure> {
    let expr = query::parse(&args.words.join(" "))?;
    let workspace =
        Workspace::open(pipeline::options(paths.root(), &Config::read(paths.root())?)?)?;
    let graph = Graph::new(&workspace, paths.package());
    let labels = query::evaluate(&graph, &expr)?;
    let with_node = |label: Label| graph.node(&label).map(|node| (label, node));
    let nodes: Vec<(Label, Node)> =
        labels.into_iter().map(with_node).collect::<Result<_, Diagnostic>>()?;
    terminal::report(&graph.warnings());
    terminal::print(match args.output {
        Output::Label => nodes.iter().map(|(label, _)| format!("{label}\n")).collect(),
        Output::LabelKind => {
            nodes.iter().map(|(label, node)| format!("{} {label}\n", node.kind())).collect()
        }
        Output::Json => format!("{:#}\n", Value::from_iter(nodes.iter().map(object))),
        Output::Graph => graphviz(&nodes),
    });
    Ok(Exit::Done)
}

fn object((label, node): &(Label, Node)) -> Value {
    let (kind, location) = match node {
        Node::Rule(_, rule) => {
            (rule.kind().to_owned(), rule.calls.first().map(|it| it.span().to_string()))
        }
        _ => (node.kind(), None),
    };
    let deps: Vec<String> = node.dependencies().iter().map(ToString::to_string).collect();
    json!({ "label": label.to_string(), "kind": kind, "location": location, "deps": deps })
}

fn graphviz(nodes: &[(Label, Node)]) -> String {
    let shown: Targets = nodes.iter().map(|(label, _)| label.clone()).collect();
    // A label has no backslash.
    let quoted = |label: &Label| format!("\"{}\"", label.to_string().replace('"', "\\\""));
    let mut text = "digraph targets {\n  node [shape=box];\n".to_owned();
    for (label, node) in nodes {
        text += &format!("  {}\n", quoted(label));
        for dependency in node.dependencies().intersection(&shown) {
            text += &format!("  {} -> {}\n", quoted(label), quoted(dependency));
        }
    }
    text + "}\n"
}
