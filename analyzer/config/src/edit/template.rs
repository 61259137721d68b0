//! Tells a template from a config file. What a template sets depends on values that are elsewhere.

pub const REASON: &str = "it is a template, such as Helm's or Jinja's";

/// Placeholders in quoted text that is not edited are harmless, such as Spark's own `{{APP_ID}}`
/// or Airflow's `{{ ds }}`. Go's actions and Jinja's statements can add or hide whole lines.
pub fn refuse_directives(text: &str) -> Result<(), String> {
    let is_directive = |line: &str| {
        let line = line.trim_start();
        let mut actions = line.split("{{").skip(1).map(|rest| rest.trim_start_matches(['-', ' ']));
        let is_go = actions.any(|action| {
            [".", "$", "include ", "template ", "tpl "]
                .iter()
                .any(|start| action.starts_with(start))
        });
        !line.starts_with('#') && (is_go || ["{{", "{%", "<%"].iter().any(|s| line.starts_with(s)))
    };
    match text.lines().position(is_directive) {
        Some(index) => Err(format!("{REASON} (line {})", index + 1)),
        None => Ok(()),
    }
}

pub fn refuse_placeholder(key: &str, value: Option<&str>) -> Result<(), String> {
    if value.is_some_and(|value| ["{{", "$", "<%"].iter().any(|mark| value.contains(mark))) {
        return Err(format!("{key} comes from a variable, so change it where that is set"));
    }
    Ok(())
}
