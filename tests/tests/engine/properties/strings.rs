//! Strings behave as Rust's do, on both sides of the sizes at which they are stored or copied in another way.

use super::{for_seeds, pick, text};
use serde_json::{Value, json};

const SUBJECT: &str = "
    function replay($steps) {
        [$text, $states] = ['', []];
        foreach ($steps as [$action, $at, $other, $is_copied]) {
            match ($action) {
                'append' => $text .= $other,
                'prepend' => $text = \"$other$text\",
                'double' => $text .= $text,
                'write' => $text[$at] = 'W',
                'cut' => $text = substr($text, $at, 70),
            };
            // The look-up hashes it, and the next change must forget that hash.
            $fresh = strrev(strrev($text));
            $states[] = isset([$fresh => 1][$text]) ? ($is_copied ? $text : $fresh) : 'not found';
        }
        return $states;
    }
    function ask($text, $part) {
        return [
            strpos($text, $part), strrpos($text, $part), substr_count($text, $part), explode($part, $text),
            str_replace($part, '<>', $text), str_starts_with($text, $part), str_ends_with($text, $part),
            trim($text), strtoupper($text), strtolower($text), $text <=> $part, $text === $part,
        ];
    }";

#[test]
fn changes_leave_copies_alone() {
    for_seeds(50, SUBJECT, |php, rng| {
        let (mut model, mut steps, mut expected) = (String::new(), Vec::new(), Vec::new());
        for _ in 0..60 {
            let action = pick(rng, &["append", "append", "prepend", "double", "write", "cut"]);
            let (at, other) = (rng.usize(..model.len() + 4), text(rng, "ab\0", 20));
            match action {
                "append" => model += &other,
                "prepend" => model.insert_str(0, &other),
                "double" => model = model.repeat(2),
                "write" => {
                    model += &" ".repeat((at + 1).saturating_sub(model.len()));
                    model.replace_range(at..=at, "W");
                }
                _ => model = model.chars().skip(at).take(70).collect(),
            }
            steps.push((action, at, other, rng.u8(..4) == 0));
            expected.push(model.clone());
        }
        assert_eq!(php.call::<Vec<String>>("replay", (&steps,))?, expected, "{steps:?}");
        Ok(())
    });
}

#[test]
fn searches_agree_with_rust() {
    for_seeds(2000, SUBJECT, |php, rng| {
        let (alphabet, most) = (pick(rng, &["ab", "aAzZ@[`{ \n"]), pick(rng, &[3, 20, 150]));
        let (text, part) = (text(rng, alphabet, most), text(rng, alphabet, 2) + "a");
        let position = |found: Option<usize>| found.map_or(json!(false), Value::from);
        let expected = json!([
            position(text.find(&part)),
            position(text.rfind(&part)),
            text.matches(&part).count(),
            text.split(&part).collect::<Vec<_>>(),
            text.replace(&part, "<>"),
            text.starts_with(&part),
            text.ends_with(&part),
            text.trim(),
            text.to_uppercase(),
            text.to_lowercase(),
            text.cmp(&part) as i8,
            text == part,
        ]);
        assert_eq!(php.call::<Value>("ask", (&text, &part))?, expected, "{part:?} in {text:?}");
        Ok(())
    });
}
