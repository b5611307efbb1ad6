//! `depset`, which can also hold items that exist only under a condition.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use allocative::Allocative;
use anyhow::{Context, anyhow, bail, ensure};
use starlark::coerce::{Coerce, coerce};
use starlark::collections::{SmallSet, StarlarkHasher};
use starlark::environment::{GlobalsBuilder, Methods, MethodsBuilder};
use starlark::values::list_or_tuple::UnpackListOrTuple;
use starlark::values::none::NoneOr;
use starlark::values::{
    Freeze, Heap, NoSerialize, ProvidesStaticType, StarlarkValue, Trace, Value, ValueLike,
    starlark_value,
};
use starlark::{methods_static, starlark_complex_value, starlark_module};
use unbazel_ir::{Condition, FastMap, FastSet, File, List, reach};

use crate::oracle;
use crate::text::{from_starlark, to_starlark};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Order {
    Default,
    Postorder,
    Preorder,
    Topological,
}

/// An element that a built-in rule added. `Value::request_value` gets one from a Starlark file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, ProvidesStaticType)]
pub enum Item {
    File(File),
    Text(String),
}

/// Makes the Starlark value of a file, whose type belongs to analysis.
pub type AllocFile = for<'v> fn(&File, Heap<'v>) -> Value<'v>;

/// An element that represents several provides this, so that `to_list` can list them in its place.
#[derive(ProvidesStaticType)]
pub struct Expansion(pub for<'v> fn(Value<'v>, Heap<'v>) -> Vec<Value<'v>>);

#[derive(Debug)]
struct Shape {
    order: Order,
    /// Items keep their conditions until a rule lists them, so passing a set on never branches.
    guarded: List<Item>,
    alloc_file: AllocFile,
    /// The transitive sets of a [`Leaf`], which belong to no heap either.
    shared: Vec<FrozenDepset>,
    /// The condition of each direct element and of each transitive set. Empty if unconditional.
    direct_when: Vec<Condition>,
    transitive_when: Vec<Condition>,
    /// Whether this set or one below it has such conditions.
    is_conditional: bool,
    /// The condition under which the set is not empty, if that is known without a walk.
    inhabited: Option<Condition>,
}

impl Shape {
    fn new(order: Order, inhabited: Option<Condition>) -> Self {
        let (guarded, direct_when, transitive_when, is_conditional) = Default::default();
        let alloc_file: AllocFile = |_, _| Value::new_none();
        Self {
            order,
            guarded,
            alloc_file,
            shared: Vec::new(),
            direct_when,
            transitive_when,
            is_conditional,
            inhabited,
        }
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
    /// The address of the shape is also the identity of the set, since it survives freezing.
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

    /// A set of this one's own items, after those of some other sets.
    pub fn above(self, mut below: List<Leaf>) -> Self {
        below.retain(|set| !set.value.0.0.is_empty());
        if below.is_empty() {
            return self;
        }
        let Shape { guarded, alloc_file, .. } = &*self.0.0;
        let is_filled = self.0.0.is_never_empty()
            || below.iter().any(|set| set.when.is_always() && set.value.0.0.is_never_empty());
        let is_conditional =
            below.iter().any(|set| !set.when.is_always() || set.value.0.0.is_conditional);
        let frozen =
            |Leaf(shape)| FrozenDepset { direct: Vec::new(), transitive: Vec::new(), shape };
        let (transitive_when, shared) =
            below.into_iter().map(|set| (set.when, frozen(set.value))).unzip();
        let shape = Shape::new(Order::Default, is_filled.then_some(Condition::ALWAYS));
        let (guarded, alloc_file) = (guarded.clone(), *alloc_file);
        Self(Shared(Arc::new(Shape {
            guarded,
            alloc_file,
            shared,
            transitive_when,
            is_conditional,
            ..shape
        })))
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

    /// Splits `set` into direct elements and transitive sets. A set with conditions stays whole.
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
        let sizes = |set: &Self| (set.direct.len(), set.transitive.len());
        let mut direct = self.direct.iter().zip(&other.direct);
        Arc::ptr_eq(a, b)
            || (depth > 0
                && (a.order, sizes(self)) == (b.order, sizes(other))
                && (&a.guarded, &a.direct_when, &a.transitive_when)
                    == (&b.guarded, &b.direct_when, &b.transitive_when)
                && direct.all(|(a, b)| a.equals(*b).unwrap_or(false))
                && self.below().zip(other.below()).all(|((_, a), (_, b))| a.is_alike(b, depth - 1)))
    }

    fn own(&self) -> impl Iterator<Item = (&Condition, Value<'v>)> {
        let when = |index| self.shape.0.direct_when.get(index).unwrap_or(&ALWAYS);
        self.direct.iter().enumerate().map(move |(index, value)| (when(index), *value))
    }

    fn below(&self) -> impl DoubleEndedIterator<Item = (&Condition, &Self)> {
        let when = |index| self.shape.0.transitive_when.get(index).unwrap_or(&ALWAYS);
        let sets = self.transitive.iter().enumerate();
        let shared = self
            .shape
            .0
            .shared
            .iter()
            .enumerate()
            .map(move |(index, set)| (when(index), coerce(set)));
        sets.filter_map(move |(index, set)| Some((when(index), Self::from_value(*set)?)))
            .chain(shared)
    }

    /// This set and its transitive sets, once each, in listing order (reversed if topological).
    /// `follows` is given the condition of each edge, and says whether to follow that edge.
    fn nodes(&self, follows: impl Fn(&Condition) -> bool) -> Vec<&Self> {
        let order = self.shape.0.order;
        let (mut listed, mut seen) = (Vec::new(), FastSet::default());
        let mut pending = vec![(self, false)];
        while let Some((node, expanded)) = pending.pop() {
            if expanded {
                listed.push(node);
            } else if seen.insert(Arc::as_ptr(&node.shape.0)) {
                match order {
                    Order::Preorder => listed.push(node),
                    _ => pending.push((node, true)),
                }
                let below = node.below().filter(|(when, _)| follows(when));
                let below = below.map(|(_, set)| (set, false));
                match order {
                    Order::Topological => pending.extend(below),
                    _ => pending.extend(below.rev()),
                }
            }
        }
        listed
    }

    /// Concatenates the results of `each` for every set, in order. `unique` removes the repeats.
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

    /// Like [`Self::to_list`], but an element with an [`Expansion`] stays one value.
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
            let guarded = oracle::pick(&node.shape.0.guarded);
            let mut all = Vec::from_iter(guarded.into_iter().map(alloc));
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

    /// This set and its transitive sets, each with the condition under which it is included.
    fn reached(&self) -> List<&Self> {
        let below = |set| Self::below(set).map(|(when, set)| (when.clone(), set)).collect();
        reach(List::always([self]), |set| &set.shape.0, below)
    }

    /// The elements in every configuration. They must be files or strings.
    pub fn items(&self) -> anyhow::Result<List<Item>> {
        let reached = self.shape.0.is_conditional.then(|| self.reached());
        let key = |set: &Self| Arc::as_ptr(&set.shape.0);
        let whens: Option<FastMap<_, _>> =
            reached.map(|sets| sets.into_iter().map(|set| (key(set.value), set.when)).collect());
        let never = Condition::never();
        let own = |node: &Self| {
            let outer = whens.as_ref().map_or(&ALWAYS, |it| it.get(&key(node)).unwrap_or(&never));
            let guarded = node.shape.0.guarded.iter();
            let guarded = guarded.map(|item| Ok((outer.and(&item.when), item.value.clone())));
            let direct = node.own().map(|(when, value)| Ok((outer.and(when), Item::of(value)?)));
            guarded.chain(direct).collect()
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

fn unique<'v>(values: Vec<Value<'v>>) -> Vec<Value<'v>> {
    let mut seen = SmallSet::with_capacity(values.len());
    let is_new = |value: &Value<'v>| value.get_hashed().map_or(true, |it| seen.insert_hashed(it));
    values.into_iter().filter(is_new).collect()
}

impl Item {
    pub fn of(value: Value) -> anyhow::Result<Self> {
        let text = || Some(Self::Text(from_starlark(value.unpack_str()?).into_owned()));
        value.request_value().or_else(text).ok_or_else(|| {
            let (repr, kind) = (value.to_repr(), value.get_type());
            anyhow!("expected a file or a string, but got {repr} ({kind})")
        })
    }
}

impl<'v, V: ValueLike<'v>> fmt::Display for DepsetGen<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let below = self.transitive.iter().filter_map(|set| Depset::from_value(set.to_value()));
        let direct = self.direct.iter().map(|item| item.to_value());
        let items = unique(below.flat_map(Depset::plain_items).chain(direct).collect());
        let items = Vec::from_iter(items.iter().map(|item| item.to_repr()));
        write!(f, "depset([{}])", items.join(", "))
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
        let other = Depset::from_value(other);
        Ok(other.is_some_and(|other| Arc::ptr_eq(&self.shape.0, &other.shape.0)))
    }
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    fn to_list<'v>(this: &'v Depset<'v>, heap: Heap<'v>) -> anyhow::Result<Vec<Value<'v>>> {
        ensure!(!oracle::is_given_up(), "the rule reads too many settings");
        Ok(this.to_list(heap))
    }
}

/// Adds `depset`, which BUILD, .bzl and WORKSPACE files have.
#[starlark_module]
pub fn depset_globals(builder: &mut GlobalsBuilder) {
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
        if let Some(item) = direct.iter().find(|item| matches!(item.get_type(), "list" | "dict")) {
            bail!("a depset cannot hold a {}", item.get_type());
        }
        let (mut kept, mut shapes) = (Vec::new(), Vec::new());
        for set in transitive {
            let wrong = || format!("transitive must list depsets, but has {}", set.get_type());
            let below = &Depset::from_value(set).with_context(wrong)?.shape.0;
            let fits = below.order == order || [below.order, order].contains(&Order::Default);
            ensure!(fits, "depsets of different orders cannot be merged");
            if !below.is_empty() {
                kept.push(set);
                shapes.push(below);
            }
        }
        let is_filled = !direct.is_empty() || shapes.iter().any(|it| it.is_never_empty());
        let each = || shapes.iter().map(|it| it.inhabited.clone()).collect::<Option<Vec<_>>>();
        let inhabited =
            if is_filled { Some(Condition::ALWAYS) } else { each().map(Condition::any) };
        let is_conditional = shapes.iter().any(|shape| shape.is_conditional);
        Ok(Depset::new(direct, kept, Shape { is_conditional, ..Shape::new(order, inhabited) }))
    }
}
