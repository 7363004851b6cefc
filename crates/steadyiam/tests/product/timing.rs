//! `settle`'s waits, on a paused clock.

use std::cell::Cell;
use std::time::Duration;

use steadyiam_converge::settle::{Backoff, Class, Failure, Limits, Pace, Settle, Wait, window};
use steadyiam_plugin::Stop;
use tokio::time::{Instant, sleep};

const WAIT: Wait = Wait { awaited: "it", limit: Duration::from_secs(120) };

fn settle(stop: &Stop, pace: &Pace) -> Settle {
    Settle::new(
        stop.clone(),
        Limits { attempts: 25, window: window(None).unwrap(), retry_tokens: None, backoff: Backoff::AsLongAsStock },
        pace.clone(),
    )
}

fn failure(class: Class) -> Result<(), Failure> {
    Err(Failure { class, code: String::new(), message: String::new(), skew: 0 })
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_retried_until_its_deadline_or_a_stop_and_never_otherwise() {
    let (stop, began) = (Stop::new(), Instant::now());
    let settle = settle(&stop, &Pace::default());
    assert!(settle.call(|_| Some(WAIT), || async { Ok(()) }).await.is_ok());
    assert_eq!(settle.call(|_| None, || async { failure(Class::Refused) }).await.unwrap_err().attempts, 1);
    assert_eq!(began.elapsed(), Duration::ZERO);

    let gave_up = settle.call(|_| Some(WAIT), || async { failure(Class::Refused) }).await.unwrap_err();
    assert!(
        (120..=122).contains(&began.elapsed().as_secs()) && (60..130).contains(&gave_up.attempts) && !gave_up.in_doubt
    );

    let (began, interrupt) = (Instant::now(), async {
        sleep(Duration::from_secs(5)).await;
        stop.cancel();
    });
    let (result, ()) = tokio::join!(settle.call(|_| None, || async { failure(Class::Unknown) }), interrupt);
    assert!(result.is_err_and(|gave_up| gave_up.interrupted && gave_up.in_doubt) && began.elapsed().as_secs() == 5);
}

#[tokio::test(start_paused = true)]
async fn a_doubted_answer_stands_when_the_window_ends() {
    let (settle, began) = (settle(&Stop::new(), &Pace::default()), Instant::now());
    let answer = settle.until_believed(|| async { Ok::<_, ()>(began.elapsed()) }, |_| Duration::from_secs(3600)).await;
    assert!((30..=32).contains(&answer.unwrap().as_secs()));
}

#[tokio::test(start_paused = true)]
async fn one_throttled_call_slows_every_configuration() {
    let (pace, throttled) = (Pace::default(), Cell::new(4));
    let [one, other] = [(); 2].map(|()| settle(&Stop::new(), &pace));
    one.call(
        |_| None,
        || async { if throttled.replace(throttled.get() - 1) > 0 { failure(Class::Throttled) } else { Ok(()) } },
    )
    .await
    .unwrap();
    let began = Instant::now();
    for _ in 0..10 {
        other.call(|_| None, || async { Ok(()) }).await.unwrap();
    }
    assert!(began.elapsed() > Duration::from_secs(1));
}

#[tokio::test(start_paused = true)]
async fn the_last_attempt_comes_no_sooner_than_stocks_and_recovery_is_noticed_soon() {
    // Stock pauses for up to 2, 4, 8... seconds when throttled, and never for more than 300.
    for (attempts, stocks_seconds) in [(2, 2), (5, 30), (25, 510 + 16 * 300)] {
        let limits = Limits { attempts, window: Duration::ZERO, retry_tokens: None, backoff: Backoff::AsLongAsStock };
        let (settle, began) = (Settle::new(Stop::new(), limits, Pace::default()), Instant::now());
        let gave_up = settle.call(|_| None, || async { failure(Class::Throttled) }).await.unwrap_err();
        assert_eq!((gave_up.attempts, began.elapsed().as_secs()), (attempts, stocks_seconds));
    }
    for (class, seconds) in [(Class::Throttled, 90), (Class::Unknown, 90), (Class::Unreachable, 20)] {
        let (settle, began) = (settle(&Stop::new(), &Pace::default()), Instant::now());
        settle.call(|_| None, || async { Ok(()) }).await.unwrap();
        let attempt = || async { if began.elapsed().as_secs() < seconds { failure(class) } else { Ok(()) } };
        settle.call(|_| None, attempt).await.unwrap();
        assert!(began.elapsed().as_secs() < seconds * 17 / 10, "{class:?}");
    }
}
