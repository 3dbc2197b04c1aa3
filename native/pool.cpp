#include "pool.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace wm {
namespace {

// A sleeping thread wakes too late for a short job, so it waits awake through the serial part of a
// solver's round. After the first moments it offers its core to any thread that wants it.
constexpr std::chrono::microseconds kSpin{50}, kAwake{3000};

template <class Condition>
bool spin_until(const Condition& condition) {
  const auto start = std::chrono::steady_clock::now();
  while (!condition()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > kAwake) return false;
    if (waited > kSpin) std::this_thread::yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  return true;
}

struct Job {
  ChunkFunction function;
  const void* context;
  Index chunks;
  int seats;
  int seated = 1;
  std::atomic<Index> next{0};

  void work(int seat) {
    for (Index chunk; (chunk = next.fetch_add(1, std::memory_order_relaxed)) < chunks;) {
      function(context, chunk, seat);
    }
  }
};

class Pool {
 public:
  void run(Job& job) {
    if (taken_.exchange(true, std::memory_order_acquire)) return job.work(0);
    start_workers(job.seats - 1);
    post(&job);
    ++postings_;
    wake(posted_);
    job.work(0);
    post(nullptr);  // A worker that comes late is never waited for.
    await(finished_, [&] { return busy_ == 0; });
    taken_.store(false, std::memory_order_release);
  }

 private:
  // The sections under this lock are a few instructions long, so sleeping on it would only cost.
  std::unique_lock<std::mutex> lock() {
    if (spin_until([&] { return mutex_.try_lock(); })) return {mutex_, std::adopt_lock};
    return std::unique_lock<std::mutex>(mutex_);
  }

  void post(Job* job) {
    const auto held = lock();
    job_ = job;
  }

  void wake(std::condition_variable& signal) {
    lock().unlock();  // Whoever is about to sleep has now either slept or seen the change.
    signal.notify_all();
  }

  template <class Condition>
  void await(std::condition_variable& signal, const Condition& condition) {
    if (spin_until(condition)) return;
    auto held = lock();
    signal.wait(held, condition);
  }

  void start_workers(int wanted) {
    try {
      for (; workers_ < wanted; ++workers_) {
        std::thread([this, seen = postings_.load()] { serve(seen); }).detach();
      }
    } catch (const std::exception&) {
      // The system has no more threads, or no memory for one; those that exist claim all the
      // chunks.
    }
  }

  void serve(std::uint64_t seen) {
    for (;;) {
      await(posted_, [&] { return postings_ != seen; });
      seen = postings_;
      auto held = lock();
      Job* job = job_;
      if (!job || job->seated == job->seats) continue;
      const int seat = job->seated++;
      ++busy_;
      held.unlock();
      job->work(seat);
      if (--busy_ == 0) wake(finished_);
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_, finished_;
  std::atomic<bool> taken_{false};
  std::atomic<std::uint64_t> postings_{0};
  std::atomic<int> busy_{0};
  Job* job_ = nullptr;
  int workers_ = 0;
};

// Never destroyed: its threads may outlive static destructors, and a forked child, which has none
// of them, abandons it for a new one.
Pool* pool = [] {
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif
  return new Pool;
}();

}  // namespace

void run_chunks(Index chunks, int threads, ChunkFunction function, const void* context) {
  Job job{function, context, chunks, chunks < threads ? static_cast<int>(chunks) : threads};
  if (job.seats <= 1) return job.work(0);
  pool->run(job);
}

}  // namespace wm
