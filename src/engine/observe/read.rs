//! Joins a subject's front with its journal, its policy and its code.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::view::ForgeView;
use super::{Observation, ObserveCache, Observer, branch_tip};
use crate::domain::change::Change;
use crate::domain::facts::{Pull, PullState};
use crate::domain::fault::Result;
use crate::domain::ids::{Oid, Subject};
use crate::engine::pin;
use crate::git::{Refs, tip_of};
use crate::journal;
use crate::rules::input::{Input, Lookups, Pinned, Places, Snapshot, pull_state};
use crate::rules::plan::needs;
use crate::rules::work::fix::issue;

impl Observer {
    /// `None` if the head moved while we read.
    pub(super) async fn read(
        &self,
        subject: &Subject,
        cache: &mut ObserveCache,
    ) -> Result<Option<Observation>> {
        let read_at = self.forge.now();
        // Comments come before the journal: a summary must never be newer than the journal beside it.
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
        let Some(mut seen) = self.assemble(subject, view, &refs, read_at, cache).await? else {
            return Ok(None);
        };
        let snapshot = &mut seen.snapshot;
        let input = Input::of(snapshot);
        let (wants_theirs, is_behind) =
            (needs::their_threads(&input), needs::another_reading(&input));
        if !needs::our_threads(&input) {
            cache.threadless = Some(seen.version.clone());
        }
        let has_ours =
            snapshot.pinned.is_some() && cache.threadless.as_ref() != Some(&seen.version);
        if !has_threads && (has_ours || wants_theirs) {
            snapshot.threads = self.forge.threads(subject).await?;
        }
        snapshot.statuses = statuses;
        Ok((!is_behind).then_some(Observation { refs, ..seen }))
    }

    /// The commits that a pull request's diff needs. `None` if its reference is not at its head.
    pub(super) fn commits(&self, pull: &Pull, refs: &Refs) -> Result<Option<Vec<(String, Oid)>>> {
        let mut wanted = vec![branch_tip(refs, &self.forge.repository().default_branch)?];
        if pull.state == PullState::Open {
            wanted.push(branch_tip(refs, &pull.target)?);
            if let Subject::Pull(number) = &pull.subject {
                // Never by the branch's name: a fork's may be anything, or gone.
                let reference = format!("{}{number}/head", self.forge.abilities().pull_refs);
                if refs.get(&reference) != Some(&pull.head) {
                    return Ok(None);
                }
                wanted.push((reference, pull.head.clone()));
            }
        }
        Ok(Some(wanted))
    }

    /// Asks the forge's API nothing, so the snapshot lacks statuses and may lack threads.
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
        let policy = self.policy_at(&trusted).await?;
        cache.policy = policy.clone().ok();
        let pinned = match &target_tip {
            Some(target) => {
                Some(self.pin([pull.head.clone(), target.clone(), trusted.clone()], cache).await?)
            }
            None => None,
        };
        let asker = pull
            .branch
            .as_ref()
            .and_then(issue::issue_of)
            .filter(|_| matches!(subject, Subject::Pull(_)));
        let origin = match asker {
            Some(issue) => issue::origin(issue, &self.journal(&Subject::Issue(issue)).await?),
            None => None,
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
            threads: conversation
                .threads
                .filter(|_| matches!(subject, Subject::Pull(_)))
                .unwrap_or_default(),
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

    async fn pin(&self, commits: [Oid; 3], cache: &mut ObserveCache) -> Result<Arc<Pinned>> {
        if let Some((_, pinned)) = cache.pinned.as_ref().filter(|(known, _)| *known == commits) {
            return Ok(pinned.clone());
        }
        let [head, target, trusted] = &commits;
        let change = match *head == Oid::null() {
            true => Change::new(target.clone(), target.clone(), Vec::new()),
            false => self.source.change(target, head).await?,
        };
        let policy = cache.policy.as_deref();
        if policy.is_some_and(|it| it.codeowners)
            && cache.owners.as_ref().is_none_or(|(at, _)| at != trusted)
        {
            let files = pin::all_files(&*self.source, trusted);
            cache.owners = Some((trusted.clone(), pin::owners(&*files, &*self.forge).await?));
        }
        let owners =
            cache.owners.as_ref().filter(|(at, _)| at == trusted).and_then(|(_, it)| it.clone());
        let pinned = Arc::new(pin::pinned(&*self.source, policy, trusted, change, owners).await?);
        (cache.pinned, cache.places) = (Some((commits, pinned.clone())), Places::default());
        Ok(pinned)
    }
}
