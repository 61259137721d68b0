//! Java options are many settings in one value, and Spark adds its own before it logs them.

use super::Change;

/// The file's options, with only those changed in which the advice differs from the run.
pub fn merge(in_file: &str, change: &Change) -> String {
    let logged: Vec<&str> = change.logged.iter().flat_map(|all| all.split_whitespace()).collect();
    let advised: Vec<&str> = change.value.split_whitespace().collect();
    let mut options: Vec<&str> = in_file.split(' ').filter(|_| !in_file.is_empty()).collect();
    for new in advised.iter().filter(|option| !logged.contains(option)) {
        // The JVM takes the last of two.
        match options.iter().rposition(|option| name(option) == name(new)) {
            Some(place) => options[place] = new,
            None => options.push(new),
        }
    }
    options.retain(|option| !logged.contains(option) || advised.contains(option));
    options.join(" ")
}

fn name(option: &str) -> &str {
    option.split_once('=').map_or(option, |(name, _)| name)
}
