//! One pace for all of a run's calls to one account, since the service throttles them together.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use steadyiam_plugin::{Stop, locked};
use tokio::time::{Instant, sleep_until};

const FIRST_GAP: Duration = Duration::from_millis(40);
const LONGEST_GAP: Duration = Duration::from_secs(2);
const NEGLIGIBLE_GAP: Duration = Duration::from_millis(2);

/// There is no gap between calls until the first is throttled. Then it widens quickly and narrows slowly.
#[derive(Clone, Default)]
pub struct Pace(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    gap: Duration,
    next_slot: Option<Instant>,
    /// Counts widenings, so that calls which were throttled together widen the gap once.
    round: u64,
}

pub(super) struct Ticket(u64);

impl Pace {
    pub(super) async fn admit(&self, stop: &Stop) -> Ticket {
        let (slot, round) = {
            let mut state = locked(&self.0);
            let now = Instant::now();
            let slot = state.next_slot.filter(|slot| *slot > now);
            state.next_slot = Some(slot.unwrap_or(now) + state.gap);
            (slot, state.round)
        };
        if let Some(slot) = slot {
            stop.run_until_cancelled(sleep_until(slot)).await;
        }
        Ticket(round)
    }

    pub(super) fn throttled(&self, ticket: Ticket) {
        let mut state = locked(&self.0);
        if ticket.0 == state.round {
            state.round += 1;
            state.gap = state.gap.mul_f64(1.6).clamp(FIRST_GAP, LONGEST_GAP);
        }
    }

    pub(super) fn succeeded(&self) {
        let mut state = locked(&self.0);
        state.gap = if state.gap > NEGLIGIBLE_GAP { state.gap.mul_f64(0.985) } else { Duration::ZERO };
    }
}
