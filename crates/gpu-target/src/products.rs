//! Common product names and their architectures.

use alloc::string::String;
use alloc::vec::Vec;

use crate::Target;
use crate::target::{normalize, words};

/// Names are in lower case, without spaces and without the words that [`is_filler`] drops.
const PRODUCTS: &[(&str, &str)] = &[
    ("sm_37", "k80"),
    ("sm_52", "m40 m60 gtx970 gtx980"),
    ("sm_60", "p100"),
    ("sm_61", "p4 p40 gtx1050 gtx1060 gtx1070 gtx1080"),
    ("sm_70", "v100 v100s titanv"),
    ("sm_72", "xavier agxxavier xaviernx"),
    ("sm_75", "t4 gtx1650 gtx1660 rtx2060 rtx2070 rtx2080 titanrtx"),
    ("sm_80", "a100 a800 a30"),
    ("sm_86", "a2 a10 a10g a16 a40 rtx3050 rtx3060 rtx3070 rtx3080 rtx3090"),
    ("sm_86", "rtxa2000 rtxa4000 rtxa4500 rtxa5000 rtxa6000 a4000 a5000 a6000"),
    ("sm_87", "orin agxorin orinnx orinnano"),
    ("sm_89", "l4 l20 l40 l40s rtx4050 rtx4060 rtx4070 rtx4080 rtx4090"),
    ("sm_89", "rtx2000ada rtx4000ada rtx5000ada rtx6000ada"),
    ("sm_90", "h20 h100 h200 h800 gh200"),
    ("sm_100", "b100 b200 gb200"),
    ("sm_103", "b300 gb300"),
    ("sm_110", "thor agxthor"),
    ("sm_120", "rtx5050 rtx5060 rtx5070 rtx5080 rtx5090 rtxpro4000 rtxpro5000 rtxpro6000"),
    ("sm_121", "gb10 dgxspark"),
    ("gfx900", "mi25"),
    ("gfx906", "mi50 mi60"),
    ("gfx908", "mi100"),
    ("gfx90a", "mi210 mi250 mi250x"),
    ("gfx942", "mi300 mi300a mi300x mi308x mi325x"),
    ("gfx950", "mi350x mi355x"),
    ("gfx1010", "rx5600 rx5700"),
    ("gfx1030", "rx6800 rx6900 rx6950 prow6800 w6800 v620"),
    ("gfx1031", "rx6700 rx6750"),
    ("gfx1032", "rx6600 rx6650"),
    ("gfx1100", "rx7900 prow7800 prow7900 w7800 w7900"),
    ("gfx1101", "rx7700 rx7800"),
    ("gfx1102", "rx7600"),
    ("gfx1151", "strixhalo"),
    ("gfx1200", "rx9060"),
    ("gfx1201", "rx9070 aipror9700 r9700"),
];

/// Brands, form factors and memory sizes, which do not change the architecture.
fn is_filler(word: &str) -> bool {
    const FILLERS: &str = "nvidia geforce tesla jetson amd radeon instinct gpu laptop generation \
                           blackwell ti super xt xtx gre pcie nvl";
    FILLERS.split(' ').any(|filler| filler == word)
        || word.starts_with("sxm")
        || word.starts_with("hbm")
        || word.strip_suffix("gb").is_some_and(|size| size.parse::<u16>().is_ok())
}

/// The targets that the words of `item` name, ending with `None` at the first unknown word.
pub(crate) fn resolve(item: &str) -> Vec<Option<Target>> {
    let item = normalize(item);
    // Dashes split a product's name (`A100-SXM4-80GB`) but not an architecture's.
    let parts = words(&item).flat_map(|word| {
        let is_target = word.parse::<Target>().is_ok();
        word.split(move |c| !is_target && matches!(c, '-' | '_'))
    });
    let parts: Vec<_> = parts.filter(|word| !is_filler(word)).collect();
    if parts.is_empty() && !item.is_empty() {
        return alloc::vec![None];
    }

    let mut targets = Vec::new();
    let mut rest = parts.as_slice();
    while let [first, others @ ..] = rest {
        let longest_product = (1..=4).rev().find_map(|count| {
            let (name, others) = rest.split_at_checked(count)?;
            Some((product(name.concat())?, others))
        });
        let Some((target, others)) =
            longest_product.or_else(|| Some((first.parse().ok()?, others)))
        else {
            targets.push(None);
            break;
        };
        targets.push(Some(target));
        rest = others;
    }
    targets
}

fn product(name: String) -> Option<Target> {
    let is_named =
        |model: &str| name.strip_prefix(model).is_some_and(|end| end.is_empty() || is_filler(end));
    let (target, _) = PRODUCTS.iter().find(|(_, models)| models.split(' ').any(is_named))?;
    target.parse().ok()
}
