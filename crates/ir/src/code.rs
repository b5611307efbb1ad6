//! The kinds of errors and warnings.

macro_rules! codes {
    ($($variant:ident $name:literal,)*) => {
        /// The kind of a diagnostic. Code that treats one kind apart tests this, and never the
        /// message.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $($variant,)*
        }

        impl Code {
            /// The stable name that messages and JSON show, such as `missing-target`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

// Diagnostics with the same span are shown in this order.
codes! {
    Analysis "analysis",
    AttributeType "attribute-type",
    BadManifest "bad-manifest",
    BadSnapshot "bad-snapshot",
    Bazel "bazel",
    Credentials "credentials",
    DependencyCycle "dependency-cycle",
    Download "download",
    DuplicateTarget "duplicate-target",
    EditedOutput "edited-output",
    EvaluationError "evaluation-error",
    Fail "fail",
    Flag "flag",
    FlagValue "flag-value",
    ForeignFile "foreign-file",
    Fork "fork",
    Gaps "gaps",
    IncompleteQuery "incomplete-query",
    InnerWorkspace "inner-workspace",
    Internal "internal",
    InvalidAttribute "invalid-attribute",
    InvalidBazelrc "invalid-bazelrc",
    InvalidCall "invalid-call",
    InvalidConfiguration "invalid-configuration",
    InvalidFlag "invalid-flag",
    InvalidLabel "invalid-label",
    InvalidLock "invalid-lock",
    InvalidMapping "invalid-mapping",
    InvalidModule "invalid-module",
    InvalidPattern "invalid-pattern",
    InvalidQuery "invalid-query",
    Io "io",
    LeftBehind "left-behind",
    Limit "limit",
    LoadCycle "load-cycle",
    MappingCycle "mapping-cycle",
    MissingAttribute "missing-attribute",
    MissingFile "missing-file",
    MissingModule "missing-module",
    MissingOverride "missing-override",
    MissingPackage "missing-package",
    MissingRepository "missing-repository",
    MissingSymbol "missing-symbol",
    MissingTarget "missing-target",
    ModuleConflict "module-conflict",
    NeedsConsent "needs-consent",
    NoBackEnd "no-back-end",
    NoTerminal "no-terminal",
    NoWorkspace "no-workspace",
    OutputCollision "output-collision",
    Pattern "pattern",
    Registry "registry",
    RepositoryCycle "repository-cycle",
    StandIn "stand-in",
    Starlark "starlark",
    SyntaxError "syntax-error",
    UndefinedName "undefined-name",
    UnknownAttribute "unknown-attribute",
    UnknownCommand "unknown-command",
    UnknownField "unknown-field",
    UnknownFlag "unknown-flag",
    UnknownParameter "unknown-parameter",
    UnknownTag "unknown-tag",
    UnusedFlag "unused-flag",
    UnusedMapping "unused-mapping",
    UnusedOverride "unused-override",
    YankedModule "yanked-module",
}
