//! Gets one valid answer from an agent: within its timeout, asking once more after an invalid one.

use async_trait::async_trait;
use jiff::SignedDuration;

use super::interface::{Activity, Agent, Attempt, Call};
use super::prompt;
use crate::domain::finding::{Failure, FailureKind};
use crate::policy::AgentSpec;

/// A question that can be asked a second time.
#[async_trait]
pub trait Question: Send {
    /// `error` is what was wrong with the first answer.
    async fn ask(
        &mut self,
        error: Option<&str>,
        activity: &mut Activity,
    ) -> Result<String, Failure>;
}

/// Asks in a new session each time.
pub struct InNewSession<'a> {
    pub agent: &'a dyn Agent,
    pub call: Call<'a>,
}

#[async_trait]
impl Question for InNewSession<'_> {
    async fn ask(
        &mut self,
        error: Option<&str>,
        activity: &mut Activity,
    ) -> Result<String, Failure> {
        let again = error.map(|error| prompt::again(self.call.prompt, error));
        let prompt = again.as_ref().unwrap_or(self.call.prompt);
        self.agent.ask(&Call { prompt, ..self.call }, activity).await
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tries {
    One,
    Two,
}

/// Asks until `parse` accepts the answer, the tries are used up or the timeout passes.
pub async fn valid_answer<T>(
    question: &mut dyn Question,
    spec: &AgentSpec,
    tries: Tries,
    parse: impl Fn(&str) -> Result<T, Failure>,
) -> Attempt<T> {
    let mut activity = Activity::default();
    let asking = async {
        let first = match question.ask(None, &mut activity).await.and_then(|text| parse(&text)) {
            Err(failure) if tries == Tries::Two && deserves_second_chance(&failure) => failure,
            result => return result,
        };
        tracing::warn!("{}: asking once more, because {first}", spec.name);
        let second = question.ask(Some(&first.message), &mut activity).await;
        second.and_then(|text| parse(&text)).map_err(|second| {
            Failure::new(second.kind, format!("on the second try, {}", second.message))
        })
    };
    let result = tokio::time::timeout(spec.timeout, asking).await.unwrap_or_else(|_| {
        let timeout = SignedDuration::try_from(spec.timeout).unwrap_or(SignedDuration::MAX);
        let message = format!(
            "no answer within its timeout of {timeout:#}; if it needs longer, raise `timeout` in \
             [agents.{}]",
            spec.name
        );
        Err(Failure::new(FailureKind::Timeout, message))
    });
    Attempt { result, activity }
}

fn deserves_second_chance(failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::Malformed | FailureKind::CutOff | FailureKind::Refused)
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;
    use crate::agent::fixtures::{self, CLEAN};
    use crate::domain::finding::Report;
    use crate::domain::ids::Login;
    use crate::policy::{Api, Publish};

    /// Gives its answers in order, and hangs when it has none left.
    struct Scripted {
        answers: Vec<&'static str>,
        asked: Mutex<Vec<String>>,
    }

    #[async_trait::async_trait]
    impl Agent for Scripted {
        async fn ask(&self, call: &Call<'_>, activity: &mut Activity) -> Result<String, Failure> {
            self.asked.lock().unwrap().push(call.prompt.material.clone());
            activity.usage.input += 1;
            match self.answers.get(activity.usage.input as usize - 1) {
                Some(answer) => Ok(answer.to_string()),
                None => std::future::pending().await,
            }
        }
    }

    async fn review(answers: &[&'static str], publish: Publish) -> (Attempt<Report>, Vec<String>) {
        let agent = Scripted { answers: answers.to_vec(), asked: Mutex::default() };
        let spec = AgentSpec { publish, ..fixtures::spec(Api::OpenAi, "http://localhost") };
        let (brief, workspace) = (fixtures::review_brief(), fixtures::workspace());
        let attempt = crate::agent::review(&agent, &spec, &brief, &workspace).await;
        (attempt, agent.asked.into_inner().unwrap())
    }

    #[tokio::test(start_paused = true)]
    async fn a_bad_answer_is_asked_for_again_with_its_error() {
        let (attempt, asked) = review(&["{}", CLEAN], Publish::Rallygate).await;
        assert_eq!(attempt.result.unwrap().claims, []);
        assert!(asked[1].strip_prefix(&asked[0]).unwrap().contains("missing field `summary`"));
    }

    #[tokio::test(start_paused = true)]
    async fn there_is_no_third_try() {
        let (attempt, asked) = review(&["LGTM", "{\"summ", CLEAN], Publish::Rallygate).await;
        assert_eq!((attempt.result.unwrap_err().kind, asked.len()), (FailureKind::CutOff, 2));
    }

    #[tokio::test(start_paused = true)]
    async fn a_reviewer_that_posts_for_itself_is_asked_only_once() {
        let publish = Publish::Itself { author: Login::new("bot") };
        let (attempt, asked) = review(&["LGTM", CLEAN], publish).await;
        assert_eq!((attempt.result.unwrap_err().kind, asked.len()), (FailureKind::Malformed, 1));
    }

    #[tokio::test(start_paused = true)]
    async fn the_timeout_covers_both_tries_and_their_tokens_still_count() {
        let (attempt, _) = review(&["LGTM"], Publish::Rallygate).await;
        let failure = attempt.result.unwrap_err();
        assert_eq!((failure.kind, attempt.activity.usage.input), (FailureKind::Timeout, 2));
        assert!(
            failure.message.contains("15m; if it needs longer, raise `timeout` in [agents.ada]")
        );
    }
}
