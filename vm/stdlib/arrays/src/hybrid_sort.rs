//! A quicksort that finishes short runs by insertion.
//!
//! Scripts can see which pairs a sort compares, and PHP's `<=>` is not a total order across types. So this asks about
//! the same pairs in the same order as PHP does, and stays in bounds whatever the answers are.

use hathi_runtime::Res;

const LONGEST_INSERTION: usize = 16;

/// `is_after(a, b)` tells whether `a` belongs after `b`.
pub fn sort<T>(mut items: &mut [T], is_after: &mut impl FnMut(&T, &T) -> Res<bool>) -> Res<()> {
    while items.len() > LONGEST_INSERTION {
        let split = partition(items, is_after)?;
        let (low, high) = items.split_at_mut(split);
        let high = &mut high[1..];
        let (shorter, longer) = if low.len() < high.len() { (low, high) } else { (high, low) };
        sort(shorter, is_after)?;
        items = longer;
    }
    match items.len() {
        length @ 3..=5 => sort_places(items, &[0, 1, 2, 3, 4][..length], is_after),
        _ => insert_each(items, is_after),
    }
}

/// Orders the items at three to five places.
fn sort_places<T>(items: &mut [T], places: &[usize], is_after: &mut impl FnMut(&T, &T) -> Res<bool>) -> Res<()> {
    let (a, b, c) = (places[0], places[1], places[2]);
    let mut first_unsorted = 2;
    if is_after(&items[a], &items[b])? {
        first_unsorted = 3;
        if is_after(&items[c], &items[b])? {
            items.swap(a, b);
            if is_after(&items[b], &items[c])? {
                items.swap(b, c);
            }
        } else {
            items.swap(a, c);
        }
    }
    for last in first_unsorted..places.len() {
        for pair in places[..=last].windows(2).rev() {
            if !is_after(&items[pair[0]], &items[pair[1]])? {
                break;
            }
            items.swap(pair[0], pair[1]);
        }
    }
    Ok(())
}

/// From the seventh item on, the search for a place takes two steps at a time.
fn insert_each<T>(items: &mut [T], is_after: &mut impl FnMut(&T, &T) -> Res<bool>) -> Res<()> {
    for index in 1..items.len() {
        let item = &items[index];
        if !is_after(&items[index - 1], item)? {
            continue;
        }
        let mut place = index - 1;
        while place > 0 {
            if index < 6 {
                if !is_after(&items[place - 1], item)? {
                    break;
                }
                place -= 1;
            } else if place == 1 {
                place = is_after(item, &items[0])?.into();
                break;
            } else if is_after(&items[place - 2], item)? {
                place -= 2;
            } else {
                place -= usize::from(is_after(&items[place - 1], item)?);
                break;
            }
        }
        (place..index).rev().for_each(|below| items.swap(below, below + 1));
    }
    Ok(())
}

/// Splits the items around a median of three or five, and returns where that ends up.
fn partition<T>(items: &mut [T], is_after: &mut impl FnMut(&T, &T) -> Res<bool>) -> Res<usize> {
    const PIVOT: usize = 1;
    let (middle, last) = (items.len() / 2, items.len() - 1);
    if items.len() < 1024 {
        sort_places(items, &[0, middle, last], is_after)?;
    } else {
        sort_places(items, &[0, middle / 2, middle, middle + middle / 2, last], is_after)?;
    }
    items.swap(PIVOT, middle);
    let (mut low, mut high) = (PIVOT + 1, last);
    while low < high {
        if !is_after(&items[PIVOT], &items[low])? {
            high -= 1;
            while low < high && is_after(&items[high], &items[PIVOT])? {
                high -= 1;
            }
            if low == high {
                break;
            }
            items.swap(low, high);
        }
        low += 1;
    }
    items.swap(PIVOT, low - 1);
    Ok(low - 1)
}
