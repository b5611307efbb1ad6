//! `depset`, which can also hold items that exist only under a condition.

use std::collections::HashSet;
use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use allocative::Allocative;
use anyhow::{Context, bail, ensure};
use starlark::any::ProvidesStaticType;
use starlark::coerce::Coerce;
use starlark::collections::{SmallSet, StarlarkHasher};
use starlark::environment::{GlobalsBuilder, Methods, MethodsBuilder};
use starlark::values::list_or_tuple::UnpackListOrTuple;
use starlark::values::none::NoneOr;
use starlark::values::{
    Freeze, Heap, NoSerialize, StarlarkValue, Trace, Value, ValueLike, starlark_value,
};
use starlark::{methods_static, starlark_complex_value, starlark_module};
use unbazel_ir::{Condition, File, List};

use crate::analysis::{FileValue, oracle};
use crate::dialect::to_starlark;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Order {
    Default,
    Postorder,
    Preorder,
    Topological,
}

/// An element that came from a built-in rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Item {
    File(File),
    Text(String),
}

#[derive(Debug)]
struct Shape {
    order: Order,
    /// Kept with their conditions until a rule looks at them, so that passing them on never forks.
    guarded: List<Item>,
    /// Where the whole set has an element.
    inhabited: Condition,
}

#[derive(Clone, Debug)]
pub(crate) struct Shared(Arc<Shape>);

// SAFETY: a type can always be coerced to itself.
unsafe impl Coerce<Shared> for Shared {}

#[derive(Debug, Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[repr(C)]
pub(crate) struct DepsetGen<V> {
    direct: Vec<V>,
    transitive: Vec<V>,
    /// Also its identity, which survives freezing.
    #[trace(static)]
    #[freeze(identity)]
    #[allocative(skip)]
    shape: Shared,
}

starlark_complex_value!(pub(crate) Depset);

impl<'v> Depset<'v> {
    pub fn guarded(guarded: List<Item>) -> Self {
        let shape = Shape { order: Order::Default, inhabited: guarded.when_any(), guarded };
        Self { direct: Vec::new(), transitive: Vec::new(), shape: Shared(Arc::new(shape)) }
    }

    pub fn of_values(direct: Vec<Value<'v>>) -> Self {
        let shape = Shape {
            order: Order::Default,
            guarded: List::new(),
            inhabited: Condition::constant(!direct.is_empty()),
        };
        Self { direct, transitive: Vec::new(), shape: Shared(Arc::new(shape)) }
    }

    pub fn of_files(files: &List<File>) -> Self {
        Self::guarded(files.map(|file| Item::File(file.clone())))
    }

    /// This set and each below it, once, in the order that their elements are listed in. For a
    /// topological order that is the reverse.
    fn nodes(&'v self) -> Vec<&'v Self> {
        let order = self.shape.0.order;
        let (mut listed, mut seen) = (Vec::new(), HashSet::new());
        let mut pending = vec![(self, false)];
        while let Some((node, expanded)) = pending.pop() {
            if expanded {
                listed.push(node);
            } else if seen.insert(Arc::as_ptr(&node.shape.0)) {
                if order == Order::Preorder {
                    listed.push(node)
                } else {
                    pending.push((node, true))
                }
                let below = node
                    .transitive
                    .iter()
                    .filter_map(|set| Self::from_value(*set))
                    .map(|set| (set, false));
                if order == Order::Topological {
                    pending.extend(below)
                } else {
                    pending.extend(below.rev())
                }
            }
        }
        listed
    }

    /// Each element as `plain` or `guarded` gives it, in order, with repeats.
    fn elements<T>(
        &'v self,
        mut each: impl FnMut(&'v Self) -> Vec<T>,
        unique: impl FnOnce(Vec<T>) -> Vec<T>,
    ) -> Vec<T> {
        let backwards = self.shape.0.order == Order::Topological;
        let turn = |mut items: Vec<T>| {
            if backwards {
                items.reverse();
            }
            items
        };
        turn(unique(self.nodes().into_iter().flat_map(|node| turn(each(node))).collect()))
    }

    /// The elements in the configuration that the running rule sees.
    pub fn to_list(&'v self, heap: Heap<'v>) -> Vec<Value<'v>> {
        let alloc = |item: &Item| match item {
            Item::File(file) => heap.alloc(FileValue(file.clone())),
            Item::Text(text) => heap.alloc(&*to_starlark(text)),
        };
        let own = |node: &'v Self| {
            oracle::pick(&node.shape.0.guarded)
                .into_iter()
                .map(alloc)
                .chain(node.direct.iter().copied())
                .collect()
        };
        self.elements(own, unique)
    }

    /// The elements of a set that loading made, which has no conditions.
    pub fn plain_items(&'v self) -> Vec<Value<'v>> {
        self.elements(|node| node.direct.clone(), unique)
    }

    /// The elements in every configuration. They must be files or strings.
    pub fn items(&'v self) -> anyhow::Result<List<Item>> {
        Ok(self.repeated_items()?.merged())
    }

    /// Like [`Self::items`], but in the right order in each configuration, and so with some repeats.
    /// `None` also for an order that only the set's own shape can keep.
    pub fn ordered_items(&'v self) -> Option<List<Item>> {
        let mut items = self.repeated_items().ok()?;
        let mut seen = HashSet::new();
        items.retain(|item| {
            !seen.contains(&(Condition::ALWAYS, item.value.clone()))
                && seen.insert((item.when.clone(), item.value.clone()))
        });
        (self.shape.0.order != Order::Topological).then_some(items)
    }

    fn repeated_items(&'v self) -> anyhow::Result<List<Item>> {
        let own = |node: &'v Self| {
            let guarded =
                node.shape.0.guarded.iter().map(|item| Ok((item.when.clone(), item.value.clone())));
            guarded
                .chain(node.direct.iter().map(|value| Ok((Condition::ALWAYS, Item::of(*value)?))))
                .collect()
        };
        self.elements(own, |all| all).into_iter().collect()
    }
}

fn unique(values: Vec<Value>) -> Vec<Value> {
    let mut seen = SmallSet::new();
    values
        .into_iter()
        .filter(|value| value.get_hashed().map_or(true, |hashed| seen.insert_hashed(hashed)))
        .collect()
}

impl Item {
    pub fn of(value: Value) -> anyhow::Result<Self> {
        match (FileValue::from_value(value), value.unpack_str()) {
            (Some(file), _) => Ok(Self::File(file.0.clone())),
            (_, Some(text)) => Ok(Self::Text(crate::dialect::from_starlark(text).into_owned())),
            _ => bail!(
                "expected a file or a string, but got {} ({})",
                value.to_repr(),
                value.get_type()
            ),
        }
    }
}

impl<'v, V: ValueLike<'v>> fmt::Display for DepsetGen<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let below = self
            .transitive
            .iter()
            .filter_map(|set| Depset::from_value(set.to_value()))
            .flat_map(Depset::plain_items);
        let items = unique(below.chain(self.direct.iter().map(|item| item.to_value())).collect());
        write!(
            f,
            "depset([{}])",
            items.iter().map(|item| item.to_repr()).collect::<Vec<_>>().join(", ")
        )
    }
}

methods_static!(METHODS = methods);

#[starlark_value(type = "depset")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for DepsetGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }

    fn to_bool(&self) -> bool {
        oracle::decide(&self.shape.0.inhabited)
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        Arc::as_ptr(&self.shape.0).hash(hasher);
        Ok(())
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        Ok(Depset::from_value(other)
            .is_some_and(|other| Arc::ptr_eq(&self.shape.0, &other.shape.0)))
    }
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    fn to_list<'v>(this: &'v Depset<'v>, heap: Heap<'v>) -> anyhow::Result<Vec<Value<'v>>> {
        Ok(this.to_list(heap))
    }
}

#[starlark_module]
pub(super) fn functions(builder: &mut GlobalsBuilder) {
    fn depset<'v>(
        #[starlark(default = NoneOr::None)] direct: NoneOr<UnpackListOrTuple<Value<'v>>>,
        #[starlark(default = "default")] order: &str,
        #[starlark(require = named, default = NoneOr::None)] transitive: NoneOr<
            UnpackListOrTuple<Value<'v>>,
        >,
    ) -> anyhow::Result<Depset<'v>> {
        let order = match order {
            "default" => Order::Default,
            "postorder" => Order::Postorder,
            "preorder" => Order::Preorder,
            "topological" => Order::Topological,
            _ => bail!("'{order}' is not an order of depsets"),
        };
        let [direct, transitive] =
            [direct, transitive].map(|items| items.into_option().unwrap_or_default().items);
        if let Some(mutable) = direct.iter().find(|item| matches!(item.get_type(), "list" | "dict"))
        {
            bail!("a depset cannot hold a {}", mutable.get_type());
        }
        let mut inhabited = vec![Condition::constant(!direct.is_empty())];
        for set in &transitive {
            let below = &Depset::from_value(*set)
                .with_context(|| {
                    format!("transitive must list depsets, but has {}", set.get_type())
                })?
                .shape
                .0;
            ensure!(
                below.order == order || [below.order, order].contains(&Order::Default),
                "depsets of different orders cannot be merged"
            );
            inhabited.push(below.inhabited.clone());
        }
        let shape = Shape { order, guarded: List::new(), inhabited: Condition::any(inhabited) };
        Ok(Depset { direct, transitive, shape: Shared(Arc::new(shape)) })
    }
}
