// Strains the thread pool. All the data is unguarded, so only the pool's own ordering keeps the
// sanitizers quiet, and the sums show that every chunk ran once.
#include "pool.hpp"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

namespace {

using wm::Index;

constexpr int kRounds = 1500, kMostThreads = 9, kMostChunks = 40;

// Longer than the pool spins, so that both the workers and the caller also go to sleep.
constexpr std::chrono::microseconds kNap{700};

void expect(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "Failed: %s\n", what);
  std::_Exit(1);
}

void run_job(Index chunks, int threads, bool slow, bool nested) {
  std::vector<Index> visits(chunks), seat_sums(threads);
  wm::parallel_for(chunks, threads, [&](Index chunk, int seat) {
    expect(0 <= seat && seat < threads, "a seat is below the number of threads");
    ++visits[chunk];
    seat_sums[seat] += chunk;
    if (nested) run_job(chunk % 5, 3, false, false);
    if (slow && chunk < threads) std::this_thread::sleep_for(kNap * (seat ? 2 : 1));
    if (chunk == 0) std::this_thread::yield();  // With few cores, lets a worker arrive in time.
  });
  for (const Index count : visits) expect(count == 1, "every chunk runs once");
  const Index sum = std::accumulate(seat_sums.begin(), seat_sums.end(), Index{0});
  expect(sum == chunks * (chunks - 1) / 2, "a seat belongs to one thread");
}

void run_jobs(unsigned seed) {
  std::minstd_rand random(seed);
  for (int round = 0; round < kRounds; ++round) {
    const Index chunks = random() % kMostChunks;
    const int threads = 1 + random() % kMostThreads;
    run_job(chunks, threads, round % 10 == 0, round % 7 == 0);
    if (round % 50 == 0) std::this_thread::sleep_for(kNap);
  }
}

}  // namespace

int main() {
  // Many callers come first, so that they also race to hire the workers.
  for (const unsigned callers : {6, 2, 1}) {
    std::vector<std::thread> threads;
    for (unsigned caller = 1; caller <= callers; ++caller) threads.emplace_back(run_jobs, caller);
    for (auto& thread : threads) thread.join();
  }
}
