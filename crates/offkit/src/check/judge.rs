//! The verdict on each module of a file, and from those on the file.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use gpu_target::Build;
use offload_bundle::Absence;

use super::facts::{Facts, is_readable};
use super::{Coverage, Machines, Verdict, build_of, select};
use crate::survey::{Module, Survey};
use crate::walk::Unit;
use crate::{Compression, Container, Driver, Gpu, Image, Kind, Problem, Vendor};

/// What becomes of one module on one GPU. The strings complete "N modules: ".
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Outcome {
    Native,
    Jit,
    Missing(String),
    Unknown(String),
}

pub(crate) struct Judge<'a, 'data> {
    unit: &'a Unit<'data>,
    survey: &'a Survey<'data>,
    driver: Option<Driver>,
    facts: Facts,
    /// The kernels of the modules that are inputs of a device link.
    relocatable_kernels: HashSet<Arc<str>>,
}

impl<'a, 'data> Judge<'a, 'data> {
    /// Reads what the verdicts for `machines` depend on.
    pub(crate) fn new(
        unit: &'a Unit<'data>,
        survey: &'a Survey<'data>,
        machines: &Machines,
    ) -> (Self, Vec<Problem>) {
        let is_relevant = |module: &&Module<'_>| {
            machines.gpus.iter().any(|gpu| module.serves_vendor(gpu.vendor()))
        };
        let mut modules: Vec<_> =
            survey.modules.iter().filter(is_relevant).filter(|module| !module.is_loose()).collect();
        let mut facts = Facts::default();
        read_modules(unit, survey, &modules, &machines.gpus, &mut facts);

        // Loose images can be gigabytes, so they are read only if the verdict rests on them.
        for vendor in machines.gpus.iter().map(|gpu| gpu.vendor()).collect::<BTreeSet<_>>() {
            if !modules
                .iter()
                .any(|module| module.serves_vendor(vendor) && facts.has_kernels(module))
            {
                let loose: Vec<_> = survey
                    .modules
                    .iter()
                    .filter(|module| module.is_loose() && module.serves_vendor(vendor))
                    .collect();
                read_modules(unit, survey, &loose, &machines.gpus, &mut facts);
                modules.extend(loose);
            }
        }
        let relocatable = modules.iter().filter(|module| module.is_relocatable());
        let relocatable_kernels =
            relocatable.flat_map(|module| facts.kernels(module)).cloned().collect();
        let problems = std::mem::take(&mut facts.problems);
        (Self { unit, survey, driver: machines.driver, facts, relocatable_kernels }, problems)
    }

    pub(crate) fn coverage(&self, gpu: Gpu) -> Option<Coverage> {
        let own = || self.survey.modules.iter().filter(|module| module.serves_vendor(gpu.vendor()));
        let class = |module: &Module<'_>| (module.is_loose(), module.is_relocatable());
        let with_kernels = || own().filter(|module| self.facts.has_kernels(module));
        let judged_class = with_kernels().map(class).min();
        let is_split = self.survey.absence == Some(Absence::Kpack) && gpu.vendor() == Vendor::Amd;
        if judged_class.is_none() && !is_split {
            return None;
        }

        let mut tally = Tally::default();
        for module in with_kernels().filter(|module| Some(class(module)) == judged_class) {
            tally.add(self.outcome(module, gpu), self.facts.kernels(module));
            let chosen = select(&module.images, gpu)
                .into_iter()
                .filter_map(|index| required_driver(&module.images[index]));
            tally.min_driver = tally.min_driver.max(chosen.max());
        }
        let loose = || {
            own().filter(|module| {
                module.is_loose() && judged_class.is_some_and(|(is_loose, _)| !is_loose)
            })
        };
        let mut coverage = tally.into_coverage(self.unit, gpu);
        coverage.loose = loose().count();
        coverage.loose_fitting =
            loose().filter(|module| !select(&module.images, gpu).is_empty()).count();
        if is_split {
            coverage.verdict = Verdict::Unknown;
            coverage
                .reasons
                .push("kpack has moved the device code to separate archives".to_owned());
        }
        Some(coverage)
    }

    pub(crate) fn outcome(&self, module: &Module<'_>, gpu: Gpu) -> Outcome {
        let mut outcomes = select(&module.images, gpu)
            .into_iter()
            .map(|index| self.load(&module.images[index], gpu));
        let is_served = |outcome: &Outcome| matches!(outcome, Outcome::Native | Outcome::Jit);
        let refusal = match outcomes.clone().find(is_served).or_else(|| outcomes.next()) {
            Some(Outcome::Missing(refusal)) => Some(refusal),
            Some(outcome) => return outcome,
            None => None,
        };

        let could_fit = |image: &&Image| {
            build_of(image).is_none()
                && image.target.is_none_or(|target| gpu.runs(Build::portable(target)))
        };
        match module.images.iter().find(could_fit) {
            Some(image)
                if image.kind == Kind::Bitcode
                    && image.target.is_some()
                    && module.is_relocatable() =>
            {
                Outcome::Native
            }
            Some(image) if image.is_opaque => {
                Outcome::Unknown(format!("only opaque {} could fit", image.kind))
            }
            Some(image) => {
                Outcome::Unknown(format!("only an image of kind {} could fit", image.kind))
            }
            None if self.could_be_linked_at_load(module, gpu) => Outcome::Unknown(
                "device-linked, and only the PTX of the relocatable inputs fits".to_owned(),
            ),
            None => Outcome::Missing(
                refusal.unwrap_or_else(|| format!("built only for {}", targets_of(module))),
            ),
        }
    }

    /// The driver goes by the header, and makes no second try if that image then fails to load.
    pub(crate) fn load(&self, image: &Image, gpu: Gpu) -> Outcome {
        if let Some(own) = self.facts.own_target(image).filter(|&own| !gpu.runs(Build::native(own)))
        {
            return Outcome::Missing(format!("the chosen cubin is really for {own}"));
        } else if self.facts.is_damaged(image) {
            return Outcome::Unknown(format!("the chosen {} cannot be read", image.kind));
        }
        if let Some((driver, required)) = self.driver.zip(required_driver(image)) {
            let reason = format!("the chosen {} needs a newer driver: {required}", image.kind);
            match driver.meets(required) {
                Some(true) => {}
                Some(false) => return Outcome::Missing(reason),
                None => return Outcome::Unknown(reason),
            }
        }
        if build_of(image).is_some_and(|build| build.portable) {
            Outcome::Jit
        } else {
            Outcome::Native
        }
    }

    /// A module is the result of a device link if its kernels also stand in relocatable ones.
    fn could_be_linked_at_load(&self, module: &Module<'_>, gpu: Gpu) -> bool {
        let has_fitting_ptx = |input: &Module<'_>| {
            input.is_relocatable()
                && input
                    .images
                    .iter()
                    .filter_map(build_of)
                    .any(|build| build.portable && gpu.runs(build))
        };
        !module.is_relocatable()
            && self.facts.kernels(module).any(|kernel| self.relocatable_kernels.contains(kernel))
            && self.survey.modules.iter().any(has_fitting_ptx)
    }
}

/// Reads the chosen images, then one of each module that has shown no kernel, then their others.
fn read_modules(
    unit: &Unit<'_>,
    survey: &Survey<'_>,
    modules: &[&Module<'_>],
    gpus: &[Gpu],
    facts: &mut Facts,
) {
    let chosen = modules.iter().flat_map(|module| {
        let chosen = gpus
            .iter()
            .flat_map(|&gpu| select(&module.images, gpu))
            .map(|index| &module.images[index]);
        let mut chosen: Vec<_> = chosen.filter(|image| is_readable(image)).collect();
        if chosen.is_empty() {
            let readable = module.images.iter().filter(|image| is_readable(image));
            chosen.extend(readable.max_by_key(|image| (image.kind != Kind::Ptx, image.target)));
        }
        chosen
    });
    facts.read(unit, survey, chosen);
    let silent: Vec<_> =
        modules.iter().filter(|module| facts.kernels(module).next().is_none()).collect();
    facts.read(unit, survey, silent.into_iter().flat_map(|module| &module.images));
}

fn required_driver(image: &Image) -> Option<Driver> {
    let is_zstd = image.container == Container::Fatbin && image.compression == Compression::Zstd;
    let for_codec = is_zstd.then_some(Driver::FIRST_WITH_ZSTD);
    let for_group = image.is_grouped.then_some(Driver::MIN_FOR_GROUPS);
    image.ptx_version.map(Driver::first_for_ptx).max(for_codec).max(for_group)
}

fn targets_of(module: &Module<'_>) -> String {
    let mut images: Vec<_> = module.images.iter().collect();
    images.sort_by_key(|image| (image.kind, image.target));
    let name =
        |image: &Image| match (image.arch.as_deref().unwrap_or("no architecture"), image.kind) {
            (arch, Kind::Cubin | Kind::CodeObject) => arch.to_owned(),
            (arch, kind) => format!("{arch} ({kind})"),
        };
    let mut names: Vec<_> = images.into_iter().map(name).collect();
    names.dedup();
    names.join(", ")
}

#[derive(Default)]
struct Tally {
    native: usize,
    jit: usize,
    /// Module counts, by reason.
    missing: BTreeMap<String, usize>,
    unknown: BTreeMap<String, usize>,
    served_kernels: BTreeSet<Arc<str>>,
    missing_kernels: BTreeSet<Arc<str>>,
    min_driver: Option<Driver>,
}

impl Tally {
    fn add<'a>(&mut self, outcome: Outcome, kernels: impl Iterator<Item = &'a Arc<str>>) {
        let (count, names) = match outcome {
            Outcome::Native => (&mut self.native, &mut self.served_kernels),
            Outcome::Jit => (&mut self.jit, &mut self.served_kernels),
            Outcome::Missing(reason) => {
                (self.missing.entry(reason).or_default(), &mut self.missing_kernels)
            }
            Outcome::Unknown(reason) => return *self.unknown.entry(reason).or_default() += 1,
        };
        *count += 1;
        names.extend(kernels.cloned());
    }

    fn into_coverage(self, unit: &Unit<'_>, gpu: Gpu) -> Coverage {
        let (missing, unknown) = (self.missing.values().sum(), self.unknown.values().sum());
        let verdict = match (self.native + self.jit, missing, unknown) {
            (1.., 1.., _) => Verdict::Partial,
            (_, _, 1..) => Verdict::Unknown,
            (0, _, _) => Verdict::None,
            _ => Verdict::Full,
        };
        let mut reasons: Vec<_> = self.missing.into_iter().chain(self.unknown).collect();
        reasons.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let reason = |(reason, count)| {
            format!("{count} module{}: {reason}", if count == 1 { "" } else { "s" })
        };
        Coverage {
            origin: unit.origin.clone(),
            gpu,
            verdict,
            native: self.native,
            jit: self.jit,
            missing,
            unknown,
            loose: 0,
            loose_fitting: 0,
            reasons: reasons.into_iter().map(reason).collect(),
            missing_kernels: self.missing_kernels.into_iter().collect(),
            min_driver: self.min_driver,
            served_kernels: self.served_kernels.into_iter().collect(),
        }
    }
}
