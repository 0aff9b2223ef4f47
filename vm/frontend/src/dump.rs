//! A readable listing of op arrays.

use hathi_shared::{ClassDecl, ClassRef, Initializer, Op, OpArray};

/// Lists an op array, followed by those that it declares.
pub fn dump(code: &OpArray) -> String {
    let mut lines = vec![format!("{:?} {} ({} registers)", code.kind, code.name, code.registers)];
    lines.extend(
        code.locals
            .iter()
            .enumerate()
            .map(|(index, name)| format!("  r{} = ${name}", hathi_shared::Reg::local(index).0)),
    );
    lines.extend(code.literals.iter().enumerate().map(|(index, literal)| format!("  c{index} = {literal:?}")));
    lines.extend(
        code.ops
            .iter()
            .zip(&code.lines)
            .enumerate()
            .map(|(index, (op, line))| format!("  {index:4}  line {line:<4} {}", abbreviate(&describe(op)))),
    );
    lines.extend(
        code.regions
            .iter()
            .map(|region| format!("  {}..{} {}", region.start, region.end, abbreviate(&format!("{:?}", region.kind)))),
    );
    lines.push(String::new());
    lines.extend(nested_code(code).into_iter().map(dump));
    lines.join("\n")
}

fn describe(op: &Op) -> String {
    match op {
        Op::DeclareFunction { code } => format!("DeclareFunction {}", code.name),
        Op::DeclareClass { decl } => format!("DeclareClass {}", decl.name),
        Op::New { call, class: ClassRef::Anonymous(decl) } => format!("New {{ call: {call:?}, class: {} }}", decl.name),
        Op::MakeClosure { dst, code, captured } => {
            format!("MakeClosure {{ dst: {dst:?}, code: {}, captured: {captured:?} }}", code.name)
        }
        Op::DeclareConstant { name, value, .. } => format!("DeclareConstant {{ name: {name:?}, value: {value:?} }}"),
        other => format!("{other:?}"),
    }
}

/// Writes `Reg(3)` as `r3` and `Const(0)` as `c0`.
fn abbreviate(text: &str) -> String {
    [("Reg(", "r"), ("Const(", "c")].into_iter().fold(text.to_owned(), |text, (long, short)| {
        let mut pieces = text.split(long);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| text + short + &piece.replacen(')', "", 1))
    })
}

/// The op arrays that an op array's defaults and ops declare.
pub fn nested_code(code: &OpArray) -> Vec<&'static OpArray> {
    let mut nested: Vec<_> = code.params.iter().filter_map(|param| initializer_code(&param.default)).collect();
    for op in &code.ops {
        match *op {
            Op::DeclareFunction { code } | Op::MakeClosure { code, .. } => nested.push(code),
            Op::DeclareClass { decl } | Op::New { class: ClassRef::Anonymous(decl), .. } => {
                nested.extend(class_code(decl));
            }
            _ => {}
        }
    }
    nested
}

fn class_code(decl: &ClassDecl) -> impl Iterator<Item = &'static OpArray> {
    let constants = decl.constants.iter().filter_map(|constant| initializer_code(&constant.value));
    let properties = decl.properties.iter().flat_map(|it| [initializer_code(&it.default), it.get, it.set]);
    constants.chain(properties.flatten()).chain(decl.methods.iter().copied())
}

fn initializer_code(initializer: &Option<Initializer>) -> Option<&'static OpArray> {
    match initializer {
        Some(Initializer::Code { code, .. }) => Some(code),
        _ => None,
    }
}
