//! Locales. Only the C locale exists, under its several names.

use hathi_runtime::prelude::*;

php_constants! {
    CHAR_MAX: i64 = 127;
    LC_CTYPE: i64 = 0;
    LC_NUMERIC: i64 = 1;
    LC_TIME: i64 = 2;
    LC_COLLATE: i64 = 3;
    LC_MONETARY: i64 = 4;
    LC_MESSAGES: i64 = 5;
    LC_ALL: i64 = 6;
}

/// The name of each category's locale, where it is not `C`.
#[derive(Default)]
struct Names([Option<Str>; LC_ALL as usize]);

impl Names {
    fn describe(names: &[Option<Str>]) -> Str {
        let name = |index: usize| names[index].clone().unwrap_or_else(|| Str::new("C"));
        if names.iter().all(|other| *other == names[0]) {
            return name(0);
        }
        let categories = ["CTYPE", "NUMERIC", "TIME", "COLLATE", "MONETARY", "MESSAGES"].iter().enumerate();
        Str::new(
            categories.map(|(index, category)| format!("LC_{category}={}", name(index))).collect::<Vec<_>>().join(";"),
        )
    }

    fn set(&mut self, category: i64, name: &[u8]) -> Option<Str> {
        let names = match category {
            LC_ALL => &mut self.0[..],
            LC_CTYPE..LC_ALL => &mut self.0[category as usize..=category as usize],
            _ => return None,
        };
        let choice = |name: &[u8]| match name {
            b"" | b"C" | b"POSIX" => Some(None),
            b"C.UTF-8" | b"C.utf8" | b"C.UTF8" | b"C.utf-8" => Some(Some(Str::new(name))),
            _ => None,
        };
        if category == LC_ALL && name.starts_with(b"LC_") {
            let parts = name.split(|&byte| byte == b';').map(|part| choice(crate::url::split_at_byte(part, b'=').1?));
            names.iter_mut().zip(parts.collect::<Option<Vec<_>>>()?).for_each(|(name, part)| *name = part);
        } else if name != b"0" {
            names.fill(choice(name)?);
        }
        Some(Self::describe(names))
    }
}

#[php("setlocale(int $category, $locales, ...$rest): string|false")]
fn setlocale(vm: &mut Vm, category: i64, choices: Arguments) -> Res {
    for (position, choice) in (2..).zip(choices) {
        let names = match choice.view() {
            View::Array(names) => names.clone(),
            View::Object(object) if object.class().magic.to_string.is_some() => Array::from_iter([choice]),
            View::Object(_) | View::Resource(_) => return Err(vm.wrong_type(position, "array|string|null", choice)),
            View::Int(_) | View::Float(_) | View::Bool(_) if vm.caller_is_strict() => {
                return Err(vm.wrong_type(position, "array|string|null", choice));
            }
            _ => Array::from_iter([choice]),
        };
        for name in names.values() {
            let name = vm.to_str(&name)?;
            if name.len() >= 255 {
                vm.complain(Level::Warning, "Specified locale name is too long")?;
            } else if let Some(set) = vm.local::<Names>().set(category, &name) {
                return Ok(set.into());
            }
        }
    }
    Ok(Value::FALSE)
}

#[php("localeconv(): array", pure)]
fn localeconv() -> Array {
    let texts =
        "thousands_sep int_curr_symbol currency_symbol mon_decimal_point mon_thousands_sep positive_sign negative_sign";
    let numbers =
        "int_frac_digits frac_digits p_cs_precedes p_sep_by_space n_cs_precedes n_sep_by_space p_sign_posn n_sign_posn";
    let groups: [(&str, Value); 4] = [
        ("decimal_point", ".".into()),
        (texts, "".into()),
        (numbers, CHAR_MAX.into()),
        ("grouping mon_grouping", Array::new().into()),
    ];
    Array::from_pairs(groups.iter().flat_map(|(keys, value)| keys.split(' ').map(move |key| (key, value))))
}
