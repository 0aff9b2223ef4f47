//! A program as a tree of text, and the ways to make it smaller.

use std::fmt;

#[derive(Clone)]
pub enum Part {
    Text(String),
    Node(Node),
}

#[derive(Clone)]
pub struct Node {
    /// Nodes of one sort can stand in for each other.
    pub sort: char,
    /// The simplest text that can stand in for it.
    pub fallback: &'static str,
    pub parts: Vec<Part>,
}

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.parts.iter().try_for_each(|part| match part {
            Part::Text(text) => out.write_str(text),
            Part::Node(node) => node.fmt(out),
        })
    }
}

impl Node {
    /// Text that shrinking may remove.
    pub fn optional(parts: Vec<Part>) -> Self {
        Self { sort: ' ', fallback: "", parts }
    }

    fn children(&self) -> impl Iterator<Item = (usize, &Self)> {
        self.parts.iter().enumerate().filter_map(|(index, part)| match part {
            Part::Node(node) => Some((index, node)),
            Part::Text(_) => None,
        })
    }

    fn at(&mut self, path: &[usize]) -> &mut Self {
        path.iter().fold(self, |node, &index| match &mut node.parts[index] {
            Part::Node(child) => child,
            Part::Text(_) => unreachable!("a path leads through nodes"),
        })
    }

    /// The outermost nodes of a sort below this one.
    fn nearest(&self, sort: char) -> Vec<Self> {
        let below = |(_, child): (_, &Self)| if child.sort == sort { vec![child.clone()] } else { child.nearest(sort) };
        self.children().flat_map(below).collect()
    }

    /// Makes the program as small as it can while `still_fails` holds of its text.
    pub fn shrink(&mut self, still_fails: &mut impl FnMut(&str) -> bool) {
        let mut length = usize::MAX;
        while self.to_string().len() < std::mem::replace(&mut length, self.to_string().len()) {
            self.shrink_below(&[], still_fails);
        }
    }

    /// Later parts go first, since they use the earlier ones.
    fn shrink_below(&mut self, path: &[usize], still_fails: &mut impl FnMut(&str) -> bool) {
        let indices: Vec<_> = self.at(path).children().map(|(index, _)| index).collect();
        for index in indices.into_iter().rev() {
            let path = [path, &[index]].concat();
            while self.simplify(&path, still_fails) {}
            self.shrink_below(&path, still_fails);
        }
    }

    fn simplify(&mut self, path: &[usize], still_fails: &mut impl FnMut(&str) -> bool) -> bool {
        let node = self.at(path).clone();
        let simplest = Self { parts: vec![Part::Text(node.fallback.into())], ..node };
        let inner = if node.sort == ' ' { Vec::new() } else { node.nearest(node.sort) };
        let length = node.to_string().len();
        for candidate in [simplest].into_iter().chain(inner).filter(|candidate| candidate.to_string().len() < length) {
            *self.at(path) = candidate;
            if still_fails(&self.to_string()) {
                return true;
            }
        }
        *self.at(path) = node;
        false
    }
}
