//! The functions of a context that download and unpack.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use starlark::any::ProvidesStaticType;
use starlark::environment::{GlobalsBuilder, Methods, MethodsBuilder};
use starlark::eval::{Arguments, Evaluator};
use starlark::values::none::NoneType;
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use starlark::{methods_static, starlark_module};
use unbazel_dialect::{Problem, Struct, simple_value};
use unbazel_fetch::{Checkout, Digest, Login, Netrc, Request, Revision, Submodules, host};
use unbazel_loading::{AttrType, Coercer, Data, Loader, Session};

use super::Run;
use crate::external;
use crate::paths::absolute;
use crate::recipe::Unpacking;

/// The arguments of a function with many optional parameters, by name.
struct Given<'v, 'a> {
    values: BTreeMap<&'v str, Value<'v>>,
    session: &'a Session<'a>,
    run: &'a Run,
}

impl<'v, 'a> Given<'v, 'a> {
    /// `parameters` lists the names of the parameters in order, separated by spaces.
    fn new<'e: 'a>(
        parameters: &'static str,
        args: &Arguments<'v, '_>,
        eval: &Evaluator<'v, 'a, 'e>,
    ) -> starlark::Result<Self> {
        let mut values = BTreeMap::new();
        let mut names = parameters.split(' ');
        for value in args.positions(eval.heap())? {
            values.insert(names.next().context("there are too many positional arguments")?, value);
        }
        for (name, value) in args.names_map()? {
            let name = name.as_str();
            if parameters.split(' ').all(|known| known != name) {
                return Err(anyhow!("there is no parameter '{name}'").into());
            }
            if values.insert(name, value).is_some() {
                return Err(anyhow!("the parameter '{name}' is given twice").into());
            }
        }
        Ok(Self { values, session: Session::of(eval)?, run: Run::of(eval)?.0 })
    }

    fn loader(&self) -> &'a Loader {
        self.session.loader
    }

    fn data(&self, name: &str, kind: AttrType) -> Result<Data> {
        let Some(value) = self.values.get(name).filter(|value| !value.is_none()) else {
            return Ok(kind.empty());
        };
        let coercer = Coercer::new(self.session, &self.session.package);
        let data = coercer.data(kind, *value).map_err(|error| anyhow!("'{name}': {error}"))?;
        coercer.gap().map_or(Ok(data), |gap| Err(Problem::Gap(gap).raise()))
    }

    fn text(&self, name: &str) -> Result<String> {
        Ok(self.data(name, AttrType::String)?.as_str().unwrap_or_default().to_owned())
    }

    fn is_set(&self, name: &str) -> bool {
        self.values.get(name).is_some_and(|value| value.to_bool())
    }

    fn path(&self, name: &str) -> Result<Utf8PathBuf> {
        match self.values.get(name) {
            Some(value) => self.run.path(self.loader(), *value),
            None => Ok(self.run.recipe.lock().root().to_owned()),
        }
    }

    fn request(&self) -> Result<Request> {
        fn strings(data: &Data) -> impl Iterator<Item = String> {
            data.items().iter().filter_map(Data::as_str).map(str::to_owned)
        }
        let single = self.values.get("url").is_some_and(|url| url.unpack_str().is_some());
        let kind = if single { AttrType::String } else { AttrType::StringList };
        let urls = strings(&self.data("url", kind)?).collect();
        let digest = match (self.text("sha256")?.as_str(), self.text("integrity")?.as_str()) {
            ("", "") => None,
            (hex, "") => Some(Digest::from_sha256(hex)?),
            ("", integrity) => Some(Digest::from_integrity(integrity)?),
            _ => bail!("only one of sha256 and integrity can be given"),
        };
        let mut request = Request { urls, digest, ..Request::default() };
        for (name, values) in self.data("headers", AttrType::Any)?.entries() {
            let name = name.as_str().context("the name of a header must be a string")?;
            request.headers.extend(strings(values).map(|value| (name.to_owned(), value)));
        }
        for (url, auth) in self.data("auth", AttrType::Any)?.entries() {
            let url = url.as_str().context("the keys of auth must be addresses")?;
            let header = self.authorization(url, auth);
            request.authorization.extend(header.map(|header| (url.to_owned(), header)));
        }
        Ok(request)
    }

    /// The header for one entry of `auth`. What the entry lacks is taken from a .netrc file.
    fn authorization(&self, url: &str, auth: &Data) -> Option<String> {
        let field =
            |name| auth.entries().iter().find(|(key, _)| key.as_str() == Some(name))?.1.as_str();
        let owned = |name| field(name).unwrap_or_default().to_owned();
        let read_netrc = |file| {
            let bytes = self.loader().files.read(&absolute(&self.loader().options.root, file));
            Some(Netrc::parse(&String::from_utf8_lossy(&bytes.ok()?)))
        };
        let login = if field("password").is_some() {
            Login { login: owned("login"), password: owned("password") }
        } else {
            let named = field("netrc").and_then(read_netrc);
            let users = &external(self.loader()).flags.downloader.netrc;
            named.as_ref().unwrap_or(users).login(host(url)?)?.clone()
        };
        let filled = field("pattern").map(|pattern| {
            pattern.replace("<login>", &login.login).replace("<password>", &login.password)
        });
        Some(filled.unwrap_or_else(|| login.basic()))
    }

    fn unpacking(&self) -> Result<Unpacking> {
        let text = |data: &Data| data.as_str().unwrap_or_default().to_owned();
        if self.is_set("strip_components") {
            let reason = "unbazel has no translation of strip_components";
            return Err(self.run.recipe.lock().gap(reason));
        }
        let renames = self.data("rename_files", AttrType::StringDict)?;
        Ok(Unpacking {
            kind: self.text("type")?,
            strip_prefix: self.text("stripPrefix")? + &self.text("strip_prefix")?,
            rename: renames.entries().iter().map(|(from, to)| (text(from), text(to))).collect(),
        })
    }

    /// Applies `allow_fail` to the result of a download to `output`.
    fn outcome(&self, output: &Utf8Path, result: Result<Option<Digest>>) -> Result<Outcome> {
        let is_extension = self.run.declarations.is_some();
        let may_fail = || self.run.recipe.lock().allow_failure(output, is_extension);
        let success = result.is_ok();
        let digest = match result {
            Err(_) if self.is_set("allow_fail") && may_fail() => None,
            result => result?,
        };
        Ok(Outcome { success, digest })
    }
}

/// The result of a download. With `block = False`, a rule gets this, and the struct from `wait()`.
#[derive(ProvidesStaticType)]
struct Outcome {
    success: bool,
    digest: Option<Digest>,
}

simple_value!(Outcome, |_this, f| f.write_str("<pending download>"));

impl Outcome {
    fn value<'v>(&self, heap: Heap<'v>) -> Value<'v> {
        let text = |spell: fn(&Digest) -> String| {
            heap.alloc(self.digest.as_ref().map(spell).unwrap_or_default())
        };
        let fields = [
            ("success", Value::new_bool(self.success)),
            ("sha256", text(Digest::hex)),
            ("integrity", text(Digest::integrity)),
        ];
        heap.alloc(Struct::new(None, fields))
    }
}

methods_static!(METHODS = methods);

#[starlark_value(type = "PendingDownload")]
impl<'v> StarlarkValue<'v> for Outcome {
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    fn wait<'v>(this: &Outcome, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        Ok(this.value(heap))
    }
}

// `canonical_id` and `watch_archive` only say when Bazel fetches again, and change nothing here.
#[starlark_module]
pub(crate) fn functions(builder: &mut GlobalsBuilder) {
    fn download<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let parameters =
            "url output sha256 executable allow_fail canonical_id auth headers integrity block";
        let given = Given::new(parameters, args, eval)?;
        let (request, output) = (given.request()?, given.path("output")?);
        let (loader, executable) = (given.loader(), given.is_set("executable"));
        let result = given.run.recipe.lock().download(loader, &request, &output, executable);
        let outcome = given.outcome(&output, result.map(Some))?;
        let blocks = given.values.get("block").is_none_or(|block| block.to_bool());
        Ok(if blocks { outcome.value(eval.heap()) } else { eval.heap().alloc(outcome) })
    }

    fn download_and_extract<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let parameters = "url output sha256 type strip_prefix allow_fail canonical_id auth headers \
                          integrity rename_files stripPrefix strip_components";
        let given = Given::new(parameters, args, eval)?;
        let (request, output, how) = (given.request()?, given.path("output")?, given.unpacking()?);
        let result =
            given.run.recipe.lock().download_and_extract(given.loader(), &request, &output, &how);
        Ok(given.outcome(&output, result)?.value(eval.heap()))
    }

    fn extract<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        let parameters = "archive output strip_prefix rename_files watch_archive type stripPrefix \
                          strip_components";
        let given = Given::new(parameters, args, eval)?;
        let (archive, output) = (given.path("archive")?, given.path("output")?);
        let how = given.unpacking()?;
        given.run.recipe.lock().extract(&archive, &output, &how)?;
        Ok(NoneType)
    }
}

#[starlark_module]
pub(crate) fn rule_functions(builder: &mut GlobalsBuilder) {
    /// Serves the prelude's `git_repository`. Bazel's own runs git, which would count as probing.
    fn _check_out<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        let parameters = "remote commit tag branch strip_prefix submodules recursive sparse";
        let given = Given::new(parameters, args, eval)?;
        let checkout = checkout(&given)?;
        given.run.recipe.lock().check_out(given.loader(), &checkout)?;
        Ok(NoneType)
    }
}

fn checkout(given: &Given) -> Result<Checkout> {
    let named = ["commit", "tag", "branch"].into_iter().filter(|name| given.is_set(name));
    let revision = match Vec::from_iter(named)[..] {
        [] => Revision::Head,
        ["commit"] => Revision::Commit(given.text("commit")?),
        ["tag"] => Revision::Tag(given.text("tag")?),
        [_] => Revision::Branch(given.text("branch")?),
        _ => bail!("at most one of commit, tag and branch can be given"),
    };
    // The generated build passes these to git too, which would read a leading `-` as an option.
    for name in ["remote", "commit"] {
        ensure!(!given.text(name)?.starts_with('-'), "the {name} cannot begin with '-'");
    }
    let submodules = match (given.is_set("recursive"), given.is_set("submodules")) {
        (true, _) => Submodules::Recursive,
        (false, true) => Submodules::Direct,
        (false, false) => Submodules::None,
    };
    Ok(Checkout {
        remote: given.text("remote")?,
        revision,
        submodules,
        sparse: given.text("sparse")?,
        strip_prefix: given.text("strip_prefix")?,
        offline: given.loader().options.offline,
    })
}
