//! The words of a `spark-submit` command.

use crate::{Language, Settings};

/// Flags that stand for a setting, and win over `--conf`.
const SETTING_FLAGS: [(&str, &str); 9] = [
    ("--master", "spark.master"),
    ("--deploy-mode", "spark.submit.deployMode"),
    ("--driver-memory", "spark.driver.memory"),
    ("--driver-cores", "spark.driver.cores"),
    ("--driver-java-options", "spark.driver.extraJavaOptions"),
    ("--executor-memory", "spark.executor.memory"),
    ("--executor-cores", "spark.executor.cores"),
    ("--num-executors", "spark.executor.instances"),
    ("--total-executor-cores", "spark.cores.max"),
];
const OTHER_FLAGS: [&str; 19] = [
    "--archives",
    "--class",
    "--conf",
    "--driver-class-path",
    "--driver-library-path",
    "--exclude-packages",
    "--extra-properties-file",
    "--files",
    "--jars",
    "--keytab",
    "--name",
    "--packages",
    "--principal",
    "--properties-file",
    "--proxy-user",
    "--py-files",
    "--queue",
    "--repositories",
    "-c",
];
const SWITCHES: [&str; 4] = ["--load-spark-defaults", "--supervise", "--verbose", "-v"];

#[derive(Debug, Default)]
pub struct Submission {
    /// Those of `--conf`, and over them those of the other flags.
    pub settings: Settings,
    /// In rising order of precedence.
    pub properties_files: Vec<String>,
    pub language: Option<Language>,
    /// Words that are no part of the command: a log, or a file of settings.
    pub paths: Vec<String>,
    /// Flags after the main file, which Spark hands to the application.
    pub misplaced: Vec<String>,
}

/// Splits a pasted command as a shell would. The error is a usage message.
pub fn split(line: &str) -> Result<Vec<String>, String> {
    // A blank after the backslash is a slip, not an argument.
    let lines: Vec<&str> = line.lines().map(str::trim_end).collect();
    shlex::split(lines.join("\n").trim_end_matches('\\'))
        .ok_or_else(|| "the command leaves a quote open: close it".to_owned())
}

/// Whether one argument holds a whole command, and not a path or `--flag=a value`.
pub fn is_pasted_line(word: &str) -> bool {
    let mut parts = word.split_whitespace().skip_while(|part| *part == "$");
    let (Some(first), Some(second)) = (parts.next(), parts.next()) else { return false };
    launcher(first).is_some()
        || (first.starts_with("--") && (!first.contains('=') || second.starts_with(['-', '\\'])))
}

/// The first spark-submit command in a script, or the flags of a file that holds only those.
pub fn find_command(text: &str) -> Option<String> {
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let lines: Vec<&str> = text.lines().map(str::trim).filter(is_code).collect();
    if lines.first()?.starts_with("--") {
        return Some(lines.join("\n"));
    }
    let launches = |line: &&str| {
        let first = line.split_whitespace().find(|word| !matches!(*word, "$" | "exec" | "time"));
        first.is_some_and(|word| !word.contains('=') && launcher(word.trim_matches('"')).is_some())
    };
    let lines = &lines[lines.iter().position(launches)?..];
    // A command copied from a page may have lost its backslashes.
    let continues = |pair: &&[&str]| pair[0].ends_with('\\') || pair[1].starts_with("--");
    let command = lines[..=lines.windows(2).take_while(continues).count()].join("\n");
    Some(command.trim_start_matches("exec ").trim_start_matches("time ").to_owned())
}

/// Whether `word` is a flag of spark-submit whose value is the next word.
pub fn takes_value(word: &str) -> bool {
    OTHER_FLAGS.contains(&word) || SETTING_FLAGS.iter().any(|(flag, _)| *flag == word)
}

/// The language of an application's main file.
pub fn main_file_language(word: &str) -> Option<Language> {
    match word.rsplit_once('.')?.1 {
        _ if word.starts_with('-') => None,
        "py" => Some(Language::Python),
        "R" | "r" => Some(Language::R),
        "jar" => Some(Language::Jvm),
        _ => None,
    }
}

/// For one of Spark's launchers, the language that it implies, if any.
fn launcher(word: &str) -> Option<Option<Language>> {
    match word.rsplit('/').next()? {
        "spark-submit" | "spark2-submit" | "spark3-submit" => Some(None),
        "spark-shell" | "spark-sql" => Some(Some(Language::Jvm)),
        "pyspark" => Some(Some(Language::Python)),
        "sparkR" => Some(Some(Language::R)),
        _ => None,
    }
}

/// The error is a usage message.
pub fn read(words: &[String]) -> Result<Submission, String> {
    let mut submission = Submission::default();
    let mut flagged = Vec::new();
    let mut is_command = false;
    let mut words =
        words.iter().map(|word| word.trim()).filter(|word| !matches!(*word, "" | "\\" | "$"));
    while let Some(word) = words.next() {
        let (flag, attached) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        if takes_value(flag) {
            let value = attached.or_else(|| words.next()).ok_or(format!("{flag} needs a value"))?;
            is_command |= flag == "--class";
            flagged.push((flag, value));
        } else if word.starts_with('-') && word != "-" {
            SWITCHES.contains(&word).then_some(()).ok_or_else(|| unknown_flag(flag))?;
        } else if let Some(language) = launcher(word).filter(|_| !is_command) {
            (is_command, submission.language) = (true, language);
        } else if is_command || main_file_language(word).is_some() {
            submission.language = main_file_language(word).or(submission.language);
            break;
        } else {
            submission.paths.push(word.to_owned());
        }
    }
    let flags = words.map(|word| word.split('=').next().unwrap_or(word));
    let sizes = |flag: &&str| *flag == "--conf" || SETTING_FLAGS.iter().any(|(one, _)| one == flag);
    submission.misplaced = flags.filter(sizes).map(str::to_owned).collect();
    flagged.sort_by_key(|(flag, _)| !matches!(*flag, "--conf" | "-c" | "--properties-file"));
    for (flag, value) in flagged {
        submission.apply(flag, value)?;
    }
    Ok(submission)
}

impl Submission {
    fn apply(&mut self, flag: &str, value: &str) -> Result<(), String> {
        match flag {
            "--conf" | "-c" => {
                let (key, value) = value.split_once('=').ok_or("--conf takes KEY=VALUE")?;
                self.settings.give(key, value, "--conf");
            }
            "--properties-file" | "--extra-properties-file" => {
                self.properties_files.push(value.to_owned());
            }
            "--queue" => self.settings.give("spark.yarn.queue", value, flag),
            "--class" => self.language = self.language.or(Some(Language::Jvm)),
            _ => {
                if let Some((_, key)) = SETTING_FLAGS.iter().find(|(one, _)| *one == flag) {
                    self.settings.give(key, value, flag);
                }
            }
        }
        Ok(())
    }
}

fn unknown_flag(flag: &str) -> String {
    let known = SETTING_FLAGS.iter().map(|(flag, _)| *flag).chain(OTHER_FLAGS);
    let nearest = known.map(|known| (strsim::damerau_levenshtein(flag, known), known)).min();
    match nearest.filter(|(distance, _)| *distance <= 2 && flag.len() > 4) {
        Some((_, known)) => format!("{flag} is no flag of spark-submit: did you mean {known}?"),
        None => format!("{flag} is no flag of spark-submit or of corefit explain"),
    }
}
