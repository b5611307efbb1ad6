//! Runs a [`LiteralFile`] without compiling it. Starlark still runs the functions that it calls.

use starlark::codemap::{CodeMap, Pos, Span};
use starlark::collections::SmallMap;
use starlark::environment::FrozenModule;
use starlark::eval::Evaluator;
use starlark::values::Value;
use starlark::values::dict::Dict;
use starlark::values::list::AllocList;
use unbazel_dialect::{Call, Exposure, Expression, LiteralFile, Load};
use unbazel_ir::{FastMap, PackageId};

use super::constants;
use super::session::Session;
use super::statements::Suspects;
use crate::loader::{BuildGlobals, Loader};

/// Starlark collects garbage only while it runs a module, so a file that needs more is compiled.
const MAX_HEAP_BYTES: usize = 32 << 20;

/// A file with the modules that it loads. `None` from any method means that it must be compiled.
pub(crate) struct Program<'a> {
    file: &'a LiteralFile<'a>,
    codemap: CodeMap,
    /// One for each of the file's loads.
    modules: Vec<FrozenModule>,
    globals: &'a BuildGlobals,
}

type Variables<'a, 'v> = FastMap<&'a str, Value<'v>>;

impl<'a> Program<'a> {
    /// Loads the modules that `file` names. `name` becomes the file name of every span.
    pub fn link(
        loader: &Loader,
        package: &PackageId,
        name: &str,
        file: &'a LiteralFile<'a>,
        globals: &'a BuildGlobals,
    ) -> Option<Self> {
        let module = |load: &Load| {
            let symbols = Vec::from_iter(load.symbols.iter().map(|(_, symbol)| *symbol));
            let module = loader.load_symbols(load.module, &symbols, package).ok()?;
            symbols.iter().all(|symbol| Suspects::find(&module, symbol).is_none()).then_some(module)
        };
        let modules = file.loads.iter().map(module).collect::<Option<_>>()?;
        let codemap = CodeMap::new(name.to_owned(), file.source.to_owned());
        Some(Self { file, codemap, modules, globals })
    }

    pub fn run(&self, eval: &mut Evaluator) -> Option<()> {
        let mut variables = Variables::default();
        let (session, mut bindings) = (Session::of(eval).ok()?, Vec::new());
        let builder = session.builder("a BUILD file").ok()?;
        let file = session.package.label(builder.borrow().package.build_file);
        for (load, module) in self.file.loads.iter().zip(&self.modules) {
            for (name, symbol) in &load.symbols {
                let value = eval.heap().access_owned_frozen_value(&module.get(symbol).ok()?);
                variables.insert(name, value);
                if matches!(value.get_type(), "list" | "select") {
                    bindings.extend(constants::loaded(session.loader, module, name, symbol));
                }
            }
        }
        for (name, expression) in &self.file.statements {
            if eval.heap().allocated_bytes() > MAX_HEAP_BYTES || !Exposure::so_far().is_none() {
                return None;
            }
            let value = self.value(expression, &variables, eval)?;
            if let Some(name) = name {
                value.export_as(name, eval).ok()?;
                variables.insert(name, value);
            }
        }
        for name in self.file.statements.iter().filter_map(|(name, _)| *name) {
            bindings.extend(constants::defined(session, &file, name, variables[name]));
        }
        builder.borrow_mut().package.constants = bindings;
        Some(())
    }

    fn find<'v>(&self, name: &str, variables: &Variables<'_, 'v>) -> Option<Value<'v>> {
        variables.get(name).copied().or_else(|| Some(self.globals.get(name)?.to_value()))
    }

    fn value<'v>(
        &self,
        expression: &Expression,
        variables: &Variables<'_, 'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Option<Value<'v>> {
        let heap = eval.heap();
        let mut inner = |expression| self.value(expression, variables, eval);
        match expression {
            Expression::String(text) => Some(heap.alloc(*text)),
            Expression::Int(number) => Some(heap.alloc(*number)),
            Expression::Name(name) => self.find(name, variables),
            Expression::List(items) => {
                let mut values = Vec::with_capacity(items.len());
                items.iter().try_for_each(|item| inner(item).map(|it| values.push(it)))?;
                Some(heap.alloc(AllocList(values)))
            }
            Expression::Dict(entries) => {
                let mut dict = SmallMap::with_capacity(entries.len());
                for (key, value) in entries {
                    dict.insert_hashed(inner(key)?.get_hashed().ok()?, inner(value)?);
                }
                // A key may not be repeated.
                (dict.len() == entries.len()).then(|| heap.alloc(Dict::new(dict)))
            }
            Expression::Sum(terms) => inner(&terms[0])?.add(inner(&terms[1])?, heap).ok(),
            Expression::Call(call) => self.call(call, variables, eval),
        }
    }

    fn call<'v>(
        &self,
        call: &Call,
        variables: &Variables<'_, 'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Option<Value<'v>> {
        let function = self.find(call.function, variables)?;
        let (mut positional, mut named) = (Vec::new(), Vec::with_capacity(call.arguments.len()));
        for (keyword, argument) in &call.arguments {
            let value = self.value(argument, variables, eval)?;
            match keyword {
                Some(keyword) => named.push((*keyword, value)),
                None => positional.push(value),
            }
        }
        let [begin, end] = [call.range.start, call.range.end].map(|at| at.try_into().map(Pos::new));
        let builder = Session::of(eval).ok()?.builder(call.function).ok()?;
        builder.borrow_mut().site = Some(self.codemap.file_span(Span::new(begin.ok()?, end.ok()?)));
        let result = eval.eval_function(function, &positional, &named);
        builder.borrow_mut().site = None;
        result.ok()
    }
}
