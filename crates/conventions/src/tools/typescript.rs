//! `tsconfig.json` and `jsconfig.json`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use crate::keys::{self, Kind, Known};
use crate::reader::Reader;
use crate::settings::{Settings, entries, except, items, strings};
use crate::store::{Config, Store};
use crate::target::{Target, normalise, relative};
use crate::{globs, modules};

const IMPLIED_BY_STRICT: &str = "noImplicitAny noImplicitThis strictNullChecks strictFunctionTypes \
    strictBindCallApply strictPropertyInitialization strictBuiltinIteratorReturn alwaysStrict \
    useUnknownInCatchVariables";
const KEYS: &Known = &[
    (Kind::Texts, "extends"),
    (Kind::Object, "compilerOptions"),
    (Kind::List, "files include exclude references"),
];
const OPTIONS: &Known = &[
    (Kind::Flag, IMPLIED_BY_STRICT),
    (Kind::Flag, "strict allowJs checkJs noEmit declaration esModuleInterop skipLibCheck"),
    (Kind::Flag, "noUnusedLocals noUnusedParameters noImplicitReturns noUncheckedIndexedAccess"),
    (Kind::Flag, "exactOptionalPropertyTypes isolatedModules verbatimModuleSyntax"),
    (Kind::Text, "target module moduleResolution jsx baseUrl outDir rootDir"),
    (Kind::List, "lib types rootDirs typeRoots"),
    (Kind::Object, "paths"),
];
const ABOUT_THE_BUILD: &str = "outDir outFile rootDir declarationDir tsBuildInfoFile declarationMap \
    sourceMap inlineSourceMap inlineSources incremental composite noEmit noEmitOnError pretty \
    skipLibCheck removeComments";
/// Stands for the folder of the config that is used, not of the one that it extends.
const CONFIG_DIR: &str = "${configDir}";

/// A config with all that it extends.
struct Project {
    folder: PathBuf,
    chain: Vec<Rc<Config>>,
}

pub fn read(reader: &mut Reader, target: &Target) -> Option<Settings> {
    let config = reader.nearest(&target.folder, &["tsconfig.json", "jsconfig.json"])?;
    let (nearest, file) = (Project::open(reader, config), target.source_file("ts"));
    let owner = match nearest.includes(&file) {
        true => None,
        false => nearest.referenced_owner(reader, &file, &mut HashSet::new()),
    };
    Some(owner.unwrap_or(nearest).options())
}

pub fn with_implied(mut options: Settings) -> Settings {
    if options.get("strict") == Some(&Value::Bool(true)) {
        IMPLIED_BY_STRICT
            .split(' ')
            .for_each(|name| _ = options.entry(name).or_insert(true.into()));
    }
    options
}

pub fn essentials(options: Settings) -> Settings {
    // `strict` goes first, so that it survives when the line is cut.
    let mut essentials: Settings =
        options.get("strict").map(|strict| ("strict".into(), strict.clone())).into_iter().collect();
    essentials.extend(except(&options.into(), &ABOUT_THE_BUILD.split(' ').collect::<Vec<_>>()));
    essentials
}

fn locate(store: &mut Store, from: &Path, name: &str) -> Option<PathBuf> {
    modules::resolve(store, from, name, &modules::TSCONFIG)
}

fn locate_reference(store: &mut Store, from: &Path, path: &str) -> Option<PathBuf> {
    locate(store, from, &format!("./{path}"))
}

impl Project {
    fn open(reader: &mut Reader, config: Rc<Config>) -> Self {
        let folder = config.folder().to_owned();
        let chain = reader.chain(config, "extends", locate);
        for config in &chain {
            reader.expect_object(config, &config.value);
            keys::check(reader, config, &config.value, KEYS);
            keys::check(reader, config, &config.value["compilerOptions"], OPTIONS);
        }
        Self { folder, chain }
    }

    /// The first project among the references, at any depth, that includes the file.
    fn referenced_owner(
        &self,
        reader: &mut Reader,
        file: &Path,
        seen: &mut HashSet<PathBuf>,
    ) -> Option<Self> {
        let config = self.chain.last()?;
        items(&config.value["references"]).iter().find_map(|reference| {
            let path = reference["path"].as_str()?;
            let found = locate_reference(&mut reader.store, &self.folder, path);
            if found.is_some_and(|found| !seen.insert(found)) {
                return None;
            }
            // Opened outside `follow`: a project may well extend the config that refers to it.
            let referenced = reader.follow(config, path, locate_reference, |_, config| config)?;
            let project = Self::open(reader, referenced);
            match project.includes(file) {
                true => Some(project),
                false => project.referenced_owner(reader, file, seen),
            }
        })
    }

    fn includes(&self, file: &Path) -> bool {
        let lists = |key: &str| {
            let config = self.chain.iter().rfind(|config| config.value[key].is_array())?;
            Some(strings(&config.value[key]).into_iter().any(|pattern| {
                let pattern = self.locate_in(config, pattern);
                // Both from their common folder, whose own name may look like a pattern.
                let common = file.ancestors().find(|folder| pattern.starts_with(folder));
                let common = common.unwrap_or(file);
                pattern == common
                    || globs::covers(&relative(common, &pattern), &relative(common, file))
            }))
        };
        let listed = lists("files");
        let included =
            lists("include").unwrap_or(listed.is_none() && file.starts_with(&self.folder));
        listed == Some(true) || (included && lists("exclude") != Some(true))
    }

    fn locate_in(&self, config: &Config, path: &str) -> PathBuf {
        let path = path.replace('\\', "/");
        normalise(&match path.strip_prefix(CONFIG_DIR) {
            Some(rest) => self.folder.join(rest.trim_start_matches('/')),
            None => config.folder().join(path),
        })
    }

    fn options(&self) -> Settings {
        let mut options = Settings::new();
        for config in &self.chain {
            for (name, value) in entries(&config.value["compilerOptions"]) {
                options.insert(name.clone(), self.spelt_as_by_tsc(config, name, value));
            }
        }
        options.retain(|_, value| !value.is_null());
        options
    }

    fn spelt_as_by_tsc(&self, config: &Config, name: &str, value: &Value) -> Value {
        let text = match value {
            Value::String(text) => text,
            Value::Array(items) => {
                return items.iter().map(|item| self.spelt_as_by_tsc(config, name, item)).collect();
            }
            _ => return value.clone(),
        };
        match name {
            "baseUrl" | "declarationDir" | "outDir" | "outFile" | "rootDir" | "rootDirs"
            | "tsBuildInfoFile" | "typeRoots" => {
                let path = relative(&self.folder, &self.locate_in(config, text));
                if modules::is_path(&path) { path } else { format!("./{path}") }.into()
            }
            "jsx" | "lib" | "module" | "moduleDetection" | "moduleResolution" | "newLine"
            | "target" => match text.to_lowercase().as_str() {
                "es2015" => "es6",
                "es2016" if name == "lib" => "es7",
                "node" => "node10",
                word => word,
            }
            .into(),
            _ => value.clone(),
        }
    }
}
