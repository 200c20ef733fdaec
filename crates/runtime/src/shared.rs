//! What runs in one process have in common. A run that is no part of a batch has it to itself.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{OwnedMutexGuard, Semaphore};
use tribunal_steps::Obstacle;
use tribunal_steps::remote::QueueConnection;

pub struct Shared {
    /// One permit for each turn that may run at a time.
    pub(crate) jobs: Semaphore,
    /// Gates are bound by cores, where turns mostly wait.
    pub(crate) cores: Semaphore,
    /// How many runs share the dollars that are left.
    pub runs: Count,
    /// How many of them only wait for a forge.
    pub idle: Count,
    /// The dollars that each open turn of these runs may still spend.
    pub(crate) reserved: Mutex<Vec<f64>>,
    /// By cache key: the first run checks a base, and the others take its results.
    pub(crate) bases: KeyedLocks,
    pub(crate) obstacles: Mutex<BTreeMap<String, Vec<Obstacle>>>,
    pub workers: Arc<QueueConnection>,
}

impl Shared {
    pub fn new(jobs: u32) -> Arc<Self> {
        Arc::new(Self {
            jobs: Semaphore::new(jobs.min(4096) as usize),
            cores: Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)),
            runs: Count::default(),
            idle: Count::default(),
            reserved: Mutex::default(),
            bases: KeyedLocks::default(),
            obstacles: Mutex::default(),
            workers: Arc::default(),
        })
    }
}

/// One lock for each key.
#[derive(Default)]
pub struct KeyedLocks(Mutex<BTreeMap<String, Arc<tokio::sync::Mutex<()>>>>);

impl KeyedLocks {
    pub async fn lock(&self, key: &str) -> OwnedMutexGuard<()> {
        let lock = {
            let mut all = locked(&self.0);
            all.retain(|_, lock| Arc::strong_count(lock) > 1);
            all.entry(key.to_owned()).or_default().clone()
        };
        lock.lock_owned().await
    }
}

#[derive(Default)]
pub struct Count(AtomicU32);

pub struct Counted<'a>(&'a Count);

impl Count {
    pub fn join(&self) -> Counted<'_> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Counted(self)
    }

    pub fn now(&self) -> u32 {
        self.0.load(Ordering::Relaxed)
    }

    pub fn at_least_one(&self) -> u32 {
        self.now().max(1)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Ordering::Relaxed);
    }
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
