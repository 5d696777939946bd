//! Builds a snapshot from the forge's view of a subject, its journal, the policy and the code.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::cache::{Cached, CodeLookups, ObserveCache, PinnedCommits};
use super::observer::{Observation, Observer, branch_tip};
use super::view::ForgeView;
use crate::domain::change::Change;
use crate::domain::facts::{Pull, PullState};
use crate::domain::fault::Result;
use crate::domain::ids::{Oid, Subject};
use crate::domain::record::Journal;
use crate::engine::pin;
use crate::engine::policy::LoadedPolicy;
use crate::git::{Refs, tip_of};
use crate::journal;
use crate::rules::input::{Input, Lookups, Pinned, Places, Snapshot, pull_state};
use crate::rules::plan::needs;
use crate::rules::work::fix::issue;

impl Observer {
    /// `None` if the pull request moved or ended while we read.
    pub(super) async fn read(
        &self,
        subject: &Subject,
        cache: &mut ObserveCache,
    ) -> Result<Option<Observation>> {
        let read_at = self.forge.now();
        let had_ended = cache.pull.as_ref().is_some_and(|pull| pull.state != PullState::Open);
        // Read the comments before the journal. Otherwise the summary comment could refer to a
        // record newer than our copy of the journal, which would look like damage.
        let view = self.view(subject, cache).await?;
        let has_threads = view.conversation.threads.is_some();
        let statuses = async {
            match subject {
                Subject::Pull(_) | Subject::Branch(_) if !cache.is_report => {
                    self.forge.statuses(&view.pull.slot).await
                }
                _ => Ok(Vec::new()),
            }
        };
        let (statuses, refs) = tokio::try_join!(statuses, self.journals.sync())?;
        let Some(mut observation) = self.assemble(subject, view, &refs, read_at, cache).await?
        else {
            return Ok(None);
        };
        let snapshot = &mut observation.snapshot;
        let input = Input::of(snapshot);
        // The comments and the pull request are read side by side, so the comments may be from
        // before its end.
        let may_lack_notes = !had_ended
            && !cache.is_report
            && matches!(subject, Subject::Pull(_))
            && needs::last_notes(&input);
        let (needs_their_threads, is_behind) =
            (needs::their_threads(&input), may_lack_notes || needs::another_reading(&input));
        if !needs::our_threads(&input) {
            cache.version_without_threads = Some(observation.version.clone());
        }
        let may_have_our_threads = snapshot.pinned.is_some()
            && cache.version_without_threads.as_ref() != Some(&observation.version);
        if !has_threads && (may_have_our_threads || needs_their_threads) {
            snapshot.threads = self.forge.threads(subject).await?;
        }
        snapshot.statuses = statuses;
        Ok((!is_behind).then_some(Observation { refs, ..observation }))
    }

    /// The references to fetch, with their commits: the default branch and, for an open pull
    /// request, its target and its head. `None` if the head's reference is not at the head that the
    /// forge reports.
    pub(super) fn commits(&self, pull: &Pull, refs: &Refs) -> Result<Option<Vec<(String, Oid)>>> {
        let mut wanted = vec![branch_tip(refs, &self.forge.repository().default_branch)?];
        if pull.state == PullState::Open {
            wanted.push(branch_tip(refs, &pull.target)?);
            // Fetch by the pull request's reference. Its branch may be in a fork, or deleted.
            if let Some(reference) = self.forge.abilities().head_reference(&pull.subject) {
                if refs.get(&reference) != Some(&pull.head) {
                    return Ok(None);
                }
                wanted.push((reference, pull.head.clone()));
            }
        }
        Ok(Some(wanted))
    }

    /// Builds the snapshot without any further request to the forge's API, so it has no statuses,
    /// and threads only if the view has them. `None` if the head moved while we read.
    pub(super) async fn assemble(
        &self,
        subject: &Subject,
        ForgeView { mut pull, conversation, issue }: ForgeView,
        refs: &Refs,
        read_at: Timestamp,
        cache: &mut ObserveCache,
    ) -> Result<Option<Observation>> {
        let file = self.journals.load(subject).await?;
        let (journal, version) = (journal::decode(file.as_ref()), file.map(|file| file.blob));
        pull.state = pull_state::of(&pull, &journal, issue.is_some(), self.forge.abilities());
        let Some(wanted) = self.commits(&pull, refs)? else { return Ok(None) };
        if !self.source.obtain(&wanted).await? {
            return Ok(None);
        }
        let mut tips = wanted.into_iter().map(|(_, tip)| tip);
        let (trusted, target_tip) = (tips.next().unwrap_or_else(Oid::null), tips.next());
        let LoadedPolicy { parsed: policy, says_advisory, .. } = self.policy_at(&trusted).await?;
        (cache.policy, cache.says_advisory) = (policy.clone().ok(), says_advisory);
        let pinned = match &target_tip {
            Some(target) => Some(
                self.pin(
                    PinnedCommits {
                        head: pull.head.clone(),
                        target: target.clone(),
                        trusted: trusted.clone(),
                        policy: cache.policy.as_ref().map(|it| it.digest.clone()),
                    },
                    &journal,
                    cache,
                )
                .await?,
            ),
            None => None,
        };
        let is_pull = matches!(subject, Subject::Pull(_));
        let origin = match pull.branch.as_ref().and_then(issue::issue_of) {
            Some(issue) if is_pull => {
                issue::origin(issue, &self.journal(&Subject::Issue(issue)).await?)
            }
            _ => None,
        };
        let agents = policy.iter().flat_map(|policy| &policy.agents);
        let unready = agents
            .filter_map(|spec| Some((spec.name.clone(), self.agents.get(spec).err()?)))
            .collect();
        let stored = journal.records.len();
        let snapshot = Snapshot {
            now: self.forge.now(),
            read_at,
            run: self.run.clone(),
            abilities: self.forge.abilities(),
            repository: self.forge.repository().clone(),
            policy,
            says_advisory,
            subject: subject.clone(),
            branch_tip: pull.branch.as_ref().and_then(|branch| tip_of(refs, branch)).cloned(),
            target_tip,
            pull,
            issue,
            origin,
            pinned,
            journal,
            comments: conversation.comments,
            reviews: conversation.reviews,
            threads: if is_pull { conversation.threads.unwrap_or_default() } else { Vec::new() },
            statuses: Vec::new(),
            unready,
            lookups: Lookups::default(),
            places: Places::default(),
            earlier: BTreeMap::new(),
            siblings: Vec::new(),
            abandoned: BTreeSet::new(),
            running: BTreeSet::new(),
        };
        Ok(Some(Observation { snapshot, version, stored, trusted, refs: Refs::new() }))
    }

    async fn pin(
        &self,
        commits: PinnedCommits,
        journal: &Journal,
        cache: &mut ObserveCache,
    ) -> Result<Arc<Pinned>> {
        if let Some(pinned) = Cached::get(&cache.pinned, &commits) {
            return Ok(pinned.clone());
        }
        let PinnedCommits { head, target, trusted, .. } = &commits;
        let change = if *head == Oid::null() {
            Change::new(target.clone(), target.clone(), Vec::new())
        } else {
            pin::change(&*self.source, cache.policy.clone(), journal, target, head).await?
        };
        let policy = cache.policy.as_deref();
        if policy.is_some_and(|it| it.codeowners) && Cached::get(&cache.owners, trusted).is_none() {
            let files = pin::all_files(&*self.source, trusted);
            let owners = pin::owners(&*files, &*self.forge).await?;
            cache.owners = Some(Cached { key: trusted.clone(), value: owners });
        }
        let owners = Cached::get(&cache.owners, trusted).cloned().flatten();
        let pinned = Arc::new(
            pin::pinned(&*self.source, &self.policy_reader(), policy, trusted, change, owners)
                .await?,
        );
        cache.pinned = Some(Cached { key: commits, value: pinned.clone() });
        cache.code = CodeLookups::default();
        Ok(pinned)
    }
}
