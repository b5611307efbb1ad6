//! `depset`, which can also hold items that exist only under a condition.

use std::collections::{HashMap, HashSet};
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
use unbazel_ir::{Condition, File, List, reach};

use crate::oracle;
use crate::text::to_starlark;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Order {
    Default,
    Postorder,
    Preorder,
    Topological,
}

/// An element that came from a built-in rule. The Starlark value of a file provides one on request.
#[derive(Clone, Debug, PartialEq, Eq, Hash, ProvidesStaticType)]
pub enum Item {
    File(File),
    Text(String),
}

/// Makes the Starlark value of a file, whose type belongs to analysis.
pub type AllocFile = for<'v> fn(&File, Heap<'v>) -> Value<'v>;

/// An element that stands for several provides this on request, and `to_list` then lists those.
#[derive(ProvidesStaticType)]
pub struct Expansion(pub for<'v> fn(Value<'v>, Heap<'v>) -> Vec<Value<'v>>);

#[derive(Debug)]
struct Shape {
    order: Order,
    /// Kept with their conditions until a rule looks at them, so that passing them on never forks.
    guarded: List<Item>,
    alloc_file: AllocFile,
    /// Where each direct element and each set below is a part of it. Empty if all always are.
    direct_when: Vec<Condition>,
    transitive_when: Vec<Condition>,
    /// Whether this set or one below it has such conditions.
    is_conditional: bool,
    /// Where the whole set has an element, if that is known without a walk.
    inhabited: Option<Condition>,
}

impl Shape {
    fn new(order: Order, inhabited: Option<Condition>) -> Self {
        let (guarded, direct_when, transitive_when, is_conditional) = Default::default();
        let alloc_file: AllocFile = |_, _| Value::new_none();
        Self { order, guarded, alloc_file, direct_when, transitive_when, is_conditional, inhabited }
    }

    fn is_empty(&self) -> bool {
        self.inhabited.as_ref().is_some_and(Condition::is_never)
    }

    fn is_never_empty(&self) -> bool {
        self.inhabited.as_ref().is_some_and(Condition::is_always)
    }
}

/// How many levels of two sets are compared, to see whether one is a copy of the other.
const MAX_COMPARED_DEPTH: usize = 4;

#[derive(Clone, Debug)]
pub struct Shared(Arc<Shape>);

// SAFETY: a type can always be coerced to itself.
unsafe impl Coerce<Shared> for Shared {}

#[derive(Debug, Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[repr(C)]
pub struct DepsetGen<V> {
    direct: Vec<V>,
    transitive: Vec<V>,
    /// Also its identity, which survives freezing.
    #[trace(static)]
    #[freeze(identity)]
    #[allocative(skip)]
    shape: Shared,
}

/// A set of [`Item`]s, which belongs to no heap and so can serve many runs.
#[derive(Clone)]
pub struct Leaf(Shared);

impl Leaf {
    pub fn new(guarded: List<Item>, alloc_file: AllocFile) -> Self {
        let shape = Shape::new(Order::Default, Some(guarded.when_any()));
        Self(Shared(Arc::new(Shape { guarded, alloc_file, ..shape })))
    }

    pub fn depset<'v>(&self) -> Depset<'v> {
        Depset { direct: Vec::new(), transitive: Vec::new(), shape: self.0.clone() }
    }
}

static ALWAYS: Condition = Condition::ALWAYS;

starlark_complex_value!(pub Depset);

impl<'v> Depset<'v> {
    fn new(direct: Vec<Value<'v>>, transitive: Vec<Value<'v>>, shape: Shape) -> Self {
        Self { direct, transitive, shape: Shared(Arc::new(shape)) }
    }

    pub fn of_values(direct: Vec<Value<'v>>) -> Self {
        let inhabited = Condition::constant(!direct.is_empty());
        Self::new(direct, Vec::new(), Shape::new(Order::Default, Some(inhabited)))
    }

    /// Direct elements and sets that make an equivalent of `set`, and need no conditions.
    pub fn members(set: Value<'v>) -> Option<(Vec<Value<'v>>, Vec<Value<'v>>)> {
        let Self { direct, transitive, shape: Shared(shape) } = Self::from_value(set)?;
        let is_plain = shape.guarded.is_empty()
            && shape.direct_when.is_empty()
            && shape.transitive_when.is_empty();
        Some(if is_plain { (direct.clone(), transitive.clone()) } else { (Vec::new(), vec![set]) })
    }

    /// A set in this one's order, whose members each have a condition.
    pub fn with_members(&self, direct: List<Value<'v>>, transitive: List<Value<'v>>) -> Self {
        let is_filled = |set| Self::from_value(set).is_some_and(|set| set.shape.0.is_never_empty());
        let is_never_empty = direct.iter().any(|item| item.when.is_always())
            || transitive.iter().any(|set| set.when.is_always() && is_filled(set.value));
        let inhabited = match direct.is_empty() && transitive.is_empty() {
            true => Some(Condition::never()),
            false => is_never_empty.then_some(Condition::ALWAYS),
        };
        let [(direct_when, direct), (transitive_when, transitive)] = [direct, transitive]
            .map(|members| members.into_iter().map(|it| (it.when, it.value)).unzip());
        let shape = Shape::new(self.shape.0.order, inhabited);
        let shape = Shape { direct_when, transitive_when, is_conditional: true, ..shape };
        Self::new(direct, transitive, shape)
    }

    pub fn has_the_order_of(&self, other: &Self) -> bool {
        self.shape.0.order == other.shape.0.order
    }

    /// True only if the two list the same elements, in every configuration.
    pub fn is_a_copy_of(&self, other: &Self) -> bool {
        self.is_alike(other, MAX_COMPARED_DEPTH)
    }

    fn is_alike(&self, other: &Self, depth: usize) -> bool {
        let (a, b) = (&self.shape.0, &other.shape.0);
        Arc::ptr_eq(a, b)
            || (depth > 0
                && (a.order, self.direct.len(), self.transitive.len())
                    == (b.order, other.direct.len(), other.transitive.len())
                && (&a.guarded, &a.direct_when, &a.transitive_when)
                    == (&b.guarded, &b.direct_when, &b.transitive_when)
                && self
                    .direct
                    .iter()
                    .zip(&other.direct)
                    .all(|(a, b)| a.equals(*b).unwrap_or(false))
                && self.below().zip(other.below()).all(|((_, a), (_, b))| a.is_alike(b, depth - 1)))
    }

    fn own(&self) -> impl Iterator<Item = (&Condition, Value<'v>)> {
        let when = |index| self.shape.0.direct_when.get(index).unwrap_or(&ALWAYS);
        self.direct.iter().enumerate().map(move |(index, value)| (when(index), *value))
    }

    fn below(&self) -> impl DoubleEndedIterator<Item = (&Condition, &'v Self)> {
        let when = |index| self.shape.0.transitive_when.get(index).unwrap_or(&ALWAYS);
        let sets = self.transitive.iter().enumerate();
        sets.filter_map(move |(index, set)| Some((when(index), Self::from_value(*set)?)))
    }

    /// This set and each below it, once, in the order that their elements are listed in. For a
    /// topological order that is the reverse. `follows` says whether a condition on the way holds.
    fn nodes(&self, follows: impl Fn(&Condition) -> bool) -> Vec<&Self> {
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
                let below =
                    node.below().filter(|(when, _)| follows(when)).map(|(_, set)| (set, false));
                if order == Order::Topological {
                    pending.extend(below)
                } else {
                    pending.extend(below.rev())
                }
            }
        }
        listed
    }

    /// What `each` gives for each set, in order, with the repeats that `unique` leaves.
    fn elements<T>(
        &self,
        follows: impl Fn(&Condition) -> bool,
        mut each: impl FnMut(&Self) -> Vec<T>,
        unique: impl FnOnce(Vec<T>) -> Vec<T>,
    ) -> Vec<T> {
        let backwards = self.shape.0.order == Order::Topological;
        let turn = |mut items: Vec<T>| {
            if backwards {
                items.reverse();
            }
            items
        };
        turn(unique(self.nodes(follows).into_iter().flat_map(|node| turn(each(node))).collect()))
    }

    /// The elements in the configuration that the running rule sees.
    pub fn to_list(&self, heap: Heap<'v>) -> Vec<Value<'v>> {
        let all = self.listed(heap, |value, all| match value.request_value() {
            Some(Expansion(expand)) => all.extend(expand(value, heap)),
            None => all.push(value),
        });
        oracle::count_listed(all.len());
        all
    }

    /// Like [`Self::to_list`], but the linker inputs of a context stay one value.
    pub fn parts(&self, heap: Heap<'v>) -> Vec<Value<'v>> {
        self.listed(heap, |value, all| all.push(value))
    }

    fn listed(
        &self,
        heap: Heap<'v>,
        add: impl Fn(Value<'v>, &mut Vec<Value<'v>>),
    ) -> Vec<Value<'v>> {
        let own = |node: &Self| {
            let alloc = |item: &Item| match item {
                Item::File(file) => (node.shape.0.alloc_file)(file, heap),
                Item::Text(text) => heap.alloc(&*to_starlark(text)),
            };
            let mut all =
                Vec::from_iter(oracle::pick(&node.shape.0.guarded).into_iter().map(alloc));
            let direct = node.own().filter(|(when, _)| oracle::decide(when));
            direct.for_each(|(_, value)| add(value, &mut all));
            all
        };
        self.elements(oracle::decide, own, unique)
    }

    /// The elements of a set that loading made, which has no conditions.
    pub fn plain_items(&self) -> Vec<Value<'v>> {
        self.elements(|_| true, |node| node.direct.clone(), unique)
    }

    /// This set and each below it, with where it is a part of this one.
    fn reached(&self) -> List<&Self> {
        let below = |set| Self::below(set).map(|(when, set)| (when.clone(), set)).collect();
        reach(List::always([self]), |set| &set.shape.0, below)
    }

    /// The elements in every configuration. They must be files or strings.
    pub fn items(&self) -> anyhow::Result<List<Item>> {
        let reached = self.shape.0.is_conditional.then(|| self.reached());
        let key = |set: &Self| Arc::as_ptr(&set.shape.0);
        let whens: Option<HashMap<_, _>> =
            reached.map(|sets| sets.into_iter().map(|set| (key(set.value), set.when)).collect());
        let never = Condition::never();
        let own = |node: &Self| {
            let outer = whens.as_ref().map_or(&ALWAYS, |it| it.get(&key(node)).unwrap_or(&never));
            let guarded = node.shape.0.guarded.iter();
            guarded
                .map(|item| Ok((outer.and(&item.when), item.value.clone())))
                .chain(node.own().map(|(when, value)| Ok((outer.and(when), Item::of(value)?))))
                .collect()
        };
        let items = self.elements(|_| true, own, |all| all).into_iter();
        Ok(items.collect::<anyhow::Result<List<Item>>>()?.merged())
    }

    fn inhabited(&self) -> Condition {
        let own = |set: &Self| {
            let direct = set.own().map(|(when, _)| when.clone());
            Condition::any(direct.chain([set.shape.0.guarded.when_any()]))
        };
        let sets = self.reached();
        Condition::any(sets.iter().map(|set| set.when.and(&own(set.value)))).simplified()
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
        match (value.request_value(), value.unpack_str()) {
            (Some(file), _) => Ok(file),
            (_, Some(text)) => Ok(Self::Text(crate::text::from_starlark(text).into_owned())),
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
        let values = |all: &[V]| all.iter().map(|value| value.to_value()).collect();
        let this = || Depset {
            direct: values(&self.direct),
            transitive: values(&self.transitive),
            shape: self.shape.clone(),
        };
        oracle::decide(&self.shape.0.inhabited.clone().unwrap_or_else(|| this().inhabited()))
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
pub(crate) fn functions(builder: &mut GlobalsBuilder) {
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
        let (mut kept, mut shapes) = (Vec::new(), Vec::new());
        for set in transitive {
            let below = &Depset::from_value(set)
                .with_context(|| {
                    format!("transitive must list depsets, but has {}", set.get_type())
                })?
                .shape
                .0;
            ensure!(
                below.order == order || [below.order, order].contains(&Order::Default),
                "depsets of different orders cannot be merged"
            );
            if !below.is_empty() {
                kept.push(set);
                shapes.push(below);
            }
        }
        let inhabited = match !direct.is_empty() || shapes.iter().any(|it| it.is_never_empty()) {
            true => Some(Condition::ALWAYS),
            false => {
                let each: Option<Vec<_>> = shapes.iter().map(|it| it.inhabited.clone()).collect();
                each.map(Condition::any)
            }
        };
        let is_conditional = shapes.iter().any(|shape| shape.is_conditional);
        Ok(Depset::new(direct, kept, Shape { is_conditional, ..Shape::new(order, inhabited) }))
    }
}
