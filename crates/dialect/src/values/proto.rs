//! The `proto` module: structs in the text format of protocol buffers.

use anyhow::{Result, bail, ensure};
use starlark::environment::GlobalsBuilder;
use starlark::starlark_module;
use starlark::values::Value;
use starlark::values::dict::DictRef;

use super::equality::sequence;
use super::repr::{MAX_NESTING, type_name};
use super::structs::Struct;

#[starlark_module]
pub(super) fn register(builder: &mut GlobalsBuilder) {
    fn encode_text<'v>(#[starlark(require = pos)] x: &Struct<'v>) -> anyhow::Result<String> {
        encode(x)
    }
}

pub(super) fn encode(message: &Struct) -> Result<String> {
    let mut encoder = Encoder::default();
    message.fields().try_for_each(|(name, value)| encoder.field(name, value))?;
    Ok(encoder.out)
}

#[derive(Default)]
struct Encoder {
    out: String,
    depth: usize,
}

impl Encoder {
    fn field(&mut self, name: &str, value: Value) -> Result<()> {
        if let Some(items) = sequence(value) {
            items.iter().try_for_each(|item| self.single(name, *item))
        } else if let Some(dict) = DictRef::from_value(value) {
            dict.iter().try_for_each(|(key, value)| {
                self.block(name, |entry| {
                    entry.single("key", key)?;
                    entry.single("value", value)
                })
            })
        } else if value.is_none() {
            Ok(())
        } else {
            self.single(name, value)
        }
    }

    fn single(&mut self, name: &str, value: Value) -> Result<()> {
        if let Some(message) = Struct::from_value(value) {
            return self.block(name, |inner| {
                message.fields().try_for_each(|(name, value)| inner.field(name, value))
            });
        }
        let text = match type_name(value) {
            "string" => {
                let text = value.to_str().replace('\\', r"\\").replace('"', "\\\"");
                format!("\"{}\"", text.replace('\n', r"\n"))
            }
            "bool" => value.to_bool().to_string(),
            "int" | "float" => value.to_repr().replace("+inf", "inf"),
            other => {
                bail!("in field '{name}': got {other}, want string, int, float, bool, or struct")
            }
        };
        self.line(&format!("{name}: {text}"));
        Ok(())
    }

    fn block(&mut self, name: &str, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        ensure!(self.depth <= MAX_NESTING, "in field '{name}': nesting depth limit exceeded");
        self.line(&format!("{name} {{"));
        self.depth += 1;
        body(self)?;
        self.depth -= 1;
        self.line("}");
        Ok(())
    }

    fn line(&mut self, text: &str) {
        self.out.extend([&"  ".repeat(self.depth), text, "\n"]);
    }
}
