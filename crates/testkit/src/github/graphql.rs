//! What only GitHub's GraphQL API has: review threads, drafts and auto-merge.

use serde_json::{Value, json};

use super::{LOGIN, State, post};

fn comment(author: &str, body: &Value) -> Value {
    json!({"id": post(author, body)["node_id"], "body": body, "author": {"login": author}})
}

impl State {
    pub fn add_thread(&mut self, author: &str, path: &str, body: &str) -> &mut Value {
        self.threads.push(json!({
            "id": format!("T_{}", self.threads.len()), "isResolved": false, "isOutdated": false,
            "path": path, "line": 1, "comments": {"nodes": [comment(author, &json!(body))]},
        }));
        self.threads.last_mut().unwrap()
    }

    pub(super) fn graphql(&mut self, query: &str, variables: &Value) -> Option<Value> {
        let id = &variables["id"];
        if query.contains("reviewThreads") {
            let from = variables["after"].as_str().map_or(0, |it| it.parse().unwrap());
            let to = self.threads.len().min(from + self.page_size.unwrap_or(100));
            let info = json!({"hasNextPage": to < self.threads.len(), "endCursor": to.to_string()});
            let threads = json!({"pageInfo": info, "nodes": self.threads[from..to]});
            return Some(
                json!({"data": {"repository": {"pullRequest": {"reviewThreads": threads}}}}),
            );
        } else if query.contains("addPullRequestReviewThreadReply") {
            let thread = self.threads.iter_mut().find(|thread| thread["id"] == *id)?;
            thread["comments"]["nodes"].as_array_mut()?.push(comment(LOGIN, &variables["body"]));
        } else if query.contains("enablePullRequestAutoMerge") {
            return Some(
                json!({"errors": [{"message": "Pull request Pull request is in clean status"}]}),
            );
        } else {
            let mutations = ["markPullRequestReadyForReview", "convertPullRequestToDraft"];
            let is_draft = mutations.iter().position(|it| query.contains(it))? == 1;
            self.items.iter_mut().find(|item| item["node_id"] == *id)?["draft"] = json!(is_draft);
        }
        Some(json!({"data": {}}))
    }
}
