//! Values between Rust and PHP.

use hathi::{Engine, ErrorKind, Result, Value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Deserialize, PartialEq, Serialize)]
enum Shape {
    Point,
    Circle(f64),
    Line(u8, u8),
    Box { width: u32 },
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Drawing {
    title: Option<String>,
    shapes: Vec<Shape>,
    tags: BTreeMap<String, bool>,
}

#[derive(Debug, Deserialize)]
struct Tree(#[allow(dead_code, reason = "only whether it converts matters")] Vec<Tree>);

fn eval<T: DeserializeOwned>(code: &str) -> Result<T> {
    Engine::default().vm().request().scope(|php| php.eval(code))
}

#[test]
fn data_goes_there_and_back() {
    let shapes = vec![Shape::Point, Shape::Circle(0.5), Shape::Line(1, 2), Shape::Box { width: 3 }];
    let drawing = Drawing { title: None, shapes, tags: [("7".into(), true), ("é".into(), false)].into() };
    let result = Engine::default().vm().request().scope(|php| {
        let value = php.value(&drawing)?;
        Ok((php.call::<String>("json_encode", (&value,))?, php.convert::<Drawing>(&value)?))
    });
    let json = r#"{"title":null,"shapes":["Point",{"Circle":0.5},{"Line":[1,2]},{"Box":{"width":3}}],"tags":{"7":true,"\u00e9":false}}"#;
    assert_eq!(result.unwrap(), (json.into(), drawing));
}

#[test]
fn objects_enums_holes_and_bytes_convert() {
    let code = "enum Shape { case Point; }
        return new class { public $title = 'a'; public $shapes = [5 => Shape::Point]; public $tags = []; private $x; };";
    assert_eq!(
        eval::<Drawing>(code).unwrap(),
        Drawing { title: Some("a".into()), shapes: vec![Shape::Point], tags: [].into() }
    );
    assert_eq!(eval::<Vec<u8>>(r#"return "\xff\0";"#).unwrap(), [255, 0]);
}

#[test]
fn what_does_not_fit_is_refused() {
    let too_big = Engine::default().vm().request().scope(|php| php.value(u64::MAX).map(drop));
    let failures = [
        too_big,
        eval::<u8>("return 256;").map(drop),
        eval::<i64>("return '1';").map(drop),
        eval::<String>(r#"return "\xff";"#).map(drop),
        eval::<(i64,)>("return [1, 2];").map(drop),
        eval::<Tree>("$a = []; $a[] = &$a; return $a;").map(drop),
    ];
    assert_eq!(failures.map(|failure| failure.unwrap_err().kind()), [ErrorKind::Conversion; 6]);
}

#[test]
fn a_small_value_that_stands_for_a_huge_one_is_refused() {
    let engine =
        Engine::builder().limits(hathi::Limits { memory: Some(4 << 20), ..Default::default() }).build().unwrap();
    let code = "$a = []; for ($i = 0; $i < 100; $i++) $a = [$a, $a]; return $a;";
    let error = engine.vm().request().scope(|php| php.eval::<Tree>(code)).unwrap_err();
    assert_eq!(error.message(), "the value is too large for the memory limit");
}

#[test]
fn the_host_uses_objects_closures_and_globals() -> Result<()> {
    Engine::default().vm().request().scope(|php| {
        php.eval::<()>(
            "class Account {
                function __construct(public int $cents, private int $pin = 1) {}
                function pay(int $cents) { return $this->cents -= $cents; }
                static function bank() { return BANK; }
                private function rob() {}
            }",
        )?;
        php.define("BANK", "Hathi")?;
        let account = php.construct("Account", (100,))?;
        assert_eq!(php.call_method::<i64>(&account, "PAY", (30,))?, 70);
        php.set_property(&account, "cents", 5)?;
        assert_eq!(php.property::<i64>(&account, "cents")?, 5);
        assert_eq!(php.call::<String>("Account::bank", ())?, "Hathi");
        assert_eq!(php.property::<i64>(&account, "pin").unwrap_err().class(), Some("Error"));
        assert_eq!(php.call_method::<()>(&account, "rob", ()).unwrap_err().class(), Some("Error"));

        php.set_global("step", 2)?;
        let closure: Value = php.eval("return function ($n) use (&$step) { return $n + $step++; };")?;
        assert_eq!(php.call::<i64>(&closure, (1,))?, 3);
        assert_eq!(php.global::<i64>("step")?, 3);
        Ok(())
    })
}
