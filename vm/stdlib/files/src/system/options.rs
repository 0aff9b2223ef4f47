//! `getopt()`.

use hathi_runtime::prelude::*;

/// The number of colons after an option's name: one if it needs a value, two if it may have one.
fn colons(spec: &[u8]) -> usize {
    spec.iter().take(2).take_while(|&&byte| byte == b':').count()
}

fn record(found: &mut Array, name: &[u8], value: Option<&[u8]>) {
    let value = Value::from(OrFalse(value));
    let slot = found.slot(name);
    *slot = match slot.take() {
        earlier if earlier.is_null() => value,
        earlier => {
            let mut list = earlier.as_array().cloned().unwrap_or_else(|| [earlier].into_iter().collect());
            list.push(value);
            list.into()
        }
    };
}

#[php("getopt(string $short_options, array $long_options = [], &$rest_index = null): array|false")]
fn getopt(vm: &mut Vm, short: &[u8], long: &Array, rest_index: Option<&Ref>) -> Res<OrFalse<Array>> {
    let from_server =
        vm.global(&Str::new("_SERVER")).plain().as_array().and_then(|server| server.get("argv")).map(Peek::owned);
    let arguments = from_server.unwrap_or_else(|| vm.global(&Str::new("argv")).plain().clone());
    let Some(arguments) = arguments.as_array() else { return Ok(OrFalse(None)) };
    let mut strings = |array: &Array| array.values().map(|value| vm.to_str(&value.owned())).collect::<Res<Vec<_>>>();
    let (arguments, long) = (strings(arguments)?, strings(long)?);
    let (mut found, mut rest) = (Array::new(), arguments.iter().skip(1).map(Str::bytes).peekable());
    while let Some(argument) = rest.next_if(|argument| argument.len() > 1 && argument[0] == b'-') {
        if argument == b"--" {
            break;
        }
        if let Some(option) = argument.strip_prefix(b"--") {
            let mut parts = option.splitn(2, |&byte| byte == b'=');
            let (name, attached) = (parts.next().unwrap_or_default(), parts.next().filter(|value| !value.is_empty()));
            match long
                .iter()
                .filter_map(|spec| spec.strip_prefix(name))
                .find(|after| colons(after) == after.len())
                .map(colons)
            {
                Some(0) => record(&mut found, name, None),
                Some(2) => record(&mut found, name, attached),
                Some(_) => {
                    attached.or_else(|| rest.next()).into_iter().for_each(|value| record(&mut found, name, Some(value)))
                }
                None => {}
            }
            continue;
        }
        for at in (1..argument.len()).filter(|&at| argument[at].is_ascii_alphanumeric()) {
            let (name, after) = (&argument[at..=at], &argument[at + 1..]);
            let attached = (!after.is_empty()).then(|| after.strip_prefix(b"=").unwrap_or(after));
            let kind = memchr::memchr(name[0], short).map(|index| colons(&short[index + 1..]));
            match kind {
                Some(0) => record(&mut found, name, None),
                Some(2) => record(&mut found, name, attached),
                Some(_) => {
                    attached.or_else(|| rest.next()).into_iter().for_each(|value| record(&mut found, name, Some(value)))
                }
                None => {}
            }
            if kind > Some(0) {
                break;
            }
        }
    }
    rest_index.map(|index| vm.assign_ref(index, (arguments.len() - rest.len()).max(1))).transpose()?;
    Ok(OrFalse(Some(found)))
}
