//! One seed: a time of faults, then healing, after which all must be published and clean.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use futures::executor::block_on;

use super::process;
use super::promises::STAGING_URL;
use super::scenario::{Faults, HUGE_FILE_BYTES, ROLLOVER_INTERVAL_MS};
use super::world::{MAX_SKEW_MS, Tally, World};
use crate::inspect::{self, Verification};
use crate::state::{PublishedFile, State};

/// Far more than any healthy run needs.
const MAX_QUIET_STEPS: usize = 100_000;
/// `silt verify` must find nothing wrong at any moment. It is too slow to ask at every one.
const VERIFY_EVERY_STEPS: usize = 100;

pub fn run(seed: u64) -> Result<Tally> {
    let mut world = World::new(seed);
    let outcome = suffer(&mut world).and_then(|()| heal(&mut world).context("while healing"));
    outcome.with_context(|| {
        format!("seed {seed}, step {}, {:?}", world.step, world.scenario.faults)
    })?;
    Ok(world.tally)
}

fn suffer(world: &mut World) -> Result<()> {
    for _ in 0..world.scenario.steps {
        world.happen();
        world.tick()?;
        if world.step.is_multiple_of(VERIFY_EVERY_STEPS) {
            verify(world)?;
        }
    }
    Ok(())
}

fn heal(world: &mut World) -> Result<()> {
    world.faults = Faults::default();
    settle(world)?;
    // One scheduled run publishes what was acknowledged, with no help from redelivery.
    world.wait(MAX_SKEW_MS + ROLLOVER_INTERVAL_MS);
    roll(world)?;
    world.promises.check_all_published(&world.topic)?;

    for delivery in world.topic.replay(world.rng.usize(3..20)) {
        world.start_ingest(delivery);
        settle(world)?;
    }
    ensure!(!world.topic.has_lag(), "ingest fails without any fault");
    for _ in 0..2 {
        world.wait(2 * MAX_SKEW_MS);
        world.caught_up_at_ms = Some(world.now_ms());
        roll(world)?;
        world.promises.check_all_published(&world.topic)?;
    }
    if world.scenario.has_markers {
        world.promises.check_all_marked()?;
    }
    check_counts(world)?;
    check_nothing_is_left(world)
}

/// Runs until nothing is under way.
fn settle(world: &mut World) -> Result<()> {
    for _ in 0..MAX_QUIET_STEPS {
        if world.is_quiet() {
            if world.queue.borrow().is_empty() {
                return Ok(());
            }
            world.take_hand_over();
        }
        world.tick()?;
    }
    anyhow::bail!("an invocation does not end")
}

/// A run that hands files over leaves the end of their plans to whoever finishes last, and what
/// lies beyond those plans to the next run.
fn roll(world: &mut World) -> Result<()> {
    loop {
        let hand_overs = world.tally.hand_overs;
        world.start_rollover(false, None, None);
        settle(world)?;
        world.last_report.take().context("no report")??.check()?;
        if world.tally.hand_overs == hand_overs {
            return Ok(());
        }
    }
}

fn verify(world: &World) -> Result<Verification> {
    let context = process::context(&world.wire, world.scenario.tuning);
    if block_on(State::find(&context))?.is_none() {
        return Ok(Verification::default());
    }
    let found = block_on(inspect::verify(&context, false))?;
    ensure!(found.problems.is_empty(), "verify: {:?}", found.problems);
    Ok(found)
}

fn check_counts(world: &World) -> Result<()> {
    let (found, topic) = (verify(world)?, &world.topic);
    ensure!(found.published_rows == world.promises.published_rows(), "{found:?}");
    // A recreated topic takes with it records that were committed, but never acknowledged.
    let fileless = topic.produced.iter().filter(|message| !message.belongs_in_a_file());
    let least = fileless.clone().filter(|message| topic.acknowledged[message.id]).count();
    let counted = (found.tombstones + found.filtered) as usize;
    let most = if world.promises.may_repeat { usize::MAX } else { fileless.count() };
    ensure!((least..=most).contains(&counted), "{found:?}");

    if world.scenario.file_bytes == HUGE_FILE_BYTES {
        let context = process::context(&world.wire, world.scenario.tuning);
        let files: Vec<PublishedFile> =
            block_on(async { State::open(&context).await?.all_files().try_collect().await })?;
        let rolls: BTreeSet<_> = files.iter().map(|file| (&file.folder, file.roll)).collect();
        ensure!(rolls.len() == files.len(), "a roll made several files, though none was full");
    }
    Ok(())
}

fn check_nothing_is_left(world: &World) -> Result<()> {
    let cloud = world.wire.cloud();
    ensure!(cloud.buckets[STAGING_URL].objects.is_empty(), "segments are left");
    ensure!(cloud.buckets.values().all(|bucket| bucket.uploads.is_empty()), "uploads are left");
    for key in cloud.items.keys() {
        let is_passing = ["entry|", "parts|"].iter().any(|kind| key.sk.starts_with(kind))
            || ["|uploads", "|unmarked"].iter().any(|kind| key.pk.ends_with(kind));
        ensure!(!is_passing, "{key} is left");
    }
    Ok(())
}
