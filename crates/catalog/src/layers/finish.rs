//! After the last layer: the configured role settings, and the references between entries.

use tribunal_core::turn::Access;
use tribunal_core::{Error, Result};

use crate::Catalog;
use crate::config::Loaded;
use crate::entries::{Kind, Role, Serves};
use crate::keys::at_place;

pub fn finish(catalog: &mut Catalog, loaded: &mut Loaded) -> Result<()> {
    configure_roles(catalog, loaded)?;
    inherit(catalog)?;
    check_references(catalog, &mut loaded.remarks.warnings)?;
    let (config, remarks) = (&loaded.config, &mut loaded.remarks);
    let language = config.language.as_deref().map(str::trim);
    catalog.language = language.filter(|language| !language.is_empty()).map(str::to_owned);
    if let Some(name) = &config.primary_agent {
        match catalog.role(name) {
            Ok(role) if role.access == Access::Write => {
                catalog.primary_agent = Some(role.name().to_owned())
            }
            Ok(_) => {
                remarks.warn(format!("the primary agent `{name}` cannot write, so it is not used"))
            }
            Err(error) => remarks.warn(format!("the primary agent is not used: {error}")),
        }
    }
    if let Some(mut rule) =
        catalog.rules.find("project").cloned().filter(|_| !loaded.project_facts.is_empty())
    {
        rule.content = format!("{}\n\n{}", rule.content, loaded.project_facts.join("\n"));
        rule.turns = None;
        catalog.rules.put(rule);
    }
    Ok(())
}

fn configure_roles(catalog: &mut Catalog, loaded: &mut Loaded) -> Result<()> {
    for setting in &loaded.role_settings {
        match catalog.role(&setting.role).cloned() {
            Ok(mut role) => {
                role.settings.overlay(setting.settings.clone());
                catalog.roles.put(role);
            }
            Err(error) if setting.is_foreign => {
                loaded.remarks.unsupported.push(setting.as_unsupported(&error));
            }
            Err(error) => return Err(at_place(&setting.place(), error)),
        }
    }
    Ok(())
}

/// Last, so that a layer that replaces `developer` reaches every role that extends it.
fn inherit(catalog: &mut Catalog) -> Result<()> {
    let own = catalog.roles.clone();
    for role in catalog.roles.iter_mut() {
        let mut line: Vec<&Role> = Vec::new();
        let mut next = role.extends.as_deref();
        while let Some(parent) = next.and_then(|name| own.find(name)) {
            if line.iter().any(|seen| seen.name() == parent.name()) {
                return Err(circle(line.iter().map(|role| role.name())));
            }
            line.push(parent);
            next = parent.extends.as_deref();
        }
        for parent in line {
            role.prompt = format!("{}\n\n{}", parent.prompt, role.prompt);
            let own_settings = std::mem::replace(&mut role.settings, parent.settings.clone());
            role.settings.overlay(own_settings);
        }
    }
    Ok(())
}

pub fn circle<'a>(roles: impl Iterator<Item = &'a str>) -> Error {
    let roles = Vec::from_iter(roles).join(", ");
    Error::usage(format!("these roles extend each other in a circle: {roles}"))
        .hint("remove one `extends`")
}

fn check_references(catalog: &Catalog, warnings: &mut Vec<String>) -> Result<()> {
    for role in catalog.roles.iter() {
        let in_its_file = |error| at_place(&role.about.source, error);
        if let Some(domain) = &role.checklist {
            catalog.checklists.get(Kind::Checklist, domain).map_err(in_its_file)?;
        }
        if role.serves == Serves::Act && role.access != Access::Write {
            let error = Error::usage(format!("`{}` serves ACT, but cannot write", role.name()));
            return Err(in_its_file(error.hint("give it `access: write`")));
        }
    }
    for skill in catalog.skills.iter() {
        let in_its_file = |error| at_place(&skill.about.source, error);
        for next in skill.hands_over_to.iter() {
            catalog.skills.get(Kind::Skill, next).map_err(in_its_file)?;
        }
    }
    for mode in catalog.modes.iter() {
        let names = mode.specialists.iter().chain([mode.agent.as_str()]);
        let unknown = names.filter_map(|name| catalog.role(name).err());
        warnings.extend(unknown.map(|error| at_place(&mode.about.source, error).message));
    }
    if let Some(both) =
        catalog.loops.iter().find(|saved| catalog.commands.find(&saved.about.name).is_some())
    {
        let error = Error::usage(format!("`/{}` is both a command and a loop", both.about.name));
        return Err(at_place(&both.about.source, error.hint("rename one")));
    }
    Ok(())
}
