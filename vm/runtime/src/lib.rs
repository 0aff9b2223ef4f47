//! Hathi's values, heap and interpreter.
