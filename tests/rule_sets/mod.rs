//! The rule sets that preludes translate, each with its real tool.
