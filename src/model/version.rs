//! Version constraints, as `required_providers` and Terragrunt's `constraint_check` take them.

use std::cmp::Ordering;

/// Whether `version` meets a constraint such as `~> 5.1, != 5.2.0`. `None` where either cannot be
/// read, or where the tools differ: over pre-releases in a range, and the top of `~> 1`.
pub fn satisfies(version: &str, constraint: &str) -> Option<bool> {
    let version = Version::parse(version)?;
    let verdicts: Vec<_> =
        constraint.split(',').map(|clause| version.meets(clause.trim())).collect();
    [Some(false), None].into_iter().find(|verdict| verdicts.contains(verdict)).unwrap_or(Some(true))
}

/// Orders versions by their numbers, with those that cannot be read first.
pub fn order(a: &str, b: &str) -> Ordering {
    let key = |text| Version::parse(text).map(|v| (v.numbers, v.prerelease.is_none()));
    key(a).cmp(&key(b)).then_with(|| a.cmp(b))
}

struct Version<'a> {
    numbers: [u64; 3],
    /// How many of the numbers were written.
    written: usize,
    prerelease: Option<&'a str>,
}

impl<'a> Version<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim().trim_start_matches('v').split('+').next()?;
        let (release, prerelease) =
            text.split_once('-').map_or((text, None), |(a, b)| (a, Some(b)));
        let (mut numbers, mut written) = ([0; 3], 0);
        for part in release.split('.') {
            *numbers.get_mut(written)? = part.parse().ok()?;
            written += 1;
        }
        Some(Self { numbers, written, prerelease })
    }

    fn meets(&self, clause: &str) -> Option<bool> {
        let (operator, bound) = clause.split_at(clause.find(|c| !"<>=!~".contains(c))?);
        let bound = Version::parse(bound)?;
        let is_same = (self.numbers, self.prerelease) == (bound.numbers, bound.prerelease);
        let order = self.numbers.cmp(&bound.numbers);
        match operator {
            "" | "=" => Some(is_same),
            "!=" => Some(!is_same),
            _ if self.prerelease.or(bound.prerelease).is_some() => None,
            ">" => Some(order.is_gt()),
            ">=" => Some(order.is_ge()),
            "<" => Some(order.is_lt()),
            "<=" => Some(order.is_le()),
            "~>" if bound.written == 1 && self.numbers[0] > bound.numbers[0] => None,
            "~>" => {
                Some(order.is_ge() && self.numbers.starts_with(&bound.numbers[..bound.written - 1]))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::satisfies;

    #[test]
    fn judges_constraints() {
        let table = [
            ("5.9.1", "~> 5.1", Some(true)),
            ("6.0.0", "~> 5.1", Some(false)),
            ("5.2.0", "~> 5.1.0", Some(false)),
            ("5.10.0", ">=5.9, <6, != 5.9.5", Some(true)),
            ("5.1.0", "5.1", Some(true)),
            ("5.1.1", "= 5.1", Some(false)),
            ("4.0.0", "~> 5", Some(false)),
            ("6.0.0", "~> 5", None),
            ("6.0.0-beta1", "6.0.0-beta1", Some(true)),
            ("6.0.0-beta1", ">= 5", None),
            ("1.0.0", "latest", None),
            ("1.0.0", "", None),
        ];
        for (version, constraint, expected) in table {
            assert_eq!(satisfies(version, constraint), expected, "{version} {constraint}");
        }
    }
}
