//! A program that depends on one packaged crate and on nothing else.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;

use super::Sandbox;
use crate::published::Crate;
use crate::workspace::output;

pub(super) fn check(sandbox: &Sandbox, package: &Crate) -> Result<String> {
    let with = build(sandbox, package, true)?;
    let without = build(sandbox, package, false)?;
    Ok(format!("dependencies: {with}; without default features: {without}"))
}

/// Builds and runs the program, and tells how many other crates came with `package`.
fn build(sandbox: &Sandbox, package: &Crate, default_features: bool) -> Result<String> {
    let Crate { name, version, .. } = package;
    let folder = sandbox.path(format!("registry/uses-{name}-{default_features}"));
    fs::create_dir_all(folder.join("src"))?;
    let manifest = format!(
        "package = {{ name = 'user', edition = '2024' }}\n\
         dependencies.{name} = {{ version = '{version}', default-features = {default_features} }}\n"
    );
    fs::write(folder.join("Cargo.toml"), manifest)?;
    let source = format!("use {} as _;\nfn main() {{}}\n", name.replace('-', "_"));
    fs::write(folder.join("src/main.rs"), source)?;
    output(sandbox.tool("cargo", &folder).args(["run", "--quiet"]))?;

    let count = |edges: &str| -> Result<usize> {
        let arguments = ["tree", "--prefix=none", "--no-dedupe", "--edges", edges];
        let tree = output(sandbox.tool("cargo", &folder).args(arguments))?;
        // The first two lines are the program and the package.
        Ok(tree.lines().skip(2).collect::<BTreeSet<_>>().len())
    };
    Ok(format!("{} linked, {} compiled", count("normal,no-proc-macro")?, count("normal,build")?))
}
