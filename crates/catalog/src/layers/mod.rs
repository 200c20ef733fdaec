//! Building the catalog: built-in entries, then packs, then the user's, then the project's.

mod files;
mod finish;

use std::path::{Path, PathBuf};

use tribunal_core::{Error, Result};

pub use files::File;

use crate::config::{self, Loaded};
use crate::entries::{Asset, Checklist, Kind, Mode, RoleFile, Rule, Saved, Skill};
use crate::keys::{Remarks, Source};
use crate::places::Places;
use crate::{Catalog, foreign, front_matter, prompts};

/// The configuration and the catalog, as seen from one folder.
pub struct Project {
    /// Where `.tribunal` is or would be.
    pub root: PathBuf,
    pub loaded: Loaded,
    pub catalog: Catalog,
}

impl Project {
    pub fn load(places: &Places, dir: &Path) -> Result<Self> {
        Self::load_with(places, dir, None)
    }

    /// Without the user's own layer: what every clone has.
    pub fn load_shared(places: &Places, dir: &Path) -> Result<Self> {
        Self::load(&Places { has_user_layer: false, ..places.clone() }, dir)
    }

    /// With `added` on top, in place of any file at its path.
    pub(crate) fn load_with(places: &Places, dir: &Path, added: Option<File>) -> Result<Self> {
        let mut loaded = config::load(places, dir)?;
        let folders = places.project_folders(dir);
        let root = folders.last().map_or(dir, PathBuf::as_path).to_owned();
        let mut layers = vec![files::built_in(&Kind::ALL)];
        for pack in loaded.config.packs.clone() {
            if !Path::new(&pack).is_dir() {
                return Err(Error::usage(format!("the pack {pack} is not a folder"))
                    .hint("fix or remove it under `packs` in the configuration"));
            }
            layers.push(files::own(Path::new(&pack), &root, &mut loaded.remarks)?);
        }
        if places.has_user_layer {
            layers.push(files::own(places.user_folder(), &root, &mut loaded.remarks)?);
        }
        for folder in &folders {
            layers.extend(files::foreign(folder, &root, &mut loaded.remarks));
            layers.push(files::own(&folder.join(".tribunal"), &root, &mut loaded.remarks)?);
        }
        if let Some(added) = added {
            layers.iter_mut().for_each(|layer| layer.retain(|file| file.source != added.source));
            layers.push(vec![added]);
        }
        let mut reader = Reader {
            catalog: Catalog::default(),
            variables: prompts::role_variables(&root, &loaded.config),
            remarks: &mut loaded.remarks,
        };
        layers.into_iter().try_for_each(|layer| reader.read_layer(layer))?;
        let mut catalog = reader.catalog;
        finish::finish(&mut catalog, &mut loaded)?;
        Ok(Self { root, loaded, catalog })
    }
}

impl Catalog {
    /// Only the built-in entries of one kind, which is quick to load.
    pub fn built_in(kind: Kind) -> Result<Self> {
        let variables = prompts::role_variables("the project".as_ref(), &Default::default());
        let mut reader =
            Reader { catalog: Self::default(), variables, remarks: &mut Remarks::default() };
        reader.read_layer(files::built_in(&[kind]))?;
        Ok(reader.catalog)
    }
}

struct Reader<'a> {
    catalog: Catalog,
    variables: serde_json::Value,
    remarks: &'a mut Remarks,
}

impl Reader<'_> {
    fn read_layer(&mut self, mut files: Vec<File>) -> Result<()> {
        // A role waits for the one that it extends, where that is of the same layer.
        while !files.is_empty() {
            let waits = |file: &File| {
                file.parent().is_some_and(|parent| {
                    files.iter().any(|other| other.is_role(parent) && other.stem != file.stem)
                })
            };
            let ready: Vec<bool> = files.iter().map(|file| !waits(file)).collect();
            if !ready.contains(&true) {
                return Err(finish::circle(files.iter().map(|file| file.source.as_str())));
            }
            let mut ready = ready.into_iter();
            for file in files.extract_if(.., |_| ready.next() == Some(true)) {
                match self.read(&file) {
                    Err(error) if file.is_foreign => self.remarks.skip_file(&error),
                    read => read?,
                }
            }
        }
        Ok(())
    }

    fn read(&mut self, file: &File) -> Result<()> {
        let (catalog, remarks, stem) = (&mut self.catalog, &mut *self.remarks, file.stem.as_str());
        let source = &Source { name: &file.source, text: &file.text, is_foreign: file.is_foreign };
        match file.kind {
            Kind::Role => {
                let (fields, mut body): (RoleFile, _) = if file.is_json {
                    foreign::codingbuddy::agent(source, remarks)?
                } else {
                    front_matter::read(source, remarks)?
                };
                // Braces in another tool's prompt are its text.
                if !file.is_foreign {
                    body = prompts::render_role(&body, &self.variables, source)?;
                }
                let role = fields.into_role(stem, body, source, &catalog.roles)?;
                let (name, own) = (role.name(), Path::new(source.name));
                if let Some(earlier) = catalog.roles.find(name).map(|it| &it.about.source)
                    && !role.about.is_built_in()
                    && Path::new(earlier).parent() == own.parent()
                {
                    let both = format!("both are the role `{name}`");
                    remarks.warn(format!("{} replaces {earlier}: {both}", source.name));
                }
                catalog.roles.put(role);
            }
            Kind::Skill => {
                let skill =
                    Skill::read(stem, file.resources.clone(), source, &catalog.skills, remarks)?;
                catalog.skills.put(skill);
            }
            Kind::Rule => catalog.rules.put(Rule::read(stem, source, &catalog.rules, remarks)?),
            Kind::Checklist => {
                let data =
                    if file.is_json { foreign::json(source)? } else { config::toml_data(source)? };
                catalog.checklists.put(Checklist::read(stem, data, source, remarks)?);
            }
            Kind::Mode if file.is_json => foreign::codingbuddy::modes(source, catalog, remarks)?,
            Kind::Mode => catalog.modes.put(Mode::read(stem, source, &catalog.modes, remarks)?),
            Kind::Command => catalog.commands.put(Saved::read(file.kind, stem, source, remarks)?),
            Kind::Loop => catalog.loops.put(Saved::read(file.kind, stem, source, remarks)?),
            Kind::Asset => catalog.assets.put(Asset::read(stem, source, remarks)?),
        }
        Ok(())
    }
}
