//! The values that many others share. Each is written where it first occurs, and later as an index.

use std::sync::Arc;

use unbazel_ir::{
    Atom, BuildCall, Condition, Expr, FastMap, Gap, GitSource, Name, RelPath, Repo, Value, Variant,
};

use super::{Code, Reader, Writer};

/// The index of each value that has been written, by its address.
type Addresses = FastMap<usize, usize>;

#[derive(Default)]
pub(super) struct Indexes {
    names: Addresses,
    paths: Addresses,
    variants: Addresses,
    domains: Addresses,
    gaps: Addresses,
    calls: Addresses,
    conditions: Addresses,
    repos: FastMap<Repo, usize>,
    gap_lists: FastMap<Vec<usize>, usize>,
}

#[derive(Default)]
pub(super) struct Tables {
    names: Vec<Name>,
    paths: Vec<RelPath>,
    variants: Vec<Variant>,
    domains: Vec<Arc<[Value]>>,
    gaps: Vec<Arc<Gap>>,
    calls: Vec<Arc<BuildCall>>,
    conditions: Vec<Condition>,
    repos: Vec<Repo>,
    gap_lists: Vec<Arc<[Arc<Gap>]>>,
}

fn address<T: ?Sized>(value: &T) -> usize {
    std::ptr::from_ref(value).addr()
}

/// Codes a type that never holds another of its kind, through its table. Two values are one if they have the same `identity`.
macro_rules! shared {
    ($type:ty, $table:ident, |$this:ident| $identity:expr, |$writer:ident| $put:expr, |$reader:ident| $get:expr) => {
        impl Code for $type {
            fn put(&self, $writer: &mut Writer) {
                let $this = self;
                let (identity, indexes) = ($identity, &mut $writer.indexes.$table);
                let (count, index) = (indexes.len(), indexes.get(&identity).copied());
                $writer.number(index.map_or(0, |index| index + 1));
                if index.is_none() {
                    $writer.indexes.$table.insert(identity, count);
                    $put;
                }
            }

            fn get($reader: &mut Reader) -> Option<Self> {
                if let Some(index) = $reader.number()?.checked_sub(1) {
                    return $reader.tables.$table.get(index).cloned();
                }
                let value: Self = $get;
                $reader.tables.$table.push(value.clone());
                Some(value)
            }
        }
    };
}

shared!(Name, names, |it| address(it.as_str()), |to| to.slice(it.as_bytes()), |from| from
    .text()?
    .into());
shared!(RelPath, paths, |it| address(it.as_str()), |to| to.slice(it.as_bytes()), |from| {
    RelPath::default().child(from.text()?)
});
shared!(Arc<[Value]>, domains, |it| address(&**it), |to| to.all(it.iter()), |from| Vec::get(from)?
    .into());
shared!(Arc<BuildCall>, calls, |it| address(&**it), |to| BuildCall::put(it, to), |from| {
    Arc::new(BuildCall::get(from)?)
});
shared!(
    Arc<Gap>,
    gaps,
    |it| address(&**it),
    |to| (to.sensitive.push(it.reason.clone()), Gap::put(it, to)),
    |from| Arc::new(Gap::get(from)?)
);
shared!(
    Variant,
    variants,
    |it| address(it.name()),
    |to| {
        let pins = it.pins().map(|(setting, value)| (setting.clone(), value.clone()));
        (it.name().to_owned(), Vec::from_iter(pins)).put(to)
    },
    |from| Variant::new(Code::get(from)?, Code::get(from)?)
);
// Targets come by equal lists of gaps separately, so these are told apart by their items.
shared!(
    Arc<[Arc<Gap>]>,
    gap_lists,
    |it| Vec::from_iter(it.iter().map(|gap| address(&**gap))),
    |to| to.all(it.iter()),
    |from| Vec::get(from)?.into()
);

impl Code for Repo {
    fn put(&self, writer: &mut Writer) {
        if self.is_main() {
            return writer.number(0);
        }
        let count = writer.indexes.repos.len();
        let index = *writer.indexes.repos.entry(self.clone()).or_insert(count);
        writer.number(index + 1);
        if index == count {
            [self.canonical(), self.name()].iter().for_each(|name| writer.slice(name.as_bytes()));
        }
    }

    fn get(reader: &mut Reader) -> Option<Self> {
        let Some(index) = reader.number()?.checked_sub(1) else { return Some(Repo::MAIN) };
        if index == reader.tables.repos.len() {
            let repo = Repo::new(reader.text()?, reader.text()?);
            reader.tables.repos.push(repo);
        }
        reader.tables.repos.get(index).cloned()
    }
}

impl Code for GitSource {
    fn put(&self, writer: &mut Writer) {
        writer.sensitive.push(self.url.clone());
        self.url.put(writer);
        self.reference.put(writer);
    }

    fn get(reader: &mut Reader) -> Option<Self> {
        Some(Self { url: Code::get(reader)?, reference: Code::get(reader)? })
    }
}

/// What comes before a condition: one of these, or its index plus [`KNOWN`].
const ALWAYS: usize = 0;
const NEW: usize = 1;
const KNOWN: usize = 2;

/// A condition can be as deep as a chain of targets is long, so this does not recurse. The parts of
/// a new one that are new too come first, each after its own.
impl Code for Condition {
    fn put(&self, writer: &mut Writer) {
        if self.is_always() {
            return writer.number(ALWAYS);
        }
        let indexes = &mut writer.indexes.conditions;
        if let Some(&index) = indexes.get(&address(self.expr())) {
            return writer.number(KNOWN + index);
        }
        let (mut pending, mut new) = (vec![(self, false)], Vec::new());
        while let Some((condition, is_ready)) = pending.pop() {
            let expr = condition.expr();
            if is_ready {
                indexes.insert(address(expr), indexes.len());
                new.push(expr);
            } else if !condition.is_always() && !indexes.contains_key(&address(expr)) {
                pending.push((condition, true));
                pending.extend(expr.parts().iter().map(|part| (part, false)));
            }
        }
        writer.number(NEW);
        writer.all(new.into_iter());
    }

    fn get(reader: &mut Reader) -> Option<Self> {
        match reader.number()? {
            ALWAYS => Some(Condition::ALWAYS),
            NEW => {
                for _ in 0..reader.count()? {
                    let condition = Condition::exactly(Expr::get(reader)?);
                    reader.tables.conditions.push(condition);
                }
                reader.tables.conditions.last().cloned()
            }
            number => reader.tables.conditions.get(number - KNOWN).cloned(),
        }
    }
}

super::structs!(Atom { setting test domain });
