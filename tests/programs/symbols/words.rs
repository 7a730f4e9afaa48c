use std::collections::BTreeMap;

#[inline(never)]
fn count_words(text: &str) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for word in text.split_whitespace().map(|word| word.to_lowercase()) {
        *counts.entry(word).or_insert(0) += 1;
    }
    counts
}

fn main() {
    let text: Vec<String> = std::env::args().collect();
    println!("{:?}", count_words(&text.join(" ")));
}
