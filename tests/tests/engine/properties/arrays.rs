//! However an array is stored, it behaves as a list of pairs, and its copies keep what they had.

use super::{for_seeds, pick};
use fastrand::Rng;
use serde_json::{Value, json};

const SUBJECT: &str = "
    function pairs($array) {
        $pairs = [];
        foreach ($array as $key => $value) $pairs[] = [$key, $array[$key] === $value ? $value : 'not found'];
        return [$pairs, count($array), array_is_list($array)];
    }
    function replay($steps) {
        $a = $states = [];
        foreach ($steps as [$action, $key, $value, $is_copied]) {
            switch ($action) {
                case 'push': $a[] = $value; break;
                case 'set': $a[$key] = $value; break;
                case 'bind': $bound = &$a[$key]; $bound = $value; unset($bound); break;
                case 'unset': unset($a[$key]); break;
                case 'pop': array_pop($a); break;
                case 'shift': array_shift($a); break;
                case 'unshift': array_unshift($a, $value); break;
                case 'splice': array_splice($a, 1, 2, [$value]); break;
            }
            $states[] = $is_copied ? fn () => pairs($a) : pairs($a);
        }
        return array_map(fn ($state) => is_array($state) ? $state : $state(), $states);
    }";

#[derive(Default)]
struct Model {
    pairs: Vec<(Value, Value)>,
    /// The key of the next append, once there has been an integer key.
    next: Option<i64>,
}

impl Model {
    fn set(&mut self, key: Value, value: Value) {
        self.next = self.next.max(key.as_i64().map(|index| index + 1));
        match self.pairs.iter_mut().find(|pair| pair.0 == key) {
            Some(pair) => pair.1 = value,
            None => self.pairs.push((key, value)),
        }
    }

    /// Replaces the pairs from `start` up to `end`, and numbers the integer keys afresh.
    fn splice(&mut self, start: usize, end: usize, value: Option<Value>) {
        let length = self.pairs.len();
        self.pairs.splice(start.min(length)..end.min(length), value.map(|value| (json!(0), value)));
        let numbered = self.pairs.iter_mut().filter(|pair| pair.0.is_i64()).zip(0..);
        self.next = Some(numbered.map(|(pair, index)| pair.0 = json!(index)).count() as i64);
    }

    fn apply(&mut self, action: &str, key: &Value, value: Value) {
        let index = key.as_str().and_then(|text| text.parse::<i64>().ok().filter(|index| index.to_string() == text));
        let key = index.map_or(key.clone(), Value::from);
        match action {
            "push" => self.set(json!(self.next.unwrap_or(0)), value),
            "set" | "bind" => self.set(key, value),
            "unset" => self.pairs.retain(|pair| pair.0 != key),
            "pop" => {
                let last = self.pairs.pop().and_then(|pair| pair.0.as_i64());
                self.next = last.filter(|last| Some(last + 1) == self.next).or(self.next);
            }
            "shift" if self.pairs.is_empty() => {}
            "shift" => self.splice(0, 1, None),
            "unshift" => self.splice(0, 0, Some(value)),
            _ => self.splice(1, 3, Some(value)),
        }
    }

    fn state(&self) -> Value {
        json!([self.pairs, self.pairs.len(), self.pairs.iter().zip(0..).all(|(pair, index)| pair.0 == json!(index))])
    }
}

/// Mostly what keeps an array a typed list, so that it leaves each kind of storage at any size.
fn step(rng: &mut Rng, usual: &Value, oddness: u8, length: usize) -> (&'static str, Value, Value, bool) {
    let mut is_odd = || rng.u8(..100) < oddness;
    let (has_odd_action, has_odd_key, has_odd_value) = (is_odd(), is_odd(), is_odd());
    let actions: &[_] = if has_odd_action {
        &["bind", "unset", "unset", "splice"]
    } else {
        &["push", "push", "push", "set", "set", "pop", "shift", "unshift"]
    };
    let key = match has_odd_key {
        true => {
            pick(rng, &[json!(length + 3), json!(1000), json!("2"), json!("02"), json!("-0"), json!("a"), json!("")])
        }
        false => json!(rng.usize(..=length)),
    };
    let value = match usual {
        _ if has_odd_value => pick(rng, &[json!(1), json!(0.5), json!("text"), json!(null), json!([1])]),
        Value::String(_) => json!(format!("s{}", rng.u8(..))),
        _ if usual.is_f64() => json!(f64::from(rng.u8(..)) + 0.5),
        _ => json!(rng.i64(..)),
    };
    (pick(rng, actions), key, value, rng.u8(..4) == 0)
}

#[test]
fn arrays_follow_their_model() {
    for_seeds(100, SUBJECT, |php, rng| {
        let (usual, oddness) = (pick(rng, &[json!(0), json!(0.5), json!("")]), pick(rng, &[0, 2, 10, 50]));
        let (mut model, mut steps, mut expected) = (Model::default(), Vec::new(), Vec::new());
        for _ in 0..100 {
            let step = step(rng, &usual, oddness, model.pairs.len());
            model.apply(step.0, &step.1, step.2.clone());
            expected.push(model.state());
            steps.push(step);
        }
        let states: Vec<Value> = php.call("replay", (&steps,))?;
        for (index, expected) in expected.iter().enumerate() {
            assert_eq!(&states[index], expected, "after {:?}", &steps[..=index]);
        }
        Ok(())
    });
}
