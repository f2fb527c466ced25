//! The languages. Each is a grammar, a query and a few words; `marks` says what a query captures.

use std::sync::OnceLock;

use tree_sitter::Query;

/// How a language names the place that a definition is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Modules {
    /// A file's path with dots, as in Python.
    Dotted,
    /// A file's path from the importing file, as in JavaScript.
    Relative,
    /// A file's path from its crate's root, as in Rust.
    Crates,
    /// A folder, by a path that starts with that of a `go.mod`.
    Folders,
    /// What the file declares, as in Java.
    Packages,
    /// The same, where each sees those around it, as in C++.
    Namespaces,
}

pub(super) struct Language {
    pub name: &'static str,
    /// Languages of one family see each other's definitions.
    pub family: &'static str,
    extensions: &'static [&'static str],
    grammar: fn() -> tree_sitter::Language,
    patterns: &'static [&'static str],
    pub modules: Modules,
    /// What a method calls its own object or type, and its base.
    pub selves: &'static [&'static str],
    pub supers: &'static [&'static str],
    /// A method reaches its siblings by their names alone.
    pub implicit_self: bool,
    /// Nodes around a definition that belong to its source.
    pub wrappers: &'static [&'static str],
    /// Has macros, some of which the parser is not shown.
    pub has_macros: bool,
}

macro_rules! queries {
    ($($name:literal),+) => {
        &[$(include_str!(concat!("queries/", $name, ".scm"))),+]
    };
}

const JAVASCRIPT: Language = Language {
    name: "javascript",
    family: "javascript",
    extensions: &["js", "jsx", "mjs", "cjs"],
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    patterns: queries!("ecmascript", "javascript", "jsx"),
    modules: Modules::Relative,
    selves: &["this"],
    supers: &["super"],
    implicit_self: false,
    wrappers: &[
        "export_statement",
        "lexical_declaration",
        "variable_declaration",
        "expression_statement",
        "ambient_declaration",
    ],
    has_macros: false,
};

const JAVA: Language = Language {
    name: "java",
    family: "java",
    extensions: &["java"],
    grammar: || tree_sitter_java::LANGUAGE.into(),
    patterns: queries!("java"),
    modules: Modules::Packages,
    selves: &["this"],
    supers: &["super"],
    implicit_self: true,
    wrappers: &[],
    has_macros: false,
};

const C: Language = Language {
    name: "c",
    family: "c",
    extensions: &["c", "h"],
    grammar: || tree_sitter_c::LANGUAGE.into(),
    patterns: queries!("c"),
    modules: Modules::Namespaces,
    selves: &[],
    supers: &[],
    implicit_self: false,
    wrappers: &["type_definition", "template_declaration"],
    has_macros: true,
};

static ALL: [Language; 12] = [
    Language {
        name: "python",
        family: "python",
        extensions: &["py", "pyw"],
        grammar: || tree_sitter_python::LANGUAGE.into(),
        patterns: queries!("python"),
        modules: Modules::Dotted,
        selves: &["self", "cls"],
        supers: &["super"],
        implicit_self: false,
        wrappers: &["decorated_definition"],
        has_macros: false,
    },
    JAVASCRIPT,
    Language {
        name: "typescript",
        extensions: &["ts", "mts", "cts"],
        grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        patterns: queries!("ecmascript", "typescript"),
        ..JAVASCRIPT
    },
    Language {
        name: "typescript",
        extensions: &["tsx"],
        grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        patterns: queries!("ecmascript", "typescript", "jsx"),
        ..JAVASCRIPT
    },
    JAVA,
    Language {
        name: "kotlin",
        extensions: &["kt", "kts"],
        grammar: || tree_sitter_kotlin_ng::LANGUAGE.into(),
        patterns: queries!("kotlin"),
        ..JAVA
    },
    C,
    Language {
        name: "cpp",
        extensions: &["cpp", "cc", "cxx", "c++", "hpp", "hh", "hxx", "h++"],
        grammar: || tree_sitter_cpp::LANGUAGE.into(),
        patterns: queries!("c", "cpp"),
        selves: &["this"],
        implicit_self: true,
        ..C
    },
    Language {
        name: "csharp",
        family: "csharp",
        extensions: &["cs"],
        grammar: || tree_sitter_c_sharp::LANGUAGE.into(),
        patterns: queries!("csharp"),
        modules: Modules::Namespaces,
        supers: &["base"],
        ..JAVA
    },
    Language {
        name: "php",
        family: "php",
        extensions: &["php"],
        grammar: || tree_sitter_php::LANGUAGE_PHP.into(),
        patterns: queries!("php"),
        modules: Modules::Packages,
        selves: &["$this", "self", "static"],
        supers: &["parent"],
        implicit_self: false,
        wrappers: &[],
        has_macros: false,
    },
    Language {
        name: "go",
        family: "go",
        extensions: &["go"],
        grammar: || tree_sitter_go::LANGUAGE.into(),
        patterns: queries!("go"),
        modules: Modules::Folders,
        selves: &[],
        supers: &[],
        implicit_self: false,
        wrappers: &["type_declaration"],
        has_macros: false,
    },
    Language {
        name: "rust",
        family: "rust",
        extensions: &["rs"],
        grammar: || tree_sitter_rust::LANGUAGE.into(),
        patterns: queries!("rust"),
        modules: Modules::Crates,
        selves: &["self", "Self"],
        supers: &[],
        implicit_self: false,
        wrappers: &[],
        has_macros: false,
    },
];

impl Language {
    /// By a file's name.
    pub fn of(path: &str) -> Option<&'static Self> {
        let extension = path.rsplit_once('.')?.1.to_ascii_lowercase();
        ALL.iter().find(|language| language.extensions.contains(&extension.as_str()))
    }

    /// C and C++ share the name of their headers.
    pub fn given(&'static self, path: &str, text: &str) -> &'static Self {
        let openings = ["class ", "namespace ", "template <", "template<", "public:", "using "];
        let is_cpp = |line: &str| {
            let line = line.trim_start();
            openings.iter().any(|opening| line.starts_with(opening)) || line.contains("std::")
        };
        let is_header = path.ends_with(".h") && text.lines().any(is_cpp);
        Self::of(".cpp").filter(|_| is_header).unwrap_or(self)
    }

    pub fn grammar(&self) -> tree_sitter::Language {
        (self.grammar)()
    }

    /// Compiled at its first use, which takes a moment.
    pub fn query(&self) -> Option<&'static Query> {
        static QUERIES: [OnceLock<Option<Query>>; ALL.len()] = [const { OnceLock::new() }; _];
        let at = ALL.iter().position(|language| language.extensions == self.extensions)?;
        QUERIES[at]
            .get_or_init(|| Query::new(&self.grammar(), &self.patterns.concat()).ok())
            .as_ref()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_query_fits_its_grammar() {
        for language in &super::ALL {
            tree_sitter::Query::new(&language.grammar(), &language.patterns.concat()).unwrap();
        }
    }
}
