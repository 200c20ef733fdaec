//! An outside reviewer: any command that prints SARIF, or CodeAnt's JSON.

use serde_json::Value;
use tribunal_core::finding::Severity;
use tribunal_core::finding::likeness::family;
use tribunal_core::gate::Gate;
use tribunal_core::reply::Reported;
use tribunal_core::text::one_line;
use tribunal_core::{MIB, Result};
use tribunal_process::{ExitReason, OutputState, Spool};

use crate::GateContext;
use crate::reports::relative;

const LARGEST: usize = 16 * MIB;

/// Its findings, or why it did not review. Nothing means that it was stopped.
pub async fn run_outside_reviewer(
    gate: &Gate,
    site: &GateContext<'_>,
) -> Result<Option<Result<Vec<Reported>, String>>> {
    let job = site.job(gate, &gate.command, &site.environment(gate)?);
    let ending = job.run(site.stop, |_| OutputState::Continue).await?;
    let output = relative(&Spool::excerpt(&site.spool.stdout(), LARGEST), &[site.checkout]);
    let said = || {
        let said = Spool::excerpt(&site.spool.stderr(), 400);
        let refusals = site.confinement.refusals(&format!("{said}\n{}", gate.command));
        [vec![one_line(&said, 400)], refusals].concat().join(" ")
    };
    Ok(match ending {
        ExitReason::Stopped => None,
        // Linters exit 1 when they find something, so only a failure with nothing to show is one.
        ExitReason::Exited(code) => Some(match read(&output) {
            Some(Ok(findings)) if findings.is_empty() && code != 0 => {
                Err(format!("it {ending} with no finding. {}", said()))
            }
            Some(findings) => findings,
            None => Err(format!(
                "it {ending}, and printed neither SARIF nor CodeAnt's JSON within 16 MiB. {}",
                said()
            )),
        }),
        ending => Some(Err(format!("it {ending}"))),
    })
}

fn read(output: &str) -> Option<Result<Vec<Reported>, String>> {
    // Launchers such as npm print a banner first.
    let starts = [0].into_iter().chain(output.match_indices("\n{").map(|(at, _)| at + 1)).take(100);
    let documents = starts.filter_map(|at| {
        serde_json::Deserializer::from_str(&output[at..]).into_iter::<Value>().next()?.ok()
    });
    let reports = documents.filter_map(|document| {
        match (document["runs"].as_array(), document["issues"].as_array()) {
            (Some(runs), _) if runs.is_empty() => Some(Err("its SARIF has no run".to_owned())),
            (Some(runs), _) => Some(
                runs.iter().map(sarif_run).collect::<Result<Vec<_>, _>>().map(|runs| runs.concat()),
            ),
            (_, Some(issues)) => Some(codeant(&document, issues)),
            _ => None,
        }
    });
    let reports: Vec<_> = reports.collect();
    (!reports.is_empty())
        .then(|| reports.into_iter().collect::<Result<Vec<_>, _>>().map(|reports| reports.concat()))
}

fn codeant(document: &Value, issues: &[Value]) -> Result<Vec<Reported>, String> {
    if !document["error"].is_null() {
        return Err(format!(
            "it reports an error: {}",
            one_line(document["error"].as_str().unwrap_or(&document["error"].to_string()), 400)
        ));
    } else if document["noFiles"] == true {
        return Err("it found no file to review; point it at $TRIBUNAL_BASE".to_owned());
    } else if document["meta"]["capped"] == true {
        return Err("it left files out, being at its own file limit".to_owned());
    }
    let issue = |issue: &Value| {
        let label = issue["label"].as_str().unwrap_or("Code Quality");
        let usual = match family(label).as_str() {
            "security" => Severity::Critical,
            "bug" | "performance" => Severity::High,
            _ => Severity::Medium,
        };
        let severity = serde_json::from_value(issue["severity"].clone()).unwrap_or(usual);
        let file = issue["relevant_file"].as_str().filter(|file| *file != "Unknown");
        reported(
            file.unwrap_or_default(),
            &issue["start_line"],
            severity,
            label,
            text(&issue["issue_content"]),
        )
    };
    Ok(issues.iter().map(issue).collect())
}

fn sarif_run(run: &Value) -> Result<Vec<Reported>, String> {
    let has_failed =
        list(&run["invocations"]).any(|invocation| invocation["executionSuccessful"] == false);
    // In SARIF, no list of results means that the tool could not look.
    if has_failed || !run["results"].is_array() {
        return Err("its SARIF says that it did not finish".to_owned());
    }

    let is_live = |result: &&Value| {
        let is_suppressed = list(&result["suppressions"])
            .any(|suppression| matches!(text(&suppression["status"]), "" | "accepted"));
        !is_suppressed
            && matches!(text(&result["kind"]), "" | "fail" | "open" | "review")
            && result["baselineState"] != "absent"
    };
    let finding = |result: &Value| {
        let pack = result["rule"]["toolComponent"]["index"]
            .as_u64()
            .map(|at| &run["tool"]["extensions"][at as usize]);
        let rules = &pack.unwrap_or(&run["tool"]["driver"])["rules"];
        let by_index = result["ruleIndex"]
            .as_u64()
            .or(result["rule"]["index"].as_u64())
            .and_then(|at| rules.get(at as usize));
        let all_rules = list(rules)
            .chain(list(&run["tool"]["extensions"]).flat_map(|pack| list(&pack["rules"])));
        let rule = by_index
            .or({ all_rules }.find(|rule| rule["id"] == result["ruleId"]))
            .unwrap_or_default();
        let number = |value: &Value| value.as_f64().or(text(value).parse().ok());
        let score =
            [result, rule].iter().find_map(|from| number(&from["properties"]["security-severity"]));
        let level = result["level"].as_str().or(rule["defaultConfiguration"]["level"].as_str());
        let by_level = match (score, level) {
            (Some(9.0..), _) => Severity::Critical,
            (Some(7.0..), _) | (_, Some("error")) => Severity::High,
            (_, Some("warning") | None) => Severity::Medium,
            _ => Severity::Low,
        };
        let severity =
            serde_json::from_value(result["properties"]["severity"].clone()).unwrap_or(by_level);
        let is_security = score.is_some()
            || list(&rule["properties"]["tags"])
                .any(|tag| text(tag).eq_ignore_ascii_case("security"));
        let id = result["ruleId"].as_str().or(rule["id"].as_str());
        let category = if is_security { "security" } else { id.unwrap_or("quality") };
        let place = &result["locations"][0]["physicalLocation"];
        let artifact = &place["artifactLocation"];
        let listed =
            artifact["index"].as_u64().map(|at| &run["artifacts"][at as usize]["location"]["uri"]);
        let uri = artifact["uri"].as_str().or(listed.and_then(Value::as_str)).unwrap_or_default();
        let file = percent_encoding::percent_decode_str(uri.trim_start_matches("file://"))
            .decode_utf8_lossy();
        let message = &result["message"];
        let texts = [
            &message["text"],
            &message["markdown"],
            &rule["messageStrings"][text(&message["id"])]["text"],
            &rule["shortDescription"]["text"],
        ];
        let mut words = texts
            .into_iter()
            .find_map(Value::as_str)
            .or(id)
            .unwrap_or("A finding with no text")
            .to_owned();
        for (at, argument) in list(&message["arguments"]).enumerate().take(20) {
            words = words.replacen(&format!("{{{at}}}"), text(argument), 1);
        }
        reported(&file, &place["region"]["startLine"], severity, category, &words)
    };
    Ok(list(&run["results"]).filter(is_live).map(finding).collect())
}

fn reported(file: &str, line: &Value, severity: Severity, category: &str, words: &str) -> Reported {
    let (first, rest) = words.trim().split_once('\n').unwrap_or((words.trim(), ""));
    let title = one_line(first, 120);
    Reported {
        file: file.to_owned(),
        line: line.as_u64().and_then(|line| line.try_into().ok()).filter(|line| *line > 0),
        severity,
        category: category.to_lowercase(),
        detail: if title == first.trim() { rest } else { words }.trim().to_owned(),
        title,
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
