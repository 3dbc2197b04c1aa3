#include "selection.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

namespace wm {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Adding one of these rules a variable in or out without a branch, which would be a coin toss.
constexpr double kUnless[2] = {kInfinity, 0};

// The variables with the highest positive scores, found with a running threshold.
class Leaders {
 public:
  explicit Leaders(Index count) : count_(count) { entries_.reserve(4 * count); }

  void offer(double score, Index index) {
    if (!(score > threshold_)) return;
    // Ties go by a hash, so that a block is not filled with neighbours from a sorted file.
    const float rounded = static_cast<float>(score);
    std::uint32_t bits;
    std::memcpy(&bits, &rounded, sizeof bits);
    entries_.push_back(std::uint64_t{bits} << 32 | std::uint32_t(index) * kMixer);
    if (entries_.size() == 4 * count_) trim(count_);
  }

  Index size() const { return std::min(entries_.size(), count_); }

  template <class Take>
  void take(Index count, const Take& take_one) {
    trim(count);
    for (const std::uint64_t entry : entries_) take_one(std::uint32_t(entry) * kUnmixer);
  }

 private:
  // Inverses of each other modulo 2^32.
  static constexpr std::uint32_t kMixer = 0x9e3779b1u, kUnmixer = 0x0e8b2f51u;
  static_assert(kMixer * kUnmixer == 1);

  void trim(std::size_t count) {
    if (entries_.size() <= count) return;
    // Quickselect with a branch-free partition; the entries are distinct.
    std::uint64_t *begin = entries_.data(), *end = begin + entries_.size(), *cut = begin + count;
    while (end - begin > 1) {
      std::swap(begin[(end - begin) / 2], end[-1]);
      const std::uint64_t pivot = end[-1];
      std::uint64_t* split = begin;
      for (std::uint64_t* next = begin; next < end - 1; ++next) {
        const std::uint64_t value = *next;
        *next = *split;
        *split = value;
        split += value > pivot;
      }
      std::swap(*split, end[-1]);
      if (split == cut) break;
      if (split < cut) begin = split + 1;
      if (split > cut) end = split;
    }
    const std::uint32_t bits = std::uint32_t(*cut >> 32);
    float cutoff;
    std::memcpy(&cutoff, &bits, sizeof cutoff);
    threshold_ = std::min(cutoff, std::numeric_limits<float>::max()) * (1 - 1e-6);
    entries_.resize(count);
  }

  std::size_t count_;
  double threshold_ = 0;
  std::vector<std::uint64_t> entries_;
};

}  // namespace

Extremes find_extremes(const Variables& v) {
  Extremes extremes{{{kInfinity, -kInfinity}, {kInfinity, -kInfinity}}};
  for (int group = 0; group < (v.group ? 2 : 1); ++group) {
    double low = kInfinity, high = -kInfinity, total = 0;
    for (Index i = 0; i < v.size; ++i) {
      const bool member = !v.group || v.group[i] == group;
      low = std::min(low, v.gradient[i] + kUnless[member & (v.x[i] < v.upper[i])]);
      high = std::max(high, v.gradient[i] - kUnless[member & (v.x[i] > v.lower[i])]);
      total += 0 * v.gradient[i];
    }
    extremes[group] = {low + total, high + total};  // NaN if any gradient is not finite
  }
  return extremes;
}

std::vector<Index> select_block(const Variables& v, const Extremes& extremes, const Index* kept,
                                Index kept_count, Index count) {
  std::vector<std::uint8_t> chosen(v.size);
  for (Index k = 0; k < kept_count; ++k) chosen[kept[k]] = 1;
  Index room = count - kept_count;
  std::vector<Leaders> sides;
  for (int group = 0; group < (v.group ? 2 : 1); ++group) {
    const auto [low, high] = extremes[group];
    if (!(high > low) || room <= 0) continue;
    Leaders risers(room), fallers(room);
    const double unit = 1 / (high - low);
    for (Index i = 0; i < v.size; ++i) {
      const bool open = !chosen[i] & (!v.group || v.group[i] == group);
      // A free variable is offered only to the side on which it is the worse violator.
      const double place = (v.gradient[i] - low) * unit;
      const bool rises = open & (v.x[i] < v.upper[i]), falls = open & (v.x[i] > v.lower[i]);
      risers.offer(1 - place - kUnless[rises & (!falls | (place < 0.5))], i);
      fallers.offer(place - kUnless[falls & (!rises | (place >= 0.5))], i);
    }
    sides.push_back(std::move(risers));
    sides.push_back(std::move(fallers));
  }
  // The shorter lists go first, and leave the room that they do not need to the longer ones.
  std::stable_sort(sides.begin(), sides.end(),
                   [](const Leaders& a, const Leaders& b) { return a.size() < b.size(); });
  for (std::size_t s = 0; s < sides.size(); ++s) {
    const Index share = std::min<Index>(sides[s].size(), room / (sides.size() - s));
    sides[s].take(share, [&](Index i) { chosen[i] = 1; });
    room -= share;
  }
  std::vector<Index> block(count - room + 1);
  Index filled = 0;
  for (Index i = 0; i < v.size; ++i) block[filled] = i, filled += chosen[i];
  block.resize(filled);
  return block;
}

}  // namespace wm
