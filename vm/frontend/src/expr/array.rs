//! Array literals.

use crate::body::Value;
use crate::compiler::Compiler;
use crate::fold;
use crate::syntax::only_reads;
use foldhash::HashSet;
use hathi_shared::{Literal, LiteralKey, Op, Reg};
use php_ast::ArrayElement;

/// The most computed items that wait in registers for one `NewArray`.
const MOST_WAITING: usize = 32;

/// The leading items of an array, whose keys are known.
#[derive(Default)]
struct Head {
    items: Vec<(LiteralKey, Value)>,
    /// The positions of the items that are not literals.
    computed: Vec<usize>,
    has_huge_key: bool,
}

impl Head {
    fn push(&mut self, key: LiteralKey, value: Value) {
        if !matches!(value, Value::Known(_)) {
            self.computed.push(self.items.len());
        }
        self.has_huge_key |= matches!(key, LiteralKey::Int(key) if key > i64::MAX - i64::from(u32::MAX));
        self.items.push((key, value));
    }

    /// After a huge key, appending may fail, which only run time can report.
    fn is_literal(&self) -> bool {
        self.computed.is_empty() && !(self.has_huge_key && self.items.iter().any(|(key, _)| *key == LiteralKey::Next))
    }
}

impl Compiler<'_> {
    pub fn array(&mut self, elements: &[ArrayElement]) -> Value {
        let array = self.temp();
        let mut head = Some(Head::default());
        for element in elements {
            if let Some(head) = &mut head
                && !head.computed.is_empty()
                && (element.is_by_ref() || !element.key.iter().chain([element.value()]).all(only_reads))
            {
                for &position in &head.computed {
                    head.items[position].1 = self.snapshot(head.items[position].1.clone());
                }
            }
            let key = element.key.as_ref().map(|key| self.expr(key));
            let value =
                if element.is_by_ref() { self.reference_or_value(element.value()) } else { self.expr(element.value()) };
            let value = match element.is_spread() {
                true => self.refuse_object(value, None, "Only arrays can be unpacked in constant expression"),
                false => value,
            };
            if let (Some(Value::Known(Literal::Array(_))), Value::Known(_)) = (&key, &value)
                && head.as_ref().is_some_and(Head::is_literal)
                && elements.last().is_some_and(|last| std::ptr::eq(last, element))
            {
                self.fail("Illegal offset type");
            }
            let known_key = match &key {
                None => Some(LiteralKey::Next),
                Some(Value::Known(key)) => fold::key(key),
                Some(_) => None,
            };
            match (&mut head, known_key, value) {
                (Some(head), _, Value::Known(Literal::Array(items)))
                    if element.is_spread() && items.iter().all(|(key, _)| *key == LiteralKey::Next) =>
                {
                    items.into_iter().for_each(|(key, value)| head.push(key, Value::Known(value)));
                }
                (Some(head), Some(key), value) if !element.is_spread() && head.computed.len() < MOST_WAITING => {
                    head.push(key, value);
                }
                (_, _, value) => {
                    if let Some(head) = head.take() {
                        self.new_array(array, head);
                    }
                    self.add_item(array, key, value, element.is_spread());
                    self.claim(array);
                }
            }
        }
        match head {
            Some(head) if head.is_literal() => {
                self.set_top(array);
                let entries = head.items.into_iter().filter_map(|(key, value)| match value {
                    Value::Known(value) => Some((key, value)),
                    _ => None,
                });
                return Value::Known(Literal::Array(entries.collect()));
            }
            Some(head) => self.new_array(array, head),
            None => {}
        }
        Value::Temp(self.claim(array))
    }

    fn add_item(&mut self, array: Reg, key: Option<Value>, value: Value, is_spread: bool) {
        let (key, value) = (key.map(|key| self.operand(key)), self.operand(value));
        self.emit(if is_spread {
            Op::ArraySpread { array, source: value }
        } else {
            Op::ArrayAdd { array, key, value }
        });
    }

    /// Builds as much as it can at once: a list, or items with distinct keys.
    fn new_array(&mut self, array: Reg, head: Head) {
        let is_list = head.items.first().is_none_or(|(key, _)| *key == LiteralKey::Next);
        let mut seen = HashSet::default();
        let keys = head.items.iter().map(|(key, _)| *key);
        let shape: Vec<_> = keys
            .take_while(|&key| if key == LiteralKey::Next { is_list } else { !is_list && seen.insert(key) })
            .map(|key| (key, Literal::Null))
            .collect();
        let mut rest = head.items.into_iter();
        let items = rest.by_ref().take(shape.len()).map(|(_, value)| self.operand(value)).collect();
        let shape = (!is_list).then(|| self.literal(Literal::Array(shape)));
        self.emit(Op::NewArray { dst: array, items, shape });
        for (key, value) in rest {
            let key = match key {
                LiteralKey::Next => None,
                LiteralKey::Int(key) => Some(Value::Known(Literal::Int(key))),
                LiteralKey::Str(key) => Some(Value::string(key)),
            };
            self.add_item(array, key, value, false);
        }
    }
}
