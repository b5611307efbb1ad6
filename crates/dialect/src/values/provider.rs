//! Providers: those that `provider()` declares, and Bazel's own.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use allocative::Allocative;
use anyhow::anyhow;
use starlark::coerce::Coerce;
use starlark::collections::StarlarkHasher;
use starlark::environment::GlobalsBuilder;
use starlark::eval::{Arguments, Evaluator};
use starlark::values::dict::DictRef;
use starlark::values::none::NoneOr;
use starlark::values::{
    AllocFrozenValue, AllocValue, Freeze, FrozenHeap, FrozenValue, Heap, NoSerialize,
    ProvidesStaticType, StarlarkValue, Trace, Value, ValueLifetimeless, ValueLike, starlark_value,
};
use starlark::{starlark_complex_value, starlark_module};
use unbazel_ir::{Code, Diagnostic, did_you_mean};

use super::repr::type_name;
use super::structs::{self, Struct};

type CallResult<'v> = starlark::Result<Value<'v>>;

/// Declared providers are equal by identity, and builtin ones by name.
#[derive(Clone, Debug, NoSerialize, ProvidesStaticType, Allocative)]
pub struct Provider(#[allocative(skip)] Kind);

#[derive(Clone, Debug)]
enum Kind {
    Builtin(&'static str),
    Declared(Arc<Declaration>),
}

#[derive(Debug)]
struct Declaration {
    /// The first global that it was assigned to.
    name: OnceLock<String>,
    /// The fields that an instance may have. `None` allows any.
    fields: Option<Vec<String>>,
}

impl Provider {
    /// A provider that is built into Bazel. Its instances may have any fields.
    pub fn builtin(name: &'static str) -> Self {
        Self(Kind::Builtin(name))
    }

    /// Use this and not `downcast_ref`: a provider with `init` is a value of another type.
    pub fn from_value<'v>(value: Value<'v>) -> Option<&'v Self> {
        value.downcast_ref().or_else(|| Some(&WithInit::from_value(value)?.provider))
    }

    pub fn name(&self) -> &str {
        match &self.0 {
            Kind::Builtin(name) => name,
            Kind::Declared(declared) => declared.name.get().map_or("<no name>", String::as_str),
        }
    }

    pub fn is_builtin(&self) -> bool {
        matches!(self.0, Kind::Builtin(_))
    }

    fn construct<'v>(&self, args: &Arguments<'v, '_>, heap: Heap<'v>) -> CallResult<'v> {
        let names: &[&str] = match self.0 {
            Kind::Builtin("TemplateVariableInfo") => &["variables"],
            Kind::Builtin("RunEnvironmentInfo") => &["environment", "inherited_environment"],
            Kind::Builtin("ExecutionInfo") => &["requirements", "exec_group"],
            _ => &[],
        };
        if args.positions(heap)?.count() > names.len() {
            return Err(anyhow!("{}() takes only keyword arguments", self.name()).into());
        }
        let mut fields = keywords(args)?;
        fields.extend(names.iter().copied().zip(args.positions(heap)?));
        self.instance(fields, heap)
    }

    fn instance<'v>(&self, fields: Vec<(&str, Value<'v>)>, heap: Heap<'v>) -> CallResult<'v> {
        if let Kind::Declared(declaration) = &self.0
            && let Some(known) = &declaration.fields
            && let Some(name) =
                fields.iter().map(|it| it.0).find(|it| known.iter().all(|k| k != it))
        {
            let message =
                format!("got unexpected field '{name}' in call to provider {}", self.name());
            let help = did_you_mean(name, known.iter().map(String::as_str));
            let error = Diagnostic::error(Code::UnknownField, message).with_help(help);
            return Err(anyhow!(error).into());
        }
        let is_plain = matches!(self.0, Kind::Builtin(structs::TYPE));
        Ok(heap.alloc(Struct::new((!is_plain).then(|| self.clone()), fields)))
    }
}

fn keywords<'v>(args: &Arguments<'v, '_>) -> starlark::Result<Vec<(&'v str, Value<'v>)>> {
    Ok(args.names_map()?.into_iter().map(|(name, value)| (name.as_str(), value)).collect())
}

impl PartialEq for Provider {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Kind::Builtin(a), Kind::Builtin(b)) => a == b,
            (Kind::Declared(a), Kind::Declared(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl Eq for Provider {}

impl Hash for Provider {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            Kind::Builtin(name) => name.hash(state),
            Kind::Declared(declaration) => Arc::as_ptr(declaration).hash(state),
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Kind::Builtin(name) => write!(f, "<function {name}>"),
            Kind::Declared(_) => f.write_str("<provider>"),
        }
    }
}

impl<'v> AllocValue<'v> for Provider {
    fn alloc_value(self, heap: Heap<'v>) -> Value<'v> {
        heap.alloc_simple(self)
    }
}

impl AllocFrozenValue for Provider {
    fn alloc_frozen_value(self, heap: &FrozenHeap) -> FrozenValue {
        heap.alloc_simple(self)
    }
}

#[starlark_value(type = "Provider")]
impl<'v> StarlarkValue<'v> for Provider {
    fn invoke(
        &self,
        _me: Value<'v>,
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> CallResult<'v> {
        self.construct(args, eval.heap())
    }

    fn export_as(&self, name: &str, _eval: &mut Evaluator<'v, '_, '_>) -> starlark::Result<()> {
        if let Kind::Declared(declaration) = &self.0 {
            declaration.name.get_or_init(|| name.to_owned());
        }
        Ok(())
    }

    fn name_for_call_stack(&self, _me: Value<'v>) -> String {
        self.name().to_owned()
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        Ok(Self::from_value(other) == Some(self))
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        self.hash(hasher);
        Ok(())
    }
}

/// A provider whose arguments go through a function, which returns the fields.
#[derive(Debug, Trace, Freeze, Coerce, NoSerialize, ProvidesStaticType, Allocative)]
#[repr(C)]
struct WithInitGen<V: ValueLifetimeless> {
    #[trace(static)]
    #[freeze(identity)]
    provider: Provider,
    init: V,
}

starlark_complex_value!(WithInit);

impl<V: ValueLifetimeless> fmt::Display for WithInitGen<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.provider.fmt(f)
    }
}

#[starlark_value(type = "Provider")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for WithInitGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn invoke(
        &self,
        _me: Value<'v>,
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> CallResult<'v> {
        let positional: Vec<_> = args.positions(eval.heap())?.collect();
        let result = eval.eval_function(self.init.to_value(), &positional, &keywords(args)?)?;
        let fields = DictRef::from_value(result)
            .and_then(|dict| dict.iter().map(|(k, v)| Some((k.unpack_str()?, v))).collect());
        let fields = fields.ok_or_else(|| {
            let (name, got) = (self.provider.name(), type_name(result));
            anyhow!("the init function of {name} must return a dict with string keys, got {got}")
        })?;
        self.provider.instance(fields, eval.heap())
    }

    fn export_as(&self, name: &str, eval: &mut Evaluator<'v, '_, '_>) -> starlark::Result<()> {
        self.provider.export_as(name, eval)
    }

    fn name_for_call_stack(&self, me: Value<'v>) -> String {
        self.provider.name_for_call_stack(me)
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        self.provider.equals(other)
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        self.provider.write_hash(hasher)
    }
}

/// Makes instances of a provider without its `init`.
#[derive(ProvidesStaticType)]
struct RawConstructor(Provider);

crate::opaque_value!(RawConstructor, |this, f| write!(
    f,
    "<raw constructor for {}>",
    this.0.name()
));

#[starlark_value(type = "RawConstructor")]
impl<'v> StarlarkValue<'v> for RawConstructor {
    fn invoke(
        &self,
        _me: Value<'v>,
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> CallResult<'v> {
        self.0.construct(args, eval.heap())
    }
}

#[starlark_module]
pub(super) fn register(builder: &mut GlobalsBuilder) {
    fn provider<'v>(
        doc: Option<NoneOr<&str>>,
        #[starlark(require = named, default = NoneOr::None)] fields: NoneOr<Value<'v>>,
        #[starlark(require = named, default = NoneOr::None)] init: NoneOr<Value<'v>>,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        let _ = doc;
        // `fields` is a list of names, or a dict from names to their documentation.
        let names = |fields: Value<'v>| -> starlark::Result<Vec<String>> {
            fields.iterate(heap)?.map(|name| Ok(name.unpack_str_err()?.to_owned())).collect()
        };
        let fields = fields.into_option().map(names).transpose()?;
        let provider =
            Provider(Kind::Declared(Arc::new(Declaration { name: OnceLock::new(), fields })));
        let NoneOr::Other(init) = init else { return Ok(heap.alloc(provider)) };
        let raw = heap.alloc_simple(RawConstructor(provider.clone()));
        Ok(heap.alloc((WithInit { provider, init }, raw)))
    }
}
