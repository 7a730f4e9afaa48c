use std::collections::BTreeSet;

fn main() {
    let squares: BTreeSet<u32> = (0..1000).map(|i| i * i % 101).collect();
    println!("{} squares", squares.len());
}
