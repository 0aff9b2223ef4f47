//! The standard exceptions.

use hathi_runtime::prelude::*;

php_class!("class LogicException extends Exception {}");
php_class!("class BadFunctionCallException extends LogicException {}");
php_class!("class BadMethodCallException extends BadFunctionCallException {}");
php_class!("class DomainException extends LogicException {}");
php_class!("class InvalidArgumentException extends LogicException {}");
php_class!("class LengthException extends LogicException {}");
php_class!("class OutOfRangeException extends LogicException {}");
php_class!("class RuntimeException extends Exception {}");
php_class!("class OutOfBoundsException extends RuntimeException {}");
php_class!("class OverflowException extends RuntimeException {}");
php_class!("class RangeException extends RuntimeException {}");
php_class!("class UnderflowException extends RuntimeException {}");
php_class!("class UnexpectedValueException extends RuntimeException {}");
